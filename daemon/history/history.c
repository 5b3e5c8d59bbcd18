/* Fills the history from snapshots. */
#include "daemon/history/history_ring.h"

#include <vecmond/snapshot.h>
#include <vecmond/text.h>

#include <math.h>
#include <string.h>

/* Snapshots jitter, and one that is a moment early should still end its step. */
#define STEP_SLACK_NS (50 * NS_PER_MS)

/* The state file keeps whole seconds, so those tell whether a finding has come back anew. */
static struct history_mark *find_mark(struct history *history, const char *id, uint64_t start_ns)
{
	for (uint32_t i = 0; i < history->mark_count; i++)
		if (history->marks[i].start_ns / NS_PER_S == start_ns / NS_PER_S &&
		    strcmp(history->marks[i].id, id) == 0)
			return &history->marks[i];
	return NULL;
}

/* When all are taken, the one that ended first gives way, unless it ended later than end_ns. */
static struct history_mark *new_mark(struct history *history, uint64_t end_ns)
{
	struct history_mark *mark = &history->marks[0];

	if (history->mark_count < HISTORY_MARKS) {
		mark = &history->marks[history->mark_count++];
	} else {
		for (uint32_t i = 1; i < HISTORY_MARKS; i++)
			if (history->marks[i].end_ns < mark->end_ns)
				mark = &history->marks[i];
		if (mark->end_ns >= end_ns)
			return NULL;
	}
	*mark = (struct history_mark){ 0 };
	return mark;
}

void history_merge_mark(struct history *history, const struct history_mark *stored)
{
	struct history_mark *mark = find_mark(history, stored->id, stored->start_ns);

	if (!mark)
		mark = new_mark(history, stored->end_ns);
	if (mark && mark->end_ns < stored->end_ns) {
		*mark = *stored;
		history->generation++;
	}
}

static void mark_finding(struct history *history, const struct finding *finding, uint64_t now_ns)
{
	bool active = finding->state == STATE_ACTIVE;
	uint64_t end_ns = active ? now_ns : finding->last_seen_ns;
	struct history_mark *mark = find_mark(history, finding->id, finding->first_seen_ns);

	if (!mark)
		mark = new_mark(history, end_ns);
	if (!mark)
		return;
	TEXT_COPY(mark->id, finding->id);
	TEXT_COPY(mark->workload, finding->owner.workload);
	mark->kind = finding->kind;
	mark->severity = MAX(mark->severity, (uint8_t)finding->severity);
	mark->active = active;
	mark->start_ns = finding->first_seen_ns;
	mark->end_ns = end_ns;
}

/* A resolved finding stays in the snapshots for longer than a step, so none is missed. */
static void mark_findings(struct history *history, const struct snapshot *snapshot)
{
	for (uint32_t i = 0; i < history->mark_count; i++)
		history->marks[i].active = false;
	for (size_t i = 0; i < snapshot->finding_count; i++) {
		const struct finding *finding = &snapshot->findings[i];

		if (finding->state != STATE_SILENCED && !finding->silence[0])
			mark_finding(history, finding, snapshot->status.time_ns);
	}
}

/* Coverage is reported for one interval at a time, so a step's has to be gathered as it goes. */
static void gather_coverage(struct history *history, const struct snapshot *snapshot)
{
	const struct counter_report *report = &snapshot->counters;
	size_t cpu = 0;

	if (!snapshot->status.sources[SOURCE_COUNTERS].up)
		return;
	for (size_t i = 0; i < report->count_count; i++) {
		const struct count_record *count = &report->counts[i];
		const struct event_record *event = &report->events[count->event];

		while (cpu < snapshot->cpu_count && snapshot->cpus[cpu].cpu < count->cpu)
			cpu++;
		if (cpu == snapshot->cpu_count || !snapshot->cpus[cpu].online || event->extra ||
		    strcmp(event->name, "cpu-clock") == 0)
			continue;
		history->coverage_sum += count->coverage;
		history->coverage_terms++;
	}
}

static struct history_totals take_totals(const struct snapshot *snapshot)
{
	const struct counter_report *report = &snapshot->counters;
	struct history_totals totals = { .monotonic_ns = snapshot->status.monotonic_ns,
					 .operations = snapshot->status.arithmetic.total };

	for (size_t i = 0; i < snapshot->cpu_count; i++)
		mix_add(&totals.mix, &snapshot->cpus[i].mix);
	for (size_t i = 0; i < report->count_count; i++) {
		if (strcmp(report->events[report->counts[i].event].name, "flops") != 0)
			continue;
		totals.flops += report->counts[i].value;
		totals.flop_series++;
	}
	return totals;
}

static void average_mix(const struct mix *before, const struct mix *after, bool sampling,
			struct history_point *point)
{
	point->sampled = sampling || mix_total(after) > mix_total(before);
	for (int c = 0; c < CLASS_COUNT; c++)
		for (int width = 0; width < WIDTH_COUNT; width++) {
			uint64_t ns = after->ns[c][width] -
				      MIN(before->ns[c][width], after->ns[c][width]);
			float cpus = (float)(ns_to_seconds(ns) / point->seconds);

			point->class_cpus[c] += cpus;
			point->width_cpus[width] += cpus;
		}
}

/* Counters, where they have given the point its FLOPs, have the last word on those. */
static void average_operations(const struct operations *before, const struct operations *after,
			       struct history_point *point)
{
	struct operations step = *after;

	operations_add(&step, before, -1);
	point->peak_share = (float)operations_peak_share(&step);
	if (!isnan(point->flops_per_second) || operations_reason(&step))
		return;
	point->flops_per_second =
		(float)(operations_count(&step, OPERATION_FLOPS) / point->seconds);
	point->estimated = true;
}

static void end_step(struct history *history, const struct snapshot *snapshot,
		     const struct history_totals *now)
{
	const struct history_totals *before = &history->step_start;
	struct history_point point = {
		.time_ns = snapshot->status.time_ns,
		.seconds = (float)ns_to_seconds(now->monotonic_ns - before->monotonic_ns),
		.flops_per_second = NAN,
		.coverage = NAN,
	};

	for (size_t i = 0; i < snapshot->cpu_count; i++)
		point.cpus += snapshot->cpus[i].online;
	average_mix(&before->mix, &now->mix, snapshot->status.sources[SOURCE_INSTRUCTIONS].up,
		    &point);
	if (history->coverage_terms > 0)
		point.coverage = (float)(history->coverage_sum / (double)history->coverage_terms);

	/* A series that came or went takes its whole total with it, which is not a rate. */
	if (point.coverage > 0 && now->flop_series > 0 && now->flop_series == before->flop_series &&
	    now->flops >= before->flops)
		point.flops_per_second = (float)((now->flops - before->flops) / point.seconds);
	average_operations(&before->operations, &now->operations, &point);
	history_add_point(history, &point);
}

void history_record(struct history *history, const struct snapshot *snapshot)
{
	const struct snapshot_status *status = &snapshot->status;

	gather_coverage(history, snapshot);
	if (history->started && status->monotonic_ns + STEP_SLACK_NS <
					history->step_start.monotonic_ns + HISTORY_STEP_NS)
		return;

	struct history_totals now = take_totals(snapshot);

	mark_findings(history, snapshot);
	history_forget_outside_hour(history, status->time_ns);
	if (history->started)
		end_step(history, snapshot, &now);
	else
		history_add_start(history, status->started_ns);

	history->started = true;
	history->step_start = now;
	history->coverage_sum = 0;
	history->coverage_terms = 0;
	history->generation++;
}
