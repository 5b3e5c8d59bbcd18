/* The decoder for arm64. It is portable C, so that its tests run on every host. */
#include "collectors/inspect/arm64/encodings.h"
#include "collectors/inspect/instruction.h"

#include <vecmond/text.h>

#include <endian.h>
#include <string.h>

#define WORD_SIZE 4
#define NEON_BYTES 16

#define FPCR_FIZ (1U << 0)
#define FPCR_AH (1U << 1)
#define FPCR_TRAPS 0x9f00U
#define FPCR_ROUNDING_SHIFT 22
#define FPCR_FZ (1U << 24)
#define FPCR_DN (1U << 25)
#define FPSR_DIVIDE_BY_ZERO (1U << 1)
#define FPSR_OVERFLOW (1U << 2)

/* What an encoding's shape comes to in one instruction. */
struct layout {
	enum element element; /* ELEMENT_NONE in a reserved encoding. */
	enum element source_element;
	unsigned bytes; /* Of a vector; 0 for a scalar. */
	bool sve;
};

static unsigned bits(uint32_t word, unsigned high, unsigned low)
{
	return (word >> low) & ((2U << (high - low)) - 1);
}

static unsigned bit(uint32_t word, unsigned position)
{
	return bits(word, position, position);
}

/* Returns false also for the groups that hold no instruction, such as a word of zeros. */
static bool fetch(const struct capture *capture, int at, uint32_t *ret)
{
	const uint8_t *code = NULL;
	uint32_t word;

	if (code_at(capture, at, &code) < WORD_SIZE)
		return false;
	memcpy(&word, code, sizeof(word));
	*ret = word = le32toh(word);
	return (word & 0x9e000000) != 0 && (word & 0x1a000000) != 0x02000000;
}

static int64_t branch_distance(uint32_t word, unsigned high, unsigned low)
{
	int64_t sign = INT64_C(1) << (high - low);

	return ((bits(word, high, low) ^ sign) - sign) * WORD_SIZE;
}

static bool step(const struct capture *capture, int at, struct step *ret)
{
	uint32_t word;

	if (!fetch(capture, at, &word))
		return false;

	bool jumps = (word & 0x7c000000) == 0x14000000;		    /* b, bl */
	bool jumps_to_register = (word & 0xfe000000) == 0xd6000000; /* br, blr, ret */
	bool tests_bit = (word & 0x7e000000) == 0x36000000;
	bool tests_value = (word & 0x7e000000) == 0x34000000 || (word & 0xff000000) == 0x54000000;

	*ret = (struct step){ .length = WORD_SIZE,
			      .falls_through = !jumps && !jumps_to_register,
			      .has_target = jumps || tests_bit || tests_value,
			      .target = at + (jumps	  ? branch_distance(word, 25, 0)
					      : tests_bit ? branch_distance(word, 18, 5)
							  : branch_distance(word, 23, 5)) };
	return true;
}

/* Branches and system instructions, but not hints such as nop; and SME, whose instructions can
 * write several registers. */
static bool ends_window(uint32_t word)
{
	return ((word & 0x1c000000) == 0x14000000 && (word & 0xfffff01f) != 0xd503201f) ||
	       (word & 0x9e000000) == 0x80000000;
}

static enum element element_of(enum arm64_shape shape, uint32_t word)
{
	static const enum element by_size[][4] = {
		[SHAPE_SCALAR] = { ELEMENT_F32, ELEMENT_F64, ELEMENT_NONE, ELEMENT_F16 },
		[SHAPE_NEON] = { ELEMENT_F32, ELEMENT_F64, ELEMENT_F32, ELEMENT_F64 },
		[SHAPE_NEON_HALF] = { [1] = ELEMENT_F16, [3] = ELEMENT_F16 },
		[SHAPE_NEON_INDEXED] = { ELEMENT_F16, ELEMENT_NONE, ELEMENT_F32, ELEMENT_F64 },
		[SHAPE_NEON_BF16] = { [1] = ELEMENT_F32 },
		[SHAPE_SVE] = { ELEMENT_NONE, ELEMENT_F16, ELEMENT_F32, ELEMENT_F64 },
		[SHAPE_SVE_INDEXED] = { ELEMENT_F16, ELEMENT_F16, ELEMENT_F32, ELEMENT_F64 },
		[SHAPE_SVE_BF16] = { [1] = ELEMENT_F32 },
		[SHAPE_MEMORY] = { ELEMENT_NONE },
	};

	return by_size[shape][bits(word, 23, 22)];
}

static struct layout layout_of(const struct capture *capture, enum arm64_shape shape, uint32_t word)
{
	struct layout layout = { .element = element_of(shape, word) };

	layout.source_element =
		shape == SHAPE_NEON_BF16 || shape == SHAPE_SVE_BF16 ? ELEMENT_BF16 : layout.element;
	layout.sve = shape == SHAPE_SVE || shape == SHAPE_SVE_INDEXED || shape == SHAPE_SVE_BF16;
	/* The length of an SVE vector is not in the code. Without registers, assume the least. */
	if (layout.sve)
		layout.bytes =
			MAX(capture->registers ? capture->registers->sve_bytes : 0, NEON_BYTES);
	else if (shape == SHAPE_128)
		layout.bytes = NEON_BYTES;
	else if (!bit(word, 28))
		layout.bytes = bit(word, 30) ? NEON_BYTES : NEON_BYTES / 2;
	return layout;
}

/* The smaller the element, the more of the register's field goes to the index. An SVE instruction
 * takes such an element from every 128 bits, of which this is the first. */
static struct lanes indexed_element(struct layout layout, uint32_t word)
{
	unsigned size = element_size(layout.element), vector, index;

	if (layout.sve) {
		vector = bits(word, size == 8 ? 19 : 18, 16);
		index = size == 8 ? bit(word, 20) : bits(word, 20, 19);
		index |= size == 2 ? bit(word, 22) << 2 : 0;
	} else {
		vector = bits(word, size == 2 ? 19 : 20, 16);
		index = (bit(word, 11) << 2 | bits(word, 21, 20)) / (size / 2);
	}
	return (struct lanes){ layout.element, vector, index * size, size };
}

static struct lanes operand_lanes(char letter, struct layout layout, uint32_t word)
{
	unsigned low = letter == 'n' ? 5 : letter == 'm' ? 16 : letter == 'a' ? 10 : 0;
	struct lanes lanes = { .element = low ? layout.source_element : layout.element,
			       .vector = bits(word, low + 4, low) };

	if (letter == 'e')
		return indexed_element(layout, word);
	lanes.size = layout.bytes ? MIN(layout.bytes, CAPTURE_VECTOR_BYTES)
				  : element_size(lanes.element);
	return lanes;
}

static void find_lanes(const char *operands, struct layout layout, uint32_t word,
		       struct instruction *instruction)
{
	size_t found = 0;

	instruction->result = operand_lanes('r', layout, word);
	instruction->ignores_denormals = layout.source_element == ELEMENT_BF16;
	for (const char *letter = operands; *letter; letter++) {
		if (*letter == 'p') {
			instruction->mask = bits(word, 12, 10);
			instruction->bytes_per_bit = 1;
		} else if (*letter != 'r' && *letter != 'i') {
			instruction->sources[found++] = operand_lanes(*letter, layout, word);
		}
	}
}

/* Lists of registers wrap from the last to the first. */
static uint32_t vector_list(uint32_t word, unsigned count)
{
	uint64_t list = ((UINT64_C(1) << count) - 1) << bits(word, 4, 0);

	return (uint32_t)(list | list >> 32);
}

static void describe_memory_access(uint32_t word, struct instruction *instruction)
{
	static const uint8_t structure_registers[16] = { 4, 0, 4, 0, 3, 0, 3, 1, 2, 0, 2 };
	enum { STRUCTURES, LITERAL, PAIR, SINGLE } form = bits(word, 29, 28);
	uint32_t loaded = vector_list(word, 1);

	if (form == STRUCTURES) {
		bool one_element = bit(word, 24), replicates = bits(word, 15, 14) == 3;

		loaded = vector_list(word, one_element ? 2 * bit(word, 13) + bit(word, 21) + 1
						       : structure_registers[bits(word, 15, 12)]);
		instruction->width = one_element && !replicates ? WIDTH_SCALAR
				     : bit(word, 30)		? WIDTH_128
								: WIDTH_64;
	} else {
		instruction->width = bit(word, form == SINGLE ? 23 : 31) ? WIDTH_128 : WIDTH_SCALAR;
	}
	if (form == PAIR)
		loaded |= 1U << bits(word, 14, 10);
	if (form == LITERAL || bit(word, 22))
		instruction->vectors_written = loaded;
}

static void describe(const struct arm64_encoding *encoding, struct layout layout, uint32_t word,
		     struct instruction *instruction)
{
	instruction->class = encoding->class;
	if (encoding->shape == SHAPE_MEMORY)
		describe_memory_access(word, instruction);
	else if (encoding->shape != SHAPE_NONE)
		instruction->width = layout.bytes ? width_of_bytes(layout.bytes) : WIDTH_SCALAR;

	if (encoding->writes == WRITES_VECTOR)
		instruction->vectors_written = vector_list(word, 1);
	else if (encoding->writes == WRITES_VECTORS)
		instruction->vectors_written = vector_list(word, bits(word, 22, 21) + 1);
	else if (encoding->writes == WRITES_PREDICATE)
		instruction->masks_written = 1U << bits(word, 3, 0);

	if (encoding->operands[0] && layout.element != ELEMENT_NONE)
		find_lanes(encoding->operands, layout, word, instruction);
}

static bool decode(const struct capture *capture, int at, struct instruction *ret)
{
	uint32_t word;

	if (!fetch(capture, at, &word))
		return false;

	const struct arm64_encoding *encoding = arm64_encoding_find(word);
	*ret = (struct instruction){ .length = WORD_SIZE,
				     .class = CLASS_NON_VECTOR,
				     .ends_window = ends_window(word) };
	if (encoding)
		describe(encoding, layout_of(capture, encoding->shape, word), word, ret);
	return true;
}

static void format_operand(char letter, struct layout layout, uint32_t word, char *text,
			   size_t size)
{
	struct lanes lanes = operand_lanes(letter, layout, word);
	unsigned lane_size = element_size(lanes.element);
	char type = lane_size == 8   ? 'd'
		    : lane_size == 4 ? 's'
				     : 'h',
	     file = layout.sve ? 'z' : 'v';
	bool multiplies = bits(word, 17, 16) == 2;

	if (letter == 'p')
		text_format(text, size, "p%u/m", bits(word, 12, 10));
	else if (letter == 'i')
		text_copy(text, size, !bit(word, 5) ? "#0.5" : multiplies ? "#2.0" : "#1.0");
	else if (letter == 'e')
		text_format(text, size, "%c%u.%c[%u]", file, lanes.vector, type,
			    lanes.first_byte / lane_size);
	else if (layout.sve)
		text_format(text, size, "z%u.%c", lanes.vector, type);
	else if (layout.bytes)
		text_format(text, size, "v%u.%u%c", lanes.vector, layout.bytes / lane_size, type);
	else
		text_format(text, size, "%c%u", type, lanes.vector);
}

/* Arithmetic is spelled out. Anything else is given as the word that an assembler takes. */
static bool format(const struct capture *capture, int at, char *buffer, size_t size)
{
	uint32_t word;

	if (!fetch(capture, at, &word))
		return false;

	const struct arm64_encoding *encoding = arm64_encoding_find(word);
	if (!encoding || !encoding->operands[0] ||
	    element_of(encoding->shape, word) == ELEMENT_NONE) {
		text_format(buffer, size, ".inst 0x%08x", word);
		return true;
	}

	struct layout layout = layout_of(capture, encoding->shape, word);
	text_copy(buffer, size, encoding->mnemonic);
	for (const char *letter = encoding->operands; *letter; letter++) {
		char operand[16];

		format_operand(*letter, layout, word, operand, sizeof(operand));
		text_format(buffer, size, "%s%s %s", buffer, letter > encoding->operands ? "," : "",
			    operand);
	}
	return true;
}

static void read_mode(const struct vector_registers *registers, struct observation *observation)
{
	static const unsigned rounding[] = { 0, FP_MODE_ROUND_UP, FP_MODE_ROUND_DOWN,
					     FP_MODE_ROUND_TO_ZERO };
	uint32_t fpcr = registers->control;
	/* FZ flushes inputs too, unless AH asks for the behaviour of x86. */
	bool flushes_inputs = (fpcr & FPCR_FIZ) || (fpcr & (FPCR_FZ | FPCR_AH)) == FPCR_FZ;

	observation->control = fpcr;
	observation->overflowed = registers->status & (FPSR_OVERFLOW | FPSR_DIVIDE_BY_ZERO);
	observation->mode = rounding[(fpcr >> FPCR_ROUNDING_SHIFT) & 3] |
			    (fpcr & FPCR_FZ ? FP_MODE_FLUSH_TO_ZERO : 0) |
			    (flushes_inputs ? FP_MODE_DENORMALS_ARE_ZERO : 0) |
			    (fpcr & FPCR_TRAPS ? FP_MODE_TRAPS : 0) |
			    (fpcr & FPCR_DN ? FP_MODE_DEFAULT_NAN : 0);
}

const struct decoder arm64_decoder = {
	.alignment = WORD_SIZE,
	.run_up = WORD_SIZE,
	.step = step,
	.decode = decode,
	.format = format,
	.read_mode = read_mode,
};
