#include "daemon/service/announce.h"

#include "daemon/os/log.h"

#include <vecmond/settings.h>
#include <vecmond/text.h>

#include <inttypes.h>
#include <string.h>
#include <systemd/sd-daemon.h>

/* For `journalctl MESSAGE_ID=...`. */
#define FINDING_MESSAGE_ID "5f0c1e7ab3d94c62a8e1f4b7096d2c35"
#define JOB_MESSAGE_ID "b7e24d90c1a84f3e9d5a6c08f31e7b42"

#define DEBUG_PAUSE_NS (10 * NS_PER_S)
#define DEBUG_PROCESSES_MAX 10

static const int priorities[SEVERITY_COUNT] = {
	[SEVERITY_INFO] = LOG_INFO,
	[SEVERITY_WARNING] = LOG_WARNING,
	[SEVERITY_CRITICAL] = LOG_ERR,
};

static const char *const outcome_words[OUTCOME_COUNT] = {
	[OUTCOME_RECOVERED] = "Resolved",
	[OUTCOME_ENDED] = "Ended with its",
	[OUTCOME_UNOBSERVED] = "No longer observing the",
};

/* "python3 train.py (pid 7, user ml, job 81, slurm)" */
static void word_owner(const struct string_table *strings, const struct owner *owner, char *text,
		       size_t size)
{
	text_format(text, size, "%s%s%s (pid %u, user %s, %s%s%s%s)", owner->command,
		    owner->script ? " " : "", string_get(strings, owner->script), owner->pid,
		    string_get(strings, owner->user), owner->job ? "job " : "",
		    string_get(strings, owner->job), owner->job ? ", " : "", owner->workload);
}

static void word_event(enum finding_event event, const struct string_table *strings,
		       const struct finding *finding, char *message, size_t size)
{
	const char *instruction = string_get(strings, finding->site.instruction);
	const char *kind = kind_names[finding->kind];
	char owner[512], site[512];

	word_owner(strings, &finding->owner, owner, sizeof(owner));
	if (event == FINDING_RESOLVED)
		return text_format(message, size, "%s %s finding: %s",
				   outcome_words[finding->outcome], kind, owner);

	site_describe(strings, &finding->site, FULL_PATHS, site, sizeof(site));
	text_format(message, size, "%s %s finding (%s): %s %s. At %s%s%s. Advice: %s",
		    event == FINDING_RAISED    ? "New"
		    : event == FINDING_LOCATED ? "Located"
					       : "Worsened",
		    kind, severity_names[finding->severity], owner, finding->summary, site,
		    instruction[0] ? ": " : "", instruction, finding->advice);
}

void announce_finding(enum finding_event event, const struct string_table *strings,
		      const struct finding *finding)
{
	char message[2048], pid[12], tid[12], uid[12], offset[24] = "", caller[512];

	word_event(event, strings, finding, message, sizeof(message));
	frame_describe(strings, &finding->stack.caller, FULL_PATHS, caller, sizeof(caller));
	TEXT_FORMAT(uid, "%u", finding->owner.uid);
	TEXT_FORMAT(pid, "%u", finding->owner.pid);
	TEXT_FORMAT(tid, "%u", finding->tid);
	if (finding->site.offset)
		TEXT_FORMAT(offset, "0x%" PRIx64, finding->site.offset);

	const struct log_field fields[] = {
		{ "MESSAGE_ID", FINDING_MESSAGE_ID },
		{ "VECMOND_ID", finding->id },
		{ "VECMOND_KIND", kind_names[finding->kind] },
		{ "VECMOND_SEVERITY", severity_names[finding->severity] },
		{ "VECMOND_STATE",
		  state_names[event == FINDING_RESOLVED ? STATE_RESOLVED : STATE_ACTIVE] },
		{ "VECMOND_OUTCOME",
		  event == FINDING_RESOLVED ? outcome_names[finding->outcome] : "" },
		{ "VECMOND_RULE", finding->evidence.rule },
		{ "VECMOND_WORKLOAD", finding->owner.workload },
		{ "VECMOND_WORKLOAD_ID", string_get(strings, finding->owner.workload_id) },
		{ "VECMOND_UID", uid },
		{ "VECMOND_USER", string_get(strings, finding->owner.user) },
		{ "VECMOND_JOB", string_get(strings, finding->owner.job) },
		{ "VECMOND_SCRIPT", string_get(strings, finding->owner.script) },
		{ "VECMOND_CALLER", caller },
		{ "VECMOND_COMMAND", finding->owner.command },
		{ "VECMOND_PID", pid },
		{ "VECMOND_TID", tid },
		{ "VECMOND_EXECUTABLE", string_get(strings, finding->owner.executable) },
		{ "VECMOND_OBJECT", string_get(strings, finding->site.object) },
		{ "VECMOND_OFFSET", offset },
		{ "VECMOND_BUILD_ID", string_get(strings, finding->site.build_id) },
		{ "VECMOND_SYMBOL", string_get(strings, finding->site.symbol) },
		{ "VECMOND_INSTRUCTION", string_get(strings, finding->site.instruction) },
	};
	log_with_fields(event == FINDING_RESOLVED ? LOG_INFO : priorities[finding->severity],
			message, fields, ARRAY_LEN(fields));
}

void announce_job(const struct string_table *strings, const struct job_record *job)
{
	const char *id = string_get(strings, job->job), *user = string_get(strings, job->user);
	char message[1400], uid[12], cpu[24], sick[24];

	TEXT_FORMAT(uid, "%u", job->uid);
	TEXT_FORMAT(cpu, "%.0f", ns_to_seconds(job->cpu_ns));
	TEXT_FORMAT(sick, "%.0f", ns_to_seconds(job->sick_ns));
	TEXT_FORMAT(message, "Job %s of %s ended (%s) after about %s s of CPU time", id, user,
		    verdict_names[job->verdict], cpu);
	if (job->verdict == VERDICT_SICK)
		TEXT_FORMAT(
			message, "%s, %s s of it sick: %s %s", message, sick,
			string_get(strings, job->findings[0].script ?: job->findings[0].command),
			string_get(strings, job->findings[0].summary));

	const struct log_field fields[] = {
		{ "MESSAGE_ID", JOB_MESSAGE_ID },
		{ "VECMOND_JOB", id },
		{ "VECMOND_UID", uid },
		{ "VECMOND_USER", user },
		{ "VECMOND_WORKLOAD", string_get(strings, job->workload) },
		{ "VECMOND_VERDICT", verdict_names[job->verdict] },
		{ "VECMOND_CPU_SECONDS", cpu },
		{ "VECMOND_SICK_CPU_SECONDS", sick },
	};
	log_with_fields(job->verdict == VERDICT_SICK ? LOG_WARNING : LOG_INFO, message, fields,
			ARRAY_LEN(fields));
}

static void announce_source(enum source source, const struct source_status *status)
{
	char subject[96];

	TEXT_FORMAT(subject, "Source %s is %s", source_names[source], status->up ? "up" : "down");
	if (status->up && status->backend[0])
		TEXT_FORMAT(subject, "%s (%s)", subject, status->backend);
	if (status->problem.reason[0])
		log_problem(status->up && !status->problem.remedy[0] ? LOG_INFO : LOG_WARNING,
			    subject, &status->problem);
	else
		log_info("%s", subject);
}

static void word_status_line(const struct snapshot *snapshot, char *line, size_t size)
{
	const struct source_status *sources = snapshot->status.sources;
	char sampling[48] = "not sampling registers";

	if (sources[SOURCE_REGISTERS].up)
		TEXT_FORMAT(sampling, "sampling registers (%s)", sources[SOURCE_REGISTERS].backend);

	text_format(line, size, "%s; %s; %s%s", snapshot->status.verdict_text, sampling,
		    sources[SOURCE_COUNTERS].up ? "counting" : "no hardware counters",
		    snapshot->status.reload_failed ? "; the last reload was refused" : "");
}

void announce_settings(const struct settings *settings)
{
	log_debug("Settings: counters every %g s, sampling at %g Hz within %g%% of each CPU, state "
		  "in %s",
		  ns_to_seconds(settings->counters.interval_ns), (double)settings->sampler.rate_hz,
		  100 * settings->sampler.budget, settings->state_directory);
}

/* Answers "why was my job not flagged?": whether it is seen, and what is thought of it. */
static void announce_processes(const struct snapshot *snapshot)
{
	log_debug("Following %zu processes in %zu workloads, with %zu findings",
		  snapshot->process_count, snapshot->workload_count, snapshot->finding_count);
	for (size_t i = 0; i < MIN(snapshot->process_count, DEBUG_PROCESSES_MAX); i++) {
		const struct process_record *process = &snapshot->processes[i];

		log_debug("Process %u (%s, %s): %" PRIu64 " samples, %s", process->owner.pid,
			  process->owner.command, process->owner.workload, process->samples,
			  verdict_names[process->verdict]);
	}
}

void announce_changes(struct announcer *announcer, const struct snapshot *snapshot)
{
	char line[sizeof(announcer->status_line)];

	for (enum source source = 0; source < SOURCE_COUNT; source++) {
		const struct source_status *now = &snapshot->status.sources[source];
		struct source_status *said = &announcer->sources[source];

		if (announcer->has_spoken && now->up == said->up &&
		    strcmp(now->backend, said->backend) == 0 &&
		    strcmp(now->problem.reason, said->problem.reason) == 0)
			continue;
		announce_source(source, now);
		*said = *now;
	}
	announcer->has_spoken = true;
	bool drops = snapshot->status.findings_dropped > 0;
	if (!TAKE(announcer->drops_findings, drops) && drops)
		log_warning("Some faults are not being reported. Fix: raise limits.findings");
	if (snapshot->status.monotonic_ns >= announcer->processes_due_ns) {
		announcer->processes_due_ns = snapshot->status.monotonic_ns + DEBUG_PAUSE_NS;
		announce_processes(snapshot);
	}

	word_status_line(snapshot, line, sizeof(line));
	if (strcmp(line, announcer->status_line) != 0)
		sd_notifyf(0, "STATUS=%s", line);
	memcpy(announcer->status_line, line, sizeof(line));
}
