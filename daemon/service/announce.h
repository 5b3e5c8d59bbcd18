/* What the daemon tells the log and systemd about its findings, jobs and sources. */
#pragma once

#include "daemon/analysis/finding_table.h"

#include <vecmond/snapshot.h>

struct settings;

/* A finding_listener. The journal gets the finding's parts as VECMOND_* fields. */
void announce_finding(enum finding_event event, const struct string_table *strings,
		      const struct finding *finding);

/* A job_listener. */
void announce_job(const struct string_table *strings, const struct job_record *job);

/* What has been said, so that only changes are. Starts as all zeros. */
struct announcer {
	uint64_t processes_due_ns;
	bool has_spoken;
	bool drops_findings;
	struct source_status sources[SOURCE_COUNT];
	char status_line[320];
};

/* Logs sources that came up or went down, and renews the line in `systemctl status`. */
void announce_changes(struct announcer *announcer, const struct snapshot *snapshot);

/* At debug level. */
void announce_settings(const struct settings *settings);
