#include "daemon/os/syscall_filter.h"

#include <vecmond/base.h>

#include <errno.h>
#include <seccomp.h>
#include <sys/time.h>

#define FILTER_CPU_SECONDS 2

DEFINE_CLEANUP(scmp_filter_ctx, seccomp_release)

static const char *const basic_calls[] = {
	"brk",		"mmap",		"mmap2",	  "munmap",	   "mremap",
	"madvise",	"mprotect",	"futex",	  "clock_gettime", "gettimeofday",
	"time",		"write",	"writev",	  "close",	   "getpid",
	"gettid",	"getrandom",	"exit",		  "exit_group",	   "restart_syscall",
	"rt_sigreturn", "rt_sigaction", "rt_sigprocmask", "sched_yield",   "setitimer",
	"sysinfo", /* For qsort(). */
	NULL,
};

/* Out of memory, libseccomp 2.5 can lose rules and still report success. Only errno tells. */
#define SECCOMP_CHECKED(call)                                                                      \
	({                                                                                         \
		errno = 0;                                                                         \
		int result = (call);                                                               \
		errno == ENOMEM ? -ENOMEM : result;                                                \
	})

static int allow_calls(scmp_filter_ctx filter, const char *const names[])
{
	for (; *names; names++) {
		/* Other negative numbers are libseccomp's own, as for the socket calls on POWER. */
		int call = seccomp_syscall_resolve_name(*names);
		if (call == __NR_SCMP_ERROR)
			continue;

		int r = SECCOMP_CHECKED(seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0));
		if (r < 0)
			return r;
	}
	return 0;
}

static int load_filter(const char *const allowed[])
{
	CLEANUP(seccomp_releasep) scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ERRNO(EPERM));
	if (!filter)
		return -ENOMEM;

	int r = seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1);
	if (r == 0)
		r = allow_calls(filter, basic_calls);
	if (r == 0)
		r = allow_calls(filter, allowed);
	return r < 0 ? r : SECCOMP_CHECKED(seccomp_load(filter));
}

int syscall_filter_load(const char *const allowed[])
{
	/* Out of memory, libseccomp can also loop for ever. SIGVTALRM then ends this child, and the
	 * collector starts another. */
	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_sec = FILTER_CPU_SECONDS },
		  NULL);
	int r = load_filter(allowed);

	setitimer(ITIMER_VIRTUAL, &(struct itimerval){ .it_value.tv_sec = 0 }, NULL);
	return r;
}
