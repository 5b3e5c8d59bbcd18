/* The finding table as it is stored. */
#pragma once

#include "daemon/analysis/finding_table.h"

#include <cjson/cJSON.h>

cJSON *finding_table_to_json(const struct finding_table *table); /* NULL without memory. */

int finding_table_from_json(struct finding_table *table, const cJSON *array, uint64_t now_ns);
