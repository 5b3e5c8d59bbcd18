/* The processes that have been sampled lately, by pid and by age. */
#pragma once

#include "daemon/analysis/process.h"

struct process_table {
	TAILQ_HEAD(process_list, process) by_age; /* The most recently sampled first. */
	LIST_HEAD(, process) by_pid[509];
	size_t count;
	struct shares shares;
	double load_span_ns;
};

void process_table_init(struct process_table *table);

struct process *process_table_find(const struct process_table *table,
				   const struct task_identity *task);

/* Whichever process had this pid before has ended. NULL without memory. */
struct process *process_table_add(struct process_table *table, const struct capture *capture);

/* Call when the process's user or workload has changed. */
void process_table_recount(struct process_table *table, struct process *process);

/* Call for each of its samples. */
void process_table_touch(struct process_table *table, struct process *process);

/* Every load is spread over the same span of time. Spread over its own short life, the one sample
 * of a new process would look like a busy CPU. */
void process_table_fade_loads(struct process_table *table, uint64_t elapsed_ns);

/* The process that would be missed least, of the holder that has most. NULL if each is the example
 * of a finding. */
struct process *process_table_spare(const struct process_table *table);

/* Also takes it out of its program, and frees it. */
void process_table_remove(struct process_table *table, struct process *process);

void process_table_done(struct process_table *table);
