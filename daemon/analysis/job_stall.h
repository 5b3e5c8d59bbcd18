/* Whether all of a job's processes on this host only wait. If that holds on every host for long,
 * the job hangs, which only Prometheus can see.
 *
 * The job's totals cannot tell it. A rank that waits still has a few per cent of its samples in the
 * kernel and the C library, and in 64 ranks that is more than one whole rank that works. So each
 * process is judged by itself, over a span of time that is long enough to rule out chance. */
#pragma once

#include "daemon/analysis/job_run.h"

#include <vecmond/activity.h>

/* Notes a sample that stands for cpu_ns. The slower the samples come, the longer a span is. */
void job_stall_take_sample(struct job *job, uint64_t cpu_ns);

void job_stall_begin_round(struct job *job, int64_t now_ns);

/* Each takes a process's activity in its whole life. */
void job_stall_hear_process(struct job_member *member, const struct activity_time *activity);
void job_stall_lose_process(struct job_member *member, const struct activity_time *activity);

/* At the end of a span, this sets only_waits in the job's record. */
void job_stall_end_round(struct job *job);
