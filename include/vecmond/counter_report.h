/* What the counters have measured so far: plain records that a snapshot carries unchanged.
 * Totals never fall. What has not been measured has no record. */
#pragma once

#include <vecmond/base.h>

/* One quantity on one PMU. A hybrid host has a record for each of its PMUs. */
struct event_record {
	char name[64]; /* "cycles", "cpu-clock", "vec-adds", "flops", or an extra event as typed. */
	bool extra;    /* Named in the settings in perf's spelling: a vecmond_event_total series. */
	char precision[16]; /* For "flops" only, where "unknown" is a split that the CPU lacks. */
	char width[16];
	char pmu[32];
	char group[64];	  /* The groups that count its terms, joined by commas. */
	char native[192]; /* The vendor's names for its terms. */
	char unit[16];	  /* cpu-clock counts "nanoseconds". */
	char quality[16]; /* "exact" or "approximate". */
	char help[160];
};

/* In order of CPU, then event. A CPU that has gone offline keeps its records. A core-wide event
 * grows on one SMT sibling at a time, so that any sum over CPUs counts it once. */
struct count_record {
	uint32_t cpu;
	uint32_t event;	 /* An index into events. */
	double value;	 /* Scaled for multiplexing. */
	double raw;	 /* As counted. */
	double coverage; /* The share of the last interval, or round of turns, in which it counted.
			  */
};

/* In order of CPU. */
struct group_record {
	uint32_t cpu;
	char name[20];
	uint64_t enabled_ns;
	uint64_t running_ns;
};

struct pmu_record {
	char name[32];
	int precise_level; /* 0 to 3, or -1 without a precise-cycles event. */
	unsigned cores;	   /* Physical cores that it counts on. */
	unsigned cpus;
	double peak_f64; /* FLOPs per cycle of one core; 0 if unknown. */
	double peak_f32;
};

struct counter_report {
	const struct event_record *events;
	size_t event_count;
	const struct count_record *counts;
	size_t count_count;
	const struct group_record *groups;
	size_t group_count;
	const struct pmu_record *pmus;
	size_t pmu_count;
};
