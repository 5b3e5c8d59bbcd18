#include "daemon/service/job_search.h"

#include "daemon/analysis/jobs.h"
#include "daemon/workloads/workload_names.h"

#include <vecmond/array.h>
#include <vecmond/capture.h>
#include <vecmond/cgroups.h>
#include <vecmond/proc.h>
#include <vecmond/settings.h>
#include <vecmond/text.h>

/* A search comes every few intervals, and with a long interval in each. */
#define INTERVALS_PER_SEARCH 4
#define PAUSE_MAX_NS (4 * NS_PER_S)

/* A scheduler starts a process first, and then moves it into the job and gives it to the user. */
#define LOOKS_AT_A_NEW_PROCESS 2

/* In one search. In a flood of new processes, the rest wait for the next. */
#define LOOKS_MAX 512

void job_search_configure(struct job_search *search, const struct settings *settings)
{
	job_search_done(search);
	*search = (struct job_search){ .settings = settings, .has_looks_left = true };
}

static bool may_be_sampled(const struct sampler_settings *sampler, pid_t pid)
{
	CLEANUP(task_cgroups_clear) struct task_cgroups cgroups = { 0 };

	if (sampler->cgroups.count == 0 && sampler->exclude_cgroups.count == 0)
		return true;
	return cgroups_are_the_hosts() && task_cgroups_read(pid, &cgroups) == 0 &&
	       task_cgroups_pass(&cgroups, &sampler->cgroups, &sampler->exclude_cgroups);
}

static bool read_real_uid(pid_t pid, uint32_t *ret)
{
	char status[512];
	const char *line;

	if (file_read_short(status, sizeof(status), "/proc/%d/status", pid) < 0 ||
	    !(line = strstr(status, "\nUid:\t")))
		return false;
	*ret = (uint32_t)strtoul(line + strlen("\nUid:\t"), NULL, 10);
	return true;
}

/* Returns false if the name of its workload is not known yet. */
static bool look_at(const struct job_search *search, struct jobs *jobs, pid_t pid)
{
	const struct task_identity task = { .pid = (uint32_t)pid, .tid = (uint32_t)pid };
	struct owner owner = { 0 };
	struct workload workload;

	workload_names_find(search->names, &task, &workload);
	if (workload.job.cgroup.inode && may_be_sampled(&search->settings->sampler, pid) &&
	    read_real_uid(pid, &owner.uid)) {
		owner.job = string_intern(jobs->strings, workload.job.id);
		TEXT_COPY(owner.workload, workload.name);
		jobs_notice(jobs, &workload.job, &owner);
	}
	return !workload.provisional;
}

/* /proc lists processes in rising order, so the old list is walked beside it. */
static void list_processes(struct job_search *search)
{
	CLEANUP(closedirp) DIR *proc = opendir("/proc");
	CLEANUP(freep) struct searched_process *old = MOVE(search->processes);
	size_t old_count = search->process_count, at = 0;

	search->process_count = 0;
	for (pid_t pid; (pid = proc_next_id(proc));) {
		struct searched_process *process =
			ARRAY_APPEND(search->processes, search->process_count);
		if (!process)
			return;
		while (at < old_count && old[at].pid < pid)
			at++;
		if (at < old_count && old[at].pid == pid)
			*process = old[at];
		else
			*process = (struct searched_process){ pid, LOOKS_AT_A_NEW_PROCESS };
	}
}

/* The last field of /proc/loadavg is the id of the task that was made last. */
static bool has_new_tasks(struct job_search *search)
{
	long previous_pid = search->newest_pid;
	char load[128];

	if (file_read_short(load, sizeof(load), "/proc/loadavg") < 0 || !strrchr(load, ' '))
		return true;
	search->newest_pid = strtol(strrchr(load, ' '), NULL, 10);
	return search->newest_pid != previous_pid;
}

void job_search_advance(struct job_search *search, struct jobs *jobs, uint64_t now_ns)
{
	const struct settings *settings = search->settings;
	unsigned looks = 0;

	if (now_ns < search->due_ns || !settings->sampler.enabled ||
	    (!search->names && workload_names_new(&settings->workloads, &search->names) < 0))
		return;
	search->due_ns =
		now_ns + MIN(INTERVALS_PER_SEARCH * settings->counters.interval_ns, PAUSE_MAX_NS);
	if (has_new_tasks(search))
		list_processes(search);
	else if (!search->has_looks_left)
		return;

	/* From the highest pid down, since the kernel's own threads have the lowest. */
	search->has_looks_left = false;
	for (size_t i = search->process_count; i-- > 0;) {
		struct searched_process *process = &search->processes[i];

		if (process->looks_left > 0 && looks++ < LOOKS_MAX &&
		    look_at(search, jobs, process->pid))
			process->looks_left--;
		search->has_looks_left |= process->looks_left > 0;
	}
}

void job_search_done(struct job_search *search)
{
	workload_names_free(search->names);
	free(search->processes);
}
