/* A snapshot as JSON, for the routes and for `vecmond stat`. Each call returns a new tree, or NULL
 * without memory; a tree is never missing a part. */
#pragma once

#include <vecmond/base.h>

#include <cjson/cJSON.h>

struct finding;
struct history;
struct job_record;
struct snapshot;
struct string_table;

DEFINE_CLEANUP(cJSON *, cJSON_Delete)

/* Bodies of the routes under /api/v1. Each shows all that its snapshot has. The trees of
 * json_cpus(), json_processes_with_pid() and json_jobs() can only be printed. */
cJSON *json_status(const struct snapshot *snapshot);
cJSON *json_cpus(const struct snapshot *snapshot);
cJSON *json_workloads(const struct snapshot *snapshot);
cJSON *json_processes(const struct snapshot *snapshot);
cJSON *json_findings(const struct snapshot *snapshot);
cJSON *json_history(const struct history *history);

/* The same for the records that match, or for all if that is NULL. */
cJSON *json_processes_with_pid(const struct snapshot *snapshot, const char *pid);
cJSON *json_jobs(const struct snapshot *snapshot, const char *id);

/* Read back one record of those replies. They return -EBADMSG for anything else. */
int json_read_finding(const cJSON *object, struct string_table *strings, struct finding *ret);
int json_read_job(const cJSON *object, struct string_table *strings, struct job_record *ret);
