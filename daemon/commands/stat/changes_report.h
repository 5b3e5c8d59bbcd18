/* The part of the report that --baseline adds. */
#pragma once

#include "daemon/commands/stat/changes.h"
#include "daemon/formats/json/builder.h"

void comparison_print_text(const struct comparison *comparison, FILE *stream);

/* Puts "comparison" into the open object. */
void comparison_put_json(const struct comparison *comparison, struct json_builder *json);
