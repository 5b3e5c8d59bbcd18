/* The functions that the rows of the metric table name. Each writes the samples of one family. */
#pragma once

#include "daemon/formats/metrics/metrics.h"

#include <vecmond/host.h>
#include <vecmond/snapshot.h>

struct scrape {
	struct exposition *out;
	const struct metric *metric; /* The one to write. */
	const struct snapshot *snapshot;
	const struct server_totals *totals;
	const struct cpu_place *places;	   /* By CPU number. */
	const struct metric *const *homes; /* By event: the metric that exports its counts. */
};

/* From the counters. */
metric_writer write_counts, write_group_field, write_event_info, write_peak, write_pmu_field;

/* From the samples. */
metric_writer write_cpu_mix, write_workload_mix, write_improvable, write_estimated_flops,
	write_workload_flops, write_sampler_field, write_misses, write_cpu_flag, write_processes,
	write_findings_active, write_findings_last_seen, write_findings_raised, write_host_verdict,
	write_penalties;

/* For each job. */
metric_writer write_job_seconds, write_job_flops, write_job_field, write_job_peak, write_job_status;

/* About vecmond itself. */
metric_writer write_status_field, write_budget, write_source_up, write_source_info, write_host_info,
	write_build_info, write_reload_successful, write_state_ok, write_overflows, write_drops,
	write_wrong_passwords;
