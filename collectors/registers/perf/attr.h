/* What to ask of perf_event_open() for samples with vector registers. Pure.
 *
 * Linux 7.4 added the SIMD fields, which older headers lack. Their patch series had them in another
 * order up to its seventh version, and kernels built from it are told apart at run time. */
#pragma once

#include <vecmond/base.h>

#include <linux/perf_event.h>

#define SIMD_ATTR_SIZE 176
#define LEGACY_XMM_FIRST_BIT 32 /* Two bits for each of XMM0-15, in the general register mask. */

enum simd_layout { SIMD_NONE, SIMD_DRAFT, SIMD_MERGED };

struct simd_attr {
	uint8_t older_fields[144];
	union {
		struct {
			uint16_t enabled, predicate_words, vector_words, reserved;
		} merged;
		struct {
			uint16_t predicate_words, vector_words; /* The first also enables. */
		} draft;
	};
	uint32_t predicates_intr;
	uint32_t predicates_user;
	uint64_t vectors_intr;
	uint64_t vectors_user;
};

/* The kernel gets a pointer to attr, and reads on into simd as far as attr.size says. */
struct sample_request {
	union {
		struct perf_event_attr attr;
		struct simd_attr simd;
	};
	enum simd_layout layout; /* SIMD_NONE unless the SIMD fields are in use. */
};

/* Widest first. */
enum sample_plan {
	PLAN_ZMM,
	PLAN_YMM,
	PLAN_XMM,
	PLAN_LEGACY_XMM, /* Through PEBS, without the SIMD fields. */
	PLAN_CLOCK,	 /* No vector register, and so no need of a PMU. */
};

/* period is in cycles, or in nanoseconds for PLAN_CLOCK. */
struct sample_request sample_request_make(enum sample_plan plan, enum simd_layout layout,
					  uint64_t period);

/* A harmless event whose fate tells the kernel's layout: E2BIG means none, EINVAL the merged one,
 * and success a draft. */
struct sample_request sample_request_probe(void);

/* The 64-bit words of one register that were asked for. */
unsigned sample_request_vector_words(const struct sample_request *request);
unsigned sample_request_predicate_words(const struct sample_request *request);

/* For messages. */
void sample_request_describe(const struct sample_request *request, char *buffer, size_t size);
