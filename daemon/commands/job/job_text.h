/* A job's summary in a few lines, for an owner who has never heard of vecmond. */
#pragma once

#include <vecmond/job.h>

void job_print(const struct string_table *strings, const struct job_record *job, FILE *stream);

/* Prints one more line of a summary: a word such as "Hosts", and text that wraps beside it. */
PRINTF(3, 4) void job_line(FILE *stream, const char *lead, const char *format, ...);
