#include "daemon/service/host_verdict.h"

#include <vecmond/text.h>

#include <math.h>

#define MEMORY_S 4.0
#define IDLE_CPUS 0.1
#define UNOBSERVED_SHARE_MAX (1.0 / 3)
#define HEALTHY_SHARE_MIN 0.5

/* Every client and every user can read these, so they name no command. */
static const struct {
	enum verdict verdict;
	const char *words;
} outcomes[HOST_REASON_COUNT] = {
	[HOST_MEASURING] = { VERDICT_UNKNOWN, "Measuring" },
	[HOST_FAULTS] = { VERDICT_SICK, "Faults found" },
	[HOST_FAULTS_NOT_LISTED] = { VERDICT_SICK, "Faults found, but not listed" },
	[HOST_NOT_SAMPLING] = { VERDICT_UNKNOWN, "Not checking for faults" },
	[HOST_FAULTS_SILENCED] = { VERDICT_UNKNOWN, "Only silenced faults found" },
	[HOST_IDLE] = { VERDICT_UNKNOWN, "Idle: nothing to judge" },
	[HOST_CPUS_LEFT_OUT] = { VERDICT_UNKNOWN, "Too little observed to judge: sampler.cpus "
						  "leaves out busy CPUs" },
	[HOST_UNOBSERVED] = { VERDICT_UNKNOWN, "Too little observed to judge" },
	[HOST_FEW_SAMPLES] = { VERDICT_UNKNOWN, "Too few samples to judge" },
	[HOST_NO_FAULTS] = { VERDICT_HEALTHY, "No faults found" },
};

static struct host_load totals_of(const struct snapshot *snapshot)
{
	struct host_load totals = { 0 };

	for (size_t i = 0; i < snapshot->cpu_count; i++) {
		const struct cpu_record *cpu = &snapshot->cpus[i];
		double unobserved = ns_to_seconds(mix_of_class(&cpu->mix, CLASS_UNOBSERVED));

		totals.busy += ns_to_seconds(mix_total(&cpu->mix));
		totals.unobserved += unobserved;
		totals.left_out += cpu->sampler.sampled ? 0 : unobserved;
	}
	return totals;
}

static void follow_load(struct host_judge *judge, const struct snapshot *snapshot)
{
	uint64_t now_ns = snapshot->status.monotonic_ns;
	struct host_load now = totals_of(snapshot), then = judge->totals, *recent = &judge->recent;

	if (judge->first_ns) {
		double span = ns_to_seconds(now_ns - judge->last_ns), kept = exp(-span / MEMORY_S);
		double unobserved = now.unobserved - then.unobserved;

		judge->recent_span = judge->recent_span * kept + span;
		recent->busy = recent->busy * kept + now.busy - then.busy;
		recent->unobserved = recent->unobserved * kept + unobserved;
		/* A reload can move a CPU's whole past from one side to the other. */
		recent->left_out = recent->left_out * kept +
				   MIN(MAX(now.left_out - then.left_out, 0), unobserved);
	}
	judge->first_ns = judge->first_ns ?: now_ns;
	judge->last_ns = now_ns;
	judge->totals = now;
}

static size_t count_faults(const struct snapshot *snapshot, enum finding_state state)
{
	size_t count = 0;

	for (size_t i = 0; i < snapshot->finding_count; i++)
		count += snapshot->findings[i].state == state &&
			 snapshot->findings[i].severity > SEVERITY_INFO;
	return count;
}

static void sum_up(struct snapshot *snapshot)
{
	struct snapshot_status *status = &snapshot->status;

	status->findings_silenced = 0;
	for (size_t i = 0; i < snapshot->finding_count; i++)
		status->findings_silenced += snapshot->findings[i].state == STATE_SILENCED;
	status->healthy_cpus = 0;
	for (size_t i = 0; i < snapshot->process_count; i++)
		if (snapshot->processes[i].verdict == VERDICT_HEALTHY)
			status->healthy_cpus += snapshot->processes[i].cpus;
}

static enum host_reason decide(const struct host_judge *judge, const struct snapshot *snapshot)
{
	const struct snapshot_status *status = &snapshot->status;
	const struct host_load *load = &judge->recent;

	if (count_faults(snapshot, STATE_ACTIVE) > 0)
		return HOST_FAULTS;
	if (status->findings_dropped > 0)
		return HOST_FAULTS_NOT_LISTED;
	if (!status->sources[SOURCE_REGISTERS].up)
		return HOST_NOT_SAMPLING;
	if (count_faults(snapshot, STATE_SILENCED) > 0)
		return HOST_FAULTS_SILENCED;
	if (judge->last_ns - judge->first_ns < status->interval_ns)
		return HOST_MEASURING;
	if (load->busy < IDLE_CPUS * judge->recent_span)
		return HOST_IDLE;
	if (load->unobserved > UNOBSERVED_SHARE_MAX * load->busy)
		return load->left_out > load->unobserved / 2 ? HOST_CPUS_LEFT_OUT : HOST_UNOBSERVED;

	double observed_cpus = (load->busy - load->unobserved) / judge->recent_span;
	return status->healthy_cpus + status->pooled_cpus > HEALTHY_SHARE_MIN * observed_cpus
		       ? HOST_NO_FAULTS
		       : HOST_FEW_SAMPLES;
}

void host_judge(struct host_judge *judge, struct snapshot *snapshot)
{
	struct snapshot_status *status = &snapshot->status;
	size_t faults = count_faults(snapshot, STATE_ACTIVE);

	follow_load(judge, snapshot);
	sum_up(snapshot);
	status->verdict_reason = decide(judge, snapshot);
	status->verdict = outcomes[status->verdict_reason].verdict;
	TEXT_COPY(status->verdict_text, outcomes[status->verdict_reason].words);

	/* The most severe active finding comes first. */
	if (faults > 0)
		TEXT_FORMAT(status->verdict_text, "%zu active %s: %s in %s%s", faults,
			    faults == 1 ? "finding" : "findings",
			    kind_names[snapshot->findings->kind],
			    snapshot->findings->owner.workload, faults == 1 ? "" : " and more");
}
