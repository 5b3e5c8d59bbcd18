#include "collectors/tracer/x86/signal_guard.h"

#include "collectors/registers/ptrace/thread_list.h"

#include <sys/ptrace.h>

#define PENDING_MAX 16
#define OTHER_FAULTS (SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGBUS))
#define BOTH (SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGTRAP))

static const int guarded[GUARDED_COUNT] = { SIGFPE, SIGTRAP };

static struct kernel_action *action_of(const struct signal_guard *guard, int signal)
{
	return &guard->actions->each[signal == SIGTRAP];
}

static bool ignores(const struct kernel_action *action)
{
	return action->handler == (uintptr_t)SIG_IGN;
}

bool signal_guard_trap_is_due(const struct signal_guard *guard)
{
	struct __ptrace_peeksiginfo_args range = { .nr = PENDING_MAX };
	siginfo_t pending[PENDING_MAX];

	for (long i = ptrace(PTRACE_PEEKSIGINFO, guard->tid, &range, pending); i-- > 0;)
		if (SIGNAL_BIT(pending[i].si_signo) & BOTH && pending[i].si_code > 0)
			return true;
	return false;
}

void signal_guard_note_mask(struct signal_guard *guard)
{
	if (signal_guard_trap_is_due(guard))
		return;
	guard->blocked = remote_blocked(guard->tid);
	guard->exact = true;
}

void signal_guard_note_actions(struct signal_guard *guard, bool afresh)
{
	uint64_t changed = thread_status_field(guard->tid, "SigCgt", 16) |
			   thread_status_field(guard->tid, "SigIgn", 16);

	for (size_t i = 0; i < GUARDED_COUNT && !signal_guard_trap_is_due(guard); i++) {
		struct kernel_action *action = &guard->actions->each[i];
		bool is_default = !(changed & SIGNAL_BIT(guarded[i]));

		/* Another thread's trap may just have reset the action. So believe that the program
		 * has chosen the default only when it is seen twice in a row. */
		if (is_default && guard->actions->was_default[i])
			action->handler = 0;
		guard->actions->was_default[i] = is_default;
		if (!is_default && (afresh || !action->handler))
			remote_sigaction(guard->tid, guarded[i], false, action, &guard->disturbed);
	}
}

void signal_guard_note_ignored(struct signal_guard *guard)
{
	uint64_t ignored = thread_status_field(guard->tid, "SigIgn", 16);

	for (size_t i = 0; i < GUARDED_COUNT; i++)
		if (ignored & SIGNAL_BIT(guarded[i]))
			guard->actions->each[i].handler = (uintptr_t)SIG_IGN;
}

/* The trap has unblocked its signal, so the mask no longer tells. If the rest of the mask is as it
 * was last noted, so was this bit. If not, guess: programs block either all signals or no fault. */
static bool was_blocked(const struct signal_guard *guard, uint64_t now, int signal)
{
	if (guard->exact || (now | SIGNAL_BIT(signal)) == (guard->blocked | SIGNAL_BIT(signal)))
		return guard->blocked & SIGNAL_BIT(signal);
	return (now & OTHER_FAULTS) == OTHER_FAULTS;
}

static void put_action_back(struct signal_guard *guard, int signal)
{
	struct kernel_action action = *action_of(guard, signal);

	if (action.handler)
		remote_sigaction(guard->tid, signal, true, &action, &guard->disturbed);
}

void signal_guard_mend(struct signal_guard *guard, int signal)
{
	uint64_t now = remote_blocked(guard->tid);
	bool blocked = was_blocked(guard, now, signal);

	guard->blocked = now | (blocked ? SIGNAL_BIT(signal) : 0);
	if (blocked)
		remote_set_blocked(guard->tid, guard->blocked);
	if (blocked || ignores(action_of(guard, signal)))
		put_action_back(guard, signal);
}

void signal_guard_mend_step(struct signal_guard *guard)
{
	if (ignores(action_of(guard, SIGTRAP)))
		put_action_back(guard, SIGTRAP);
}
