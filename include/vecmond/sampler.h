/* Takes captures of running tasks, through the best back end that works here.
 *
 * Captures queue up until sampler_drain(), so that their analysis runs in batches. A back end that
 * fails is reported in the status and retried. All calls come from one thread. */
#pragma once

#include <vecmond/capture.h>
#include <vecmond/source.h>
#include <vecmond/vocabulary.h>

#include <sys/types.h>

struct gap_samples;

/* How often a second ptrace stops a command at most, outside bursts. */
#define COMMAND_STOP_RATE_HZ 37

/* How many times less often ptrace samples a command that keeps every CPU busy. With a CPU to
 * spare, a stop costs the command a fraction of a millisecond. With none, the tracer must push a
 * thread off its CPU, and threads in lockstep lose up to 2 ms before all run again. That is 7% at
 * the full rate, and under 2% at a quarter of it. */
#define FULL_CPUS_STRETCH 4

struct host;
struct register_backend;
struct sampler;
struct sampler_settings;

/* The capture is borrowed for the call. The handler may call sampler_follow(). */
typedef void capture_handler(void *context, const struct capture *capture);

/* Likewise borrowed. */
typedef void gap_handler(void *context, const struct gap_samples *samples);

struct sampler_options {
	const struct host *host;
	/* 0 samples every task in the PID namespace. Otherwise only this process, its threads and
	 * its descendants are sampled, at rate_hz whatever the budget, and `auto` may pick ptrace.
	 */
	pid_t target;
	const struct register_backend *backend; /* Replaces the real ones, for tests. */
	capture_handler *handler;
	gap_handler *on_gap; /* Needed only by a caller of sampler_want_gap(). */
	void *context;
};

/* Totals for one CPU. They survive a change of settings or back end. */
struct sampler_totals {
	bool sampled; /* Whether the CPU is being sampled now. */
	uint64_t register_samples;
	uint64_t misses[MISS_COUNT];
	uint64_t
		unobserved_ns; /* Busy time that gave no capture, also on a CPU that is left out. */
	uint64_t bursts;
	uint64_t bursts_refused; /* For lack of budget. */
	uint64_t cost_ns;	 /* Estimated time taken from the CPU, interrupts included. */
};

/* Borrows the host. Samples nothing until it is configured. */
int sampler_new(const struct sampler_options *options, struct sampler **ret);

/* Starts sampling, or follows new settings. It copies what it needs of them. */
void sampler_configure(struct sampler *sampler, const struct sampler_settings *settings);

/* Always the same descriptor. It turns readable when a drain cannot wait for the next timer. */
int sampler_fd(const struct sampler *sampler);

/* Hands the queued captures to the handler, and ends bursts that are over. Returns how long the
 * next drain may wait, which is short during a burst. */
uint64_t sampler_drain(struct sampler *sampler, uint64_t now_ns);

/* Once per interval: follows CPUs that came and went, updates the totals, retries what failed. */
void sampler_maintain(struct sampler *sampler, uint64_t now_ns);

/* Samples all of a CPU at the burst rate for the next few hundred milliseconds, if its budget
 * allows. Asking again extends the burst. */
void sampler_burst(struct sampler *sampler, unsigned cpu, uint64_t now_ns);

/* Whose captures a suspect's burst pays for. */
enum reach {
	REACH_THREAD,
	REACH_PROCESS,
	/* Every process of the same user, cgroup and name, those yet to start too. */
	REACH_PROGRAM,
};

/* Samples the capture's task at the burst rate, on whichever CPU it runs, as far as the budget and
 * its user's share of it allow. That ends by itself a few dozen captures, or a few seconds, after
 * the last call. So call it for each capture of a suspect that is still undecided. */
void sampler_follow(struct sampler *sampler, const struct capture *capture, enum reach reach,
		    uint64_t now_ns);

/* The same, but where the back end can tell, only ticks in or near floating-point arithmetic become
 * extra captures. They then cost a tenth for a task that seldom computes. The captures' weights
 * still give the true mix, but their numbers do not. */
void sampler_follow_arithmetic(struct sampler *sampler, const struct capture *capture,
			       enum reach reach, uint64_t now_ns);

/* Replaces the set of watched processes, which starts empty and holds up to STACK_WATCHES_MAX.
 * They are followed, and their 64-bit captures carry a stack as far as there is room. An empty set
 * takes no memory. Not for the handler to call. */
void sampler_watch_stacks(struct sampler *sampler, const struct stack_watch watches[],
			  size_t count);

/* Asks for stacks with the captures that are taken anyway: with those of up to PROFILED_MAX listed
 * processes, which replace the last list, and with everyone's if so wished. As above, it takes no
 * memory when nothing is wished, and is not for the handler to call. */
void sampler_profile(struct sampler *sampler, bool everyone, const struct stack_watch listed[],
		     size_t count);

/* Whether the back end in use can take gap samples. If not, problem says why. */
bool sampler_takes_gaps(const struct sampler *sampler, struct problem *problem);

/* Asks for gap samples of a thread, once, at about the time of its next capture. They may never
 * come. The handler may call this. */
void sampler_want_gap(struct sampler *sampler, const struct task_identity *task);

/* Charges a CPU's budget with work that was done for its tasks. */
void sampler_charge(struct sampler *sampler, unsigned cpu, uint64_t cost_ns);

/* NULL for a CPU that has never been online. */
const struct sampler_totals *sampler_totals(const struct sampler *sampler, unsigned cpu);

void sampler_status(const struct sampler *sampler, struct source_status *ret_instructions,
		    struct source_status *ret_registers);

/* False if a thread that copies registers has stopped answering its ticks. */
bool sampler_responsive(const struct sampler *sampler);

void sampler_free(struct sampler *sampler); /* Accepts NULL. */
DEFINE_CLEANUP(struct sampler *, sampler_free)
