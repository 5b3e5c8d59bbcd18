/* Runs the monitor on `stat`'s subject until that ends, showing progress on a terminal. */
#pragma once

#include "daemon/commands/stat/subject.h"
#include "daemon/pipeline/monitor.h"

enum watch_end {
	WATCH_SUBJECT_ENDED,
	WATCH_TIME_UP, /* Or interrupted, while watching a process that is not our command. */
};

/* Call after the fork and before any thread starts. */
void watch_block_signals(void);

/* duration_ns may be 0 for no limit. Returns an enum watch_end, or a negative errno. */
int watch_subject(sd_event *loop, struct monitor *monitor, const struct subject *subject,
		  uint64_t duration_ns);
