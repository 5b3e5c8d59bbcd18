/* Preloaded, it makes a program's hardware events count only in user mode.
 *
 * QEMU gives each CPU's counter the instructions of all CPUs, but it does obey the filter by mode.
 * An idle CPU is in the kernel. So with this, and while only one CPU is busy at a time, each counts
 * just its own, as a real one does. */
#include <dlfcn.h>
#include <linux/perf_event.h>
#include <stdarg.h>
#include <sys/syscall.h>
#include <unistd.h>

#define ARGUMENTS 6

long syscall(long sysno, ...)
{
	long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
	struct perf_event_attr *attr;
	void *words[ARGUMENTS];
	va_list list;

	va_start(list, sysno);
	for (int i = 0; i < ARGUMENTS; i++)
		words[i] = va_arg(list, void *);
	va_end(list);

	attr = words[0];
	if (sysno == SYS_perf_event_open && attr->type != PERF_TYPE_SOFTWARE)
		attr->exclude_kernel = 1;
	return real(sysno, words[0], words[1], words[2], words[3], words[4], words[5]);
}
