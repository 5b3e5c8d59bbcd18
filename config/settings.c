#include <vecmond/settings.h>

#include "config/draft.h"
#include "config/ini_file.h"
#include "config/values.h"

#include <vecmond/file.h>
#include <vecmond/text.h>

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <string.h>

#define DEFAULT_PATH SYSCONFDIR "/vecmond/vecmond.conf"
#define FILE_MIB_MAX 1
#define DROP_INS_MAX 256

struct reading {
	struct draft *draft;
	const char *path;
	bool refused; /* By the draft, which has then named the place. */
};

/* Takes [silence NAME], and also the [silence.NAME] and [silence "NAME"] of other formats. */
static int enter_header(struct draft *draft, struct place place, char *header)
{
	char *label = header + strcspn(header, " \t.:");

	if (*label)
		*label++ = '\0';
	label = text_trim(label);
	ini_unquote(label);
	return draft_enter(draft, place, header, text_trim(label));
}

static int take_entry(void *context, const struct ini_entry *entry)
{
	struct reading *reading = context;
	struct place place = { reading->path, entry->line };
	int r;

	if (entry->header) {
		r = enter_header(reading->draft, place, entry->header);
	} else {
		ini_cut_comment(entry->value);
		r = draft_set(reading->draft, place, entry->key, entry->value);
	}
	reading->refused = r < 0;
	return r;
}

static int read_file(struct draft *draft, const char *path, struct problem *problem)
{
	struct reading reading = { .draft = draft, .path = path };
	CLEANUP(freep) char *text = NULL;
	unsigned line;
	size_t size;

	int r = file_read(path, FILE_MIB_MAX << 20, &text, &size);
	if (r == -EFBIG)
		return problem_set(problem, r, "%s: larger than %d MiB", path, FILE_MIB_MAX);
	if (r < 0)
		return problem_set(problem, r, "%s: %s", path, strerror(-r));

	r = ini_file_parse(text, size, take_entry, &reading, problem, &line);
	if (r < 0 && !reading.refused)
		return problem_set(problem, r, "%s:%u: %s", path, line, problem->reason);
	draft_leave(draft);
	return r;
}

static int compare_paths(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* Lists PATH.d/NAME.conf in byte order, without the hidden files that editors leave. */
static int list_drop_ins(const char *path, struct problem *problem, struct string_list *list)
{
	char name[PATH_MAX + NAME_MAX + sizeof(".d/")];

	snprintf(name, sizeof(name), "%s.d", path);
	CLEANUP(closedirp) DIR *folder = opendir(name);
	if (!folder && errno == ENOENT)
		return 0;
	if (!folder)
		return problem_set(problem, -errno, "%s: %m", name);

	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (fnmatch("*.conf", entry->d_name, FNM_PERIOD | FNM_CASEFOLD) != 0)
			continue;
		if (list->count == DROP_INS_MAX)
			return problem_set(problem, -EINVAL, "%s.d: more than %d files", path,
					   DROP_INS_MAX);
		snprintf(name, sizeof(name), "%s.d/%s", path, entry->d_name);
		int r = string_list_add(list, name);
		if (r < 0)
			return r;
	}
	if (list->count > 0)
		qsort(list->items, list->count, sizeof(*list->items), compare_paths);
	return 0;
}

/* SECTION.KEY=VALUE or SECTION.NAME.KEY=VALUE, where NAME may hold dots. */
static int apply_override(struct draft *draft, const char *override, struct problem *problem)
{
	struct place place = { .text = override };
	CLEANUP(freep) char *section = strdup(override);
	if (!section)
		return -ENOMEM;

	char *value = strchr(section, '=');
	char *key = value ? memrchr(section, '.', (size_t)(value - section)) : NULL;
	if (!key)
		return problem_set(problem, -EINVAL,
				   "--set takes SECTION.KEY=VALUE, not \"%.100s\"", override);
	*value++ = *key++ = '\0';

	int r = enter_header(draft, place, text_trim(section));
	return r < 0 ? r : draft_set(draft, place, text_trim(key), text_trim(value));
}

static int load(const struct settings_origin *origin, struct problem *problem,
		struct settings **ret)
{
	const char *path = origin->path ? origin->path : DEFAULT_PATH;
	CLEANUP(string_list_clear) struct string_list drop_ins = { 0 };
	CLEANUP(draft_freep) struct draft *draft = NULL;

	int r = draft_new(problem, &draft);
	if (r < 0)
		return r;

	r = read_file(draft, path, problem);
	if (r >= 0 || (r == -ENOENT && !origin->path))
		r = list_drop_ins(path, problem, &drop_ins);
	for (size_t i = 0; r >= 0 && i < drop_ins.count; i++)
		r = read_file(draft, drop_ins.items[i], problem);
	for (size_t i = 0; r >= 0 && i < origin->override_count; i++)
		r = apply_override(draft, origin->overrides[i], problem);
	return r < 0 ? r : draft_finish(draft, ret);
}

int settings_load(const struct settings_origin *origin, struct problem *problem,
		  struct settings **ret)
{
	struct problem found = { 0 };

	int r = load(origin, &found, ret);
	if (r == -ENOMEM)
		return problem_set(problem, r, "cannot read the settings: out of memory");
	if (r < 0)
		*problem = found;
	return r;
}

static void print_section(const struct settings *settings, enum section_id id, size_t index,
			  FILE *stream)
{
	const struct section *section = &sections[id];
	const char *label = section_label(settings, id, index);
	const char *base = section_base(settings, id, index);

	fprintf(stream, "%s[%s%s%s]\n", id ? "\n" : "", section->name, label ? " " : "",
		label ? label : "");
	for (const struct key *key = section->keys; key < section->keys + section->key_count; key++)
		key->type->print(key, base + key->offset, stream);
}

void settings_print(const struct settings *settings, FILE *stream)
{
	for (enum section_id id = 0; id < SECTION_COUNT; id++)
		for (size_t i = 0; i < section_count(settings, id); i++)
			print_section(settings, id, i, stream);
}
