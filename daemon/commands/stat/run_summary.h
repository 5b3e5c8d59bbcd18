/* The figures of one run that a comparison needs, read from its JSON report. Pure.
 *
 * A report of an earlier release lacks some of them. What is unknown is NaN. */
#pragma once

#include <vecmond/vocabulary.h>

#include <cjson/cJSON.h>

#define SUMMARY_PROGRAMS_MAX 64
#define SUMMARY_FUNCTIONS_MAX 16
#define SUMMARY_NAME_SIZE 128

struct function_seconds {
	char name[SUMMARY_NAME_SIZE];
	double seconds;
};

/* Of one program, or of the whole run. */
struct figures {
	double cpu_seconds;
	double seen_seconds; /* The part of that which samples stand for. */
	double width_seconds[WIDTH_COUNT];

	double flops;	     /* Of the processes for which they are known, ... */
	double flop_seconds; /* ... whose CPU time this is. */
	double flops_margin; /* Two standard errors. */
	bool flops_estimated;

	bool has_functions;
	struct function_seconds functions[SUMMARY_FUNCTIONS_MAX]; /* The hottest first. */
	size_t function_count;
	double unlisted_seconds; /* The most that any other function can have taken. */
};

/* All the processes of one executable and script. */
struct program_summary {
	char executable[64]; /* A base name. */
	char script[SUMMARY_NAME_SIZE];
	bool knows_script; /* The first release did not write it. */
	struct figures figures;
};

/* Starts zeroed. */
struct run_summary {
	double elapsed_seconds;
	double sample_seconds; /* The CPU time that one sample stands for, outside bursts. */
	struct figures whole;
	struct program_summary *programs; /* Most CPU time first. */
	size_t program_count;
};

/* Of the report's arrays and objects it needs "events", "operations" and "processes".
 * Returns 0 or -ENOMEM. */
int run_summary_read(const cJSON *report, struct run_summary *ret);

void run_summary_done(struct run_summary *summary);

/* These are NaN if they are unknown. */
double figures_flops(const struct figures *figures);
double figures_flops_per_cpu_second(const struct figures *figures);
double figures_width_share(const struct figures *figures, enum width width);

/* NULL if it is not listed. */
const struct function_seconds *figures_function(const struct figures *figures, const char *name);
