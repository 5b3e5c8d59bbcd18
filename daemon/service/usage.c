#include "daemon/service/usage.h"

#include <vecmond/proc.h>

#include <sys/resource.h>

static uint64_t timeval_ns(struct timeval time)
{
	return (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_usec * NS_PER_US;
}

static uint64_t cpu_ns(pid_t server)
{
	uint64_t ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
	struct timespec time;
	struct rusage ended;
	clockid_t clock;

	if (getrusage(RUSAGE_CHILDREN, &ended) == 0)
		ns += timeval_ns(ended.ru_utime) + timeval_ns(ended.ru_stime);
	if (server > 0 && clock_getcpuclockid(server, &clock) == 0 &&
	    clock_gettime(clock, &time) == 0)
		ns += (uint64_t)time.tv_sec * NS_PER_S + (uint64_t)time.tv_nsec;
	return ns;
}

static uint64_t count_descriptors(const char *process)
{
	char path[64];
	uint64_t count = 0;

	snprintf(path, sizeof(path), "%s/fd", process);
	CLEANUP(closedirp) DIR *entries = opendir(path);
	for (const struct dirent *entry; entries && (entry = readdir(entries));)
		count += entry->d_name[0] != '.';
	return count;
}

static void add_sizes(struct process_usage *usage, const char *process)
{
	struct task_status status;

	if (proc_read_status(process, &status) < 0)
		return;
	usage->virtual_bytes += status.virtual_bytes;
	usage->resident_bytes += status.resident_bytes;
	usage->threads += status.threads;
	usage->open_fds += count_descriptors(process);
}

void usage_update(struct process_usage *usage, pid_t server, bool with_sizes)
{
	uint64_t total_ns = cpu_ns(server);
	struct rlimit limit = { 0 };
	char name[24];

	/* The kernel rounds an ended child's time down. */
	usage->cpu_ns = MAX(usage->cpu_ns, total_ns);
	if (!with_sizes)
		return;

	getrlimit(RLIMIT_NOFILE, &limit);
	*usage = (struct process_usage){ .cpu_ns = usage->cpu_ns, .max_fds = limit.rlim_cur };
	add_sizes(usage, "/proc/self");
	snprintf(name, sizeof(name), "/proc/%d", server);
	if (server > 0)
		add_sizes(usage, name);
}
