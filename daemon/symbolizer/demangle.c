#include "daemon/symbolizer/demangle.h"

#include <vecmond/text.h>

#include <fnmatch.h>
#include <setjmp.h>
#include <string.h>

#define HAVE_DECL_BASENAME 1 /* Or libiberty declares it again, differently. */
#ifdef HAVE_LIBIBERTY_DEMANGLE_H
#include <libiberty/demangle.h>
#else
#include <demangle.h>
#endif

/* libiberty's own limit refuses symbols of 1 KiB, which templates often pass. Its use of the stack
 * grows with the symbol, and its output can grow exponentially. */
#define SYMBOL_BYTES_MAX (8 << 10)
#define EXPANSION_BYTES_MAX (256 << 10)
#define OPTIONS (DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT)

struct expansion {
	jmp_buf full;
	size_t length;
	char text[EXPANSION_BYTES_MAX];
};

static void append(const char *part, size_t length, void *context)
{
	struct expansion *expansion = context;

	if (length >= sizeof(expansion->text) - expansion->length)
		longjmp(expansion->full, 1);
	memcpy(expansion->text + expansion->length, part, length);
	expansion->length += length;
	expansion->text[expansion->length] = '\0';
}

/* Rust's older symbols are valid C++ too, so it goes first. */
static bool expand(const char *symbol, struct expansion *expansion)
{
	expansion->length = 0;
	if (setjmp(expansion->full))
		return expansion->length > 0;
	if (rust_demangle_callback(symbol, 0, append, expansion))
		return expansion->length > 0;
	expansion->length = 0;
	return cplus_demangle_v3_callback(symbol, OPTIONS, append, expansion) &&
	       expansion->length > 0;
}

/* The length of an operator's name, whose brackets open and close nothing. Else 0. */
static size_t operator_length(const char *text)
{
	const char *sign = text_after(text, "operator");

	if (!sign)
		return 0;
	return (size_t)(sign - text) + (text_after(sign, "()") ? 2 : strspn(sign, "<>=-"));
}

/* Returns what follows the bracket that closes the one at text. */
static const char *skip_brackets(const char *text)
{
	int angles = 0, others = 0;

	do {
		text += operator_length(text);
		if (!*text)
			break;
		others += (*text == '(' || *text == '[') - (*text == ')' || *text == ']');
		if (others == 0)
			angles += (*text == '<') - (*text == '>' && text[-1] != '-');
		text++;
	} while (angles > 0 || others > 0);
	return text;
}

/* Works in place. Rust's "<Type as Trait>::method" becomes "Type::method". */
static void shorten(char *name)
{
	const char *from = name + (*name == '<'), *rest;
	char *to = name;

	while (*from) {
		size_t kept = operator_length(from);

		if (kept > 0) {
			memmove(to, from, kept);
			to += kept;
			from += kept;
		} else if ((rest = text_after(from, "(anonymous namespace)::"))) {
			from = rest;
		} else if (text_after(from, "::<") || text_after(from, " <")) {
			from = skip_brackets(strchr(from, '<'));
		} else if (*from == '<' || *from == '(' || text_after(from, "[abi:")) {
			from = skip_brackets(from);
			from = text_after(from, " const") ?: from;
		} else if (text_after(from, " as ")) {
			while (*from && *from != '>')
				from = *from == '<' ? skip_brackets(from) : from + 1;
		} else if (*from == '>') {
			from++;
		} else {
			*to++ = *from++;
		}
	}
	*to = '\0';
}

static void name_plain(char *symbol, const char *file, char *target, size_t size)
{
	symbol[strcspn(symbol + 1, ".") + 1] = '\0'; /* As in solve.isra.0 and main._omp_fn.1. */

	char *gnu = text_after(symbol, "__") ? strstr(symbol + 2, "_MOD_") : NULL;
	char *flang = text_after(symbol, "_QM") ? strchr(symbol, 'P') : NULL;
	size_t length = strlen(symbol);

	if (gnu) {
		text_format(target, size, "%.*s::%s", (int)(gnu - symbol - 2), symbol + 2, gnu + 5);
	} else if (flang) {
		text_format(target, size, "%.*s::%s", (int)(flang - symbol - 3), symbol + 3,
			    flang + 1);
	} else if (strcmp(symbol, "MAIN__") == 0) {
		text_copy(target, size, "MAIN");
	} else {
		if (symbol[length - 1] == '_' &&
		    fnmatch("*.f?(or|[0-9][0-9])", file, FNM_EXTMATCH | FNM_CASEFOLD) == 0)
			symbol[length - 1] = '\0';
		text_copy(target, size, symbol);
	}
}

void demangle(const char *symbol, const char *file, char *target, size_t size)
{
	CLEANUP(freep) char *bare = strndup(symbol, MIN(strcspn(symbol, "@"), SYMBOL_BYTES_MAX));
	CLEANUP(freep) struct expansion *expansion = malloc(sizeof(*expansion));

	if (!bare || !expansion || !*bare) {
		text_copy(target, size, symbol);
	} else if (expand(bare, expansion)) {
		shorten(expansion->text);
		text_copy(target, size, expansion->text);
	} else {
		name_plain(bare, file, target, size);
	}
}
