/* The CPUs on which a process has been sampled lately, and what it did on each. */
#pragma once

#include <vecmond/base.h>

/* What some samples showed. Starts as all zeros. */
struct sampled_work {
	double seconds;
	double float_seconds; /* With floating-point arithmetic at hand. */
	unsigned float_samples;
	/* Those seconds times the lanes of that arithmetic: a rough measure of its FLOPs. */
	double lane_seconds;
	double single_lane_seconds; /* The part in single precision. */
};

void sampled_work_add(struct sampled_work *sum, const struct sampled_work *term);

struct cpu_visit {
	uint32_t cpu;
	struct sampled_work work;
};

/* Starts as all zeros. Its reader empties it by setting the count to 0. */
struct cpu_visits {
	struct cpu_visit *each;
	size_t count;
};

/* traits are bits of enum code_trait. Without memory, the sample is left out. */
void cpu_visits_add(struct cpu_visits *visits, unsigned cpu, uint64_t weight_ns, unsigned traits);

double cpu_visits_seconds(const struct cpu_visits *visits);
