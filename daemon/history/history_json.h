/* The records of json_history() one at a time, as they are stored. */
#pragma once

#include "daemon/formats/json/builder.h"
#include "daemon/history/history_ring.h"

void json_put_point(struct json_builder *json, const struct history_point *point);
void json_put_mark(struct json_builder *json, const struct history_mark *mark);

/* Each merges a record as history_merge_point() and its like do, or returns -EBADMSG. */
int history_merge_json_point(struct history *history, const cJSON *object);
int history_merge_json_start(struct history *history, const cJSON *object);
int history_merge_json_mark(struct history *history, const cJSON *object);
