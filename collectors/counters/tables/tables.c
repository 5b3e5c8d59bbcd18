/* Finds the event tables, and the ones that fit a CPU. */
#include "collectors/counters/tables/built_in_tables.h"

#include <vecmond/event_table.h>
#include <vecmond/file.h>
#include <vecmond/settings.h>
#include <vecmond/text.h>

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#define DEFAULT_DIRECTORY SYSCONFDIR "/vecmond/events"
#define OVERRIDES_MAX 256

struct visit {
	table_visitor *visitor;
	void *context;
	struct problem *problem;
	struct event_table table; /* One at a time: all of them together are large. */
};

static bool id_set_has(const struct id_set *set, unsigned id)
{
	for (size_t i = 0; i < set->count; i++) {
		if (id >= set->ranges[i].first && id <= set->ranges[i].last)
			return true;
	}
	return set->count == 0;
}

bool table_model_fits(const struct table_model *model, const struct cpu_identity *identity,
		      const char *pmu)
{
	bool any_arm = identity->arch == ARCH_ARM && strcasecmp(model->vendor, "arm") == 0;

	return (any_arm || strcasecmp(model->vendor, identity->vendor) == 0) &&
	       id_set_has(&model->families, identity->family) &&
	       id_set_has(&model->models, identity->model) &&
	       id_set_has(&model->steppings, identity->stepping) &&
	       (!pmu || !model->pmu[0] || strcmp(model->pmu, pmu) == 0);
}

void peak_override(struct peak *peak, const struct cpu_identity *identity,
		   const struct counter_settings *settings)
{
	if (identity->one_avx512_unit) {
		peak->f64 = MIN(peak->f64, AVX2_PEAK);
		peak->f32 = MIN(peak->f32, 2 * AVX2_PEAK);
	}
	if (settings->peak_f64 > 0)
		peak->f64 = settings->peak_f64;
	if (settings->peak_f32 > 0)
		peak->f32 = settings->peak_f32;
}

bool table_event_is_opt_in(const struct event_table *table, const struct table_event *event)
{
	for (size_t i = 0; i < event->term_count; i++) {
		if (table->groups[table->natives[event->terms[i].index].group].opt_in)
			return true;
	}
	return false;
}

void table_event_natives(const struct event_table *table, const struct table_event *event,
			 char *buffer, size_t size)
{
	const char *previous = "";

	buffer[0] = '\0';
	for (size_t i = 0; i < event->term_count; i++) {
		const char *name = table->natives[event->terms[i].index].name;
		size_t stem = strcspn(name, ".");
		bool same_stem = name[stem] && strncmp(name, previous, stem + 1) == 0;
		char weight[32] = "";

		if (event->terms[i].weight != 1)
			TEXT_FORMAT(weight, "%g*", event->terms[i].weight);
		text_format(buffer, size, "%s%s%s%s", buffer, i ? " + " : "", weight,
			    same_stem ? name + stem : name);
		previous = name;
	}
}

void table_event_groups(const struct event_table *table, const struct table_event *event,
			char *buffer, size_t size)
{
	unsigned groups = 0;

	for (size_t i = 0; i < event->term_count; i++)
		groups |= 1u << table->natives[event->terms[i].index].group;
	buffer[0] = '\0';
	for (size_t i = 0; i < table->group_count; i++) {
		if (groups >> i & 1)
			text_format(buffer, size, "%s%s%s", buffer, *buffer ? "," : "",
				    table->groups[i].name);
	}
}

static int visit_text(struct visit *visit, const char *file, const char *text, size_t size,
		      bool built_in)
{
	struct event_table *table = &visit->table;

	int r = event_table_parse(file, text, size, visit->problem, table);
	table->built_in = built_in;
	for (size_t i = 0; r >= 0 && i < table->model_count; i++)
		r = visit->visitor(visit->context, table, &table->models[i]);
	return r;
}

static int refuse_path(struct visit *visit, const char *path, int error)
{
	if (error == -EFBIG)
		return problem_set(visit->problem, -EINVAL,
				   "%s: an event table may have at most %d KiB", path,
				   TABLE_BYTES_MAX / 1024);
	return problem_set(visit->problem, error == -ENOMEM ? error : -EINVAL, "%s: %s", path,
			   strerror(-error));
}

static int visit_file(struct visit *visit, const char *path)
{
	CLEANUP(freep) char *text = NULL;
	struct stat status;
	size_t size;

	/* Opening a pipe would wait for ever. */
	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return problem_set(visit->problem, -EINVAL, "%s: not a regular file", path);

	int r = file_read(path, TABLE_BYTES_MAX, &text, &size);
	return r < 0 ? refuse_path(visit, path, r) : visit_text(visit, path, text, size, false);
}

static int is_table(const struct dirent *entry)
{
	const char *extension = strrchr(entry->d_name, '.');

	return entry->d_name[0] != '.' && extension && strcasecmp(extension, ".events") == 0;
}

static int visit_directory(struct visit *visit, const char *directory)
{
	CLEANUP(freep) struct dirent **entries = NULL;
	int count = scandir(directory, &entries, is_table, alphasort), r = 0;

	if (count < 0)
		return errno == ENOENT ? 0 : refuse_path(visit, directory, -errno);
	if (count > OVERRIDES_MAX)
		r = problem_set(visit->problem, -EINVAL, "%s: more than %d event tables", directory,
				OVERRIDES_MAX);
	for (int i = 0; i < count; i++) {
		char path[PATH_MAX];

		snprintf(path, sizeof(path), "%s/%s", directory, entries[i]->d_name);
		free(entries[i]);
		if (r >= 0)
			r = visit_file(visit, path);
	}
	return r;
}

int event_tables_visit(const char *directory, table_visitor *visitor, void *context,
		       struct problem *problem)
{
	CLEANUP(freep) struct visit *visit = malloc(sizeof(*visit));

	if (!visit)
		return problem_set(problem, -ENOMEM, "out of memory for the event tables");
	visit->visitor = visitor;
	visit->context = context;
	visit->problem = problem;

	int r = visit_directory(visit, directory ? directory : DEFAULT_DIRECTORY);
	for (const struct built_in_table *each = built_in_tables; r >= 0 && each->file; each++)
		r = visit_text(visit, each->file, each->text, strlen(each->text), true);
	return MIN(r, 0);
}
