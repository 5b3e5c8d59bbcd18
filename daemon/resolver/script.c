#include "daemon/resolver/script.h"

#include <vecmond/hash.h>
#include <vecmond/runtimes.h>
#include <vecmond/text.h>

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>

#define DIGITS "0123456789"

/* They run whatever another process sends them. */
#define WORKERS "@(from multiprocessing.*|ipykernel*|joblib.*|pyspark.daemon)"

/* These are scripts even if they cannot be found, as after a change of directory. */
#define SCRIPT_NAMES "+([-+A-Za-z0-9_.]).@(py|pyz|R|jl|m|pl|rb|js|mjs|ts|lua|php|sh|tcl|dll)"

/* Many programs share these names, so the folder has to tell them apart ... */
#define COMMON_NAMES "@(__main__|app|cli|index|main|manage|run|server|start)?(.*)"
/* ... and these folders do not, or change with each release. */
#define COMMON_FOLDERS "@(*[0-9]*|.|..|bin|build|current|dist|lib|release*|src|target)"

/* Extended patterns backtrack, so they see no more of a word than a file's name can hold. */
static bool matches(const char *pattern, const char *text)
{
	char start[NAME_MAX + 1];

	snprintf(start, sizeof(start), "%.*s", NAME_MAX, text);
	return fnmatch(pattern, start, FNM_EXTMATCH) == 0;
}

static bool matches_any(const struct string_list *patterns, const char *text)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (matches(patterns->items[i], text))
			return true;
	return false;
}

static bool is_listed(const struct string_list *list, const char *word, size_t length)
{
	for (size_t i = 0; i < list->count; i++)
		if (strlen(list->items[i]) == length && memcmp(list->items[i], word, length) == 0)
			return true;
	return false;
}

/* Returns NULL after the last word. */
static const char *next_word(const struct invocation *invocation, const char *word)
{
	const char *next = word ? word + strlen(word) + 1 : NULL;

	return next && next < invocation->words + invocation->size ? next : NULL;
}

static uint64_t hash_without_numbers(uint64_t hash, const char *text)
{
	while (*text) {
		size_t digits = strspn(text, DIGITS), length = digits ?: strcspn(text, DIGITS);

		if (digits < 4)
			hash = hash_bytes(hash, text, length);
		text += length;
	}
	return hash_string(hash, "");
}

static uint64_t hash_telling_folder(uint64_t hash, const char *directory, const char *file)
{
	char path[2 * PATH_MAX], *slash;

	snprintf(path, sizeof(path), "%s/%s", file[0] == '/' ? "" : directory, file);
	for (bool is_folder = false; (slash = strrchr(path, '/')); is_folder = true) {
		if (is_folder && slash[1] && !matches(COMMON_FOLDERS, slash + 1))
			return hash_string(hash, slash + 1);
		*slash = '\0';
	}
	return hash;
}

static uint64_t hash_file_name(const struct invocation *invocation, const char *file)
{
	const char *name = *text_base_name(file) ? text_base_name(file) : file;
	size_t length = strlen(name);

	/* An archive's name carries its version, as in service-1.4.2.jar. */
	if (matches("*.[jw]ar", name))
		for (size_t i = length - 1; i > 0; i--)
			if (name[i - 1] == '-' && strchr(DIGITS, name[i]))
				length = i - 1;

	uint64_t hash = hash_bytes(HASH_START, name, length);
	return matches(COMMON_NAMES, name) ? hash_telling_folder(hash, invocation->directory, file)
					   : hash;
}

enum meaning { MEANS_NOTHING, MEANS_CODE, MEANS_PROGRAM, MEANS_VALUE };

static enum meaning meaning_of(const struct runtime *interpreter, const char *option, size_t length)
{
	return is_listed(&interpreter->code_options, option, length)	  ? MEANS_CODE
	       : is_listed(&interpreter->program_options, option, length) ? MEANS_PROGRAM
	       : is_listed(&interpreter->value_options, option, length)	  ? MEANS_VALUE
									  : MEANS_NOTHING;
}

/* *ret_value is the option's value if that is in the same word, else NULL. */
static enum meaning read_option(const struct runtime *interpreter, const char *word,
				const char **ret_value)
{
	if (word[1] == '-' || !interpreter->joins_letters) {
		size_t length = strcspn(word, "=");

		*ret_value = word[length] ? word + length + 1 : NULL;
		return meaning_of(interpreter, word, length);
	}
	for (const char *letter = word + 1; *letter; letter++) {
		enum meaning meaning = meaning_of(interpreter, (char[]){ '-', *letter }, 2);

		*ret_value = letter[1] ? letter + 1 : NULL;
		if (meaning != MEANS_NOTHING || strchr(interpreter->ending_letters ?: "", *letter))
			return meaning;
	}
	return MEANS_NOTHING;
}

/* A program's text can come in pieces, each after the same option. */
static uint64_t hash_code(const struct invocation *invocation, const char *option, const char *code)
{
	uint64_t hash = hash_without_numbers(HASH_START, code);
	const char *word;

	while ((word = next_word(invocation, code)) && strcmp(word, option) == 0 &&
	       (code = next_word(invocation, word)))
		hash = hash_without_numbers(hash, code);
	return hash;
}

/* Where a command line gives its program. value is NULL if the program has no name. */
struct program {
	const char *option;
	const char *value;
	bool is_code;
};

static struct program find_program(const struct runtime *interpreter,
				   const struct invocation *invocation)
{
	bool operand_is_code = false;

	for (const char *word = invocation->words; (word = next_word(invocation, word));) {
		enum meaning meaning = operand_is_code ? MEANS_CODE : MEANS_PROGRAM;
		const char *option = word, *value = word;

		if (word[0] == '-' && word[1])
			meaning = read_option(interpreter, word, &value);
		else if (interpreter->no_operand || word[0] == '@' ||
			 is_listed(&interpreter->subcommands, word, strlen(word)))
			continue;

		if (meaning == MEANS_CODE && interpreter->code_follows && value != word) {
			operand_is_code = true;
			continue;
		}
		if (meaning != MEANS_NOTHING && !value)
			value = word = next_word(invocation, word);
		if (meaning == MEANS_NOTHING || meaning == MEANS_VALUE)
			continue;

		if (!value || matches("?(-|/dev/stdin|/dev/fd/*)", value) ||
		    matches(WORKERS, value))
			break;
		return (struct program){ option, value, meaning == MEANS_CODE };
	}
	return (struct program){ 0 };
}

static const struct runtime *find_interpreter(const struct invocation *invocation)
{
	RUNTIME_FOREACH(runtime)
		if (matches_any(&runtime->executables, text_base_name(invocation->executable)))
			return runtime;
	return NULL;
}

int script_hash(const struct invocation *invocation, uint64_t *ret)
{
	const struct runtime *interpreter = find_interpreter(invocation);
	if (!interpreter)
		return 0;

	struct program program = find_program(interpreter, invocation);
	if (!program.value)
		return -ENODATA;
	*ret = program.is_code ? hash_code(invocation, program.option, program.value)
			       : hash_file_name(invocation, program.value);
	return 1;
}

/* An operand can also be awk's program text, or the value of an option that is not in the table,
 * which may be a secret. */
static bool is_surely_script(const struct runtime *interpreter, const struct invocation *invocation,
			     const struct program *program)
{
	return program->option != program->value ||
	       matches(SCRIPT_NAMES, text_base_name(program->value)) ||
	       matches_any(&interpreter->modules, program->value) ||
	       invocation->is_file(invocation, program->value);
}

const char *script_name(const struct invocation *invocation)
{
	const struct runtime *interpreter = find_interpreter(invocation);
	struct program program =
		interpreter ? find_program(interpreter, invocation) : (struct program){ 0 };

	if (!program.value || program.is_code ||
	    !is_surely_script(interpreter, invocation, &program))
		return "";
	return text_base_name(program.value);
}

uint16_t arguments_hash(const struct invocation *invocation)
{
	uint64_t hash = HASH_START;

	for (const char *word = invocation->words; (word = next_word(invocation, word));)
		hash = hash_without_numbers(hash, word);
	return (uint16_t)(hash ^ hash >> 16 ^ hash >> 32 ^ hash >> 48);
}
