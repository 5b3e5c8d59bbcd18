/* What this machine is: its CPUs, their topology and their PMUs.
 * Reads /sys and /proc under a root that tests can replace. Not thread-safe. */
#pragma once

#include <vecmond/cpu_list.h>
#include <vecmond/problem.h>

struct cpu_choice;
struct host;

struct cpu_place {
	unsigned socket;
	unsigned core; /* Unique within the socket. */
};

/* root is "" for the real machine. Missing files are no error: a host always has one CPU. */
int host_new(const char *root, struct host **ret);

/* Rereads which CPUs are online. Cheap enough for every interval. Returns true on a change. */
bool host_refresh(struct host *host);

const char *host_root(const struct host *host);
const struct cpu_list *host_online(const struct host *host);

/* Also knows a CPU that was online earlier. */
struct cpu_place host_place(const struct host *host, unsigned cpu);

/* The online CPUs that a `cpus` setting selects. */
void host_choose(const struct host *host, const struct cpu_choice *choice, struct cpu_list *ret);

/* Words the errno of perf_event_open() for an operator: no PMU, no privilege, a paranoid level of
 * 3 or more, lockdown, too few descriptors. what names the thing that failed. Returns error. */
int host_explain_perf_error(const struct host *host, int error, const char *what,
			    struct problem *problem);

/* kernel.perf_event_paranoid, or 2 if it cannot be read. */
int host_perf_paranoid(const struct host *host);

void host_free(struct host *host); /* Accepts NULL. */
DEFINE_CLEANUP(struct host *, host_free)
