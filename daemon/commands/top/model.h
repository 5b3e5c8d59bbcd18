/* What `vecmond top` knows of a daemon at one moment, read from its JSON routes.
 * Every string has been through text_copy(), so whatever answers cannot steer the terminal. */
#pragma once

#include <vecmond/snapshot.h>

struct api_client;

#define TOP_SITES_MAX 8

/* The parts of a bar, in the order in which they are drawn. */
enum band {
	BAND_512, /* And wider. */
	BAND_256,
	BAND_128, /* And 64. */
	BAND_SCALAR,
	BAND_OTHER_VECTOR,
	BAND_NON_VECTOR, /* And the kernel. */
	BAND_UNOBSERVED,
	BAND_COUNT
};

/* Time by band: the daemon's totals, and their rates over about the last ten seconds. */
struct top_load {
	double seconds[BAND_COUNT];
	double cpus[BAND_COUNT];
};

struct top_cpu {
	unsigned cpu;
	bool online;
	struct top_load load;
};

/* A process or, where process_detail hides those, a workload's command, whose pid is 0. */
struct top_row {
	struct owner owner;
	enum verdict verdict;
	bool exited;
	bool silenced;	/* It has a finding that is. */
	unsigned kinds; /* Bits of the enum finding_kind of its active findings. */
	double cpus;
	double vector_cpus;
	double band_shares[BAND_COUNT];	  /* Of cpus. */
	double class_shares[CLASS_COUNT]; /* Of all its time so far. */
	uint64_t samples;
	struct hot_site_record sites[TOP_SITES_MAX];
	size_t site_count;
	struct activity_time activity;
	struct operations operations;
	struct hot_functions functions;
	struct opportunities opportunities;
	struct top_load load; /* Of a workload. */
};

/* Of the host, lately. What is unknown is NaN. */
struct top_arithmetic {
	double flops_per_second;
	double peak_share;
	char source[16];
};

struct top_model {
	struct snapshot_status status; /* Its host, verdict, times and sources. */
	uint64_t read_ns;	       /* By this host's monotonic clock, like the next. */
	uint64_t taken_after_ns;       /* The last reading that gave an older snapshot, or 0. */
	uint64_t age_ns;	       /* Of the snapshot, when it was read. */
	double rate_seconds;	       /* What the rates cover. They are unknown while it is 0. */
	double cpus_clock;
	double workloads_clock;
	struct problem hidden; /* Why this client may not see processes, if so. */
	bool sees_all;	       /* Not just its own user's. */
	struct top_arithmetic arithmetic;
	unsigned silenced;
	unsigned dropped; /* Faults that have no place among the findings. */

	struct string_table strings;
	struct top_cpu *cpus;
	size_t cpu_count;
	struct top_row *rows;
	size_t row_count;
	struct finding *findings; /* Other people's have no id, and only what metrics tell. */
	size_t finding_count;
};

/* previous is the last model of the same client, or NULL. Only the leading processes have their
 * sites, and the one whose pid is open_pid. */
int top_model_read(struct api_client *client, const struct top_model *previous, uint32_t open_pid,
		   struct problem *problem, struct top_model **ret);

/* The server goes on answering with its last snapshot if the collector hangs. */
bool top_model_is_stale(const struct top_model *model);

void top_model_free(struct top_model *model); /* Accepts NULL. */
DEFINE_CLEANUP(struct top_model *, top_model_free)
