/* The sampled time of some piece of code, split by what the samples showed. */
#pragma once

#include <vecmond/activity.h>
#include <vecmond/survey.h>

/* All but recent_ns is for the whole life of the process. */
struct code_time {
	uint64_t samples;
	uint64_t ns;
	uint64_t settled_ns; /* The part of ns whose operations are final: see reckoning.h. */
	double recent_ns;    /* It fades: see RECENT_TIME_NS. */
	struct activity_time activity;
	uint64_t trait_ns[CODE_TRAIT_COUNT];
};

/* The time of samples that are all alike. traits are bits of enum code_trait. */
struct code_time code_time_of(enum instruction_class class, unsigned traits, uint64_t samples,
			      uint64_t ns);

void code_time_add(struct code_time *sum, const struct code_time *term);

/* The time with floating-point arithmetic at hand. */
uint64_t code_time_arithmetic(const struct code_time *time);

/* Whether floating-point arithmetic is what the code is for. */
bool code_time_is_numeric(const struct code_time *time);
