/* What goes into the summary of a job. */
#pragma once

#include "daemon/analysis/jobs.h"

/* Adds the time that is new since the last call to the process's job. Time whose verdict is unknown
 * waits for the next one that is known. */
void job_take_time(struct process *process, enum verdict verdict);

/* Adds the process's opportunities to a sum that is about *sum_ns of its job's time. */
void job_add_opportunities(const struct process *process, struct opportunities *sum,
			   uint64_t *sum_ns);

/* Adds a finding, or renews it. The least severe gives way, and of two equals the later. */
void job_take_finding(struct job_record *job, const struct finding *finding,
		      struct string_table *strings);

/* Sick if it ever had a fault, and healthy only if most of its time was judged so. */
enum verdict job_verdict(const struct job_record *job);
