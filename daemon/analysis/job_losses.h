/* What a job could have saved, and the advice on cores that it left idle. */
#pragma once

#include <vecmond/job.h>

/* From the record's account and opportunities, fills in its improvable and lost time and the main
 * reason, and adds `idle-cores` to its opportunities where that applies. folder is its cgroup. */
void job_weigh_losses(struct job_record *job, const char *folder, struct string_table *strings);
