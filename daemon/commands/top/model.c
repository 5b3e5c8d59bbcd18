#include "daemon/commands/top/model.h"

#include "daemon/commands/client/http.h"
#include "daemon/formats/json/json.h"
#include "daemon/formats/json/operations.h"
#include "daemon/formats/json/records.h"

#include <vecmond/cpu_list.h>
#include <vecmond/text.h>

#include <errno.h>
#include <float.h>
#include <limits.h>
#include <string.h>

#define RATE_WINDOW_SECONDS 10.0
#define NUMBER_MAX 1e10 /* Of seconds, this still fits in nanoseconds. */
#define SECONDS_MAX 1e15
#define ITEMS_MAX 100000

struct reading {
	struct json_reader reader;
	struct top_model *model;
	const struct top_model *previous; /* NULL also if the daemon has restarted since. */
	uint32_t open_pid;
};

static double get_number(struct reading *reading, const cJSON *object, const char *key)
{
	return json_get_known_number(&reading->reader, object, key, NUMBER_MAX);
}

/* Makes room for the items of an array, and returns the first of them in *ret_first. */
static void *allocate_for(struct reading *reading, const cJSON *root, const char *key, size_t size,
			  const cJSON **ret_first)
{
	const cJSON *array = json_get_array(&reading->reader, root, key);
	int count = cJSON_GetArraySize(array);

	*ret_first = NULL;
	if (!array || count > ITEMS_MAX) {
		reading->reader.failed = true;
		return NULL;
	}

	void *items = calloc((size_t)count + 1, size);
	if (items)
		*ret_first = array->child;
	else
		reading->reader.out_of_memory = true;
	return items;
}

static enum band band_of_width(enum width width)
{
	if (width >= WIDTH_512)
		return BAND_512;
	if (width == WIDTH_256)
		return BAND_256;
	return width == WIDTH_SCALAR ? BAND_SCALAR : BAND_128;
}

static void read_bands(struct json_reader *reader, const cJSON *classes, const cJSON *widths,
		       double bands[BAND_COUNT])
{
	double unsized = 0;

	for (enum instruction_class c = 0; c < CLASS_COUNT; c++) {
		double time = json_get_known_number(reader, classes, class_names[c], SECONDS_MAX);

		if (class_is_vector(c))
			unsized += time;
		else
			bands[c == CLASS_UNOBSERVED ? BAND_UNOBSERVED : BAND_NON_VECTOR] += time;
	}
	for (enum width width = WIDTH_SCALAR; width < WIDTH_COUNT; width++) {
		double time =
			json_get_known_number(reader, widths, width_names[width], SECONDS_MAX);

		bands[band_of_width(width)] += time;
		unsized -= time;
	}
	bands[BAND_OTHER_VECTOR] = MAX(unsized, 0);
}

/* The rates are a moving average. before is NULL for what is new, whose totals began at 0. */
static void read_load(struct reading *reading, const cJSON *object, const struct top_load *before,
		      double elapsed, struct top_load *load)
{
	static const struct top_load none;
	struct json_reader *reader = &reading->reader;

	read_bands(reader, json_get_object(reader, object, "class_seconds"),
		   json_get_object(reader, object, "width_seconds"), load->seconds);
	if (!before)
		before = &none;
	memcpy(load->cpus, before->cpus, sizeof(load->cpus));
	if (elapsed <= 0)
		return;

	double weight = elapsed / MAX(reading->model->rate_seconds, elapsed);
	for (enum band band = 0; band < BAND_COUNT; band++) {
		double rate = MAX(load->seconds[band] - before->seconds[band], 0) / elapsed;

		load->cpus[band] += weight * (rate - load->cpus[band]);
	}
}

static void read_source(struct json_reader *reader, const cJSON *object,
			struct source_status sources[])
{
	char name[32];

	JSON_GET_TEXT(reader, object, "name", name);
	int index = TEXT_LOOKUP(source_names, name);
	if (index >= 0)
		json_get_fields(reader, object, source_fields, &sources[index]);
}

/* By the server's clock, since this host's may be wrong. A proxy may put its own clock's time on a
 * reply, so a snapshot that was seen to arrive is no older than that. */
static void find_age(struct top_model *model, const struct top_model *previous, uint64_t date_ns)
{
	model->read_ns = clock_ns(CLOCK_MONOTONIC);
	model->age_ns = date_ns - MIN(model->status.time_ns, date_ns);
	if (previous)
		model->taken_after_ns = previous->status.monotonic_ns == model->status.monotonic_ns
						? previous->taken_after_ns
						: previous->read_ns;
	if (model->taken_after_ns)
		model->age_ns = MIN(model->age_ns, model->read_ns - model->taken_after_ns);
}

static void read_arithmetic(struct json_reader *reader, const cJSON *object,
			    struct top_arithmetic *host)
{
	host->flops_per_second = json_get_number(reader, object, "flops_per_second", DBL_MAX);
	host->peak_share = json_get_number(reader, object, "peak_share", NUMBER_MAX);
	JSON_GET_TEXT(reader, object, "source", host->source);
}

static void read_status(struct reading *reading, const cJSON *root, uint64_t date_ns)
{
	struct json_reader *reader = &reading->reader;
	struct top_model *model = reading->model;
	struct snapshot_status *status = &model->status;
	const cJSON *sources = json_get_array(reader, root, "sources"), *item;
	const struct top_model *previous = reading->previous;

	JSON_GET_TEXT(reader, root, "host", status->host);
	JSON_GET_TEXT(reader, root, "verdict_text", status->verdict_text);
	JSON_GET_TEXT(reader, root, "scope_warning", status->scope_warning);
	status->time_ns = json_get_time(reader, root, "time");
	status->started_ns = json_get_time(reader, root, "started");
	status->monotonic_ns = (uint64_t)(get_number(reading, root, "clock_seconds") * 1e9);
	status->interval_ns = (uint64_t)(get_number(reading, root, "interval_seconds") * 1e9);
	cJSON_ArrayForEach(item, sources)
		read_source(reader, item, status->sources);

	model->sees_all = json_is_true(root, "sees_all");
	read_arithmetic(reader, json_get_object(reader, root, "arithmetic"), &model->arithmetic);
	model->silenced =
		(unsigned)json_get_known_number(reader, root, "findings_silenced", UINT_MAX);
	model->dropped =
		(unsigned)json_get_known_number(reader, root, "findings_dropped", UINT_MAX);

	find_age(model, previous, date_ns);
	if (previous && previous->status.started_ns != status->started_ns)
		reading->previous = NULL;
}

static void read_cpus(struct reading *reading, const cJSON *root)
{
	const struct top_model *previous = reading->previous;
	struct top_model *model = reading->model;
	const cJSON *item;

	model->cpus_clock = get_number(reading, root, "clock_seconds");
	double elapsed = previous ? model->cpus_clock - previous->cpus_clock : 0;
	if (previous)
		model->rate_seconds = MIN(previous->rate_seconds + elapsed, RATE_WINDOW_SECONDS);

	model->cpus = allocate_for(reading, root, "cpus", sizeof(*model->cpus), &item);
	for (size_t old = 0; item; item = item->next) {
		struct top_cpu *cpu = &model->cpus[model->cpu_count++];
		const struct top_load *before = NULL;

		cpu->cpu = (unsigned)json_get_known_number(&reading->reader, item, "cpu", CPUS_MAX);
		cpu->online = json_is_true(item, "online");
		if (previous && old < previous->cpu_count && previous->cpus[old].cpu == cpu->cpu)
			before = &previous->cpus[old++].load;
		read_load(reading, item, before, elapsed, &cpu->load);
	}
}

static void read_sites(struct reading *reading, const cJSON *process, struct top_row *row)
{
	struct json_reader *reader = &reading->reader;
	const cJSON *sites = json_get_array(reader, process, "sites"), *item;

	cJSON_ArrayForEach(item, sites)
		if (row->site_count < TOP_SITES_MAX)
			json_get_fields(reader, item, hot_site_fields,
					&row->sites[row->site_count++]);
}

static void read_process(struct reading *reading, const cJSON *item, struct top_row *row)
{
	struct json_reader *reader = &reading->reader;
	const cJSON *classes = json_get_object(reader, item, "class_share");
	const cJSON *widths = json_get_object(reader, item, "width_cpus");

	*row = (struct top_row){ .exited = json_is_true(item, "exited") };
	json_get_fields(reader, item, owner_fields, &row->owner);
	row->verdict = JSON_GET_NAME(reader, item, "verdict", verdict_names);
	row->samples = (uint64_t)get_number(reading, item, "samples");
	row->cpus = get_number(reading, item, "cpus");
	row->vector_cpus = get_number(reading, item, "vector_cpus");
	for (enum width width = WIDTH_SCALAR; width < WIDTH_COUNT && row->cpus > 0; width++)
		row->band_shares[band_of_width(width)] +=
			get_number(reading, widths, width_names[width]) / row->cpus;
	for (enum instruction_class c = 0; c < CLASS_COUNT; c++)
		row->class_shares[c] = get_number(reading, classes, class_names[c]);
	json_get_fields(reader, item, opportunities_fields, &row->opportunities);
	json_get_fields(reader, json_get_object(reader, item, "activity_seconds"), activity_fields,
			&row->activity);
	json_get_fields(reader, item, hot_functions_fields, &row->functions);
	row->operations = json_get_operations(reader, item, "operations");
	read_sites(reading, item, row);
}

static void read_processes(struct reading *reading, const cJSON *root)
{
	struct top_model *model = reading->model;
	const cJSON *item;

	model->rows = allocate_for(reading, root, "processes", sizeof(*model->rows), &item);
	for (; item; item = item->next)
		read_process(reading, item, &model->rows[model->row_count++]);
}

/* After an exec a pid is listed twice. It is the running program that is wanted. */
static struct top_row *find_process(const struct top_model *model, uint32_t pid)
{
	struct top_row *found = NULL;

	for (struct top_row *row = model->rows; row < model->rows + model->row_count; row++)
		if (pid && row->owner.pid == pid && (!found || found->exited))
			found = row;
	return found;
}

static void read_open_process(struct reading *reading, const cJSON *root)
{
	const cJSON *processes = json_get_array(&reading->reader, root, "processes"), *item;
	struct top_row *row = find_process(reading->model, reading->open_pid);

	cJSON_ArrayForEach(item, processes)
		if (row && json_is_true(item, "exited") == row->exited)
			read_process(reading, item, row);
}

static bool same_workload(const struct owner *a, const struct owner *b)
{
	return strcmp(a->workload, b->workload) == 0 && strcmp(a->command, b->command) == 0;
}

static const struct top_load *earlier_load(const struct top_model *previous,
					   const struct owner *owner)
{
	for (size_t i = 0; i < previous->row_count; i++)
		if (same_workload(&previous->rows[i].owner, owner))
			return &previous->rows[i].load;
	return NULL;
}

static void summarise_load(struct top_row *row)
{
	for (enum band band = 0; band < BAND_COUNT; band++) {
		row->cpus += row->load.cpus[band];
		row->vector_cpus += band < BAND_NON_VECTOR ? row->load.cpus[band] : 0;
	}
	for (enum band band = 0; band < BAND_COUNT && row->cpus > 0; band++)
		row->band_shares[band] = row->load.cpus[band] / row->cpus;
}

static void read_workloads(struct reading *reading, const cJSON *root)
{
	const struct top_model *previous = reading->previous;
	bool comparable = previous && previous->hidden.reason[0];
	struct top_model *model = reading->model;
	const cJSON *item;

	model->workloads_clock = get_number(reading, root, "clock_seconds");
	model->rows = allocate_for(reading, root, "workloads", sizeof(*model->rows), &item);
	for (; item; item = item->next) {
		struct top_row *row = &model->rows[model->row_count++];

		json_get_fields(&reading->reader, item, owner_fields, &row->owner);
		read_load(reading, item, comparable ? earlier_load(previous, &row->owner) : NULL,
			  comparable ? model->workloads_clock - previous->workloads_clock : 0,
			  &row->load);
		summarise_load(row);
	}
}

static void read_findings(struct reading *reading, const cJSON *root)
{
	struct top_model *model = reading->model;
	const cJSON *item;

	model->findings = allocate_for(reading, root, "findings", sizeof(*model->findings), &item);
	for (; item; item = item->next)
		if (json_read_finding(item, &model->strings,
				      &model->findings[model->finding_count++]) < 0)
			reading->reader.failed = true;
}

/* The public list has a client's own findings too, each of which cancels one there. */
static bool cancel(const struct finding *listed, const struct finding own[], bool used[],
		   size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (own[i].kind == listed->kind && own[i].owner.job == listed->owner.job &&
		    own[i].first_seen_ns / NS_PER_S == listed->first_seen_ns / NS_PER_S &&
		    strcmp(own[i].owner.workload, listed->owner.workload) == 0 &&
		    !TAKE(used[i], true))
			return true;
	return false;
}

/* They go after the client's own active ones. */
static void add_public_findings(struct reading *reading, const cJSON *status)
{
	struct json_reader *reader = &reading->reader;
	struct top_model *model = reading->model;
	size_t own = model->finding_count, count = 0, active = 0;
	const cJSON *item;
	CLEANUP(freep)
	struct finding *others =
		allocate_for(reading, status, "active_findings", sizeof(*others), &item);
	CLEANUP(freep) bool *used = calloc(own + 1, sizeof(*used));

	for (; item && used; item = item->next) {
		struct finding *finding = &others[count];

		finding->kind = JSON_GET_NAME(reader, item, "kind", kind_names);
		finding->severity = JSON_GET_NAME(reader, item, "severity", severity_names);
		finding->first_seen_ns = json_get_time(reader, item, "first_seen");
		json_get_fields(reader, item, owner_fields, &finding->owner);
		finding->owner.pid = 0;
		count += !cancel(finding, model->findings, used, own);
	}

	struct finding *all = reallocarray(model->findings, own + count + 1, sizeof(*all));
	if (all)
		model->findings = all;
	reader->out_of_memory |= !all || !used;
	if (!all || count == 0)
		return;
	while (active < own && all[active].state == STATE_ACTIVE)
		active++;
	memmove(all + active + count, all + active, (own - active) * sizeof(*all));
	memcpy(all + active, others, count * sizeof(*all));
	model->finding_count += count;
}

static void attach_findings(const struct top_model *model, struct top_row *row)
{
	for (size_t i = 0; i < model->finding_count && !row->exited; i++) {
		const struct finding *finding = &model->findings[i];

		if (finding->owner.pid != row->owner.pid ||
		    (row->owner.pid == 0 && !same_workload(&finding->owner, &row->owner)))
			continue;
		row->silenced |= finding->state == STATE_SILENCED;
		if (finding->state != STATE_ACTIVE)
			continue;
		row->kinds |= 1u << finding->kind;
		if (finding->severity > SEVERITY_INFO)
			row->verdict = VERDICT_SICK;
	}
}

static int read_route(struct api_client *client, const char *route,
		      void (*read)(struct reading *, const cJSON *), struct reading *reading,
		      struct problem *problem)
{
	CLEANUP(cJSON_Deletep) cJSON *root = NULL;

	int r = api_client_get(client, route, problem, &root);
	if (r == 0)
		read(reading, root);
	return r;
}

static int read_details(struct api_client *client, struct reading *reading, struct problem *problem)
{
	char route[32];

	int r = read_route(client, "findings", read_findings, reading, problem);
	if (r == 0)
		r = read_route(client, "processes", read_processes, reading, problem);

	const struct top_row *open =
		r == 0 ? find_process(reading->model, reading->open_pid) : NULL;
	if (!open || open->site_count > 0)
		return r;
	TEXT_FORMAT(route, "processes?pid=%u", reading->open_pid);
	return read_route(client, route, read_open_process, reading, problem);
}

static int read_routes(struct api_client *client, struct reading *reading, struct problem *problem)
{
	CLEANUP(cJSON_Deletep) cJSON *status = NULL;

	int r = api_client_get(client, "status", problem, &status);
	if (r < 0)
		return r;
	read_status(reading, status, api_client_date_ns(client));

	r = read_route(client, "cpus", read_cpus, reading, problem);
	if (r < 0)
		return r;

	r = read_details(client, reading, problem);
	if (r == -EACCES && !reading->model->rows) {
		reading->model->hidden = *problem;
		reading->model->sees_all = false;
		r = read_route(client, "workloads", read_workloads, reading, problem);
	}
	if (r == 0 && !reading->model->sees_all)
		add_public_findings(reading, status);
	return r;
}

int top_model_read(struct api_client *client, const struct top_model *previous, uint32_t open_pid,
		   struct problem *problem, struct top_model **ret)
{
	CLEANUP(top_model_freep) struct top_model *model = calloc(1, sizeof(*model));
	struct reading reading = { .model = model, .previous = previous, .open_pid = open_pid };

	reading.reader.strings = model ? &model->strings : NULL;

	int r = model ? read_routes(client, &reading, problem) : 0;
	if (r < 0)
		return r;
	if (!model || reading.reader.out_of_memory)
		return problem_set(problem, -ENOMEM, "out of memory");
	if (reading.reader.failed)
		return problem_set_remedy(problem, -EBADMSG,
					  "check the URL, and the daemon's version",
					  "the replies are not those of vecmond " PACKAGE_VERSION);

	for (size_t i = 0; i < model->row_count; i++)
		attach_findings(model, &model->rows[i]);
	*ret = MOVE(model);
	return 0;
}

bool top_model_is_stale(const struct top_model *model)
{
	return model->age_ns > 3 * model->status.interval_ns + 5 * NS_PER_S;
}

void top_model_free(struct top_model *model)
{
	if (!model)
		return;
	string_table_done(&model->strings);
	free(model->cpus);
	free(model->rows);
	free(model->findings);
	free(model);
}
