#include "daemon/formats/metrics/metric_writers.h"

#include "daemon/formats/metrics/totals.h"

#include <vecmond/text.h>

#include <math.h>

#define LAST_SEEN_KEPT_NS (300 * NS_PER_S)

static const char *const drop_names[DROP_COUNT] = {
	[DROP_NETWORK] = "network",	    [DROP_CLIENT_LIMIT] = "client_limit",
	[DROP_TOTAL_LIMIT] = "total_limit", [DROP_TIMEOUT] = "timeout",
	[DROP_MEMORY] = "memory",
};

static void write_labelled(struct exposition *out, const char *name, const char *label,
			   double value)
{
	exposition_label(out, name, label);
	exposition_value(out, value);
}

/* CPUs that get the same labels are summed by the exposition. */
static void label_cpu(const struct scrape *scrape, uint32_t cpu)
{
	enum detail detail = scrape->snapshot->status.detail;

	if (detail == DETAIL_CPU)
		exposition_label_number(scrape->out, "cpu", cpu);
	if (detail == DETAIL_CORE || detail == DETAIL_SOCKET)
		exposition_label_number(scrape->out, "socket", scrape->places[cpu].socket);
	if (detail == DETAIL_CORE)
		exposition_label_number(scrape->out, "core", scrape->places[cpu].core);
}

void write_counts(const struct scrape *scrape)
{
	const struct counter_report *report = &scrape->snapshot->counters;
	enum metric_style style = scrape->metric->style;

	for (size_t i = 0; i < report->count_count; i++) {
		const struct count_record *count = &report->counts[i];
		const struct event_record *event = &report->events[count->event];

		if (scrape->homes[count->event] != scrape->metric)
			continue;
		label_cpu(scrape, count->cpu);
		if (style == STYLE_UNIT)
			exposition_label(scrape->out, "unit", event->unit);
		if (style == STYLE_NAMED)
			exposition_label(scrape->out, "event", event->name);
		if (style == STYLE_FLOPS) {
			exposition_label(scrape->out, "precision", event->precision);
			exposition_label(scrape->out, "width", event->width);
		}
		exposition_value(scrape->out, style == STYLE_SECONDS ? count->value / NS_PER_S
								     : round(count->value));
	}
}

/* The 64-bit field of a record that the metric names, in the metric's unit. */
static double field_of(const struct scrape *scrape, const void *record)
{
	uint64_t value = *(const uint64_t *)((const char *)record + scrape->metric->field);

	return scrape->metric->style == STYLE_SECONDS ? ns_to_seconds(value) : (double)value;
}

void write_group_field(const struct scrape *scrape)
{
	const struct counter_report *report = &scrape->snapshot->counters;

	for (size_t i = 0; i < report->group_count; i++) {
		const struct group_record *group = &report->groups[i];

		label_cpu(scrape, group->cpu);
		write_labelled(scrape->out, "group", group->name, field_of(scrape, group));
	}
}

void write_event_info(const struct scrape *scrape)
{
	const struct counter_report *report = &scrape->snapshot->counters;

	for (size_t i = 0; i < report->event_count; i++) {
		const struct event_record *event = &report->events[i];

		exposition_label(scrape->out, "event", event->name);
		exposition_label(scrape->out, "pmu", event->pmu);
		exposition_label(scrape->out, "group", event->group);
		exposition_label(scrape->out, "native", event->native);
		exposition_label(scrape->out, "unit", event->unit);
		write_labelled(scrape->out, "quality", event->quality, 1);
	}
}

static void write_peak_of(struct exposition *out, const char *pmu, enum element element,
			  double peak)
{
	if (peak <= 0)
		return;
	exposition_label(out, "pmu", pmu);
	write_labelled(out, "precision", element_names[element], peak);
}

void write_peak(const struct scrape *scrape)
{
	const struct counter_report *report = &scrape->snapshot->counters;

	for (size_t i = 0; i < report->pmu_count; i++) {
		const struct pmu_record *pmu = &report->pmus[i];

		write_peak_of(scrape->out, pmu->name, ELEMENT_F32, pmu->peak_f32);
		write_peak_of(scrape->out, pmu->name, ELEMENT_F64, pmu->peak_f64);
	}
}

void write_pmu_field(const struct scrape *scrape)
{
	const struct counter_report *report = &scrape->snapshot->counters;

	for (size_t i = 0; i < report->pmu_count; i++) {
		int value = *(const int *)((const char *)&report->pmus[i] + scrape->metric->field);

		if (value >= 0)
			write_labelled(scrape->out, "pmu", report->pmus[i].name, value);
	}
}

typedef void owner_labeller(const struct scrape *scrape, const void *record);

static void write_mix(const struct scrape *scrape, const struct mix *mix, owner_labeller *label,
		      const void *record)
{
	for (int c = 0; c < CLASS_COUNT; c++)
		for (int width = 0; width < WIDTH_COUNT; width++) {
			if (mix->ns[c][width] == 0)
				continue;
			label(scrape, record);
			exposition_label(scrape->out, "class", class_names[c]);
			write_labelled(scrape->out, "width", width_names[width],
				       ns_to_seconds(mix->ns[c][width]));
		}
}

static void label_cpu_record(const struct scrape *scrape, const void *record)
{
	label_cpu(scrape, ((const struct cpu_record *)record)->cpu);
}

static void label_workload_record(const struct scrape *scrape, const void *record)
{
	const struct workload_record *workload = record;

	exposition_label(scrape->out, "workload", workload->workload);
	if (scrape->snapshot->status.process_labels)
		exposition_label(scrape->out, "command", workload->command);
}

void write_cpu_mix(const struct scrape *scrape)
{
	const struct cpu_record *cpus = scrape->snapshot->cpus;

	for (size_t i = 0; i < scrape->snapshot->cpu_count; i++)
		write_mix(scrape, &cpus[i].mix, label_cpu_record, &cpus[i]);
}

void write_workload_mix(const struct scrape *scrape)
{
	const struct workload_record *workloads = scrape->snapshot->workloads;

	for (size_t i = 0; i < scrape->snapshot->workload_count; i++)
		write_mix(scrape, &workloads[i].mix, label_workload_record, &workloads[i]);
}

void write_improvable(const struct scrape *scrape)
{
	for (size_t i = 0; i < scrape->snapshot->workload_count; i++) {
		const struct workload_record *workload = &scrape->snapshot->workloads[i];

		for (enum reason reason = 0; reason < REASON_COUNT; reason++) {
			if (workload->improvable_ns[reason] == 0)
				continue;
			label_workload_record(scrape, workload);
			write_labelled(scrape->out, "reason", reason_names[reason],
				       ns_to_seconds(workload->improvable_ns[reason]));
		}
	}
}

/* A class has no series until it has been seen, since 0 may only mean that nothing is covered. */
void write_estimated_flops(const struct scrape *scrape)
{
	for (size_t i = 0; i < scrape->snapshot->cpu_count; i++) {
		const struct cpu_record *cpu = &scrape->snapshot->cpus[i];

		for (int c = 0; c < FLOP_CLASSES; c++) {
			if (cpu->estimated_flops[c] == 0)
				continue;
			label_cpu(scrape, cpu->cpu);
			write_labelled(scrape->out, "class", class_names[c],
				       round(cpu->estimated_flops[c]));
		}
	}
}

static void write_flops_of(const struct scrape *scrape, const struct workload_record *workload,
			   const char *source, double flops)
{
	if (flops == 0)
		return;
	label_workload_record(scrape, workload);
	write_labelled(scrape->out, "source", source, round(flops));
}

void write_workload_flops(const struct scrape *scrape)
{
	for (size_t i = 0; i < scrape->snapshot->workload_count; i++) {
		const struct workload_record *workload = &scrape->snapshot->workloads[i];

		write_flops_of(scrape, workload, "counted", workload->flops.counted);
		write_flops_of(scrape, workload, "estimated", workload->flops.estimated);
	}
}

/* A CPU that was never sampled has no series, which is not the same as a count of zero. */
static bool ever_sampled(const struct cpu_record *cpu)
{
	return cpu->sampler.sampled || cpu->sampler.register_samples || cpu->sampler.cost_ns;
}

void write_sampler_field(const struct scrape *scrape)
{
	for (size_t i = 0; i < scrape->snapshot->cpu_count; i++) {
		const struct cpu_record *cpu = &scrape->snapshot->cpus[i];

		if (!ever_sampled(cpu))
			continue;
		label_cpu(scrape, cpu->cpu);
		exposition_value(scrape->out, field_of(scrape, &cpu->sampler));
	}
}

void write_misses(const struct scrape *scrape)
{
	for (size_t i = 0; i < scrape->snapshot->cpu_count; i++) {
		const struct cpu_record *cpu = &scrape->snapshot->cpus[i];

		for (int miss = 0; ever_sampled(cpu) && miss < MISS_COUNT; miss++)
			write_labelled(scrape->out, "reason", miss_names[miss],
				       (double)cpu->sampler.misses[miss]);
	}
}

void write_cpu_flag(const struct scrape *scrape)
{
	for (size_t i = 0; i < scrape->snapshot->cpu_count; i++) {
		const char *cpu = (const char *)&scrape->snapshot->cpus[i];

		exposition_value(scrape->out, *(const bool *)(cpu + scrape->metric->field));
	}
}

void write_processes(const struct scrape *scrape)
{
	for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
		write_labelled(scrape->out, "verdict", verdict_names[verdict],
			       (double)snapshot_running(scrape->snapshot, verdict));
}

static void write_finding(const struct scrape *scrape, const struct finding *finding, double value)
{
	const struct string_table *strings = &scrape->snapshot->strings;

	if (finding->silence[0] || finding->state == STATE_SILENCED)
		return;
	exposition_label(scrape->out, "kind", kind_names[finding->kind]);
	exposition_label(scrape->out, "severity", severity_names[finding->severity]);
	exposition_label(scrape->out, "workload", finding->owner.workload);
	exposition_label(scrape->out, "job_id", string_get(strings, finding->owner.job));
	if (scrape->snapshot->status.process_labels) {
		exposition_label(scrape->out, "user", string_get(strings, finding->owner.user));
		exposition_label(scrape->out, "command", finding->owner.command);
		exposition_label(scrape->out, "object",
				 text_base_name(string_get(strings, finding->site.object)));
	}
	exposition_value(scrape->out, value);
}

void write_findings_active(const struct scrape *scrape)
{
	for (size_t i = 0; i < scrape->snapshot->finding_count; i++)
		if (scrape->snapshot->findings[i].state == STATE_ACTIVE)
			write_finding(scrape, &scrape->snapshot->findings[i], 1);
}

void write_findings_last_seen(const struct scrape *scrape)
{
	for (size_t i = 0; i < scrape->snapshot->finding_count; i++) {
		const struct finding *finding = &scrape->snapshot->findings[i];

		if (finding->state != STATE_RESOLVED ||
		    scrape->snapshot->status.time_ns < finding->resolved_ns + LAST_SEEN_KEPT_NS)
			write_finding(scrape, finding, ns_to_seconds(finding->last_seen_ns));
	}
}

void write_host_verdict(const struct scrape *scrape)
{
	const struct snapshot_status *status = &scrape->snapshot->status;

	exposition_label(scrape->out, "verdict", verdict_names[status->verdict]);
	write_labelled(scrape->out, "reason", host_reason_names[status->verdict_reason], 1);
}

void write_findings_raised(const struct scrape *scrape)
{
	const struct snapshot_status *status = &scrape->snapshot->status;

	for (int kind = 0; kind < KIND_COUNT; kind++)
		for (int severity = 0; severity < SEVERITY_COUNT; severity++) {
			exposition_label(scrape->out, "kind", kind_names[kind]);
			write_labelled(scrape->out, "severity", severity_names[severity],
				       (double)status->findings_raised[kind][severity]);
		}
}

void write_penalties(const struct scrape *scrape)
{
	const struct penalties *penalties = &scrape->snapshot->status.penalties;

	if (penalties->denormal > 0)
		write_labelled(scrape->out, "kind", kind_names[KIND_DENORMAL], penalties->denormal);
	if (penalties->dirty_upper > 0)
		write_labelled(scrape->out, "kind", kind_names[KIND_DIRTY_UPPER],
			       penalties->dirty_upper);
}

void write_status_field(const struct scrape *scrape)
{
	exposition_value(scrape->out, field_of(scrape, &scrape->snapshot->status));
}

void write_budget(const struct scrape *scrape)
{
	exposition_value(scrape->out, scrape->snapshot->status.budget);
}

void write_source_up(const struct scrape *scrape)
{
	for (int source = 0; source < SOURCE_COUNT; source++)
		write_labelled(scrape->out, "source", source_names[source],
			       scrape->snapshot->status.sources[source].up);
}

void write_source_info(const struct scrape *scrape)
{
	const struct source_status *sources = scrape->snapshot->status.sources;

	for (int source = 0; source < SOURCE_COUNT; source++) {
		if (!sources[source].up)
			continue;
		exposition_label(scrape->out, "source", source_names[source]);
		write_labelled(scrape->out, "backend", sources[source].backend, 1);
	}
}

void write_host_info(const struct scrape *scrape)
{
	exposition_label(scrape->out, "microarch", scrape->snapshot->status.microarch);
	write_labelled(scrape->out, "scope", scrape->snapshot->status.scope, 1);
}

void write_build_info(const struct scrape *scrape)
{
	write_labelled(scrape->out, "version", PACKAGE_VERSION, 1);
}

void write_reload_successful(const struct scrape *scrape)
{
	exposition_value(scrape->out, !scrape->snapshot->status.reload_failed);
}

void write_state_ok(const struct scrape *scrape)
{
	exposition_value(scrape->out, !scrape->snapshot->status.state_problem.reason[0]);
}

void write_overflows(const struct scrape *scrape)
{
	for (int limit = 0; limit < LIMIT_COUNT; limit++)
		write_labelled(scrape->out, "limit", limit_names[limit],
			       (double)scrape->snapshot->status.overflows[limit]);
}

void write_drops(const struct scrape *scrape)
{
	for (int drop = 0; drop < DROP_COUNT; drop++)
		write_labelled(scrape->out, "reason", drop_names[drop],
			       (double)scrape->totals->drops[drop]);
}

void write_wrong_passwords(const struct scrape *scrape)
{
	exposition_value(scrape->out, (double)scrape->totals->wrong_passwords);
}
