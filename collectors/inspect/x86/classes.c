/* Zydis's categories follow the extensions, not the operations, and its operand sizes overstate
 * some scalar forms. The mnemonics are regular enough to tell both. */
#include "collectors/inspect/x86/classes.h"

#include <vecmond/text.h>

#include <string.h>

struct stem {
	const char *prefix; /* Of the mnemonic, without the v of an AVX form. */
	enum instruction_class class;
	enum x86_form form;
};

/* The first match applies. Horizontal and complex operations are not judged: their lanes do not
 * line up with their masks, and programs leave rubbish in those that they do not need. */
static const struct stem arithmetic[] = {
	{ "add", CLASS_FP_ADD, X86_BINARY },	    { "sub", CLASS_FP_ADD, X86_BINARY },
	{ "mul", CLASS_FP_MUL, X86_BINARY },	    { "div", CLASS_FP_DIV, X86_BINARY },
	{ "sqrt", CLASS_FP_DIV, X86_UNARY },	    { "fmaddc", CLASS_FP_FMA, X86_NOT_JUDGED },
	{ "fmadd", CLASS_FP_FMA, X86_FUSED },	    { "fmsub", CLASS_FP_FMA, X86_FUSED },
	{ "fnm", CLASS_FP_FMA, X86_FUSED },	    { "dpbf16", CLASS_FP_FMA, X86_BF16_DOT },
	{ "dp", CLASS_FP_FMA, X86_NOT_JUDGED },	    { "4f", CLASS_FP_FMA, X86_NOT_JUDGED },
	{ "fcmadd", CLASS_FP_FMA, X86_NOT_JUDGED }, { "fcmul", CLASS_FP_MUL, X86_NOT_JUDGED },
	{ "fmul", CLASS_FP_MUL, X86_NOT_JUDGED },   { "hadd", CLASS_FP_ADD, X86_NOT_JUDGED },
	{ "hsub", CLASS_FP_ADD, X86_NOT_JUDGED },
};

static const struct stem copies[] = {
	{ "movap", CLASS_VECTOR_MOVE, X86_COPY },
	{ "movup", CLASS_VECTOR_MOVE, X86_COPY },
	{ "movss", CLASS_VECTOR_MOVE, X86_COPY },
	{ "movsd", CLASS_VECTOR_MOVE, X86_COPY },
	{ "broadcasts", CLASS_VECTOR_MOVE, X86_BROADCAST },
};

/* Each of these may also follow the p of an integer form. */
static const char *const moves[] = {
	"mov",	   "broadcast", "shuf",	 "unpck", "perm",     "blend",	"ins",	 "extr",  "gather",
	"scatter", "maskmov",	"align", "pack",  "compress", "expand", "lddqu", "slldq", "srldq",
};

/* So may these. Compilers write a blend with zero as an and. */
static const char *const choices[] = {
	"blend", "and", "maskmov", "ternlog", "min", "max", "cmp", "comi", "ucomi", "fpclass",
};

static bool starts_with(const char *name, const char *prefix)
{
	return name[0] == prefix[0] && text_after(name, prefix);
}

static const struct stem *find_stem(const struct stem stems[], size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (starts_with(name, stems[i].prefix))
			return &stems[i];
	return NULL;
}

static bool is_one_of(const char *const prefixes[], size_t count, const char *name)
{
	for (size_t i = 0; i < count; i++)
		if (starts_with(name, prefixes[i]) ||
		    (name[0] == 'p' && starts_with(name + 1, prefixes[i])))
			return true;
	return false;
}

static bool is_crypto(ZydisInstructionCategory category)
{
	switch (category) {
	case ZYDIS_CATEGORY_AES:
	case ZYDIS_CATEGORY_VAES:
	case ZYDIS_CATEGORY_PCLMULQDQ:
	case ZYDIS_CATEGORY_VPCLMULQDQ:
	case ZYDIS_CATEGORY_SHA:
	case ZYDIS_CATEGORY_GFNI:
	case ZYDIS_CATEGORY_KEYLOCKER:
	case ZYDIS_CATEGORY_KEYLOCKER_WIDE:
		return true;
	default:
		return false;
	}
}

/* The type that two letters such as "ps" or "sd" stand for. */
static enum element element_of(const char *letters)
{
	if (letters[0] != 'p' && letters[0] != 's')
		return ELEMENT_NONE;
	return letters[1] == 'd'   ? ELEMENT_F64
	       : letters[1] == 's' ? ELEMENT_F32
	       : letters[1] == 'h' ? ELEMENT_F16
				   : ELEMENT_NONE;
}

static bool names_scalar(const char *letters)
{
	return letters[0] == 's' && element_of(letters) != ELEMENT_NONE;
}

static bool is_scalar(const char *name, const char *suffix)
{
	/* The p marks an integer form, in which "sd" means signed doublewords. */
	if (name[0] == 'p' || starts_with(name, "broadcast"))
		return false;
	if (starts_with(name, "mov") && strlen(name) == 4)
		return true;
	return names_scalar(suffix) ||
	       (starts_with(name, "cvt") && names_scalar(name + (name[3] == 't' ? 4 : 3)));
}

struct x86_kind x86_vector_kind(const ZydisDecodedInstruction *decoded)
{
	const char *mnemonic = ZydisMnemonicGetString(decoded->mnemonic);
	const char *name = mnemonic + (mnemonic[0] == 'v');
	const char *suffix = mnemonic + strlen(mnemonic) - 2;
	const struct stem *stem = find_stem(arithmetic, ARRAY_LEN(arithmetic), name);
	struct x86_kind kind = { .element = element_of(suffix), .scalar = is_scalar(name, suffix) };

	kind.chooses = !stem && is_one_of(choices, ARRAY_LEN(choices), name);
	kind.reads_last_only = starts_with(name, "cvt") || starts_with(name, "sqrt");
	if (!stem)
		stem = find_stem(copies, ARRAY_LEN(copies), name);
	if (stem) {
		kind.class = stem->class;
		kind.form = stem->form;
	} else if (is_crypto(decoded->meta.category)) {
		kind.class = CLASS_CRYPTO;
	} else if (is_one_of(moves, ARRAY_LEN(moves), name)) {
		kind.class = CLASS_VECTOR_MOVE;
	} else if (starts_with(name, "cvt") || (name[0] != 'p' && kind.element != ELEMENT_NONE)) {
		kind.class = CLASS_FP_OTHER;
	} else {
		kind.class = CLASS_VECTOR_INT;
	}
	return kind;
}
