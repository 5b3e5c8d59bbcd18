/* A job's summary in a few lines, for an owner who has never heard of vecmond. */
#pragma once

#include <vecmond/job.h>

void job_print(const struct string_table *strings, const struct job_record *job, FILE *stream);
