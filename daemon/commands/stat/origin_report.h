/* The part of the report that --origin adds. */
#pragma once

#include "daemon/commands/stat/origin.h"
#include "daemon/formats/json/builder.h"

void origin_print_text(const struct births *births, const struct snapshot *snapshot, FILE *stream);

/* Puts births, origin and blind into the open object. */
void origin_put_json(const struct births *births, const struct snapshot *snapshot,
		     struct json_builder *json);
