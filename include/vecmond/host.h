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

enum cpu_arch { ARCH_OTHER, ARCH_X86, ARCH_ARM, ARCH_POWER };

/* Which CPU model this is. On Arm the vendor is MIDR's implementer ("0x41") and the model its part
 * number; on POWER they are "IBM" and the upper half of the PVR. */
struct cpu_identity {
	enum cpu_arch arch;
	char vendor[16]; /* Empty if the CPU does not say. */
	unsigned family;
	unsigned model;
	unsigned stepping;
	bool guest; /* It says that it is a virtual machine's, as only x86 does. */
	/* Its name says that it has one unit for AVX-512 arithmetic, and so the peak of AVX2. */
	bool one_avx512_unit;
};

#define HOST_PMUS_MAX 4

/* A PMU of the cores themselves. A hybrid host has one for each kind of core. */
struct host_pmu {
	char name[32];
	uint32_t type;	 /* For perf_event_attr. */
	bool everywhere; /* It serves every CPU, and cpus is empty. */
	struct cpu_list cpus;
	struct cpu_identity identity;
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

/* Of the first CPU. */
const struct cpu_identity *host_identity(const struct host *host);

/* The core PMUs in order of name, none on most virtual machines. Returns how many. */
size_t host_pmus(const struct host *host, const struct host_pmu **ret);

bool host_pmu_serves(const struct host_pmu *pmu, unsigned cpu);

/* Reads a number from /proc/sys, where name is as "kernel/nmi_watchdog". */
int host_sysctl(const struct host *host, const char *name, int fallback);

/* Whether the kernel is locked down at the level that keeps perf and BPF from its memory. */
bool host_locked_down(const struct host *host);

/* Words the errno of perf_event_open() for an operator: no PMU, no privilege, a paranoid level of
 * 3 or more, lockdown, too few descriptors. ENOBUFS stands for the EPERM of a ring's mmap().
 * what names the thing that failed. Returns error. */
int host_explain_perf_error(const struct host *host, int error, const char *what,
			    struct problem *problem);

/* kernel.perf_event_paranoid, or 2 if it cannot be read. */
int host_perf_paranoid(const struct host *host);

/* Levels above 2 are a patch of Debian and Ubuntu, which only CAP_SYS_ADMIN lifts. */
bool host_perf_needs_admin(const struct host *host);

void host_free(struct host *host); /* Accepts NULL. */
DEFINE_CLEANUP(struct host *, host_free)
