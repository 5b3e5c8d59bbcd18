/* The records of json_history() one at a time, as they are stored. */
#pragma once

#include "daemon/history/history_ring.h"

#include <cjson/cJSON.h>

/* NULL without memory. */
cJSON *json_history_point(const struct history_point *point);
cJSON *json_history_start(uint64_t time_ns);
cJSON *json_history_mark(const struct history_mark *mark);

/* Each merges a record as history_merge_point() and its like do, or returns -EBADMSG. */
int history_merge_json_point(struct history *history, const cJSON *object);
int history_merge_json_start(struct history *history, const cJSON *object);
int history_merge_json_mark(struct history *history, const cJSON *object);
