#include "daemon/analysis/snapshot_records.h"

#include "daemon/analysis/programs.h"
#include "daemon/profiles/hot_code.h"

#include <errno.h>

struct ranked {
	const struct process *process;
	double vector_cpus;
	uint64_t vector_ns;
};

static double cpus_of(const struct process *process, double ns)
{
	return process_has_ended(process) || process->load.span_ns == 0
		       ? 0
		       : ns / process->load.span_ns;
}

static int more_vector_time_first(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;

	if (a->vector_cpus != b->vector_cpus)
		return a->vector_cpus < b->vector_cpus ? 1 : -1;
	if (a->vector_ns != b->vector_ns)
		return a->vector_ns < b->vector_ns ? 1 : -1;
	return (a->process->samples < b->process->samples) -
	       (a->process->samples > b->process->samples);
}

void process_describe(const struct process *process, uint64_t now_ns, struct process_record *ret)
{
	*ret = (struct process_record){
		.owner = process->owner,
		.build_id = process->lookups.build_id,
		.samples = process->rules.symptoms.past.samples,
		.verdict = process_verdict(process, now_ns),
		.exited = process_has_ended(process),
		.cpus = cpus_of(process, process->load.busy_ns),
		.vector_cpus = cpus_of(process, process->load.vector_ns),
		.mix = process->mix,
		.activity = process->profile.activity,
		.functions = process->profile.functions,
		.operations = process->profile.operations,
		.opportunities = process->profile.opportunities,
	};
	for (enum width width = WIDTH_SCALAR; width < WIDTH_COUNT; width++)
		ret->width_cpus[width] = cpus_of(process, process->load.width_ns[width]);
}

/* Faults that would alert, but for which the table of findings had no room. */
static uint32_t dropped_faults(const struct process *process)
{
	const struct program_finding *findings = process->program->findings;
	uint32_t dropped = 0;

	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		dropped += findings[kind].was_refused && findings[kind].example == process &&
			   process->parts[kind].is_faulty;
	return process_has_ended(process) ? 0 : dropped;
}

/* Keeps the array's memory from one report to the next. */
static bool resize(void *array, size_t count, size_t size)
{
	void *resized = reallocarray(*(void **)array, count + 1, size);

	if (resized)
		*(void **)array = resized;
	return resized;
}

int snapshot_records_fill(struct snapshot_records *records, const struct process_table *processes,
			  const struct finding_table *findings, uint64_t now_ns,
			  struct snapshot *snapshot)
{
	size_t count = processes->count, sites = 0, i = 0;
	CLEANUP(freep) struct ranked *ranked = calloc(count + 1, sizeof(*ranked));
	const struct process *process;

	if (!ranked || !resize(&records->findings, findings->count, sizeof(*records->findings)) ||
	    !resize(&records->processes, count, sizeof(*records->processes)) ||
	    !resize(&records->hot_sites, count * HOT_SITES_MAX, sizeof(*records->hot_sites)))
		return -ENOMEM;

	TAILQ_FOREACH(process, &processes->by_age, by_age)
		if (process_has_workload(process))
			ranked[i++] =
				(struct ranked){ process, cpus_of(process, process->load.vector_ns),
						 mix_of_vector_unit(&process->mix) };
	count = i;
	qsort(ranked, count, sizeof(*ranked), more_vector_time_first);

	snapshot->status.findings_dropped = 0;
	for (i = 0; i < count; i++) {
		struct process_record *record = &records->processes[i];

		process = ranked[i].process;
		process_describe(process, now_ns, record);
		snapshot->status.findings_dropped += dropped_faults(process);
		record->first_site = (uint32_t)sites;
		record->site_count = hot_code_sites(&process->profile.times, findings->strings,
						    records->hot_sites + sites);
		sites += record->site_count;
	}

	snapshot->processes = records->processes;
	snapshot->process_count = count;
	snapshot->hot_sites = records->hot_sites;
	snapshot->hot_site_count = sites;
	snapshot->findings = records->findings;
	snapshot->finding_count = finding_table_list(findings, records->findings);
	return 0;
}

void snapshot_records_done(struct snapshot_records *records)
{
	free(records->processes);
	free(records->hot_sites);
	free(records->findings);
}
