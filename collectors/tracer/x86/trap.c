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
	[REST_IN_LOOP] = "A loop flooded with events, and was not watched until it ended. Counts "
			 "are too low, and some NaNs carry no mark.",
	[REST_FOR_A_WHILE] = "Events came too fast to follow, so a thread went unwatched for "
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

/* Its report is left for the loop that waits. */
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

/* A runtime that keeps pointers in NaNs has them in doubles, and compiles code as it runs. */
static bool can_mark(const struct tracee *tracee, const struct capture *capture,
		     unsigned lane_bytes)
{
	return lane_bytes == 4 || (lane_bytes == 8 && !tracee->process->boxes_nans &&
				   capture->location.mapping == MAPPING_FILE);
}

/* Returns whether one of the births is young. */
static bool announce(struct tracer *tracer, struct tracee *tracee, struct offspring *offspring)
{
	struct capture *capture = &tracer->trap.capture;
	bool young = false;

	if (add_stack(tracer, &tracer->trap) < 0)
		return false;
	/* The step has changed no other general register. */
	tracer->trap.copy.stack.address = capture->location.address;
	task_locate(&tracer->mappings, capture);
	if (!tracee->process->surveyed)
		survey_process(tracer, tracee);
	offspring->each[BIRTH_NAN].markable = can_mark(tracee, capture, offspring->lane_bytes);
	tracer->trapped = tracee;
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

static bool find_births(struct tracer *tracer, struct tracee *tracee)
{
	struct capture after = { .task = tracer->trap.capture.task };
	struct vector_registers registers;
	struct offspring offspring;

	if (native_read_stopped(&tracer->native, &after, &registers) < 0)
		return false;
	operation_judge(&tracer->trap.capture, &registers, &offspring);
	return (offspring.each[BIRTH_NAN].lanes > 0 || offspring.each[BIRTH_INF].lanes > 0) &&
	       announce(tracer, tracee, &offspring);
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
	if (signal < 0 || fpu_read_mode(tid, &after) < 0)
		return -ESRCH;

	bool young = signal == 0 && is_readable && find_births(tracer, tracee);
	uint32_t mxcsr = after.mxcsr | (before.mxcsr & FLAGS_TRAPPED);

	if (signal != 0 || !takes_a_rest(tracer, tracee, young))
		mxcsr &= before.mxcsr | ~(FLAGS_TRAPPED << MASK_SHIFT);
	fpu_write_mxcsr(tid, mxcsr);

	uint64_t spent_ns = MIN(clock_ns(CLOCK_MONOTONIC) - began_ns, TRAP_COST_MAX_NS);

	tracer->for_traps.left_ns -= (int64_t)spent_ns + STOP_COST_NS;
	return signal;
}
