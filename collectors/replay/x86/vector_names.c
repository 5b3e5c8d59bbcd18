/* The vector and mask instructions whose values replay can follow, by name. All others are still
 * counted. */
#include "collectors/inspect/x86/classes.h"
#include "collectors/replay/x86/decode.h"

#include <string.h>

/* A pattern is a mnemonic without the v of its AVX form. In it:
 *
 *   * is ps, pd, ss or sd, and ? is b, w, d or q. Either gives the size of a lane.
 *   < is like ?, but gives the size of the input's lanes.
 *   # is any digit. */
struct name {
	const char *pattern;
	uint8_t kind;
	uint8_t operation;
	uint8_t size;	   /* 0: as the pattern gives it, or else the general register's. */
	uint8_t from_size; /* 0: the same as size. */
};

#define LANES(pattern, operation, ...) { pattern, OP_LANES, LANE_##operation, __VA_ARGS__ }
#define SHUFFLE(pattern, operation, ...) { pattern, OP_SHUFFLE, SHUFFLE_##operation, __VA_ARGS__ }

/* For a shuffle that broadcasts, inserts or extracts, from_size is the size of that piece. */
static const struct name names[] = {
	LANES("mova*", COPY, 0, 0),
	LANES("movu*", COPY, 0, 0),
	LANES("movnt*", COPY, 0, 0),
	LANES("mov*", COPY, 0, 0),
	LANES("mov?", COPY, 0, 0),
	LANES("movdqa", COPY, 8, 0),
	LANES("movdqu", COPY, 8, 0),
	LANES("movntdq", COPY, 8, 0),
	LANES("lddqu", COPY, 8, 0),
	LANES("movdqu8", COPY, 1, 0),
	LANES("movdqu16", COPY, 2, 0),
	LANES("movdqa32", COPY, 4, 0),
	LANES("movdqu32", COPY, 4, 0),
	LANES("movdqa64", COPY, 8, 0),
	LANES("movdqu64", COPY, 8, 0),
	LANES("movmsk*", COPY, 0, 0),
	LANES("pmovmskb", COPY, 1, 0),
	LANES("pmov?2m", COPY, 0, 0),
	LANES("pmovzx<?", COPY, 0, 0),
	LANES("pmov<?", COPY, 0, 0),
	LANES("pmovsx<?", SIGN_EXTEND, 0, 0),

	LANES("and*", AND, 0, 0),
	LANES("andn*", AND_NOT, 0, 0),
	LANES("or*", OR, 0, 0),
	LANES("xor*", XOR, 0, 0),
	LANES("pand", AND, 4, 0),
	LANES("pandn", AND_NOT, 4, 0),
	LANES("por", OR, 4, 0),
	LANES("pxor", XOR, 4, 0),
	LANES("pand?", AND, 0, 0),
	LANES("pandn?", AND_NOT, 0, 0),
	LANES("por?", OR, 0, 0),
	LANES("pxor?", XOR, 0, 0),
	LANES("pternlog?", TRUTH_TABLE, 0, 0),
	LANES("blendv*", SELECT, 0, 0),
	LANES("pblendvb", SELECT, 1, 0),
	LANES("blendm*", COPY, 0, 0),
	LANES("pblendm?", COPY, 0, 0),

	LANES("padd?", ADD, 0, 0),
	LANES("psub?", SUBTRACT, 0, 0),
	LANES("pmull?", MULTIPLY, 0, 0),
	LANES("pmuludq", MULTIPLY_HALVES, 8, 0),
	LANES("pmins?", MIN, 0, 0),
	LANES("pmaxs?", MAX, 0, 0),
	LANES("pminu?", MIN_UNSIGNED, 0, 0),
	LANES("pmaxu?", MAX_UNSIGNED, 0, 0),
	LANES("pabs?", ABSOLUTE, 0, 0),
	LANES("pcmpeq?", EQUAL, 0, 0),
	LANES("pcmpgt?", GREATER, 0, 0),
	LANES("pcmp?", COMPARE, 0, 0),
	LANES("pcmpu?", COMPARE_UNSIGNED, 0, 0),
	LANES("ptestm?", ANY_COMMON_BIT, 0, 0),
	LANES("ptestnm?", NO_COMMON_BIT, 0, 0),
	LANES("psll?", SHIFT_LEFT, 0, 0),
	LANES("psrl?", SHIFT_RIGHT, 0, 0),
	LANES("psra?", SHIFT_SIGNED, 0, 0),
	LANES("psllv?", SHIFT_LEFT, 0, 0),
	LANES("psrlv?", SHIFT_RIGHT, 0, 0),
	LANES("psrav?", SHIFT_SIGNED, 0, 0),

	LANES("add*", FLOAT_ADD, 0, 0),
	LANES("sub*", FLOAT_SUBTRACT, 0, 0),
	LANES("mul*", FLOAT_MULTIPLY, 0, 0),
	LANES("div*", FLOAT_DIVIDE, 0, 0),
	LANES("sqrt*", FLOAT_ROOT, 0, 0),
	LANES("min*", FLOAT_MIN, 0, 0),
	LANES("max*", FLOAT_MAX, 0, 0),
	LANES("cmp*", FLOAT_COMPARE, 0, 0),
	LANES("fmadd###*", FMADD, 0, 0),
	LANES("fmsub###*", FMSUB, 0, 0),
	LANES("fnmadd###*", FNMADD, 0, 0),
	LANES("fnmsub###*", FNMSUB, 0, 0),
	LANES("rcp*", FLOAT_RECIPROCAL, 0, 0),
	LANES("rcp14*", FLOAT_RECIPROCAL, 0, 0),
	LANES("rsqrt*", FLOAT_RECIPROCAL_ROOT, 0, 0),
	LANES("rsqrt14*", FLOAT_RECIPROCAL_ROOT, 0, 0),
	LANES("round*", FLOAT_ROUND, 0, 0),
	LANES("rndscale*", FLOAT_ROUND, 0, 0),

	LANES("cvtsi2*", INT_TO_FLOAT, 0, 0),
	LANES("cvtdq2*", INT_TO_FLOAT, 0, 4),
	LANES("cvtqq2*", INT_TO_FLOAT, 0, 8),
	LANES("cvtss2sd", FLOAT_TO_FLOAT, 8, 4),
	LANES("cvtps2pd", FLOAT_TO_FLOAT, 8, 4),
	LANES("cvtsd2ss", FLOAT_TO_FLOAT, 4, 8),
	LANES("cvtpd2ps", FLOAT_TO_FLOAT, 4, 8),
	LANES("cvtss2si", FLOAT_TO_INT, 0, 4),
	LANES("cvtsd2si", FLOAT_TO_INT, 0, 8),
	LANES("cvtps2dq", FLOAT_TO_INT, 4, 4),
	LANES("cvtpd2dq", FLOAT_TO_INT, 4, 8),
	LANES("cvttss2si", FLOAT_TRUNCATE, 0, 4),
	LANES("cvttsd2si", FLOAT_TRUNCATE, 0, 8),
	LANES("cvttps2dq", FLOAT_TRUNCATE, 4, 4),
	LANES("cvttpd2dq", FLOAT_TRUNCATE, 4, 8),
	LANES("cvttpd2qq", FLOAT_TRUNCATE, 8, 8),

	SHUFFLE("broadcast*", BROADCAST, 0, 0),
	SHUFFLE("pbroadcast?", BROADCAST, 0, 0),
	SHUFFLE("broadcastf128", BROADCAST, 8, 16),
	SHUFFLE("broadcasti128", BROADCAST, 8, 16),
	SHUFFLE("broadcastf32x4", BROADCAST, 4, 16),
	SHUFFLE("movddup", EVEN_TWICE, 8, 0),
	SHUFFLE("movsldup", EVEN_TWICE, 4, 0),
	SHUFFLE("movshdup", ODD_TWICE, 4, 0),
	SHUFFLE("unpckl*", UNPACK_LOW, 0, 0),
	SHUFFLE("punpcklbw", UNPACK_LOW, 1, 0),
	SHUFFLE("punpcklwd", UNPACK_LOW, 2, 0),
	SHUFFLE("punpckldq", UNPACK_LOW, 4, 0),
	SHUFFLE("punpcklqdq", UNPACK_LOW, 8, 0),
	SHUFFLE("movlhps", UNPACK_LOW, 8, 0),
	SHUFFLE("unpckh*", UNPACK_HIGH, 0, 0),
	SHUFFLE("punpckhbw", UNPACK_HIGH, 1, 0),
	SHUFFLE("punpckhwd", UNPACK_HIGH, 2, 0),
	SHUFFLE("punpckhdq", UNPACK_HIGH, 4, 0),
	SHUFFLE("punpckhqdq", UNPACK_HIGH, 8, 0),
	SHUFFLE("movhlps", HIGH_TO_LOW, 8, 0),
	SHUFFLE("shuf*", PICK_FROM_BOTH, 0, 0),
	SHUFFLE("pshufd", PICK, 4, 0),
	SHUFFLE("permil*", PICK, 0, 0),
	SHUFFLE("perm*", BY_INDEX, 0, 0),
	SHUFFLE("perm?", BY_INDEX, 0, 0),
	SHUFFLE("perm2f128", PICK_HALVES, 8, 0),
	SHUFFLE("perm2i128", PICK_HALVES, 8, 0),
	SHUFFLE("pshufb", BYTES_BY_INDEX, 1, 0),
	SHUFFLE("blend*", BLEND, 0, 0),
	SHUFFLE("pblend?", BLEND, 0, 0),
	SHUFFLE("movl*", INSERT, 8, 0),
	SHUFFLE("movh*", INSERT, 8, 0),
	SHUFFLE("pinsr?", INSERT, 0, 0),
	SHUFFLE("insertps", INSERT_FLOAT, 4, 0),
	SHUFFLE("insertf128", INSERT, 8, 16),
	SHUFFLE("inserti128", INSERT, 8, 16),
	SHUFFLE("insertf32x4", INSERT, 4, 16),
	SHUFFLE("inserti32x4", INSERT, 4, 16),
	SHUFFLE("insertf64x2", INSERT, 8, 16),
	SHUFFLE("inserti64x2", INSERT, 8, 16),
	SHUFFLE("insertf32x8", INSERT, 4, 32),
	SHUFFLE("inserti32x8", INSERT, 4, 32),
	SHUFFLE("insertf64x4", INSERT, 8, 32),
	SHUFFLE("inserti64x4", INSERT, 8, 32),
	SHUFFLE("pextr?", EXTRACT, 0, 0),
	SHUFFLE("extractps", EXTRACT, 4, 0),
	SHUFFLE("extractf128", EXTRACT, 8, 16),
	SHUFFLE("extracti128", EXTRACT, 8, 16),
	SHUFFLE("extractf32x4", EXTRACT, 4, 16),
	SHUFFLE("extracti32x4", EXTRACT, 4, 16),
	SHUFFLE("extractf64x2", EXTRACT, 8, 16),
	SHUFFLE("extracti64x2", EXTRACT, 8, 16),
	SHUFFLE("extractf32x8", EXTRACT, 4, 32),
	SHUFFLE("extracti32x8", EXTRACT, 4, 32),
	SHUFFLE("extractf64x4", EXTRACT, 8, 32),
	SHUFFLE("extracti64x4", EXTRACT, 8, 32),
	SHUFFLE("palignr", ALIGN_BYTES, 1, 0),
	SHUFFLE("align?", ALIGN, 0, 0),
	SHUFFLE("pslldq", BYTES_LEFT, 1, 0),
	SHUFFLE("psrldq", BYTES_RIGHT, 1, 0),

	{ "comi*", OP_COMPARE_FLOATS, 0, 0, 0 },
	{ "ucomi*", OP_COMPARE_FLOATS, 0, 0, 0 },
	{ "ptest", OP_TEST_BITS, 0, 1, 0 },
	{ "test*", OP_TEST_BITS, 0, 0, 0 },
	{ "gather<*", OP_GATHER, 0, 0, 0 },
	{ "pgather<?", OP_GATHER, 0, 0, 0 },
	{ "scatter<*", OP_UNKNOWN, 0, 0, 0 },
	{ "pscatter<?", OP_UNKNOWN, 0, 0, 0 },
	{ "zeroupper", OP_ZERO_UPPER, 0, 16, 0 },

	{ "kmov?", OP_MASK, LANE_COPY, 0, 0 },
	{ "kand?", OP_MASK, LANE_AND, 0, 0 },
	{ "kandn?", OP_MASK, LANE_AND_NOT, 0, 0 },
	{ "kor?", OP_MASK, LANE_OR, 0, 0 },
	{ "kxor?", OP_MASK, LANE_XOR, 0, 0 },
	{ "kadd?", OP_MASK, LANE_ADD, 0, 0 },
	{ "kshiftl?", OP_MASK, LANE_SHIFT_LEFT, 0, 0 },
	{ "kshiftr?", OP_MASK, LANE_SHIFT_RIGHT, 0, 0 },
	{ "knot?", OP_MASK, MASK_NOT, 0, 0 },
	{ "kxnor?", OP_MASK, MASK_XNOR, 0, 0 },
	{ "kunpck<?", OP_MASK, MASK_JOIN, 0, 0 },
	{ "kortest?", OP_MASK, MASK_OR_TEST, 0, 0 },
	{ "ktest?", OP_MASK, MASK_TEST, 0, 0 },
};

static uint8_t integer_size(char letter)
{
	return letter == 'b' ? 1 : letter == 'w' ? 2 : letter == 'd' ? 4 : letter == 'q' ? 8 : 0;
}

static uint8_t float_size(const char *letters)
{
	if (letters[0] != 'p' && letters[0] != 's')
		return 0;
	return letters[1] == 's' ? 4 : letters[1] == 'd' ? 8 : 0;
}

/* Also fills in the sizes that the pattern gives. */
static bool matches(const char *pattern, const char *name, struct name *sizes)
{
	for (; *pattern && *name; pattern++, name++) {
		bool fits = *pattern == *name;

		if (*pattern == '#')
			fits = *name >= '0' && *name <= '9';
		else if (*pattern == '?')
			fits = (sizes->size = integer_size(*name));
		else if (*pattern == '<')
			fits = (sizes->from_size = integer_size(*name));
		else if (*pattern == '*')
			fits = (sizes->size = float_size(name++));
		if (!fits)
			return false;
	}
	return !*pattern && !*name;
}

struct vector_meaning vector_meaning_of(const ZydisDecodedInstruction *instruction)
{
	const char *mnemonic = ZydisMnemonicGetString(instruction->mnemonic);
	const char *name = mnemonic + (mnemonic[0] == 'v');
	struct x86_kind kind = x86_vector_kind(instruction);
	struct vector_meaning meaning = {
		.looked_up = true,
		.scalar = kind.scalar,
		.kind = OP_UNKNOWN,
		.class = kind.class,
		.element = kind.form == X86_BF16_DOT ? ELEMENT_BF16 : kind.element,
	};

	for (size_t i = 0; i < ARRAY_LEN(names); i++) {
		struct name sizes = { 0 };

		if (!matches(names[i].pattern, name, &sizes))
			continue;
		meaning.kind = names[i].kind;
		meaning.operation = names[i].operation;
		meaning.size = names[i].size ?: sizes.size;
		meaning.from_size = names[i].from_size ?: sizes.from_size ?: meaning.size;
		break;
	}
	return meaning;
}
