#include "collectors/inspect/arm64/encodings.h"

#define JUDGED(mask, value, class, shape, mnemonic, operands)                                      \
	{ mask, value, CLASS_##class, SHAPE_##shape, WRITES_VECTOR, mnemonic, operands }
#define GROUP(mask, value, class, shape, writes)                                                   \
	{ mask, value, CLASS_##class, SHAPE_##shape, WRITES_##writes, "", "" }

/* The first match applies, so each part goes from the particular to the general. */
static const struct arm64_encoding encodings[] = {
	GROUP(0x0e000000, 0x0c000000, VECTOR_MOVE, MEMORY, NEITHER),

	/* Scalar floating point. */
	JUDGED(0xff20fc00, 0x1e202800, FP_ADD, SCALAR, "fadd", "rnm"),
	JUDGED(0xff20fc00, 0x1e203800, FP_ADD, SCALAR, "fsub", "rnm"),
	JUDGED(0xff20fc00, 0x1e200800, FP_MUL, SCALAR, "fmul", "rnm"),
	JUDGED(0xff20fc00, 0x1e208800, FP_MUL, SCALAR, "fnmul", "rnm"),
	JUDGED(0xff20fc00, 0x1e201800, FP_DIV, SCALAR, "fdiv", "rnm"),
	JUDGED(0xff3ffc00, 0x1e21c000, FP_DIV, SCALAR, "fsqrt", "rn"),
	JUDGED(0xff208000, 0x1f000000, FP_FMA, SCALAR, "fmadd", "rnma"),
	JUDGED(0xff208000, 0x1f008000, FP_FMA, SCALAR, "fmsub", "rnma"),
	JUDGED(0xff208000, 0x1f200000, FP_FMA, SCALAR, "fnmadd", "rnma"),
	JUDGED(0xff208000, 0x1f208000, FP_FMA, SCALAR, "fnmsub", "rnma"),
	GROUP(0xff3ffc00, 0x1e204000, VECTOR_MOVE, SCALAR, VECTOR), /* fmov */
	GROUP(0xff201c00, 0x1e201000, VECTOR_MOVE, SCALAR, VECTOR), /* fmov of a constant */
	GROUP(0x7f36fc00, 0x1e260000, VECTOR_MOVE, SCALAR,
	      VECTOR), /* fmov with a general register */
	GROUP(0xff200c00, 0x1e200c00, VECTOR_MOVE, SCALAR, VECTOR), /* fcsel */
	GROUP(0xff203c00, 0x1e202000, FP_OTHER, SCALAR, NEITHER),   /* fcmp */
	GROUP(0x5e000000, 0x1e000000, FP_OTHER, SCALAR, VECTOR),

	/* NEON arithmetic. */
	JUDGED(0xbfa0fc00, 0x0e20d400, FP_ADD, NEON, "fadd", "rnm"),
	JUDGED(0xbfa0fc00, 0x0ea0d400, FP_ADD, NEON, "fsub", "rnm"),
	JUDGED(0xbfa0fc00, 0x2e20dc00, FP_MUL, NEON, "fmul", "rnm"),
	JUDGED(0xbfa0fc00, 0x2e20fc00, FP_DIV, NEON, "fdiv", "rnm"),
	JUDGED(0xbfbffc00, 0x2ea1f800, FP_DIV, NEON, "fsqrt", "rn"),
	JUDGED(0xbfa0fc00, 0x0e20cc00, FP_FMA, NEON, "fmla", "Rnm"),
	JUDGED(0xbfa0fc00, 0x0ea0cc00, FP_FMA, NEON, "fmls", "Rnm"),
	JUDGED(0xbfe0fc00, 0x0e401400, FP_ADD, NEON_HALF, "fadd", "rnm"),
	JUDGED(0xbfe0fc00, 0x0ec01400, FP_ADD, NEON_HALF, "fsub", "rnm"),
	JUDGED(0xbfe0fc00, 0x2e401c00, FP_MUL, NEON_HALF, "fmul", "rnm"),
	JUDGED(0xbfe0fc00, 0x2e403c00, FP_DIV, NEON_HALF, "fdiv", "rnm"),
	JUDGED(0xbffffc00, 0x2ef9f800, FP_DIV, NEON_HALF, "fsqrt", "rn"),
	JUDGED(0xbfe0fc00, 0x0e400c00, FP_FMA, NEON_HALF, "fmla", "Rnm"),
	JUDGED(0xbfe0fc00, 0x0ec00c00, FP_FMA, NEON_HALF, "fmls", "Rnm"),
	JUDGED(0xaf00f400, 0x0f009000, FP_MUL, NEON_INDEXED, "fmul", "rne"),
	JUDGED(0xaf00f400, 0x0f001000, FP_FMA, NEON_INDEXED, "fmla", "Rne"),
	JUDGED(0xaf00f400, 0x0f005000, FP_FMA, NEON_INDEXED, "fmls", "Rne"),
	JUDGED(0xbfe0fc00, 0x2e40fc00, FP_FMA, NEON_BF16, "bfdot", "Rnm"),
	JUDGED(0xffe0fc00, 0x6e40ec00, MATRIX, NEON_BF16, "bfmmla", "Rnm"),
	GROUP(0xaf20fc00, 0x2e20d400, FP_ADD, NEON, VECTOR), /* faddp, fabd */
	GROUP(0xaf60fc00, 0x2e401400, FP_ADD, NEON, VECTOR), /* faddp, fabd of halves */
	GROUP(0xdfbffc00, 0x5e30d800, FP_ADD, NEON, VECTOR), /* faddp to a scalar */
	GROUP(0xbf20ec00, 0x2e00e400, FP_ADD, NEON, VECTOR), /* fcadd */
	GROUP(0xafa0fc00, 0x0e20dc00, FP_MUL, NEON, VECTOR), /* fmulx */
	GROUP(0xafe0fc00, 0x0e401c00, FP_MUL, NEON, VECTOR), /* fmulx of halves */
	GROUP(0xaf00f400, 0x2f009000, FP_MUL, NEON, VECTOR), /* fmulx, indexed */
	GROUP(0xbf20e400, 0x2e00c400, FP_FMA, NEON, VECTOR), /* fcmla */
	GROUP(0xbf009400, 0x2f001000, FP_FMA, NEON, VECTOR), /* fcmla, indexed */
	GROUP(0xbf20fc00, 0x0e20ec00, FP_FMA, NEON, VECTOR), /* fmlal, fmlsl */
	GROUP(0xbf20fc00, 0x2e20cc00, FP_FMA, NEON, VECTOR), /* fmlal2, fmlsl2 */
	GROUP(0xbfc0b400, 0x0f800000, FP_FMA, NEON, VECTOR), /* fmlal, fmlsl, indexed */
	GROUP(0xbfc0b400, 0x2f808000, FP_FMA, NEON, VECTOR), /* fmlal2, fmlsl2, indexed */
	GROUP(0xbfe0fc00, 0x2ec0fc00, FP_FMA, 128, VECTOR),  /* bfmlalb, bfmlalt */
	GROUP(0xbfc0f400, 0x0fc0f000, FP_FMA, 128, VECTOR),  /* the same, indexed */
	GROUP(0xbfc0f400, 0x0f40f000, FP_FMA, NEON, VECTOR), /* bfdot, indexed */

	/* The rest of NEON. */
	GROUP(0xdfe0f400, 0x4e80a400, MATRIX, 128, VECTOR), /* smmla, ummla, usmmla */
	GROUP(0xef3e0c00, 0x4e280800, CRYPTO, 128, VECTOR), /* AES, and SHA with two registers */
	GROUP(0xff208c00, 0x5e000000, CRYPTO, 128, VECTOR), /* SHA with three */
	GROUP(0xff000000, 0xce000000, CRYPTO, 128, VECTOR), /* SHA-512, SHA-3, SM3, SM4 */
	GROUP(0xbfe0fc00, 0x0ee0e000, CRYPTO, 128, VECTOR), /* pmull of 64 bits */
	GROUP(0x9ff80400, 0x0f000400, VECTOR_MOVE, NEON, VECTOR), /* constants */
	GROUP(0x9f208400, 0x0e000000, VECTOR_MOVE, NEON, VECTOR), /* tbl, zip, uzp, trn, ext */
	GROUP(0x8fe08400, 0x0e000400, VECTOR_MOVE, NEON, VECTOR), /* dup, ins, umov */
	GROUP(0x8f20c400, 0x0e20c400, FP_OTHER, NEON, VECTOR),	  /* two sources */
	GROUP(0x8f60c400, 0x0e400400, FP_OTHER, NEON, VECTOR),	  /* two sources, halves */
	GROUP(0x8f3f8c00, 0x0e218800, FP_OTHER, NEON,
	      VECTOR), /* rounding, estimates, conversions */
	GROUP(0x8f3fec00, 0x0e216800, FP_OTHER, NEON, VECTOR), /* narrowing, widening */
	GROUP(0x8f2fcc00, 0x0e20c800, FP_OTHER, NEON, VECTOR), /* signs, comparisons, reductions */
	GROUP(0x8f7e0c00, 0x0e780800, FP_OTHER, NEON, VECTOR), /* one source, halves */
	GROUP(0x8f80e400, 0x0f00e400, FP_OTHER, NEON, VECTOR), /* fixed-point conversions */
	GROUP(0x0e000000, 0x0e000000, VECTOR_INT, NEON, VECTOR),

	/* SVE arithmetic. */
	JUDGED(0xff20fc00, 0x65000000, FP_ADD, SVE, "fadd", "rnm"),
	JUDGED(0xff20fc00, 0x65000400, FP_ADD, SVE, "fsub", "rnm"),
	JUDGED(0xff20fc00, 0x65000800, FP_MUL, SVE, "fmul", "rnm"),
	JUDGED(0xff3fe000, 0x65008000, FP_ADD, SVE, "fadd", "rpdn"),
	JUDGED(0xff3fe000, 0x65018000, FP_ADD, SVE, "fsub", "rpdn"),
	JUDGED(0xff3fe000, 0x65028000, FP_MUL, SVE, "fmul", "rpdn"),
	JUDGED(0xff3fe000, 0x65038000, FP_ADD, SVE, "fsubr", "rpdn"),
	JUDGED(0xff3fe000, 0x650c8000, FP_DIV, SVE, "fdivr", "rpdn"),
	JUDGED(0xff3fe000, 0x650d8000, FP_DIV, SVE, "fdiv", "rpdn"),
	JUDGED(0xff3fe000, 0x650da000, FP_DIV, SVE, "fsqrt", "rpn"),
	JUDGED(0xff3fe3c0, 0x65188000, FP_ADD, SVE, "fadd", "rpdi"),
	JUDGED(0xff3fe3c0, 0x65198000, FP_ADD, SVE, "fsub", "rpdi"),
	JUDGED(0xff3fe3c0, 0x651a8000, FP_MUL, SVE, "fmul", "rpdi"),
	JUDGED(0xff3fe3c0, 0x651b8000, FP_ADD, SVE, "fsubr", "rpdi"),
	JUDGED(0xff20e000, 0x65200000, FP_FMA, SVE, "fmla", "Rpnm"),
	JUDGED(0xff20e000, 0x65202000, FP_FMA, SVE, "fmls", "Rpnm"),
	JUDGED(0xff20e000, 0x65204000, FP_FMA, SVE, "fnmla", "Rpnm"),
	JUDGED(0xff20e000, 0x65206000, FP_FMA, SVE, "fnmls", "Rpnm"),
	JUDGED(0xff20e000, 0x65208000, FP_FMA, SVE, "fmad", "Rpnm"),
	JUDGED(0xff20e000, 0x6520a000, FP_FMA, SVE, "fmsb", "Rpnm"),
	JUDGED(0xff20e000, 0x6520c000, FP_FMA, SVE, "fnmad", "Rpnm"),
	JUDGED(0xff20e000, 0x6520e000, FP_FMA, SVE, "fnmsb", "Rpnm"),
	JUDGED(0xff20fc00, 0x64202000, FP_MUL, SVE_INDEXED, "fmul", "rne"),
	JUDGED(0xff20fc00, 0x64200000, FP_FMA, SVE_INDEXED, "fmla", "Rne"),
	JUDGED(0xff20fc00, 0x64200400, FP_FMA, SVE_INDEXED, "fmls", "Rne"),
	JUDGED(0xffe0fc00, 0x64608000, FP_FMA, SVE_BF16, "bfdot", "Rnm"),
	JUDGED(0xffe0fc00, 0x6460e400, MATRIX, SVE_BF16, "bfmmla", "Rnm"),
	GROUP(0xff3fe000, 0x65002000, FP_ADD, SVE, VECTOR), /* faddv */
	GROUP(0xff3fe000, 0x65182000, FP_ADD, SVE, VECTOR), /* fadda */
	GROUP(0xff3fe000, 0x64108000, FP_ADD, SVE, VECTOR), /* faddp */
	GROUP(0xff3fe000, 0x65088000, FP_ADD, SVE, VECTOR), /* fabd */
	GROUP(0xff3ee000, 0x64008000, FP_ADD, SVE, VECTOR), /* fcadd */
	GROUP(0xff3fe000, 0x650a8000, FP_MUL, SVE, VECTOR), /* fmulx */
	GROUP(0xff208000, 0x64000000, FP_FMA, SVE, VECTOR), /* fcmla */
	GROUP(0xffa0f000, 0x64a01000, FP_FMA, SVE, VECTOR), /* fcmla, indexed */
	GROUP(0xffa0d800, 0x64a08000, FP_FMA, SVE, VECTOR), /* widening */
	GROUP(0xff20d000, 0x64204000, FP_FMA, SVE, VECTOR), /* widening and bfdot, indexed */

	/* The rest of SVE. */
	GROUP(0xff20fc00, 0x6420e400, MATRIX, SVE, VECTOR), /* fmmla */
	GROUP(0xff20fc00, 0x45009800, MATRIX, SVE, VECTOR), /* smmla, ummla, usmmla */
	GROUP(0xff20e000, 0x4520e000, CRYPTO, SVE, VECTOR),
	GROUP(0xffe0f800, 0x45006800, CRYPTO, SVE, VECTOR),	 /* pmullb, pmullt of 64 bits */
	GROUP(0xff204000, 0x65004000, FP_OTHER, SVE, PREDICATE), /* comparisons */
	GROUP(0xff3ce000, 0x65102000, FP_OTHER, SVE, PREDICATE), /* comparisons with zero */
	GROUP(0xfe000000, 0x64000000, FP_OTHER, SVE, VECTOR),
	GROUP(0xff3ee000, 0x041ca000, FP_OTHER, SVE, VECTOR),	    /* fabs, fneg */
	GROUP(0xff20f000, 0x0420b000, VECTOR_MOVE, SVE, VECTOR),    /* movprfx, fexpa, ftssel */
	GROUP(0xff3ee000, 0x04102000, VECTOR_MOVE, SVE, VECTOR),    /* movprfx, predicated */
	GROUP(0xff20e000, 0x0420e000, NON_VECTOR, NONE, NEITHER),   /* cntw, incw */
	GROUP(0xff20f000, 0x04205000, NON_VECTOR, NONE, NEITHER),   /* addvl, rdvl */
	GROUP(0xff20e000, 0x05204000, VECTOR_MOVE, SVE, PREDICATE), /* permutes of predicates */
	GROUP(0xff3c0000, 0x05000000, VECTOR_INT, SVE, VECTOR),	    /* logic with a constant */
	GROUP(0xff000000, 0x05000000, VECTOR_MOVE, SVE, VECTOR),
	GROUP(0xff3ec000, 0x2538c000, VECTOR_MOVE, SVE, VECTOR),   /* constants */
	GROUP(0xff208000, 0x25208000, VECTOR_INT, SVE, VECTOR),	   /* arithmetic with a constant */
	GROUP(0xfe000000, 0x24000000, VECTOR_INT, SVE, PREDICATE), /* comparisons, while, ptrue */
	GROUP(0xff20e000, 0x45208000, VECTOR_INT, SVE, PREDICATE), /* match */
	GROUP(0x9e000000, 0x04000000, VECTOR_INT, SVE, VECTOR),
	GROUP(0xfe000000, 0xe4000000, VECTOR_MOVE, SVE, NEITHER),   /* stores */
	GROUP(0xffc0e000, 0x85800000, VECTOR_MOVE, SVE, PREDICATE), /* ldr */
	GROUP(0xfe00c000, 0xa400c000, VECTOR_MOVE, SVE, VECTORS),   /* ld2, ld3, ld4 */
	GROUP(0x9e000000, 0x84000000, VECTOR_MOVE, SVE, VECTOR),    /* other loads */

	/* SME. */
	GROUP(0x9e000000, 0x80000000, MATRIX, NONE, VECTOR),
};

const struct arm64_encoding *arm64_encoding_find(uint32_t word)
{
	for (size_t i = 0; i < ARRAY_LEN(encodings); i++)
		if ((word & encodings[i].mask) == encodings[i].value)
			return &encodings[i];
	return NULL;
}
