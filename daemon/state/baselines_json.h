/* Baselines as they are stored. */
#pragma once

#include "daemon/analysis/baselines.h"
#include "daemon/formats/json/builder.h"

/* Writes the member "baselines", which state files and `stat` reports have. */
void baselines_to_json(const struct baselines *baselines, struct json_builder *json);

/* Adds those of such a member. Returns -EBADMSG if it is missing or damaged. */
int baselines_from_json(struct baselines *baselines, const cJSON *root);
