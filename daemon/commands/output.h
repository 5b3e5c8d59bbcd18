/* How a command that prints one report ends. */
#pragma once

#include "daemon/json/builder.h"

/* Finishes the tree and prints it. Returns -ENOMEM. */
int json_print(struct json_builder *json, FILE *stream);

/* Flushes standard output. Logs that, or the error given, and returns the exit status. */
int output_finish(int error);
