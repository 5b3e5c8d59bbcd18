#include "collectors/registers/perf/attr.h"

#include <inttypes.h>
#include <string.h>

_Static_assert(sizeof(struct simd_attr) == SIMD_ATTR_SIZE, "the kernel's PERF_ATTR_SIZE_VER10");

static const struct {
	uint16_t words;
	uint64_t vectors;
	uint32_t predicates;
} simd_plans[] = {
	[PLAN_ZMM] = { 8, 0xffffffff, 0xff },
	[PLAN_YMM] = { 4, 0xffff, 0 },
	[PLAN_XMM] = { 2, 0xffff, 0 },
};

static void ask_for_simd(struct sample_request *request, enum sample_plan plan,
			 enum simd_layout layout)
{
	struct simd_attr *simd = &request->simd;

	request->layout = layout;
	request->attr.size = SIMD_ATTR_SIZE;
	simd->vectors_user = simd_plans[plan].vectors;
	simd->predicates_user = simd_plans[plan].predicates;
	if (layout == SIMD_MERGED) {
		simd->merged.enabled = 1;
		simd->merged.predicate_words = simd->predicates_user != 0;
		simd->merged.vector_words = simd_plans[plan].words;
	} else {
		simd->draft.predicate_words = 1;
		simd->draft.vector_words = simd_plans[plan].words;
	}
}

/* An initializer would leave the union's bytes past its first member unspecified. */
static void start_request(struct sample_request *request, uint32_t type, uint64_t config)
{
	memset(request, 0, sizeof(*request));
	request->attr.size = sizeof(request->attr);
	request->attr.type = type;
	request->attr.config = config;
}

struct sample_request sample_request_make(enum sample_plan plan, enum simd_layout layout,
					  uint64_t period)
{
	struct sample_request request;
	struct perf_event_attr *attr = &request.attr;

	if (plan == PLAN_CLOCK)
		start_request(&request, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
	else
		start_request(&request, PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES);
	attr->sample_period = period;
	attr->sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME;
	attr->read_format = PERF_FORMAT_TOTAL_TIME_ENABLED;
	attr->exclude_idle = plan == PLAN_CLOCK;
	attr->exclude_guest = plan != PLAN_CLOCK; /* Or KVM cannot lend a guest the PMU. */
	attr->wakeup_events = 1;
	attr->use_clockid = 1;
	attr->clockid = CLOCK_MONOTONIC;

	if (plan == PLAN_LEGACY_XMM) {
		attr->precise_ip = 1;
		attr->sample_type |= PERF_SAMPLE_REGS_INTR;
		attr->sample_regs_intr = UINT64_MAX << LEGACY_XMM_FIRST_BIT;
		return request;
	}

	/* Any one general register brings the ABI word, which tells a 32-bit task. */
	attr->sample_type |= PERF_SAMPLE_REGS_USER;
	attr->sample_regs_user = 1;
	if (plan != PLAN_CLOCK)
		ask_for_simd(&request, plan, layout);
	return request;
}

struct sample_request sample_request_probe(void)
{
	struct sample_request request;

	start_request(&request, PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY);
	request.attr.size = SIMD_ATTR_SIZE;
	request.attr.disabled = 1;
	request.attr.exclude_kernel = 1;
	request.simd.merged.reserved = 1;
	return request;
}

unsigned sample_request_vector_words(const struct sample_request *request)
{
	return request->layout == SIMD_DRAFT ? request->simd.draft.vector_words
					     : request->simd.merged.vector_words;
}

unsigned sample_request_predicate_words(const struct sample_request *request)
{
	return request->layout == SIMD_DRAFT ? request->simd.draft.predicate_words
					     : request->simd.merged.predicate_words;
}

void sample_request_describe(const struct sample_request *request, char *buffer, size_t size)
{
	static const char *const layouts[] = { "no", "draft", "merged" };
	const struct perf_event_attr *attr = &request->attr;

	snprintf(buffer, size,
		 "sample_type %#" PRIx64 ", register mask %#" PRIx64 ", %s SIMD fields",
		 (uint64_t)attr->sample_type,
		 (uint64_t)(attr->sample_regs_user | attr->sample_regs_intr),
		 layouts[request->layout]);
}
