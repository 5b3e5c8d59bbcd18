#include "daemon/rules/fp_mode.h"

#include <vecmond/inspect.h>
#include <vecmond/settings.h>
#include <vecmond/text.h>

#include <string.h>

/* A thread is in a mode once this many of its samples in a row show it. */
#define DEPARTED_SAMPLES 3
#define THREAD_STALE_NS (5 * NS_PER_S)

/* A program that sets its mode while starting up has not settled in the default first. */
#define SETTLED_SAMPLES 10
#define SETTLED_NS NS_PER_S

#define DEFAULT_MXCSR 0x1f80
#define ROUNDING (FP_MODE_ROUND_DOWN | FP_MODE_ROUND_UP | FP_MODE_ROUND_TO_ZERO)

static bool settled(const struct mode_run *run)
{
	return run->samples >= SETTLED_SAMPLES && run->ns >= SETTLED_NS;
}

/* With more threads than entries, one in the default mode gives way to one that is not. */
static struct thread_mode *find_thread(struct mode_watch *watch, const struct capture *capture,
				       unsigned mode)
{
	struct thread_mode *spare = NULL;

	for (size_t i = 0; i < ARRAY_LEN(watch->threads); i++) {
		struct thread_mode *thread = &watch->threads[i];
		bool stale = !thread->tid || thread->seen_ns + THREAD_STALE_NS < capture->time_ns;

		if (thread->tid == capture->task.tid)
			return thread;
		if ((stale || (mode && !thread->run.mode)) &&
		    (!spare || thread->seen_ns < spare->seen_ns))
			spare = thread;
	}
	if (spare)
		*spare = (struct thread_mode){ .tid = capture->task.tid };
	return spare;
}

static void note_departure(struct mode_watch *watch, const struct thread_mode *thread,
			   const struct capture *capture)
{
	/* Programs turn on flushing or traps for good when they come to need them. Code that
	 * changes the rounding is expected to change it back. */
	bool changed = settled(&thread->earlier) && settled(&thread->run) &&
		       (thread->earlier.mode ^ thread->run.mode) & ROUNDING;

	if (watch->departed && (watch->changed || !changed))
		return;
	if (!watch->departed) {
		watch->first_ns = capture->time_ns;
		watch->samples = watch->hits = thread->run.samples;
	}
	watch->departed = true;
	watch->changed = changed;
	watch->to = thread->run;
	watch->from = thread->earlier;
	if (thread->earlier.samples == 0)
		watch->from.control = capture->isa == ISA_ARM64 ? 0 : DEFAULT_MXCSR;
	watch->raw = (struct raw_site){ .tid = thread->tid };
	memcpy(watch->raw.thread, capture->task.thread, sizeof(watch->raw.thread));
}

void mode_watch_add(struct mode_watch *watch, const struct capture *capture,
		    const struct observation *observation)
{
	struct thread_mode *thread = find_thread(watch, capture, observation->mode);

	watch->samples++;
	if (observation->mode) {
		watch->hits++;
		watch->last_ns = capture->time_ns;
	}
	if (!thread)
		return;

	thread->seen_ns = capture->time_ns;
	if (thread->run.samples == 0 || thread->run.mode != observation->mode) {
		thread->earlier = thread->run;
		thread->run = (struct mode_run){ observation->mode, observation->control, 0, 0 };
	}
	thread->run.samples += thread->run.samples < UINT32_MAX;
	thread->run.ns += capture->weight_ns;

	/* One sample in the default mode proves little: a signal handler starts in it. */
	if (thread->run.samples < DEPARTED_SAMPLES)
		return;
	if (thread->run.mode) {
		note_departure(watch, thread, capture);
	} else if (thread->earlier.mode) {
		watch->switches_back = true;
		watch->default_ns = capture->time_ns;
	}
}

static bool flushes(const struct mode_run *run)
{
	return run->mode & FP_MODE_FLUSH_TO_ZERO;
}

bool mode_watch_needs_files(const struct mode_watch *watch)
{
	return watch->departed && flushes(&watch->to) && watch->fast_math == FAST_MATH_UNKNOWN;
}

static void describe(const struct mode_run *run, char *text, size_t size)
{
	static const char *const flag_names[] = {
		"FTZ", "DAZ", "round down", "round up", "round to zero", "traps", "default NaN",
	};
	char flags[96] = "";

	for (size_t bit = 0; bit < ARRAY_LEN(flag_names); bit++)
		if (run->mode >> bit & 1)
			TEXT_FORMAT(flags, "%s%s%s", flags, flags[0] ? ", " : "", flag_names[bit]);
	text_format(text, size, "0x%x (%s)", run->control, flags[0] ? flags : "default");
}

void mode_watch_diagnose(const struct mode_watch *watch, const struct thresholds *thresholds,
			 struct diagnosis *ret)
{
	*ret = (struct diagnosis){ .level = LEVEL_NONE };

	/* A sleeping thread keeps its mode, so only samples in the default mode end the finding. */
	if (!watch->departed || mode_watch_needs_files(watch) ||
	    watch->default_ns > watch->last_ns + thresholds->resolve_after_ns)
		return;

	enum rule rule = RULE_SET;
	if (flushes(&watch->to) && watch->fast_math == FAST_MATH_LIBRARY)
		rule = RULE_LIBRARY;
	else if (watch->changed && !watch->switches_back)
		rule = RULE_CHANGED;

	*ret = (struct diagnosis){
		.level = rule == RULE_SET ? LEVEL_INFO : LEVEL_WARNING,
		.first_ns = watch->first_ns,
		.last_ns = watch->last_ns,
		.raw = &watch->raw,
		.evidence = { .samples = watch->samples,
			      .eligible = watch->samples,
			      .hits = watch->hits,
			      .time_share = (double)watch->hits / (double)watch->samples },
	};
	evidence_set_rule(&ret->evidence, rule);
	describe(&watch->from, ret->evidence.before, sizeof(ret->evidence.before));
	describe(&watch->to, ret->evidence.after, sizeof(ret->evidence.after));
}
