#include "collectors/registers/perf/support.h"

#include "collectors/registers/perf/sample.h"

#include <vecmond/host.h>

#include <errno.h>

#define TRIAL_CYCLES 4000000
#define TRIAL_PATIENCE_NS (100 * NS_PER_MS)
#define SLOWEST_GHZ 0.5
#define FASTEST_GHZ 6.0

static int detect_layout(const struct sampling_ops *ops)
{
	struct sample_request probe = sample_request_probe();
	CLEANUP(closep) int fd = ops->open(&probe.attr, -1);

	if (fd == -E2BIG)
		return SIMD_NONE;
	if (fd == -EINVAL)
		return SIMD_MERGED;
	return fd < 0 ? fd : SIMD_DRAFT;
}

static void spin(void)
{
	for (volatile int i = 0; i < 20000; i++)
		continue;
}

/* Returns 1 for a good record, and 0 for one that was taken in the kernel and shows nothing. */
static int verify(const struct sample_request *request, const uint64_t *record, size_t size)
{
	struct vector_registers registers;
	struct sample sample;

	if (sample_decode(request, record, size, &sample) < 0 || sample.tid != (uint32_t)gettid())
		return -EBADMSG;
	if ((sample.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER)
		return 0;
	return sample_read_vectors(request, sample_any_regs(&sample), &registers) < 0 ? -EBADMSG
										      : 1;
}

/* Also measures the clock, since the sampler's periods are times and this event's are cycles. */
static int await_record(const struct sample_request *request, struct ring *ring, uint64_t *record,
			double *ret_ghz)
{
	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), spent_ns = 0;
	unsigned records = 0;
	int r = 0;

	while (r == 0 && spent_ns < TRIAL_PATIENCE_NS) {
		spin();
		spent_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns;
		r = ring_next_sample(ring, record);
		if (r > 0) {
			records++;
			r = verify(request, record, r);
		}
	}
	if (r <= 0)
		return r < 0 ? r : -ETIMEDOUT;

	double ghz = (double)records * TRIAL_CYCLES / (double)MAX(spent_ns, 1);

	*ret_ghz = MIN(MAX(ghz, SLOWEST_GHZ), FASTEST_GHZ);
	return 0;
}

static int try_plan(const struct sampling_ops *ops, struct perf_support *support,
		    struct problem *problem)
{
	struct sample_request request =
		sample_request_make(support->plan, support->layout, TRIAL_CYCLES);
	CLEANUP(sampling_event_freep) struct sampling_event *event = NULL;
	char asked[128];

	CLEANUP(freep) uint64_t *record = malloc(RECORD_WORDS_MAX * sizeof(*record));
	if (!record)
		return -ENOMEM;

	int r = sampling_event_open(ops, &request, -1, &event);
	if (r < 0)
		return r;
	r = await_record(&request, &event->ring, record, &support->units_per_ns);
	if (r == 0)
		return 0;

	sample_request_describe(&request, asked, sizeof(asked));
	return problem_set(
		problem, -EBADMSG, "%s (%s)",
		r == -ETIMEDOUT ? "no record arrived" : "the first record did not decode", asked);
}

int perf_support_find(const struct sampling_ops *ops, const struct host *host,
		      struct problem *problem, struct perf_support *ret)
{
	int r = detect_layout(ops);
	if (r < 0)
		return host_explain_perf_error(host, r, "the sampling timer", problem);

	struct perf_support support = { .plan = r == SIMD_NONE ? PLAN_LEGACY_XMM : PLAN_ZMM,
					.layout = r };

	for (; support.plan <= PLAN_LEGACY_XMM; support.plan++) {
		r = try_plan(ops, &support, problem);
		if (r == 0)
			*ret = support;
		if (r == 0 || r == -EBADMSG)
			return r;
		if (r != -EINVAL && r != -EOPNOTSUPP)
			return host_explain_perf_error(host, r, "the cycles event", problem);
	}
	return problem_set_remedy(problem, r, "use sampler.backend = bpf",
				  "this kernel and PMU put no vector register in a sample, which "
				  "takes an Intel PMU and Linux 7.4, or PEBS on Ice Lake or later");
}
