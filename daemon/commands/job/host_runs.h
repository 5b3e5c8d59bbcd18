/* What Prometheus knows of one job id: a run for each host and each time that the job started
 * there. A requeued job has several on a host. Times are Unix seconds.
 *
 * A job's series hold its totals since the run began, so their last values are the answer. Nothing
 * is worked out from rates, which would lose what happened before the first scrape. */
#pragma once

#include "daemon/commands/client/prometheus.h"

#include <vecmond/activity.h>

/* More are refused. */
#define HOST_RUNS_MAX 100000

/* Figures that add up over runs and hosts. All but flops and its margin are in seconds. */
enum {
	TOTAL_IDLE = ACTIVITY_COUNT, /* The totals before it are those of enum activity. */
	TOTAL_SICK,
	TOTAL_IMPROVABLE,
	TOTAL_LOST,
	TOTAL_FLOPS,
	TOTAL_PEAK,
	TOTAL_COUNT
};

/* Job ids are unique only within a cluster, which these two labels of Prometheus tell apart. */
struct cluster {
	string_id scrape_job; /* The label `job`. */
	string_id name;	      /* The label `cluster`, which a site may set. */
};

/* The labels of the newest vecmond_job_status_timestamp_seconds. What is unknown is 0. */
struct run_status {
	double time; /* When the host said this. */
	double ended;
	double cores;
	double physical_cores;
	double coverage;
	double error;
	enum verdict verdict;
	string_id workload;
	string_id user;
	string_id reason;
	bool has_finding; /* The next three are of its worst one. */
	enum finding_kind kind;
	enum severity severity;
	enum outcome outcome;
};

struct host_run {
	struct cluster cluster;
	string_id instance;
	double started;
	struct run_status status;
	bool is_scraped; /* Prometheus has it from the host's latest scrape. */
	bool is_estimated;
	bool has_total[TOTAL_COUNT];
	double totals[TOTAL_COUNT];
};

struct host_runs {
	struct host_run *items; /* Those of a cluster are together, and so are those of a host. */
	size_t count;
	double now; /* By Prometheus's clock. */
};

static inline bool same_cluster(struct cluster a, struct cluster b)
{
	return a.scrape_job == b.scrape_job && a.name == b.name;
}

double run_cpu_seconds(const struct host_run *run);

struct cluster cluster_of(const struct series *series, struct string_table *strings);

/* Looks as far back as since_ns. Finding none is no error. */
int host_runs_read(struct prometheus *prometheus, const char *id, uint64_t since_ns,
		   struct string_table *strings, struct host_runs *ret);

void host_runs_done(struct host_runs *runs);
