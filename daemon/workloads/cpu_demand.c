#include "daemon/workloads/cpu_demand.h"

#include <vecmond/file.h>
#include <vecmond/text.h>

#include <errno.h>
#include <sched.h>

/* A process with more is not measured: reading it would take too long. */
#define THREADS_MAX 1024

/* The file has the time that the thread ran, and the time that it was queued, in nanoseconds. */
static void add_thread(uint32_t pid, uint32_t tid, struct cpu_demand *demand)
{
	struct cpu_list allowed = { 0 };
	char text[80], *rest;

	if (file_read_short(text, sizeof(text), "/proc/%u/task/%u/schedstat", pid, tid) <= 0 ||
	    sched_getaffinity((pid_t)tid, sizeof(allowed.words), (cpu_set_t *)allowed.words) < 0)
		return;
	demand->runnable_ns += strtoull(text, &rest, 10);
	demand->runnable_ns += strtoull(rest, NULL, 10);
	for (size_t i = 0; i < ARRAY_LEN(allowed.words); i++)
		demand->allowed.words[i] |= allowed.words[i];
}

int cpu_demand_read(uint32_t pid, struct cpu_demand *ret)
{
	struct cpu_demand demand = { .host_cpus = (unsigned)sysconf(_SC_NPROCESSORS_ONLN) };
	const struct dirent *entry;
	unsigned threads = 0;
	char path[32];

	TEXT_FORMAT(path, "/proc/%u/task", pid);
	CLEANUP(closedirp) DIR *tasks = opendir(path);
	if (!tasks)
		return -errno;
	while ((entry = readdir(tasks))) {
		if (entry->d_name[0] == '.')
			continue;
		if (++threads > THREADS_MAX)
			return -E2BIG;
		add_thread(pid, (uint32_t)strtoul(entry->d_name, NULL, 10), &demand);
	}
	if (demand.runnable_ns == 0)
		return -ENODATA;
	*ret = demand;
	return 0;
}
