/* The table of stored files, and how each of their lists is written and merged. */
#include "daemon/analysis/finding_table.h"
#include "daemon/analysis/jobs.h"
#include "daemon/formats/json/json.h"
#include "daemon/formats/json/parts.h"
#include "daemon/history/history_json.h"
#include "daemon/state/baselines_json.h"
#include "daemon/state/stored.h"

#include <vecmond/text.h>

#include <errno.h>
#include <string.h>

#define FINDINGS_STORED_MAX 512
#define JOB_SECONDS_MAX 9e9 /* Whose nanoseconds still fit in 63 bits. */

static void write_baselines(const struct memory *memory, uint64_t since_ns,
			    struct record_writer *out)
{
	const struct baselines *baselines = memory->baselines;

	for (size_t i = 0; i < baselines->count; i++)
		if (baselines->items[i].confirmed_s >= since_ns / NS_PER_S)
			json_put_baseline(record_next(out), &baselines->items[i]);
}

static bool has_newer(const struct baselines *baselines, const struct baseline *stored)
{
	for (size_t i = 0; i < baselines->count; i++) {
		const struct program_key *key = &baselines->items[i].key;

		if (key->uid == stored->key.uid && key->script_hash == stored->key.script_hash &&
		    key->arguments_hash == stored->key.arguments_hash &&
		    strcmp(key->executable, stored->key.executable) == 0 &&
		    strcmp(key->workload, stored->key.workload) == 0)
			return baselines->items[i].confirmed_s >= stored->confirmed_s;
	}
	return false;
}

static int merge_baseline(const struct memory *memory, const cJSON *record)
{
	struct baseline stored;

	if (!json_read_baseline(record, &stored))
		return -EBADMSG;
	return has_newer(memory->baselines, &stored) ? 0
						     : baselines_put(memory->baselines, &stored);
}

static void write_findings(const struct memory *memory, uint64_t since_ns,
			   struct record_writer *out)
{
	CLEANUP(freep)
	struct finding *findings = calloc(memory->findings->count + 1, sizeof(*findings));
	if (!findings)
		return record_fail(out);

	size_t count = finding_table_list(memory->findings, findings);
	for (size_t i = 0; i < MIN(count, FINDINGS_STORED_MAX); i++)
		if (findings[i].state != STATE_RESOLVED || findings[i].resolved_ns >= since_ns)
			json_put_finding(record_next(out), memory->findings->strings, &findings[i]);
}

static int merge_finding(const struct memory *memory, const cJSON *record)
{
	uint64_t now_ns = clock_ns(CLOCK_REALTIME);
	struct finding_entry *entry;
	struct finding stored;

	int r = json_read_finding(record, memory->findings->strings, &stored);
	if (r < 0)
		return r;
	TAILQ_FOREACH(entry, &memory->findings->entries, link)
		if (strcmp(entry->finding.id, stored.id) == 0)
			break;
	if (!entry)
		return finding_table_restore(memory->findings, &stored, now_ns);

	/* An open entry belongs to the process that it is about. */
	if (entry->finding.state == STATE_RESOLVED &&
	    entry->finding.last_seen_ns < stored.last_seen_ns) {
		if (TAKE(stored.state, STATE_RESOLVED) != STATE_RESOLVED)
			stored.resolved_ns = now_ns;
		entry->finding = stored;
	}
	return 0;
}

static uint64_t state_news(const struct memory *memory)
{
	return memory->findings->generation + memory->baselines->count;
}

static void write_points(const struct memory *memory, uint64_t since_ns, struct record_writer *out)
{
	for (uint32_t i = 0; i < memory->history->point_count; i++)
		if (history_point(memory->history, i)->time_ns >= since_ns)
			json_put_point(record_next(out), history_point(memory->history, i));
}

static int merge_point(const struct memory *memory, const cJSON *record)
{
	return history_merge_json_point(memory->history, record);
}

static void write_starts(const struct memory *memory, uint64_t since_ns, struct record_writer *out)
{
	for (uint32_t i = 0; i < memory->history->start_count; i++)
		if (memory->history->starts[i] >= since_ns)
			json_put_time(record_next(out), "time", memory->history->starts[i]);
}

static int merge_start(const struct memory *memory, const cJSON *record)
{
	return history_merge_json_start(memory->history, record);
}

static void write_marks(const struct memory *memory, uint64_t since_ns, struct record_writer *out)
{
	for (uint32_t i = 0; i < memory->history->mark_count; i++)
		if (memory->history->marks[i].end_ns >= since_ns)
			json_put_mark(record_next(out), &memory->history->marks[i]);
}

static int merge_mark(const struct memory *memory, const cJSON *record)
{
	return history_merge_json_mark(memory->history, record);
}

/* So that a daemon that keeps crashing leaves a mark each time. */
static uint64_t history_news(const struct memory *memory)
{
	return memory->history->started;
}

static struct moment read_clocks(void)
{
	return (struct moment){ clock_ns(CLOCK_MONOTONIC), clock_ns(CLOCK_REALTIME) };
}

/* A running job has more members, by which the next daemon goes on with its account. */
static void put_job(struct json_builder *json, const struct jobs *jobs, const struct job *job)
{
	char inode[DECIMAL_SIZE];

	json_put_job(json, jobs->strings, &job->record);
	if (job->record.ended_ns)
		return;
	json_put_time(json, "seen", moment_date_of(read_clocks(), job->meter.counted_until_ns));
	json_put_known_text(json, "cgroup", string_get(jobs->strings, job->folder));
	json_put_text(json, "cgroup_inode", text_decimal(inode, job->cgroup.inode, 0));
	json_put_seconds(json, "cpu_seconds_before_cgroup", job->meter.earlier_cpu_ns);
}

static void write_jobs(const struct memory *memory, uint64_t since_ns, struct record_writer *out)
{
	const struct job *job;

	TAILQ_FOREACH(job, &memory->jobs->running, link)
		if (job->has_begun)
			put_job(record_next(out), memory->jobs, job);
	TAILQ_FOREACH(job, &memory->jobs->ended, link)
		if (job->saved_date_ns >= since_ns)
			put_job(record_next(out), memory->jobs, job);
}

static int merge_job(const struct memory *memory, const cJSON *record)
{
	struct json_reader reader = { .strings = memory->jobs->strings };
	struct job job = { 0 };

	int r = json_read_job(record, reader.strings, &job.record);
	if (r < 0)
		return r;

	uint64_t seen_ns = job.record.ended_ns ?: json_get_time(&reader, record, "seen");
	if (!json_has(record, "elapsed_seconds"))
		job.record.elapsed_ns = seen_ns - MIN(seen_ns, job.record.started_ns);
	job.folder = json_get_string(&reader, record, "cgroup");
	job.cgroup.inode = json_get_bits(&reader, record, "cgroup_inode");
	job.meter.earlier_cpu_ns =
		(uint64_t)(1e9 * json_get_known_number(&reader, record, "cpu_seconds_before_cgroup",
						       JOB_SECONDS_MAX));
	if (reader.failed || job.record.elapsed_ns > seen_ns)
		return -EBADMSG;
	return jobs_restore(memory->jobs, &job, seen_ns, read_clocks());
}

static uint64_t jobs_news(const struct memory *memory)
{
	return memory->jobs->news;
}

const struct stored_file stored_files[] = {
	{ .name = "state",
	  .version = 1,
	  .mib_max = 8,
	  .values_max = 250000,
	  .news = state_news,
	  .lists = { { "baselines", write_baselines, merge_baseline },
		     { "findings", write_findings, merge_finding } } },
	{ .name = "history",
	  .version = 1,
	  .mib_max = 1,
	  .values_max = 50000,
	  .news = history_news,
	  .lists = { { "points", write_points, merge_point },
		     { "starts", write_starts, merge_start },
		     { "findings", write_marks, merge_mark } } },
	{ .name = "jobs",
	  .version = 1,
	  .mib_max = 16,
	  .values_max = 640000,
	  .news = jobs_news,
	  .lists = { { "jobs", write_jobs, merge_job } } },
};

const size_t stored_file_count = ARRAY_LEN(stored_files);
