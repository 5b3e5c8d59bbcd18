/* What a job's processes and findings add to its record. */
#pragma once

#include "daemon/analysis/job_run.h"
#include "daemon/analysis/moment.h"

#include <vecmond/snapshot.h>

/* Adds the sampled time that is new since the last call to the member's job. */
void job_take_time(struct job_member *member, const struct process_record *process, int64_t now_ns);

/* Adds a process to a sum. Only the job's owner gives names, which are shown to nobody else. */
void job_speed_add(struct job_speed *sum, const struct job *job,
		   const struct process_record *process);

/* Sums that go on from where a record stands. Release with free(). NULL without memory. */
struct job_sums *job_sums_new(const struct job_record *record);

void job_sums_move_strings(struct job_sums *sums, const struct string_table *from,
			   struct string_table *to);

/* Forgets the names that the previous owner's processes gave. */
void job_change_owner(struct job *job, uint32_t uid);

/* Notes from when to when a fault was seen, which is when the job's sick processes were sick. */
void job_note_fault_span(struct job *job, const struct finding *finding, struct moment now);

bool job_has_finding(const struct job_record *job, const struct finding *finding);

/* Adds a finding, or renews it. The least severe gives way, and of two equals the later. Returns
 * whether it is a fault that is new to the job, or has become worse. */
bool job_take_finding(struct job_record *job, const struct finding *finding,
		      struct string_table *strings);

/* Works out the parts of the record that follow from the rest. */
void job_sum_up(struct job *job, struct string_table *strings);

/* Sick if it ever had a fault, and healthy only if most of its time was judged so. */
enum verdict job_verdict(const struct job_record *job);
