/* Baselines as they are stored. */
#pragma once

#include "daemon/analysis/baselines.h"
#include "daemon/formats/json/builder.h"

void json_put_baseline(struct json_builder *json, const struct baseline *baseline);
bool json_read_baseline(const cJSON *object, struct baseline *ret);

/* Writes the member "baselines" of a `stat` report. */
void baselines_to_json(const struct baselines *baselines, struct json_builder *json);

/* Adds those of such a member. Returns -EBADMSG if it is missing or damaged. */
int baselines_from_json(struct baselines *baselines, const cJSON *root);
