#include "daemon/server/documents.h"

#include "daemon/formats/metrics/metrics.h"
#include "daemon/server/profile_document.h"
#include "daemon/wire/snapshot_wire.h"

#include <errno.h>
#include <malloc.h>
#include <string.h>

#define LARGE_JSON_BYTES (64 << 10)

static cJSON *tree_of(const struct document *document, const struct document_input *input)
{
	if (input->history)
		return json_history(input->history);
	if (document->argument)
		return document->json_matching(input->snapshot, input->argument);
	return document->json(input->snapshot);
}

static int render_json(const struct document *document, const struct document_input *input,
		       char **ret, size_t *ret_size)
{
	cJSON *tree = tree_of(document, input);
	char *text = tree ? cJSON_PrintUnformatted(tree) : NULL;

	cJSON_Delete(tree);
	if (!text)
		return -ENOMEM;
	/* A final newline, for people who use curl, takes the place of the NUL. */
	*ret_size = strlen(text) + 1;
	text[*ret_size - 1] = '\n';
	/* The tree was made of small blocks, which free() does not return to the kernel. */
	if (*ret_size > LARGE_JSON_BYTES)
		malloc_trim(0);
	*ret = text;
	return 0;
}

static int render_metrics(const struct document *document, const struct document_input *input,
			  char **ret, size_t *ret_size)
{
	return metrics_render(input->snapshot, input->totals,
			      document->openmetrics ? FORMAT_OPENMETRICS : FORMAT_TEXT, ret,
			      ret_size);
}

static int render_health(const struct document *document, const struct document_input *input,
			 char **ret, size_t *ret_size)
{
	(void)document, (void)input;
	*ret_size = strlen("OK\n");
	return (*ret = strdup("OK\n")) ? 0 : -ENOMEM;
}

#define API(name) "/api/v1/" name, "application/json", .render = render_json
#define METRICS(type)                                                                              \
	"/metrics", type "; charset=utf-8", .is_scraped = true, .must_be_fresh = true,             \
		.render = render_metrics
#define HEALTH(path)                                                                               \
	path, "text/plain; charset=utf-8", .must_be_fresh = true, .omits = BULK_ALL,               \
		.render = render_health

const struct document documents[] = {
	{ METRICS("application/openmetrics-text; version=1.0.0"), .openmetrics = true },
	{ METRICS("text/plain; version=0.0.4") },
	{ API("status"), .json = json_status, .omits = BULK_CPUS | BULK_JOBS },
	{ API("cpus"), .json = json_cpus, .omits = BULK_PROCESSES | BULK_JOBS },
	{ API("workloads"), .json = json_workloads, .omits = BULK_ALL },
	{ API("history"), .from_history = true },
	{ API("processes"), .argument = "pid", .json_matching = json_processes_with_pid,
	  .shows = SHOWS_ONLY_DETAIL, .omits = BULK_CPUS | BULK_JOBS },
	{ API("findings"), .json = json_findings, .shows = SHOWS_ONLY_DETAIL, .omits = BULK_ALL },
	{ API("jobs"), .argument = "job", .json_matching = json_jobs, .shows = SHOWS_DETAIL,
	  .omits = BULK_CPUS | BULK_PROCESSES },
	{ "/debug/pprof/profile", "application/octet-stream", .from_profile = true,
	  .argument = "pid", .shows = SHOWS_ONLY_DETAIL, .omits = BULK_ALL,
	  .render = render_profile },
	{ HEALTH("/-/healthy") },
	{ HEALTH("/-/ready") },
};
const size_t document_count = ARRAY_LEN(documents);
_Static_assert(ARRAY_LEN(documents) <= DOCUMENTS_MAX, "the cache has a place for each");

const struct document *document_find(const char *path, enum format format)
{
	for (size_t i = 0; i < ARRAY_LEN(documents); i++)
		if (strcmp(path, documents[i].path) == 0 &&
		    (!documents[i].openmetrics || format == FORMAT_OPENMETRICS))
			return &documents[i];
	return NULL;
}
