/* Understands an event as perf spells it: r01c7, cpu/event=0xc7,umask=0x01/, msr/aperf/,
 * context-switches, LLC-load-misses or sched:sched_switch, with the modifiers u, k and h. */
#pragma once

#include "collectors/counters/plan/perf_request.h"

#include <vecmond/host.h>

#define SPELLING_MAX 255

struct spelled_event {
	char name[64]; /* As typed, or from a name= term. */
	/* Empty for a generic hardware event or a raw code, which every core PMU takes. */
	char pmu[32];
	struct perf_request request;
	double scale; /* What one count stands for, in unit. */
	char unit[16];
	/* Why this host lacks the event. One vecmond.conf serves a whole fleet, so that is no
	 * error. */
	char missing[160];
};

/* Returns -EINVAL, with the cause in problem, for a text that can be no event. */
int spelling_parse(const struct host *host, const char *text, struct problem *problem,
		   struct spelled_event *ret);

/* Reads one of a PMU's files in sysfs. Returns false if it is absent or empty. */
bool pmu_file_read(const struct host *host, const char *pmu, const char *file, char *buffer,
		   size_t size);
