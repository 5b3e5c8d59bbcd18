#include "collectors/registers/busy_time.h"

#include <vecmond/proc.h>
#include <vecmond/text.h>

#include <ctype.h>
#include <errno.h>
#include <limits.h>

enum column { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, COLUMN_COUNT };

/* Guest time is part of the first two columns, and stolen time was nobody's on this machine. */
static uint64_t busy_ticks(char *columns)
{
	uint64_t sum = 0;

	for (enum column column = USER; column < COLUMN_COUNT; column++) {
		uint64_t ticks = strtoull(columns, &columns, 10);

		if (column != IDLE && column != IOWAIT)
			sum += ticks;
	}
	return sum;
}

int busy_time_read(const char *root, busy_time_handler *handler, void *context)
{
	uint64_t tick_ns = proc_tick_ns();
	char path[PATH_MAX], line[512];
	const char *number;

	snprintf(path, sizeof(path), "%s/proc/stat", root);
	CLEANUP(fclosep) FILE *file = fopen(path, "re");
	if (!file)
		return -errno;

	while (fgets(line, sizeof(line), file) && (number = text_after(line, "cpu"))) {
		char *columns;

		if (!isdigit((unsigned char)*number))
			continue;

		unsigned cpu = strtoul(number, &columns, 10);
		handler(context, cpu, busy_ticks(columns) * tick_ns);
	}
	return 0;
}
