/* A job's account as a table: what it was given, and where that went. */
#pragma once

#include <vecmond/job.h>

#define SPAN_SIZE 24

/* As "45 s", "12 min" or "71.0 h". */
void word_span(double seconds, char text[static SPAN_SIZE]);

/* As "38.0 GFLOP/s (estimated), 5% of the peak of its 16 cores". Empty if its FLOPs are unknown. */
void word_job_speed(const struct job_record *job, char *text, size_t size);

void print_job_account(const struct string_table *strings, const struct job_record *job,
		       FILE *stream);
