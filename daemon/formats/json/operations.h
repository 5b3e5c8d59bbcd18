/* The member `operations` of a process, a job and the `stat` report, and back. */
#pragma once

#include "daemon/formats/json/builder.h"
#include "daemon/formats/json/reader.h"

#include <vecmond/operations.h>

/* Puts null if nothing is known. */
void json_put_operations(struct json_builder *json, const char *key,
			 const struct operations *operations);

/* Counts that were too little covered to be shown come back as 0, with their coverage. Each class
 * gets the error of the FLOPs. */
struct operations json_get_operations(struct json_reader *reader, const cJSON *parent,
				      const char *key);
