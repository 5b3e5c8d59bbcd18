/* Lets processes into the analysis and out again, and keeps track of whose each one is: its user,
 * workload, job and program, and the thresholds that the settings give it. */
#pragma once

#include "daemon/analysis/analysis_state.h"

/* The process that a capture is of, which is added if it is new. NULL if there is no room. */
struct process *admission_find(struct analysis *analysis, const struct capture *capture);

/* Call when the resolver has told which program a process runs. */
void admission_learn_program(struct analysis *analysis, struct process *process);

/* Now and then: asks again for a name that was not known yet. */
void admission_retry(struct analysis *analysis, struct process *process);

/* Call when there are new settings. */
void admission_renew_all(struct analysis *analysis);

/* Gives the process's job its last figures. Does nothing if it is in none. */
void admission_leave_job(struct analysis *analysis, struct process *process);

void admission_remove(struct analysis *analysis, struct process *process);
