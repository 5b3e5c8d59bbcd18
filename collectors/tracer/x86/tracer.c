/* The life of each traced thread: what is done at each kind of stop. */
#include "collectors/registers/ptrace/privileged_exec.h"
#include "collectors/tracer/x86/fpu.h"
#include "collectors/tracer/x86/sampling.h"
#include "collectors/tracer/x86/survey.h"
#include "collectors/tracer/x86/trap.h"

#include <vecmond/array.h>
#include <vecmond/text.h>
#include <vecmond/thread.h>

#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <xmmintrin.h>

#define AT_CALL (SIGTRAP | 0x80)
#define OPTIONS                                                                                    \
	(PTRACE_O_EXITKILL | PTRACE_O_TRACESYSGOOD | PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK |    \
	 PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC | PTRACE_O_TRACEEXIT)

/* How long a thread that is to go free may take to restore an MXCSR that it has saved. */
#define RESTORE_PATIENCE_NS (200 * NS_PER_MS)

static void exit_quietly(int signal)
{
	_exit(signal);
}

/* An emulator may accept the masks and still never trap, so a child tries it. */
static bool cpu_can_trap(void)
{
	volatile float zero = 0, quotient;
	sighandler_t inherited = signal(SIGCHLD, SIG_DFL);
	int status = 0;

	pid_t pid = fork();
	if (pid == 0) {
		sigset_t none;

		sigemptyset(&none);
		sigprocmask(SIG_SETMASK, &none, NULL);
		signal(SIGFPE, exit_quietly);
		_mm_setcsr(_mm_getcsr() & ~(FLAG_INVALID << MASK_SHIFT));
		quotient = zero / zero;
		_exit(quotient == 0);
	}
	if (pid > 0)
		waitpid(pid, &status, 0);
	signal(SIGCHLD, inherited);
	return pid < 0 || WEXITSTATUS(status) == SIGFPE;
}

int tracer_new(const struct tracer_listener *listener, struct problem *problem, struct tracer **ret)
{
	if (!cpu_can_trap())
		return problem_set(problem, -EOPNOTSUPP, TRACER_REFUSAL);

	CLEANUP(freep) struct tracer *tracer = calloc(1, sizeof(*tracer));
	if (!tracer)
		return problem_set(problem, -ENOMEM, "out of memory");

	int r = sampling_new(tracer, &tracer->sampling);
	if (r < 0)
		return problem_set(problem, r, "cannot start sampling: %s", strerror(-r));

	tracer->listener = *listener;
	tracer->for_traps = (struct allowance){ .share = 0.25,
						.most_ns = 10 * TRAP_ALLOWANCE_NS,
						.left_ns = TRAP_ALLOWANCE_NS };
	/* Following system calls shows changes to the signal mask. This pays for those of a
	 * program's start, and for all of them in a program that mostly computes. */
	tracer->for_calls = (struct allowance){ .share = 0.005,
						.most_ns = 500 * STOP_COST_NS,
						.left_ns = 500 * STOP_COST_NS };
	native_detect(&tracer->native);
	*ret = MOVE(tracer);
	return 0;
}

static struct traced_process *find_process(const struct tracer *tracer, pid_t pid)
{
	for (size_t i = 0; i < tracer->count; i++)
		if (tracer->tracees[i]->id.pid == pid)
			return tracer->tracees[i]->process;
	return calloc(1, sizeof(struct traced_process));
}

static void leave_process(struct traced_process *process)
{
	if (process && process->threads-- <= 1)
		free(process);
}

/* A new thread's first stop can be reported before its parent's. NULL without memory. */
static struct tracee *find_or_add(struct tracer *tracer, pid_t tid)
{
	struct tracee *known = tracee_find(tracer, tid);
	if (known)
		return known;

	pid_t pid = (pid_t)thread_status_field(tid, "Tgid", 10);
	CLEANUP(freep) struct tracee *tracee = malloc(sizeof(*tracee));
	struct traced_process *process = find_process(tracer, pid);

	if (process)
		process->threads++;
	if (!tracee || !process || !ARRAY_APPEND(tracer->tracees, tracer->count)) {
		leave_process(process);
		return NULL;
	}
	*tracee = (struct tracee){ .id = { .pid = pid, .tid = tid },
				   .process = process,
				   .stop = { .pid = pid, .tid = tid, .kept = true },
				   .guard = { .tid = tid, .actions = &process->actions } };
	return tracer->tracees[tracer->count - 1] = MOVE(tracee);
}

static void forget(struct tracer *tracer, pid_t tid)
{
	for (size_t i = 0; i < tracer->count; i++)
		if (tracer->tracees[i]->id.tid == tid) {
			leave_process(tracer->tracees[i]->process);
			free(tracer->tracees[i]);
			tracer->tracees[i] = tracer->tracees[--tracer->count];
			return;
		}
}

int tracer_attach(struct tracer *tracer, pid_t pid, struct problem *problem)
{
	if (ptrace(PTRACE_SEIZE, pid, NULL, (void *)OPTIONS) < 0)
		return problem_set_remedy(problem, -errno,
					  "run it outside any debugger, with "
					  "kernel.yama.ptrace_scope at 0 or 1",
					  "--origin cannot trace the command: %m");
	tracer->command = pid;
	thread_shorten_slice(); /* A stopped thread waits for this one. */
	tracer_tick(tracer);
	return 0;
}

static void set_free(struct tracer *tracer, pid_t tid)
{
	ptrace(PTRACE_DETACH, tid, NULL, NULL);
	forget(tracer, tid);
}

/* Linux drops a stop that was asked for when another comes first, so it is asked for again. */
static void resume(struct tracer *tracer, struct tracee *tracee, int signal)
{
	bool follows_calls = allowance_left_ns(&tracer->for_calls) > 0 && !tracer->leave_by_ns;

	if (tracee->guard.disturbed || tracee->asked || tracer->leave_by_ns)
		tracee_ask_to_stop(tracee);
	tracee->guard.disturbed = false;
	tracee->guard.exact &= follows_calls;
	ptrace(follows_calls ? PTRACE_SYSCALL : PTRACE_CONT, tracee->id.tid, NULL,
	       (void *)(uintptr_t)signal);
}

static void begin_thread(struct tracer *tracer, struct tracee *tracee)
{
	struct general_registers registers;

	tracee->started = true;
	tracee->process->is_32_bit = native_read_general(tracee->id.tid, &registers) == -ENOEXEC;
	signal_guard_note_mask(&tracee->guard);
	if (tracee->process->is_32_bit)
		tracer_tell_blind(tracer, "A 32-bit program was not watched.");
	else
		fpu_arm(tracee->id.tid, true);
}

/* execve() has reset MXCSR, the handlers and the breakpoints, and ended the other threads. */
static void begin_program(struct tracer *tracer, pid_t pid)
{
	unsigned long former_tid = 0;

	ptrace(PTRACE_GETEVENTMSG, pid, NULL, &former_tid);
	forget(tracer, (pid_t)former_tid);
	forget(tracer, pid);

	struct tracee *tracee = find_or_add(tracer, pid);

	if (privileged_exec_repeat(pid) || !tracee) {
		tracer_tell_blind(tracer, "A program with privileges of its own was not watched.");
		set_free(tracer, pid);
		return;
	}
	*tracee->process = (struct traced_process){ .threads = tracee->process->threads };
	tracee->id.sampled_ns = watched_cpu_time_ns(&tracee->id);
	begin_thread(tracer, tracee);
	signal_guard_note_ignored(&tracee->guard);
	resume(tracer, tracee, 0);
}

static void note_child(struct tracer *tracer, const struct tracee *parent)
{
	unsigned long tid = 0;

	ptrace(PTRACE_GETEVENTMSG, parent->id.tid, NULL, &tid);
	if (thread_status_field((pid_t)tid, "TracerPid", 10) == 0) /* It has come and gone. */
		return;

	struct tracee *child = find_or_add(tracer, (pid_t)tid);

	if (child && child->process == parent->process)
		child->starter = parent->id.tid;
}

/* A thread that has masked the traps itself is left alone: its code may rely on that. But if the
 * tracer has ever masked them for a flood, the thread may just have restored an MXCSR that it saved
 * at that time, so it is unmasked again. */
static void check_masks(struct tracer *tracer, struct tracee *tracee)
{
	struct fpu_mode mode = { 0 };
	struct task_status status = { 0 };
	char words[160];

	if (tracee->process->is_32_bit || fpu_read_mode(tracee->id.tid, &mode) < 0 ||
	    fpu_is_armed(mode.mxcsr))
		return;
	if (!tracee->flood.has_rested) {
		task_read_status(tracee->id.pid, tracee->id.pid, &status);
		TEXT_FORMAT(words,
			    "A thread of %s had masked the traps itself, or was in a signal "
			    "handler.",
			    status.name);
		tracer_tell_blind(tracer, words);
	} else if (allowance_left_ns(&tracer->for_traps) > 0) {
		flood_end_rest(&tracee->flood, tracee->id.tid);
		fpu_arm(tracee->id.tid, true);
	}
}

/* The status is that of its whole process, unless the thread ends alone, with 0. */
static void tell_of_exit(const struct tracer *tracer, const struct tracee *tracee)
{
	unsigned long message = 0;

	ptrace(PTRACE_GETEVENTMSG, tracee->id.tid, NULL, &message);

	int status = (int)message;

	tracer->listener.exited(tracer->listener.context, tracee->id.pid,
				WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status));
}

static void end_thread(struct tracer *tracer, struct tracee *tracee)
{
	if (tracee->started && !tracee->flood.has_rested)
		check_masks(tracer, tracee);
	if (tracee->process->threads == 1)
		survey_process(tracer, tracee);
	tell_of_exit(tracer, tracee);
	set_free(tracer, tracee->id.tid);
}

static void follow_call(struct tracer *tracer, struct tracee *tracee)
{
	struct __ptrace_syscall_info info = { 0 };

	tracer->for_calls.left_ns -= STOP_COST_NS;
	ptrace(PTRACE_GET_SYSCALL_INFO, tracee->id.tid, (void *)sizeof(info), &info);
	if (info.op == PTRACE_SYSCALL_INFO_ENTRY) {
		tracee->sets_action =
			!tracee->process->is_32_bit && info.entry.nr == SYS_rt_sigaction &&
			(info.entry.args[0] == SIGFPE || info.entry.args[0] == SIGTRAP) &&
			info.entry.args[1];
	} else if (tracee->sets_action) {
		tracee->sets_action = false;
		signal_guard_note_actions(&tracee->guard, true);
	}
	signal_guard_note_mask(&tracee->guard);
}

static bool may_go_free(const struct tracer *tracer, struct tracee *tracee)
{
	struct fpu_mode mode = { 0 };

	fpu_read_mode(tracee->id.tid, &mode);
	return !signal_guard_trap_is_due(&tracee->guard) &&
	       (fpu_is_armed(mode.mxcsr) || tracee->flood.resting || tracee->paused ||
		clock_ns(CLOCK_MONOTONIC) > tracer->leave_by_ns);
}

static bool try_to_let_go(struct tracer *tracer, struct tracee *tracee)
{
	if (!tracer->leave_by_ns || !may_go_free(tracer, tracee))
		return false;
	flood_end_rest(&tracee->flood, tracee->id.tid);
	if (!tracee->process->is_32_bit)
		fpu_arm(tracee->id.tid, false);
	set_free(tracer, tracee->id.tid);
	return true;
}

static void look_around(struct tracer *tracer, struct tracee *tracee)
{
	bool is_new = !tracee->started;

	if (is_new)
		begin_thread(tracer, tracee);
	signal_guard_note_mask(&tracee->guard);
	if ((is_new || sampling_take(tracer->sampling, tracee)) && !tracee->process->is_32_bit)
		signal_guard_note_actions(&tracee->guard, is_new);
	check_masks(tracer, tracee);
}

/* For a stop that was asked for, a signal, job control, and the calls that finish a transfer. */
static void pass_through(struct tracer *tracer, struct tracee *tracee, int status)
{
	bool is_event = status >> 8 == PTRACE_EVENT_STOP;
	enum stop_state state = stop_advance(&tracee->stop);

	tracee->asked &= !is_event;
	tracee->paused = is_event && (status & 0xff) != SIGTRAP;
	if (state == STOP_READY) {
		look_around(tracer, tracee);
		state = stop_end(&tracee->stop);
	}
	if (tracee->stop.restarted)
		watched_spare(&tracee->id);
	tracee->stop.restarted = false;
	if (state != STOP_OVER || (is_event && try_to_let_go(tracer, tracee)))
		return;
	if (tracee->paused)
		ptrace(PTRACE_LISTEN, tracee->id.tid, NULL, NULL);
	else
		resume(tracer, tracee, tracee->stop.signal);
}

static bool is_our_trap(const struct tracee *tracee, int status)
{
	siginfo_t why;

	if ((status != SIGFPE && status != SIGTRAP) || tracee->process->is_32_bit ||
	    ptrace(PTRACE_GETSIGINFO, tracee->id.tid, NULL, &why) < 0)
		return false;
	return status == SIGTRAP ? why.si_code == TRAP_HWBKPT
				 : why.si_code >= FPE_FLTDIV && why.si_code <= FPE_FLTINV;
}

static int leave_loop(struct tracer *tracer, struct tracee *tracee)
{
	tracer->for_traps.left_ns -= 2 * STOP_COST_NS;
	signal_guard_mend(&tracee->guard, SIGTRAP);
	flood_end_rest(&tracee->flood, tracee->id.tid);
	fpu_arm(tracee->id.tid, true);
	return 0;
}

static void take_stop(struct tracer *tracer, struct tracee *tracee, int status)
{
	int event = status >> 8, signal = 0;

	if (event == PTRACE_EVENT_EXIT) {
		end_thread(tracer, tracee);
		return;
	}
	if (event != 0 && event != PTRACE_EVENT_STOP) {
		note_child(tracer, tracee);
	} else if (status == AT_CALL && !tracee->stop.transferring) {
		follow_call(tracer, tracee);
	} else if (is_our_trap(tracee, status)) {
		signal = (status == SIGFPE ? trap_take : leave_loop)(tracer, tracee);
	} else {
		pass_through(tracer, tracee, status);
		return;
	}
	if (signal >= 0)
		resume(tracer, tracee, signal);
}

/* Whether `stat` may stop along with its command, for job control. While it is stopped, every
 * traced task hangs at its next stop. After SIGSTOP one of those may be about to continue the
 * command, so all must have stopped. After a terminal's signal, the command's own threads are
 * enough. */
static bool may_stop_too(const struct tracer *tracer, int signal)
{
	for (size_t i = 0; i < tracer->count; i++)
		if (!tracer->tracees[i]->paused &&
		    (signal == SIGSTOP || tracer->tracees[i]->id.pid == tracer->command))
			return false;
	return signal != SIGTRAP && tracee_find(tracer, tracer->command);
}

int tracer_take(struct tracer *tracer, const siginfo_t *news)
{
	if (news->si_code != CLD_TRAPPED) {
		if (news->si_code != CLD_STOPPED && news->si_code != CLD_CONTINUED)
			forget(tracer, news->si_pid);
		return 0;
	}
	if (news->si_status >> 8 == PTRACE_EVENT_EXEC) {
		begin_program(tracer, news->si_pid);
		return 0;
	}

	struct tracee *tracee = find_or_add(tracer, news->si_pid);

	if (tracee) {
		take_stop(tracer, tracee, news->si_status);
	} else {
		fpu_arm(news->si_pid, false);
		set_free(tracer, news->si_pid);
	}
	return news->si_status >> 8 == PTRACE_EVENT_STOP &&
			       may_stop_too(tracer, news->si_status & 0xff)
		       ? news->si_status & 0xff
		       : 0;
}

void tracer_let_go(struct tracer *tracer)
{
	tracer->leave_by_ns = clock_ns(CLOCK_MONOTONIC) + RESTORE_PATIENCE_NS;
	for (size_t i = 0; i < tracer->count; i++) {
		survey_process(tracer, tracer->tracees[i]);
		if (tracer->tracees[i]->stop.transferring)
			stop_abandon(&tracer->tracees[i]->stop);
		tracee_ask_to_stop(tracer->tracees[i]);
	}
}

size_t tracer_task_count(const struct tracer *tracer)
{
	return tracer->count;
}

void tracer_free(struct tracer *tracer)
{
	if (!tracer)
		return;
	while (tracer->count > 0)
		forget(tracer, tracer->tracees[0]->id.tid);
	sampling_free(tracer->sampling);
	free(tracer->tracees);
	free(tracer);
}
