/* The one loop of `stat`: runs the monitor until the subject ends, reaps children, passes signals
 * on and shows progress on a terminal. */
#pragma once

#include "daemon/commands/stat/subject.h"
#include "daemon/pipeline/monitor.h"

enum watch_end {
	WATCH_SUBJECT_ENDED,
	WATCH_TIME_UP, /* Or interrupted, while watching a process that is not our command. */
};

struct watch_limits {
	uint64_t duration_ns; /* 0 for no limit. */
	uint64_t linger_ns; /* How long to wait for the processes that the command leaves behind. */
};

/* Returns an enum watch_end, or a negative errno. */
int watch_subject(sd_event *loop, struct monitor *monitor, struct subject *subject,
		  struct watch_limits limits);
