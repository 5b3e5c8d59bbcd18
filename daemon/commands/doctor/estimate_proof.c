#include "daemon/commands/doctor/estimate_proof.h"

#include "daemon/estimates/replays.h"
#include "daemon/estimates/tries.h"

#include <vecmond/platform.h>
#include <vecmond/sampler.h>
#include <vecmond/task_counters.h>

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sys/mman.h>

#define TRIES_WANTED 16
#define PATIENCE_NS (5 * NS_PER_S)
#define STEP_MS 20
#define TOLERANCE 0.25 /* A busy host changes the loop's speed from one moment to the next. */

#define LANES 2
#define PASSES 100000 /* In a round. */

typedef double lanes __attribute__((vector_size(LANES * sizeof(double))));

static const double in_a_round[PROVED_OPERATIONS] = { [OPERATION_FLOPS] = 6 * LANES * PASSES,
						      [OPERATION_ADDS] = 3 * LANES * PASSES,
						      [OPERATION_MULS] = 2 * LANES * PASSES,
						      [OPERATION_DIVS] = 1 * LANES * PASSES };

/* The values are volatile, so that no compiler can merge, widen or drop an operation. */
static void do_a_round(void *context)
{
	volatile uint64_t *rounds = context;
	volatile lanes one = { 1, 1 }, x = one, y = one;

	for (unsigned pass = 0; pass < PASSES; pass++) {
		x = x + one + one - one;
		y = y * one * one / one;
	}
	*rounds += 1;
}

int known_child_start(struct known_child *ret)
{
	void *rounds = mmap(NULL, sizeof(*ret->rounds), PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (rounds == MAP_FAILED)
		return -errno;
	ret->rounds = rounds;
	return test_child_start(do_a_round, rounds, &ret->child);
}

void known_child_stop(struct known_child *known)
{
	test_child_stop(&known->child);
	if (known->rounds)
		munmap((void *)known->rounds, sizeof(*known->rounds));
}

struct trial {
	struct sampler *sampler;
	struct replays *replays;
	struct rate rate;
};

static void trial_done(struct trial *trial)
{
	sampler_free(trial->sampler);
	replays_free(trial->replays);
}

static void take_capture(void *context, const struct capture *capture)
{
	sampler_want_gap(((struct trial *)context)->sampler, &capture->task);
}

static void take_gap(void *context, const struct gap_samples *samples)
{
	replays_add(((struct trial *)context)->replays, samples,
		    (struct replay_order){ .steps_max = REPLAY_STEPS_DEFAULT });
}

static void take_try(void *context, const struct gap_samples *samples,
		     const struct replay_report *report)
{
	struct try try = try_of(samples, &report->result, 0);

	if (report->error == 0)
		rate_add(&((struct trial *)context)->rate, &try);
}

static void run_trial(struct trial *trial)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), end_ns = now_ns + PATIENCE_NS;

	while (trial->rate.tries < TRIES_WANTED && now_ns < end_ns) {
		poll(&(struct pollfd){ .fd = sampler_fd(trial->sampler), .events = POLLIN }, 1,
		     STEP_MS);
		now_ns = clock_ns(CLOCK_MONOTONIC);
		sampler_drain(trial->sampler, now_ns);
		replays_collect(trial->replays, 0);
	}
}

static double cpu_seconds_of(pid_t pid)
{
	clockid_t clock;

	return clock_getcpuclockid(pid, &clock) == 0 ? ns_to_seconds(clock_ns(clock)) : NAN;
}

static double counted_flops(struct task_counters *counters)
{
	const struct task_count *counts;
	size_t count = task_counters_read(counters, &counts);
	double flops = NAN;

	for (size_t i = 0; i < count; i++)
		if (counts[i].counted)
			flops = fmax(flops, 0) + counts[i].value;
	return flops;
}

int estimate_proof_make(struct known_child *known, const struct host *host,
			const struct platform *platform, const struct counter_settings *counting,
			const struct sampler_settings *sampling, struct estimate_proof *ret)
{
	CLEANUP(trial_done) struct trial trial = { 0 };
	CLEANUP(task_counters_freep) struct task_counters *counters = NULL;
	const struct sampler_options options = { .host = host,
						 .target = known->child.pid,
						 .backend = platform->registers,
						 .handler = take_capture,
						 .on_gap = take_gap,
						 .context = &trial };
	struct problem problem;

	int r = task_counters_new(host, platform->perf, counting, &(const char *){ "flops" }, 1,
				  &problem, &counters);
	if (r >= 0)
		r = replays_new(take_try, &trial, &trial.replays);
	if (r >= 0)
		r = sampler_new(&options, &trial.sampler);
	if (r < 0)
		return r;

	sampler_configure(trial.sampler, sampling);
	task_counters_attach(counters, known->child.pid, false);
	double began_seconds = cpu_seconds_of(known->child.pid);
	test_child_release(&known->child);
	run_trial(&trial);

	double rounds = (double)*known->rounds,
	       seconds = cpu_seconds_of(known->child.pid) - began_seconds;

	*ret = (struct estimate_proof){ .tries = trial.rate.tries,
					.counted_tries = trial.rate.counted,
					.counted_flops = counted_flops(counters) };
	for (unsigned i = 0; i < PROVED_OPERATIONS; i++) {
		ret->done[i] = rounds * in_a_round[i];
		ret->estimated[i] =
			rate_is_trusted(&trial.rate) ? seconds * rate_mean(&trial.rate, i) : NAN;
	}
	return 0;
}

bool estimate_proof_holds(const struct estimate_proof *proof)
{
	for (unsigned i = 0; i < PROVED_OPERATIONS; i++)
		if (!(fabs(proof->estimated[i] / proof->done[i] - 1) <= TOLERANCE))
			return false;
	return true;
}
