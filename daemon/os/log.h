/* The log: the journal when systemd has connected it, else standard error. Messages are copied as
 * text_copy() does, so arguments may hold other people's bytes. */
#pragma once

#include <vecmond/base.h>

#include <syslog.h>

struct problem;

/* Drops messages that are less urgent than this syslog(3) priority. */
void log_set_level(int priority);

void log_message(int priority, const char *format, ...) PRINTF(2, 3);

#define log_error(...) log_message(LOG_ERR, __VA_ARGS__)
#define log_warning(...) log_message(LOG_WARNING, __VA_ARGS__)
#define log_info(...) log_message(LOG_INFO, __VA_ARGS__)
#define log_debug(...) log_message(LOG_DEBUG, __VA_ARGS__)

/* Logs "SUBJECT: REASON. Fix: REMEDY". subject may be NULL. */
void log_problem(int priority, const char *subject, const struct problem *problem);

struct log_field {
	const char *name; /* In capitals, as the journal wants. */
	const char *value;
};

/* Logs a message, and gives the journal those fields that are not empty. */
void log_with_fields(int priority, const char *message, const struct log_field fields[],
		     size_t count);
