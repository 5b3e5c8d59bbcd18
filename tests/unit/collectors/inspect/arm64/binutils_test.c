/* Compares the arm64 decoder with objdump on random words of every group that it describes. */
#include "collectors/inspect/instruction.h"
#include "tests/unit/unit.h"

#include <vecmond/text.h>

#include <endian.h>
#include <fnmatch.h>

#define WORDS 150000
#define OBJDUMP "aarch64-linux-gnu-objdump"

DEFINE_CLEANUP(FILE *, pclose)

static bool matches(const char *pattern, const char *text)
{
	return fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

/* The first match gives the class. Moves and integer operations are not told apart. */
static const struct {
	const char *mnemonics;
	enum instruction_class class;
} oracle[] = {
	{ "*mmla", CLASS_MATRIX },
	{ "@(fadd*|fsub*|fabd|fcadd)", CLASS_FP_ADD },
	{ "@(fmul*|fnmul)", CLASS_FP_MUL },
	{ "@(fdiv*|fsqrt)", CLASS_FP_DIV },
	{ "@(f?(n)m@(ad|la|ls|sb|sub)*|fcmla|bfdot|bfml*)", CLASS_FP_FMA },
	{ "@(fmov|fcsel|fexpa|ftssel)", CLASS_VECTOR_MOVE },
	{ "@(f*|bfcvt*|[su]cvtf)", CLASS_FP_OTHER },
	{ "@(aes*|sha[125]*|sm[34]*|rax1)", CLASS_CRYPTO },
};

#define JUDGED "f@(add|sub?(r)|?(n)mul|div?(r)|sqrt|?(n)m@(add|sub|ad|sb|la|ls))"

/* FP8, SVE2.1 and its BF16 arithmetic, which the decoder does not know and binutils 2.44 does. */
#define LATER                                                                                      \
	"@(fdot *|fmlall*|@(fmlal[bt]|fcvtn?(2|b|t)) *[.0-9]b*|?(b)f[12]cvt*|*qv *|ld[234]q "      \
	"*|pmov *|"                                                                                \
	"bf@(add|sub|mul|mla|mls|min*|max*|clamp) *)"

static void check_class(const char *text, const char *mnemonic, enum instruction_class class)
{
	for (size_t i = 0; i < ARRAY_LEN(oracle); i++)
		if (matches(oracle[i].mnemonics, mnemonic)) {
			ck_assert_msg(class == oracle[i].class, "%s is %s", text,
				      class_names[class]);
			return;
		}
	ck_assert_msg(class > CLASS_FP_OTHER || matches("ur@(ecpe|sqrte)", mnemonic), "%s is %s",
		      text, class_names[class]);
}

/* The first operand is a destination, but for these, and so is the last of a list or pair. */
static void check_writes(const char *text, const char *mnemonic, const struct instruction *decoded)
{
	const char *operand = text + strlen(mnemonic) + 1;
	const char *last = strchr(operand, '}');

	if (matches("@(st*|fc?(c)mp?(e)|ptest|wrffr|prf*)", mnemonic) || decoded->ends_window)
		return;
	if (last && operand[0] == '{')
		for (operand = last; !strchr("{vz", *operand);)
			operand--;
	else if (matches("ld?(n)p", mnemonic))
		operand = strchr(operand, ' ') + 1;

	unsigned long number = strtoul(operand + 1, NULL, 10);
	if (matches("[bhsdqvz][0-9]*", operand))
		ck_assert_msg(decoded->vectors_written >> number & 1, "%s writes a vector", text);
	if (matches("p[0-9]*", operand))
		ck_assert_msg(decoded->masks_written >> number & 1, "%s writes a predicate", text);
}

/* Returns whether its lanes are judged. */
static bool check_word(uint32_t word, const char *text)
{
	struct capture capture = { .isa = ISA_ARM64, .code.after = sizeof(word) };
	struct instruction decoded;
	char mnemonic[32], ours[80];

	memcpy(capture.code.bytes + CAPTURE_CODE_BEFORE, &(uint32_t){ htole32(word) },
	       sizeof(word));
	snprintf(mnemonic, sizeof(mnemonic), "%.*s", (int)strcspn(text, " "), text);
	ck_assert_msg(arm64_decoder.decode(&capture, 0, &decoded), "%s is refused", text);
	if ((word & 0x9e000000) == 0x80000000) /* SME reuses mnemonics. */
		return false;
	check_class(text, mnemonic, decoded.class);
	if (strchr(text, ' '))
		check_writes(text, mnemonic, &decoded);

	bool judged = decoded.result.element != ELEMENT_NONE;
	if (judged || matches(JUDGED, mnemonic)) {
		inspect_format(&capture, 0, ours, sizeof(ours));
		ck_assert_str_eq(ours, text);
	}
	return judged;
}

static const char *write_random_words(void)
{
	/* Top bytes of floating-point groups, whose encodings are otherwise too rare. */
	static const uint8_t tops[] = { 0x0e, 0x0f, 0x1e, 0x2e, 0x4e, 0x4f,
					0x5e, 0x5f, 0x64, 0x65, 0x6e };
	const char *path = unit_write("words", "");
	CLEANUP(fclosep) FILE *file = fopen(path, "we");
	uint64_t seed = 1;

	ck_assert_ptr_nonnull(file);
	for (size_t i = 0; i < WORDS; i++) {
		uint32_t word = (uint32_t)unit_random(&seed);

		if (i % 3)
			word = (word >> 8) | (uint32_t)tops[i % ARRAY_LEN(tops)] << 24;
		fwrite(&(uint32_t){ htole32(word) }, sizeof(word), 1, file);
	}
	return path;
}

START_TEST(random_words_decode_as_objdump_says)
{
	char line[256];
	size_t judged = 0;

	if (system("command -v " OBJDUMP " >/dev/null") != 0) {
		unit_skip(OBJDUMP " is missing");
		return;
	}
	TEXT_FORMAT(line, OBJDUMP " -D -b binary -m aarch64 %s | grep -v '\\.inst'",
		    write_random_words());
	CLEANUP(pclosep) FILE *listing = popen(line, "r");
	ck_assert_ptr_nonnull(listing);

	/* ADDRESS:<tab>WORD <tab>MNEMONIC<tab>OPERANDS */
	while (fgets(line, sizeof(line), listing)) {
		char *text = strstr(line, ":\t");
		if (!text)
			continue;

		uint32_t word = (uint32_t)strtoul(text + 2, &text, 16);
		text += strspn(text, " \t");
		text[strcspn(text, "\n")] = '\0';
		if (strchr(text, '\t'))
			*strchr(text, '\t') = ' ';
		if (!text_after(text, "udf") && !matches(LATER, text))
			judged += check_word(word, text);
	}
	ck_assert_uint_gt(judged, WORDS / 100);
}
END_TEST

UNIT_SUITE("inspect-arm64-binutils", random_words_decode_as_objdump_says)
