#include "collectors/tracer/x86/flood.h"

#include <vecmond/hash.h>

#include <sys/ptrace.h>
#include <sys/user.h>

/* A flood is this many traps at one place, each this soon after the last in the thread's CPU time.
 */
#define REPEATS_MAX 4
#define QUICK_NS (500 * NS_PER_US)
/* With less of the allowance left, it is saved for places that have not trapped before. */
#define SCARCE_NS (TRAP_ALLOWANCE_NS / 3)
/* Overdrawn by more, even the search for a loop's exits costs too much. */
#define DEBT_MAX_NS (TRAP_ALLOWANCE_NS / 4)
#define CONTROL_REGISTER 7

static bool set_debug_register(pid_t tid, unsigned number, uint64_t value)
{
	return ptrace(PTRACE_POKEUSER, tid,
		      (void *)(offsetof(struct user, u_debugreg) + number * sizeof(value)),
		      (void *)value) == 0;
}

static bool set_breakpoints(pid_t tid, const struct loop_exits *exits)
{
	uint64_t enabled = 0;

	for (unsigned i = 0; i < exits->count; i++)
		if (set_debug_register(tid, i, exits->each[i]))
			enabled |= 1U << 2 * i;
	return enabled && set_debug_register(tid, CONTROL_REGISTER, enabled);
}

static struct flood_site *count_trap(struct flood *flood, const struct trap_facts *trap)
{
	bool quick = trap->cpu_time_ns - flood->resumed_ns < QUICK_NS;
	uint64_t hash = hash_bytes(hash_bytes(HASH_START, &trap->address, sizeof(trap->address)),
				   &trap->stack_pointer, sizeof(trap->stack_pointer));
	struct flood_site *site = &flood->sites[(hash >> 32) % FLOOD_SITES];

	flood->resumed_ns = trap->cpu_time_ns;
	if (site->hash != hash)
		*site = (struct flood_site){ .hash = hash };
	else
		site->repeats = quick ? site->repeats + 1 : 0;
	return site;
}

static bool is_worth_following(const struct flood_site *site, const struct trap_facts *trap)
{
	if (trap->allowance_ns < SCARCE_NS)
		return trap->allowance_ns >= 0 && !site->explored && site->repeats == 0;
	return trap->wants_more || (!site->explored && site->repeats < REPEATS_MAX);
}

enum rest flood_take_trap(struct flood *flood, pid_t tid, const struct trap_facts *trap)
{
	struct flood_site *site = count_trap(flood, trap);
	bool in_debt = trap->allowance_ns < 0;

	flood_end_rest(flood, tid);
	if (is_worth_following(site, trap))
		return REST_NONE;

	if (trap->allowance_ns > -DEBT_MAX_NS) {
		if (!site->explored)
			loop_exits_find(tid, site->exits);
		site->explored = true;
		flood->has_breakpoints = set_breakpoints(
			tid, &site->exits[in_debt ? LOOP_OUTERMOST : LOOP_INNERMOST]);
	}
	if (!flood->has_breakpoints && !in_debt)
		return REST_NONE;
	flood->resting = flood->has_rested = true;
	return in_debt ? REST_FOR_A_WHILE : REST_IN_LOOP;
}

void flood_end_rest(struct flood *flood, pid_t tid)
{
	if (flood->has_breakpoints)
		set_debug_register(tid, CONTROL_REGISTER, 0);
	flood->has_breakpoints = flood->resting = false;
}
