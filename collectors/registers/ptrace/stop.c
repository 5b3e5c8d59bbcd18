#include "collectors/registers/ptrace/stop.h"

#include "collectors/registers/task/tasks.h"

#include <vecmond/thread.h>

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#define FIRST_NAP_NS (10 * NS_PER_US)
#define LONGEST_NAP_NS NS_PER_MS
#define PATIENCE_NS (100 * NS_PER_MS)

static bool has_ended(pid_t tid)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, tid, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0 ||
	       (info.si_pid != 0 && info.si_code != CLD_TRAPPED);
}

/* Polls, because a wait has no time limit, and the parent's wait can take a stop's report away
 * when the parent is this very process. Asking for the signal works only on a stopped thread. */
static bool await_stop(pid_t tid, siginfo_t *ret)
{
	uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + PATIENCE_NS;

	for (uint64_t nap_ns = FIRST_NAP_NS; ptrace(PTRACE_GETSIGINFO, tid, NULL, ret) < 0;
	     nap_ns = MIN(nap_ns + nap_ns / 2, LONGEST_NAP_NS)) {
		if (has_ended(tid) || clock_ns(CLOCK_MONOTONIC) > deadline_ns)
			return false;
		nanosleep(&(struct timespec){ .tv_nsec = (long)nap_ns }, NULL);
	}
	return true;
}

static enum stop_result read_stopped(const struct native *native, struct capture *capture,
				     struct vector_registers *registers)
{
	if (native_read_stopped(native, capture, registers) < 0)
		return STOP_NOTHING;
	if (capture->in_kernel)
		return STOP_CAPTURED;
	if (task_read_code(capture) < 0)
		return STOP_NO_CODE;
	capture->registers = registers;
	return STOP_CAPTURED;
}

enum stop_result stop_and_capture(const struct native *native, struct capture *capture,
				  struct vector_registers *registers)
{
	pid_t tid = (pid_t)capture->task.tid;
	enum stop_result result = STOP_NOTHING;
	uintptr_t signal = 0;
	siginfo_t stop;

	if (ptrace(PTRACE_SEIZE, tid, NULL, NULL) < 0)
		return STOP_NOTHING;
	if (ptrace(PTRACE_INTERRUPT, tid, NULL, NULL) < 0 || !await_stop(tid, &stop))
		return STOP_STILL_ATTACHED;

	/* A signal that came first is handed back. A job-control stop, which is an event with
	 * another signal than SIGTRAP, takes hold again when the thread is detached. */
	if (stop.si_code >> 8 != PTRACE_EVENT_STOP)
		signal = stop.si_signo;
	else if (stop.si_signo == SIGTRAP)
		result = read_stopped(native, capture, registers);
	return ptrace(PTRACE_DETACH, tid, NULL, (void *)signal) < 0 ? STOP_STILL_ATTACHED : result;
}

static void *seize(void *pid)
{
	return (void *)(intptr_t)(ptrace(PTRACE_SEIZE, *(pid_t *)pid, NULL, NULL) < 0 ? -errno : 0);
}

int stop_probe(pid_t pid, struct problem *problem)
{
	pthread_t thread;
	void *result;

	int r = thread_start(&(struct thread_options){ "vecmond-probe", ANY_CPU, 0 }, seize, &pid,
			     &thread);
	if (r < 0)
		return problem_set(problem, r, "cannot start a thread: %s", strerror(-r));

	pthread_join(thread, &result);
	r = (int)(intptr_t)result;
	if (r == 0)
		return 0;
	return problem_set_remedy(problem, r,
				  "run as root; otherwise the process must be yours and not traced "
				  "already, and kernel.yama.ptrace_scope must be 0, or 1 for a "
				  "command that vecmond starts",
				  "cannot trace process %d: %s", pid, strerror(-r));
}
