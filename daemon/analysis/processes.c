#include "daemon/analysis/processes.h"

#include "daemon/analysis/finding_table.h"
#include "daemon/analysis/hot_sites.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <sys/syscall.h>

#define LOAD_MEMORY_NS 10e9

/* How far from the old end to look for a process that is gone or has hardly run. */
#define SPARE_SEARCH 64

static size_t bucket_of(const struct process_table *table, uint32_t pid)
{
	return pid % ARRAY_LEN(table->by_pid);
}

void process_table_init(struct process_table *table)
{
	*table = (struct process_table){ 0 };
	TAILQ_INIT(&table->by_age);
}

struct process *process_find(const struct process_table *table, const struct task_identity *task)
{
	struct process *process;

	LIST_FOREACH(process, &table->by_pid[bucket_of(table, task->pid)], by_pid)
		if (process->identity.pid == task->pid &&
		    process->identity.start_ns == task->start_ns &&
		    process->identity.exec_id == task->exec_id)
			break;
	return process;
}

struct process *process_add(struct process_table *table, const struct capture *capture)
{
	size_t bucket = bucket_of(table, capture->task.pid);
	struct process *other, *process = calloc(1, sizeof(*process));

	if (!process)
		return NULL;
	process->identity = capture->task;
	process->owner.pid = capture->task.pid;
	process->first_ns = capture->time_ns;

	/* The old program's last sample can arrive after the new one's first, from another CPU. */
	LIST_FOREACH(other, &table->by_pid[bucket], by_pid)
		if (other->identity.pid == capture->task.pid && !other->gone)
			(other->last_ns <= capture->time_ns ? other : process)->gone = true;

	LIST_INSERT_HEAD(&table->by_pid[bucket], process, by_pid);
	TAILQ_INSERT_HEAD(&table->by_age, process, by_age);
	table->count++;
	return process;
}

void process_charge(struct process_table *table, struct process *process,
		    const struct capture *capture, const struct observation *observation)
{
	TAILQ_REMOVE(&table->by_age, process, by_age);
	TAILQ_INSERT_HEAD(&table->by_age, process, by_age);
	process->last_ns = MAX(process->last_ns, capture->time_ns);
	process->samples++;
	process->mix.ns[observation->class][observation->width] += capture->weight_ns;
	process->load.busy_ns += (double)capture->weight_ns;
	if (!class_is_vector(observation->class))
		return;

	process->load.vector_ns += (double)capture->weight_ns;
	if (!process->sites)
		process->sites = hot_sites_new();
	if (process->sites)
		hot_sites_add(process->sites, capture, observation);
}

void process_fade_load(struct process *process, uint64_t elapsed_ns, uint64_t now_ns)
{
	struct load *load = &process->load;
	double kept = exp(-(double)elapsed_ns / LOAD_MEMORY_NS);

	if (load->span_ns == 0 && now_ns > process->first_ns)
		elapsed_ns = MAX(elapsed_ns, now_ns - process->first_ns);
	load->span_ns = (load->span_ns + (double)elapsed_ns) * kept;
	load->busy_ns *= kept;
	load->vector_ns *= kept;
}

/* A pidfd also tells a zombie, and unlike /proc/PID/stat it never waits for the process. */
bool kernel_says_ended(uint32_t pid)
{
	CLEANUP(closep) int fd = (int)syscall(SYS_pidfd_open, pid, 0);

	if (fd < 0)
		return errno == ESRCH || errno == EINVAL || errno == ENOENT;
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) > 0;
}

void process_check_gone(struct process *process, bool (*has_ended)(uint32_t pid),
			uint64_t patience_ns, uint64_t now_ns)
{
	if (process->gone || now_ns < MAX(process->last_ns, process->checked_ns) + patience_ns)
		return;
	process->checked_ns = now_ns;
	process->gone = has_ended(process->identity.pid);
}

bool process_has_findings(const struct process *process)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (process->findings[kind])
			return true;
	return false;
}

bool process_is_sick(const struct process *process)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++) {
		const struct finding_entry *entry = process->findings[kind];

		if (entry && entry->finding.state == STATE_ACTIVE &&
		    entry->finding.severity > SEVERITY_INFO)
			return true;
	}
	return false;
}

struct process *process_table_spare(const struct process_table *table)
{
	struct process *spare = NULL;
	unsigned seen = 0;

	for (struct process *process = TAILQ_LAST(&table->by_age, process_list);
	     process && seen < SPARE_SEARCH; process = TAILQ_PREV(process, process_list, by_age)) {
		if (process_has_findings(process))
			continue;
		if (process->concluded)
			return process;
		if (!spare || process->samples < spare->samples)
			spare = process;
		seen++;
	}
	return spare;
}

void process_remove(struct process_table *table, struct process *process)
{
	TAILQ_REMOVE(&table->by_age, process, by_age);
	LIST_REMOVE(process, by_pid);
	table->count--;
	process_rules_done(&process->rules);
	hot_sites_free(process->sites);
	free(process->fast_math);
	free(process);
}

void process_table_done(struct process_table *table)
{
	while (!TAILQ_EMPTY(&table->by_age))
		process_remove(table, TAILQ_FIRST(&table->by_age));
}
