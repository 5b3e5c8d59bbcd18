/* What the user who runs a command is shown of a job's names, when the figures are Prometheus's. */
#pragma once

#include "daemon/commands/job/fleet_job.h"

/* Adds the functions, lines and advice of the records that the epilog has kept for this user. */
void owner_names_add(struct fleet_job *job, struct string_table *strings);

/* Whether this host counts the user as an administrator, as a daemon on it would. */
bool caller_is_administrator(void);

/* Whether a user's name or number is that of the user who runs this. */
bool caller_is(const char *user);
