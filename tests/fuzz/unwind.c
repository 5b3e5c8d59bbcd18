/* Any bytes as a thread's registers, stack, code and unwind rules, all at address 0. */
#include "daemon/resolver/unwind/unwind.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool holds(void *context, uint64_t address)
{
	return address < ((const struct captured_stack *)context)->size;
}

static size_t read_code(void *context, uint64_t address, void *target, size_t size)
{
	const struct captured_stack *stack = context;

	if (!holds(context, address))
		return 0;
	size = MIN(size, stack->size - address);
	memcpy(target, stack->bytes + address, size);
	return size;
}

static const struct unwind_rule *rule_at(void *context, uint64_t address)
{
	static struct unwind_rule rule;

	memset(&rule, 0, sizeof(rule));
	read_code(context, address, &rule, sizeof(rule));
	return rule.found == 1 ? &rule : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct captured_stack stack;
	static struct native_stack found;

	if (size <= CAPTURE_GENERAL + 1)
		return 0;
	stack = (struct captured_stack){ .address = data[CAPTURE_GENERAL],
					 .size = (uint32_t)size,
					 .bytes = data };
	for (size_t i = 0; i < CAPTURE_GENERAL; i++)
		stack.general[i] = data[i];
	unwind(data[0] & 1 ? ISA_ARM64 : ISA_X86_64, &stack,
	       &(struct code_source){ holds, read_code, rule_at, &stack }, &found);
	assert(found.count > 0 && found.count <= NATIVE_FRAMES_MAX);
	for (size_t i = 1; i < found.count; i++)
		assert(holds(&stack, found.frames[i].address));
	return 0;
}
