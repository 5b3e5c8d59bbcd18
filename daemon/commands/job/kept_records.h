/* How an owner's functions and lines reach a login node. Prometheus has no such names. So when a
 * job ends, each node's epilog leaves that node's record in the owner's home, with the owner's
 * rights, and the file system decides who may read it:
 *
 *     ~/.local/state/vecmond/jobs/ID/SLOT.json, as `vecmond job --local --json ID` prints it
 *
 * Nodes take the first free slot, so thousands of them need no lock to stay within the bounds. */
#pragma once

#include <vecmond/job.h>
#include <vecmond/problem.h>

#include <cjson/cJSON.h>

/* Past it, the oldest job's records are removed. */
#define KEPT_JOBS_MAX 200

/* Of one job. Half of the slots are only for nodes on which the job was sick. */
#define KEPT_RECORDS_MAX 16

struct kept_records {
	struct job_record items[KEPT_RECORDS_MAX];
	size_t count;
};

/* That every slot is taken is no error. */
int kept_records_add(const char *id, const cJSON *record, bool is_sick, struct problem *problem);

/* Reads those that are whole, and that belong to the user who runs this. */
void kept_records_read(const char *id, struct string_table *strings, struct kept_records *ret);
