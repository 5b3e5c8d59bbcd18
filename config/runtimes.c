#include <vecmond/runtimes.h>

#include "config/ini_file.h"

#include <vecmond/array.h>
#include <vecmond/file.h>
#include <vecmond/hash.h>
#include <vecmond/text.h>

#include <errno.h>
#include <fnmatch.h>
#include <pthread.h>
#include <stdatomic.h>

#define FILE_KIB_MAX 64
#define SPACES " \t"

extern const char known_runtimes_text[];

struct runtime_table {
	struct runtime *runtimes;
	size_t count;
	uint64_t site_hash; /* Of the site's file, or 0 without one. */
	/* The table that this one replaced. It is never freed, as a worker may be reading it. */
	struct runtime_table *earlier;
};

static struct runtime_table *_Atomic in_use;

enum key_type { KEY_LIST, KEY_TEXT, KEY_FLAG };

#define KEY(name, type) { #name, type, offsetof(struct runtime, name) }

static const struct key {
	const char *name;
	enum key_type type;
	size_t offset;
} keys[] = {
	KEY(installed, KEY_LIST),     KEY(prefix_marks, KEY_LIST),   KEY(functions, KEY_LIST),
	KEY(objects, KEY_LIST),	      KEY(interpreter, KEY_FLAG),    KEY(frames, KEY_TEXT),
	KEY(jit_lists, KEY_LIST),     KEY(naming_hint, KEY_TEXT),    KEY(scalar_advice, KEY_TEXT),
	KEY(origin_limit, KEY_TEXT),  KEY(boxes_nans, KEY_FLAG),     KEY(reads_payloads, KEY_FLAG),
	KEY(executables, KEY_LIST),   KEY(code_options, KEY_LIST),   KEY(program_options, KEY_LIST),
	KEY(value_options, KEY_LIST), KEY(subcommands, KEY_LIST),    KEY(modules, KEY_LIST),
	KEY(joins_letters, KEY_FLAG), KEY(ending_letters, KEY_TEXT), KEY(code_follows, KEY_FLAG),
	KEY(no_operand, KEY_FLAG),
};

struct reading {
	struct runtime_table *table;
	struct runtime *section;
	struct problem *problem;
};

void runtime_table_free(struct runtime_table *table)
{
	if (!table)
		return;
	for (size_t i = 0; i < table->count; i++) {
		struct runtime *each = &table->runtimes[i];

		for (const struct key *key = keys; key < keys + ARRAY_LEN(keys); key++)
			if (key->type == KEY_LIST)
				string_list_clear(
					(struct string_list *)((char *)each + key->offset));
			else if (key->type == KEY_TEXT)
				freep((char *)each + key->offset);
		free(each->name);
	}
	free(table->runtimes);
	free(table);
}

DEFINE_CLEANUP(struct runtime_table *, runtime_table_free)

static int enter_section(struct reading *reading, const char *name)
{
	struct runtime_table *table = reading->table;

	for (size_t i = 0; i < table->count; i++)
		if (strcasecmp(table->runtimes[i].name, name) == 0) {
			reading->section = &table->runtimes[i];
			return 0;
		}
	reading->section = ARRAY_APPEND(table->runtimes, table->count);
	if (!reading->section)
		return -ENOMEM;
	reading->section->name = strdup(name);
	return reading->section->name ? 0 : -ENOMEM;
}

static int add_words(struct string_list *list, char *value)
{
	int r = 0;

	for (char *rest, *word = strtok_r(value, SPACES, &rest); word && r >= 0;
	     word = strtok_r(NULL, SPACES, &rest))
		r = string_list_add(list, word);
	return r;
}

static int set_key(const struct key *key, void *field, char *value, struct problem *problem)
{
	static const char *const flags[] = { "no", "yes" };

	if (key->type == KEY_LIST)
		return add_words(field, value);
	if (key->type == KEY_TEXT) {
		freep(field);
		*(char **)field = strdup(value);
		return *(char **)field ? 0 : -ENOMEM;
	}

	int flag = TEXT_LOOKUP(flags, value);
	if (flag < 0)
		return problem_set(problem, -EINVAL, "%s is yes or no, not \"%.60s\"", key->name,
				   value);
	*(bool *)field = flag;
	return 0;
}

static int take_entry(void *context, const struct ini_entry *entry)
{
	struct reading *reading = context;

	if (entry->header)
		return enter_section(reading, entry->header);
	if (!reading->section)
		return problem_set(reading->problem, -EINVAL,
				   "a key needs a section above it, such as [site]");
	ini_cut_comment(entry->value);
	ini_unquote(entry->value);
	for (const struct key *key = keys; key < keys + ARRAY_LEN(keys); key++)
		if (strcasecmp(key->name, entry->key) == 0)
			return set_key(key, (char *)reading->section + key->offset, entry->value,
				       reading->problem);
	return problem_set(reading->problem, -EINVAL, "there is no key \"%.60s\"", entry->key);
}

static int add_text(struct runtime_table *table, const char *path, char *text, size_t size,
		    struct problem *problem)
{
	struct reading reading = { .table = table, .problem = problem };
	unsigned line;

	int r = ini_file_parse(text, size, take_entry, &reading, problem, &line);
	if (r < 0 && r != -ENOMEM)
		return problem_set(problem, r, "%s:%u: %s", path, line, problem->reason);
	return r;
}

/* site_text may be NULL. */
static int make_table(const char *path, char *site_text, size_t size, struct problem *problem,
		      struct runtime_table **ret)
{
	CLEANUP(runtime_table_freep) struct runtime_table *table = calloc(1, sizeof(*table));
	CLEANUP(freep) char *known = strdup(known_runtimes_text);
	if (!table || !known)
		return -ENOMEM;

	table->site_hash = site_text ? hash_bytes(HASH_START, site_text, size) : 0;

	int r = add_text(table, "known.runtimes", known, strlen(known), problem);
	if (r >= 0 && site_text)
		r = add_text(table, path, site_text, size, problem);
	if (r < 0)
		return r;
	if (!ARRAY_APPEND(table->runtimes, table->count))
		return -ENOMEM;
	*ret = MOVE(table);
	return 0;
}

static void use_built_in(void)
{
	struct runtime_table *table = NULL;

	make_table(NULL, NULL, 0, &(struct problem){ 0 }, &table);
	in_use = table;
}

const struct runtime *runtimes(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	static const struct runtime none;

	pthread_once(&once, use_built_in);
	return in_use ? in_use->runtimes : &none;
}

int runtime_table_read(const char *path, struct problem *problem, struct runtime_table **ret)
{
	CLEANUP(freep) char *text = NULL;
	size_t size = 0;

	int r = file_read(path, FILE_KIB_MAX << 10, &text, &size);
	if (r == -EFBIG)
		return problem_set(problem, r, "%s: larger than %d KiB", path, FILE_KIB_MAX);
	if (r < 0 && r != -ENOENT)
		return problem_set(problem, r, "%s: %s", path, strerror(-r));
	return make_table(path, text, size, problem, ret);
}

void runtimes_use(struct runtime_table *table)
{
	runtimes();
	if (in_use && in_use->site_hash == table->site_hash)
		return runtime_table_free(table);
	table->earlier = in_use;
	in_use = table;
}

bool patterns_match(const struct string_list *patterns, const char *text)
{
	for (size_t i = 0; i < patterns->count; i++)
		if (fnmatch(patterns->items[i], text, FNM_EXTMATCH) == 0)
			return true;
	return false;
}

bool path_is_installed(const char *path)
{
	RUNTIME_FOREACH(runtime)
		if (patterns_match(&runtime->installed, path))
			return true;
	return false;
}

bool source_is_installed(const char *function, const char *file)
{
	RUNTIME_FOREACH(runtime)
		if (patterns_match(&runtime->functions, function))
			return true;
	return path_is_installed(file);
}

const struct runtime *interpreter_of(const char *object)
{
	RUNTIME_FOREACH(runtime)
		if (runtime->interpreter && patterns_match(&runtime->objects, object))
			return runtime;
	return NULL;
}
