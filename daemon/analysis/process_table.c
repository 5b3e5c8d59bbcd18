#include "daemon/analysis/process_table.h"

#include "daemon/analysis/programs.h"

#include <math.h>

/* How far from the old end to look for a process that has ended or has hardly run. */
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

struct process *process_table_find(const struct process_table *table,
				   const struct task_identity *task)
{
	struct process *process;

	LIST_FOREACH(process, &table->by_pid[bucket_of(table, task->pid)], by_pid)
		if (process->identity.pid == task->pid &&
		    process->identity.start_ns == task->start_ns &&
		    process->identity.exec_id == task->exec_id)
			break;
	return process;
}

struct process *process_table_add(struct process_table *table, const struct capture *capture)
{
	size_t bucket = bucket_of(table, capture->task.pid);
	struct process *other, *process = process_new(capture);

	if (!process)
		return NULL;

	/* The old program's last sample can arrive after the new one's first, from another CPU. */
	LIST_FOREACH(other, &table->by_pid[bucket], by_pid)
		if (other->identity.pid == capture->task.pid && !process_has_ended(other))
			process_advance(other->last_ns <= capture->time_ns ? other : process,
					LIFE_ENDED);

	LIST_INSERT_HEAD(&table->by_pid[bucket], process, by_pid);
	TAILQ_INSERT_HEAD(&table->by_age, process, by_age);
	table->count++;
	shares_take(&table->shares, process->holder);
	return process;
}

void process_table_recount(struct process_table *table, struct process *process)
{
	shares_give_back(&table->shares, process->holder);
	process->holder = holder_of(process->owner.uid, process->owner.workload);
	shares_take(&table->shares, process->holder);
}

void process_table_touch(struct process_table *table, struct process *process)
{
	TAILQ_REMOVE(&table->by_age, process, by_age);
	TAILQ_INSERT_HEAD(&table->by_age, process, by_age);
}

void process_table_fade_loads(struct process_table *table, uint64_t elapsed_ns)
{
	double kept = exp(-(double)elapsed_ns / LOAD_MEMORY_NS);
	struct process *process;

	table->load_span_ns = (table->load_span_ns + (double)elapsed_ns) * kept;
	TAILQ_FOREACH(process, &table->by_age, by_age)
		process_fade_load(process, kept, table->load_span_ns);
}

struct process *process_table_spare(const struct process_table *table)
{
	uint32_t most = shares_most_of_a_user(&table->shares);
	struct process *spare = NULL;
	unsigned seen = 0;

	for (struct process *process = TAILQ_LAST(&table->by_age, process_list);
	     process && seen < SPARE_SEARCH; process = TAILQ_PREV(process, process_list, by_age)) {
		if (process_is_an_example(process))
			continue;
		if (process->life >= LIFE_CONCLUDED)
			return process;

		if (!spare || shares_prefer_to_drop(&table->shares, process->holder, spare->holder,
						    process->samples < spare->samples))
			spare = process;
		seen += table->shares.of_user[process->holder.user] == most;
	}
	return spare;
}

void process_table_remove(struct process_table *table, struct process *process)
{
	TAILQ_REMOVE(&table->by_age, process, by_age);
	LIST_REMOVE(process, by_pid);
	table->count--;
	shares_give_back(&table->shares, process->holder);
	program_leave(process);
	process_free(process);
}

void process_table_done(struct process_table *table)
{
	while (!TAILQ_EMPTY(&table->by_age))
		process_table_remove(table, TAILQ_FIRST(&table->by_age));
}
