/* How much arithmetic a process, a job or a command has done: counted by a PMU, or estimated.
 *
 * Every member is a total, so records can be added up and subtracted. All zeros means that nothing
 * is known. Shares and rates are worked out from the totals, and are NaN where they are unknown.
 *
 * The counts of an estimate are those of the code that is covered, which is the code whose rate is
 * known. Nothing is added for the rest. */
#pragma once

#include <vecmond/base.h>

/* With less of its time covered than this, a count says too little to be shown. */
#define COVERAGE_MIN 0.5

enum operation {
	OPERATION_FLOPS, /* The next four together, with FMAs twice. */
	OPERATION_ADDS,	 /* These four count one for each lane. */
	OPERATION_MULS,
	OPERATION_DIVS,
	OPERATION_FMAS,
	OPERATION_INSTRUCTIONS, /* In user mode, if estimated. A PMU counts all. */
	OPERATION_BYTES,	/* Loaded and stored, at whichever level of memory. */
	OPERATION_COUNT
};

struct operations {
	double counts[OPERATION_COUNT]; /* NaN for one that the source cannot tell. */
	/* Two standard errors of each count. Processes share their rates and so err together, which
	 * is why these add up as they are, and not as squares. */
	double margins[OPERATION_COUNT];
	double peak_seconds; /* How long the FLOPs would take a core at its peak. NaN if unknown. */

	double cpu_seconds;	  /* The time in which all this was done, in the kernel too. */
	double estimated_seconds; /* The part of that which no PMU counted. */
	double float_seconds;	  /* The part in floating-point code, ... */
	double covered_seconds;	  /* ... and the part of that whose rate is known. */
	double user_seconds;	  /* The same two for all code in user mode, which is what ... */
	double replayed_seconds;  /* ... the instructions and the bytes depend on. */
	/* How many readings of FLOP counters went into it. They need no samples, so with these the
	 * FLOPs are known even if none of the times above is. */
	double readings;
};

struct sourced_flops {
	double counted;
	double estimated;
};

/* All of a host's processes together. Each moment counts at the rates that were known then. */
struct host_arithmetic {
	struct operations total;  /* Since vecmond started. */
	struct operations recent; /* It fades with age, and so does ... */
	double recent_seconds;	  /* ... the wall time that it is spread over. */
	double peak_flops; /* Per second, of one core in double precision. NaN or 0 if unknown. */
};

extern const char *const operation_names[OPERATION_COUNT]; /* As in JSON: "flops", "adds", ... */

/* Adds term * factor. A factor of -1 subtracts. */
void operations_add(struct operations *sum, const struct operations *term, double factor);

/* What later work can be added to. A stored record lacks the counts that were too little covered to
 * be shown, so none of their time goes on as covered. */
struct operations operations_to_resume(const struct operations *stored);

/* "counted", or "estimated" if any part is. NULL if nothing is known. */
const char *operations_source(const struct operations *operations);

/* The share of the time that matters to this count for which a rate is known. */
double operations_coverage(const struct operations *operations, enum operation operation);

/* Why the FLOPs are not shown, in words for the owner. NULL if they are. */
const char *operations_reason(const struct operations *operations);

/* These four are NaN while the coverage is under COVERAGE_MIN. The error is two standard errors, as
 * a share of the count. */
double operations_count(const struct operations *operations, enum operation operation);
double operations_error(const struct operations *operations, enum operation operation);
double operations_flops_per_cpu_second(const struct operations *operations);
double operations_peak_share(const struct operations *operations);
