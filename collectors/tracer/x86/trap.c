#include "collectors/tracer/x86/trap.h"

#include "collectors/tracer/x86/fpu.h"
#include "collectors/tracer/x86/operation.h"
#include "collectors/tracer/x86/sampling.h"
#include "collectors/tracer/x86/survey.h"

#define YOUNG_EVENTS 512
/* A trap that takes longer is the first in a library, and the next will not. */
#define TRAP_COST_MAX_NS (10 * NS_PER_MS)
#define STARTER_PATIENCE_NS NS_PER_S

static const char *const rest_words[] = {
	[REST_IN_LOOP] =
		"A loop flooded the tracer with traps, and was not watched until it ended. "
		"Counts are too low, and some NaNs carry no mark.",
	[REST_FOR_A_WHILE] = "Traps came too fast to follow, so a thread went unwatched for "
			     "stretches of the run.",
};

static int read_thread(struct tracer *tracer, const struct tracee *tracee, struct reading *reading)
{
	return sampling_identify(tracee, &reading->capture)
		       ?: reading_take(&tracer->native, &(struct stack_wish){ 0 }, reading);
}

static int add_stack(const struct tracer *tracer, struct reading *reading)
{
	struct capture *capture = &reading->capture;
	struct python_layout python = { 0 };

	tracer->listener.find_python(tracer->listener.context, &capture->task, &python);
	capture->stack = &reading->copy.stack;
	return stopped_read_stack((pid_t)capture->task.tid, &python, &reading->copy);
}

/* The wait status of the starter's stop is left for the loop in `stat`, which resumes it. */
const struct capture *tracer_capture_starter(struct tracer *tracer)
{
	struct tracee *starter = tracee_find(tracer, tracer->trapped->starter);
	siginfo_t news;

	if (!starter || starter->paused || starter->stop.transferring)
		return NULL;
	tracee_ask_to_stop(starter);
	if (remote_await(starter->id.tid, STARTER_PATIENCE_NS, &news) == 0 &&
	    read_thread(tracer, starter, &tracer->starter) == 0 &&
	    add_stack(tracer, &tracer->starter) == 0)
		return &tracer->starter.capture;
	tracer->trapped->starter = 0;
	return NULL;
}

/* Code that is compiled at run time may be that of an unknown runtime with pointers in its NaNs.
 * Only a double has room for one. */
static bool can_mark(const struct tracee *tracee, const struct capture *capture,
		     unsigned lane_bytes)
{
	enum marking marking = tracee->process->marking;

	if (lane_bytes == sizeof(float))
		return marking != MARK_NONE;
	return lane_bytes == sizeof(double) && marking == MARK_ALL &&
	       capture->location.mapping == MAPPING_FILE;
}

/* Completes the capture of the trap for the listener. */
static bool prepare_news(struct tracer *tracer, struct tracee *tracee)
{
	struct capture *capture = &tracer->trap.capture;

	if (add_stack(tracer, &tracer->trap) < 0)
		return false;
	/* The step has changed no other general register. */
	tracer->trap.copy.stack.address = capture->location.address;
	task_locate(&tracer->mappings, capture);
	tracer->trapped = tracee;
	return true;
}

/* Returns whether one of the births is young: it has had so few events that more are wanted. */
static bool announce(struct tracer *tracer, struct tracee *tracee, struct offspring *offspring)
{
	struct capture *capture = &tracer->trap.capture;
	bool young = false;

	if (!prepare_news(tracer, tracee))
		return false;
	survey_process(tracer, tracee);
	offspring->each[BIRTH_NAN].markable = can_mark(tracee, capture, offspring->lane_bytes);
	for (enum birth_value value = 0; value < BIRTH_VALUE_COUNT; value++) {
		const struct newborn *newborn = &offspring->each[value];
		if (newborn->lanes == 0)
			continue;

		struct birth_receipt receipt =
			tracer->listener.born(tracer->listener.context, capture, newborn);

		if (!newborn->markable || !receipt.mark)
			continue;
		fpu_mark(&tracer->native.xsave, tracee->id.tid, offspring->vector,
			 offspring->lane_bytes, offspring->nan_lanes, receipt.mark);
		young = receipt.earlier_events < YOUNG_EVENTS;
	}
	return young;
}

/* After the step. Returns whether the instruction has made a new NaN or Inf. */
static bool find_offspring(const struct tracer *tracer, struct offspring *ret)
{
	struct capture after = { .task = tracer->trap.capture.task };
	struct vector_registers registers;

	if (native_read_stopped(&tracer->native, &after, &registers) < 0)
		return false;
	operation_judge(&tracer->trap.capture, &registers, ret);
	return ret->each[BIRTH_NAN].lanes > 0 || ret->each[BIRTH_INF].lanes > 0;
}

/* Under the program's own masks, so a second fault is one that it has asked for. The sticky flags
 * are cleared, or they would hide what this instruction raises. */
static int step(struct tracee *tracee, const struct fpu_mode *mode)
{
	fpu_write_mxcsr(tracee->id.tid, (mode->mxcsr | mode->own_masks) & ~FLAGS_TRAPPED);

	int r = remote_step(tracee->id.tid, &tracee->guard.disturbed);
	if (r == 0)
		signal_guard_mend_step(&tracee->guard);
	return r;
}

/* The program has enabled this trap itself, so the instruction has no result to judge. It is run
 * once with every exception masked, undone, and then left to fault again. Returns as step(). */
static int announce_own_trap(struct tracer *tracer, struct tracee *tracee,
			     const struct fpu_mode *mode)
{
	struct newborn newborn = { .value = BIRTH_NAN,
				   .operation = "an operation that makes no new NaN or Inf" };
	struct fpu_backup backup;
	struct offspring offspring;

	if (fpu_back_up(&tracer->native.xsave, tracee->id.tid, &backup) < 0)
		return SIGFPE;
	if (step(tracee, &(struct fpu_mode){ mode->mxcsr, MASKS_ALL }) == 0 &&
	    find_offspring(tracer, &offspring))
		newborn =
			offspring.each[offspring.each[BIRTH_NAN].lanes > 0 ? BIRTH_NAN : BIRTH_INF];
	fpu_restore(&tracer->native.xsave, tracee->id.tid, &backup);

	newborn.own_trap = true;
	if (prepare_news(tracer, tracee))
		tracer->listener.born(tracer->listener.context, &tracer->trap.capture, &newborn);
	return step(tracee, mode);
}

static bool takes_a_rest(struct tracer *tracer, struct tracee *tracee, bool young)
{
	struct general_registers registers = { 0 };

	native_read_general(tracee->id.tid, &registers);
	tracee->stepped_to = registers.address;

	struct trap_facts facts = { .address = registers.address,
				    .stack_pointer = registers.stack_pointer,
				    .cpu_time_ns = watched_cpu_time_ns(&tracee->id),
				    .wants_more = young,
				    .allowance_ns = allowance_left_ns(&tracer->for_traps) };
	enum rest rest = flood_take_trap(&tracee->flood, tracee->id.tid, &facts);

	if (rest != REST_NONE)
		tracer_tell_blind(tracer, rest_words[rest]);
	return rest != REST_NONE;
}

int trap_take(struct tracer *tracer, struct tracee *tracee)
{
	uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
	struct fpu_mode before = { 0 }, after = { 0 };
	pid_t tid = tracee->id.tid;

	signal_guard_mend(&tracee->guard, SIGFPE);

	bool is_readable =
		read_thread(tracer, tracee, &tracer->trap) == 0 && tracer->trap.capture.registers;
	if (!is_readable)
		tracer_tell_blind(tracer,
				  "A process trapped, but does not let its memory be read.");

	int signal = fpu_read_mode(tid, &before) ?: step(tracee, &before);
	if (signal == SIGFPE && is_readable)
		signal = announce_own_trap(tracer, tracee, &before);
	if (signal < 0 || fpu_read_mode(tid, &after) < 0)
		return -ESRCH;

	struct offspring offspring;
	bool young = signal == 0 && is_readable && find_offspring(tracer, &offspring) &&
		     announce(tracer, tracee, &offspring);
	uint32_t mxcsr = after.mxcsr | (before.mxcsr & FLAGS_TRAPPED);

	if (signal != 0 || !takes_a_rest(tracer, tracee, young))
		mxcsr &= before.mxcsr | ~(FLAGS_TRAPPED << MASK_SHIFT);
	fpu_write_mxcsr(tid, mxcsr);

	uint64_t spent_ns = MIN(clock_ns(CLOCK_MONOTONIC) - began_ns, TRAP_COST_MAX_NS);

	tracer->for_traps.left_ns -= (int64_t)spent_ns + STOP_COST_NS;
	return signal;
}
