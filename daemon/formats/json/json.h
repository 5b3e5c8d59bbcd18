/* A snapshot as JSON, for the routes and for `vecmond stat`. Each call returns a new tree, or NULL
 * without memory; a tree is never missing a part. */
#pragma once

#include <vecmond/base.h>

#include <cjson/cJSON.h>

struct finding;
struct history;
struct snapshot;
struct string_table;

DEFINE_CLEANUP(cJSON *, cJSON_Delete)

/* Bodies of /api/v1/status, cpus, workloads and history. None holds a pid, path or code site of a
 * sampled process; a reason in the status may name one of vecmond's own files. */
cJSON *json_status(const struct snapshot *snapshot);
cJSON *json_cpus(const struct snapshot *snapshot);
cJSON *json_workloads(const struct snapshot *snapshot);
cJSON *json_history(const struct history *history);

/* Bodies of /api/v1/processes and findings, which process_detail guards. */
cJSON *json_processes(const struct snapshot *snapshot);
cJSON *json_findings(const struct snapshot *snapshot);

cJSON *json_finding(const struct string_table *strings, const struct finding *finding);

/* The reverse of json_finding(), for stored findings. Returns -EBADMSG for anything else. */
int json_read_finding(const cJSON *object, struct string_table *strings, struct finding *ret);

/* The reverse of json_history(), into a new history. Returns -EBADMSG and leaves it empty. */
int json_read_history(const cJSON *object, struct history *history);
