/* Any code around any registers. The input is an ISA, the two lengths, code, and then registers. */
#include "collectors/registers/task/x86_operands.h"

#include <vecmond/inspect.h>

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct input {
	uint8_t isa;
	uint8_t before;
	uint8_t after;
	uint8_t vector_count;
	uint8_t vector_bytes;
	uint8_t mask_count;
	uint16_t sve_bytes;
	uint32_t control;
	uint8_t code[CAPTURE_CODE_BEFORE + CAPTURE_CODE_AFTER];
	uint8_t pattern[68]; /* Repeated over all the registers, and the operands in memory. */
	uint8_t x87_in_use;
};

static void check_site(const struct capture *capture, int at)
{
	char text[80];

	inspect_format(capture, at, text, sizeof(text));
	assert(text[0]);
	/* No address: only arm64's own word is longer than four digits. */
	for (const char *number = text; (number = strstr(number, "0x")); number += 2)
		assert(capture->isa == ISA_ARM64 || strspn(number + 2, "0123456789abcdef") <= 4);
}

static void check_hits(const struct capture *capture, struct lane_hits hits)
{
	if (hits.lanes == 0)
		return;
	assert(hits.element > ELEMENT_NONE && hits.element < ELEMENT_COUNT);
	check_site(capture, hits.at);
}

static void find_operands(const struct input *input, struct capture *capture)
{
	struct memory_operands *memory = &capture->memory;
	struct operand_walk walk = { 0 };

	memcpy(walk.code, input->code + CAPTURE_CODE_BEFORE, sizeof(walk.code));
	operand_walk_begin(&walk, (__u64[16]){ 0 }, 0, capture->code.after);
	while (memory->count < MEMORY_OPERANDS_MAX && operand_walk_step(&walk)) {
		struct memory_operand *operand = &memory->each[memory->count];

		assert(walk.found_at < capture->code.after &&
		       walk.found_size <= sizeof(operand->bytes));
		operand->at = walk.found_at;
		operand->size = walk.found_size;
		memcpy(operand->bytes, input->pattern, operand->size);
		memory->count += operand->size > 0;
	}
}

static void check_marks(const struct capture *capture, unsigned nan_lanes)
{
	struct nan_marks marks;
	unsigned lanes = 0;

	inspect_marks(capture, &marks);
	for (size_t i = 0; i < marks.count; i++)
		lanes += marks.each[i].lanes;
	assert(lanes == nan_lanes || marks.count == NAN_MARKS_MAX);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { 0 };
	struct observation seen;

	memcpy(&input, data, MIN(size, sizeof(input)));
	struct vector_registers registers = {
		.vector_count = MIN(input.vector_count, CAPTURE_VECTORS),
		.vector_bytes = MIN(input.vector_bytes, CAPTURE_VECTOR_BYTES),
		.mask_count = MIN(input.mask_count, CAPTURE_MASKS),
		.sve_bytes = input.sve_bytes,
		.upper = UPPER_DIRTY,
		.x87_in_use = input.x87_in_use,
		.has_control = true,
		.control = input.control,
	};
	struct capture capture = { .isa = input.isa % (ISA_ARM64 + 1),
				   .code = { .before = MIN(input.before, CAPTURE_CODE_BEFORE),
					     .after = MIN(input.after, CAPTURE_CODE_AFTER) },
				   .registers = input.vector_count ? &registers : NULL };

	memcpy(capture.code.bytes, input.code, sizeof(input.code));
	for (size_t i = 0; i < CAPTURE_VECTORS; i++)
		memcpy(registers.vectors[i], input.pattern + i % 5, CAPTURE_VECTOR_BYTES);
	memcpy(registers.masks, registers.vectors, sizeof(registers.masks));
	memcpy(registers.x87, registers.vectors, sizeof(registers.x87));
	find_operands(&input, &capture);

	inspect(&capture, &seen);
	assert(seen.class < CLASS_COUNT && seen.width < WIDTH_COUNT);
	assert(class_is_vector(seen.class) || seen.width == WIDTH_NONE);
	assert(seen.nan.lanes + seen.inf.lanes <= seen.lanes);
	if (class_is_vector(seen.class))
		check_site(&capture, seen.at);
	check_hits(&capture, seen.nan);
	check_marks(&capture, seen.nan.lanes);
	check_hits(&capture, seen.inf);
	check_hits(&capture, seen.denormal);
	return 0;
}
