#include "daemon/os/log.h"

#include <vecmond/problem.h>
#include <vecmond/text.h>

#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <systemd/sd-journal.h>

#define MESSAGE_SIZE 2048
#define FIELDS_MAX 24

static _Atomic int level = LOG_INFO;
static bool to_journal;

/* systemd names the journal's stream by device and inode. This looks before any sandbox is up. */
__attribute__((constructor)) static void detect_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	struct stat info;
	char ours[48];

	if (!stream || fstat(STDERR_FILENO, &info) < 0)
		return;
	snprintf(ours, sizeof(ours), "%ju:%ju", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino);
	to_journal = strcmp(stream, ours) == 0;
}

void log_set_level(int priority)
{
	level = priority;
}

void log_message(int priority, const char *format, ...)
{
	char raw[MESSAGE_SIZE], text[MESSAGE_SIZE];
	va_list arguments;

	if (priority > level)
		return;
	va_start(arguments, format);
	vsnprintf(raw, sizeof(raw), format, arguments);
	va_end(arguments);
	TEXT_COPY(text, raw);

	if (to_journal)
		fprintf(stderr, "<%d>%s\n", priority, text);
	else
		fprintf(stderr, "vecmond: %s%s\n",
			priority <= LOG_ERR	  ? "error: "
			: priority == LOG_WARNING ? "warning: "
			: priority == LOG_DEBUG	  ? "debug: "
						  : "",
			text);
}

void log_problem(int priority, const char *subject, const struct problem *problem)
{
	size_t length = strlen(problem->reason);
	bool has_stop = length > 0 && problem->reason[length - 1] == '.';
	const char *joint = has_stop ? " Fix: " : ". Fix: ";

	log_message(priority, "%s%s%s%s%s", subject ? subject : "", subject ? ": " : "",
		    problem->reason, problem->remedy[0] ? joint : "", problem->remedy);
}

static int send_to_journal(int priority, const char *message, const struct log_field fields[],
			   size_t count)
{
	char head[2][MESSAGE_SIZE], tail[FIELDS_MAX][400];
	struct iovec parts[ARRAY_LEN(head) + FIELDS_MAX];
	int used = 0;

	TEXT_FORMAT(head[0], "MESSAGE=%s", message);
	TEXT_FORMAT(head[1], "PRIORITY=%d", priority);
	for (size_t i = 0; i < ARRAY_LEN(head); i++)
		parts[used++] = (struct iovec){ head[i], strlen(head[i]) };
	for (size_t i = 0; i < MIN(count, FIELDS_MAX); i++) {
		if (!fields[i].value[0])
			continue;
		TEXT_FORMAT(tail[i], "%s=%s", fields[i].name, fields[i].value);
		parts[used++] = (struct iovec){ tail[i], strlen(tail[i]) };
	}
	return sd_journal_sendv(parts, used);
}

void log_with_fields(int priority, const char *message, const struct log_field fields[],
		     size_t count)
{
	if (priority > level)
		return;
	if (!to_journal || send_to_journal(priority, message, fields, count) < 0)
		log_message(priority, "%s", message);
}
