#include "daemon/commands/stat/births.h"
#include "daemon/commands/stat/report_file.h"
#include "daemon/commands/stat/request.h"
#include "daemon/commands/stat/watch.h"
#include "daemon/os/descriptors.h"
#include "daemon/os/log.h"
#include "daemon/os/privileges.h"
#include "daemon/os/replace_file.h"
#include "daemon/pipeline/loaded_settings.h"
#include "daemon/profiles/profiler.h"

#include <vecmond/host.h>
#include <vecmond/text.h>

#include <errno.h>
#include <string.h>

/* As timeout(1) and env(1) have them. */
#define EXIT_FINDING 123
#define EXIT_OURS 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

/* Helpers such as Python's resource tracker end just after the command. A gate must not trip on
 * them, even on a busy host. */
#define LINGER_NS (100 * NS_PER_MS)
#define GATE_LINGER_NS NS_PER_S

struct destination {
	const char *path; /* As report_file_write() takes it. */
	char name[PATH_MAX];
};

struct stat_run {
	struct stat_request request;
	const struct platform *platform;
	struct host *host;
	struct loaded_settings loaded;
	struct saved_run saved_run;
	struct task_counters *counters;
	struct destination output;
	struct destination saved;
	struct destination profile;
	struct births births;
	struct subject subject;
	sd_event *loop;
	struct monitor *monitor;
	int fatal_signal; /* That the command died of, unless `stat` sent it. */
};

static void run_done(struct stat_run *run)
{
	monitor_free(run->monitor);
	sd_event_unref(run->loop);
	subject_done(&run->subject);
	births_done(&run->births);
	task_counters_free(run->counters);
	saved_run_done(&run->saved_run);
	loaded_settings_done(&run->loaded);
	host_free(run->host);
	command_line_done(&run->request.line);
}

static int load_baseline(struct stat_run *run, struct problem *problem)
{
	char path[PATH_MAX];

	int r = report_file_name(run->request.baseline, run->request.pid, problem, path);
	return r < 0 ? r : report_file_read_saved_run(path, problem, &run->saved_run);
}

static int choose_destination(const char *pattern, pid_t pid, struct problem *problem,
			      struct destination *ret)
{
	if (!pattern)
		return 0;

	int r = report_file_name(pattern, pid, problem, ret->name);
	if (r < 0)
		return r;
	ret->path = ret->name;
	r = strcmp(ret->path, "-") == 0 ? 0 : replace_file_check(ret->path);
	if (r < 0)
		return problem_set(problem, r, "cannot write %s: %s", ret->path, strerror(-r));
	if (report_file_is_shared(pattern))
		log_warning("every rank will replace %s; put %%r in its name", ret->path);
	return 0;
}

static const char *file_of(const struct destination *destination)
{
	return destination->path && strcmp(destination->path, "-") == 0 ? "/proc/self/fd/1"
									: destination->path;
}

static int make_subject(struct stat_run *run, struct problem *problem)
{
	const struct stat_request *request = &run->request;

	int r = request->command ? subject_prepare(request->command, &run->subject)
				 : subject_attach(request->pid, &run->subject);
	if (r < 0)
		return request->command ? problem_set(problem, r, "cannot fork: %s", strerror(-r))
					: problem_set(problem, r, "cannot watch pid %d: %s",
						      request->pid, strerror(-r));
	run->subject.tracer = run->births.tracer;
	return request->origin ? tracer_attach(run->subject.tracer, run->subject.pid, problem) : 0;
}

/* All that can be checked before the command starts. */
static int prepare(struct stat_run *run, struct problem *problem)
{
	const struct stat_request *request = &run->request;

	int r = host_new(run->platform->root, &run->host);
	if (r < 0)
		return problem_set(problem, r, "%s", strerror(-r));
	r = loaded_settings_read(&request->line.origin, run->host, problem, &run->loaded);
	if (r < 0)
		return r;

	runtimes_use(MOVE(run->loaded.runtimes));
	r = task_counters_new(run->host, run->platform->perf, &run->loaded.settings->counters,
			      request->events, request->event_count, problem, &run->counters);
	if (r >= 0 && request->baseline)
		r = load_baseline(run, problem);
	if (r >= 0 && request->origin)
		r = births_start(&run->births, problem);
	if (r >= 0)
		r = make_subject(run, problem);
	if (r >= 0)
		r = choose_destination(request->output, run->subject.pid, problem, &run->output);
	if (r >= 0)
		r = choose_destination(request->save, run->subject.pid, problem, &run->saved);
	if (r >= 0)
		r = choose_destination(request->profile, run->subject.pid, problem, &run->profile);
	return r;
}

/* The daemon's choice of CPUs and cgroups is no concern of one command's. */
static struct settings settings_for_command(const struct stat_run *run)
{
	struct settings settings = *run->loaded.settings;

	settings.sampler.cpus = (struct cpu_choice){ .list = *host_online(run->host) };
	settings.sampler.cgroups.count = settings.sampler.exclude_cgroups.count = 0;
	return settings;
}

static int start_watching(struct stat_run *run, const struct settings *settings)
{
	struct monitor_options options = {
		.host = run->host,
		.target = run->subject.pid,
		.backend = run->subject.tracer ? tracer_backend(run->subject.tracer)
					       : run->platform->registers,
		.analysis = { .penalties = penalties_measure(),
			      .mode = MODE_COMMAND,
			      .saved_run = &run->saved_run.baselines },
	};

	/* After the fork, so that the command inherits none of this. */
	descriptors_raise_limit();
	int r = privileges_hide_memory();
	if (r >= 0)
		r = sd_event_new(&run->loop);
	if (r >= 0)
		r = monitor_new(run->loop, &options, &run->monitor);
	if (r < 0)
		return r;
	log_set_level(settings->log_level);
	run->births.resolver = monitor_resolver(run->monitor);
	monitor_configure(run->monitor, settings, MOVE(run->loaded.names));
	if (run->request.profile)
		profiler_keep_all(monitor_profiler(run->monitor), clock_ns(CLOCK_MONOTONIC));
	task_counters_attach(run->counters, run->subject.pid, run->subject.is_command);
	return 0;
}

static int fail(const char *what, int error)
{
	log_error("%s: %s", what, strerror(-error));
	return EXIT_OURS;
}

/* Returns how many there are. */
static size_t tell_of_leftovers(const struct subject *subject)
{
	struct task_status status = { 0 };
	pid_t pid = 0;

	size_t count = subject_count_running(subject, &pid);
	if (count == 0)
		return 0;
	task_read_status(pid, pid, &status);
	log_warning(
		"the command has left %s (pid %d)%s running, which the report covers only so far",
		status.name, pid, count > 1 ? " and others" : "");
	return count;
}

static int keep_better_file(const char *path, int status)
{
	log_warning("%s is left as it was, since this run gave too few samples", path);
	return status ? status : EXIT_OURS;
}

/* These three take the exit status so far. What they return is not 0 unless their file is written.
 */
static int deliver(const struct stat_run *run, const struct stat_report *report, int status)
{
	if (report_file_is_better(run->output.path, report, report->command_status != 0)) {
		report_file_write(NULL, report, false);
		return keep_better_file(run->output.path, status);
	}

	int r = report_file_write(run->output.path, report, run->request.json);
	return r < 0 ? fail("cannot write the report", r) : status;
}

static int save(const struct stat_run *run, const struct stat_report *report, int status)
{
	if (report_file_is_better(run->saved.path, report, report->command_status != 0))
		return keep_better_file(run->saved.path, status);

	int r = report_file_write(run->saved.path, report, true);
	return r < 0 ? fail("cannot save the report", r) : status;
}

static int deliver_profile(const struct stat_run *run, int status)
{
	struct profile profile;

	profiler_lend(monitor_profiler(run->monitor), &profile);
	int r = report_file_write_profile(run->profile.path, &profile);
	return r < 0 ? fail("cannot write the profile", r) : status;
}

static int apply_gate(const struct stat_report *report, enum severity severity, int status)
{
	enum verdict verdict = report_verdict(report).verdict;

	if (report_reaches(report->snapshot, severity))
		return EXIT_FINDING;
	if (status != 0)
		return status;
	/* With no finding behind it, a process has died of a trap and a wrapper has hidden that. */
	if (verdict == VERDICT_SICK && !report_reaches(report->snapshot, SEVERITY_WARNING))
		return EXIT_FINDING;
	if (report->comparison && !report->comparison->fits) {
		log_error("the gate cannot pass, since most of this run was not compared with the "
			  "baseline");
		return EXIT_OURS;
	}
	return report->left_running > 0 || verdict == VERDICT_UNKNOWN ? EXIT_OURS : 0;
}

/* Takes a report that lacks only its comparison. Returns the exit status. */
static int compare_and_deliver(const struct stat_run *run, struct stat_report report)
{
	const struct stat_request *request = &run->request;
	CLEANUP(run_summary_done) struct run_summary summary = { 0 };
	struct comparison comparison;

	if (request->baseline) {
		int r = report_summarise(&report, &summary);
		if (r < 0)
			return fail("cannot compare with the baseline", r);
		comparison = comparison_make(&run->saved_run, &summary, report.baselines);
		report.comparison = &comparison;
	}

	int status = deliver(run, &report, report.command_status);

	if (request->save)
		status = save(run, &report, status);
	if (request->profile)
		status = deliver_profile(run, status);
	return request->fail_on < 0 ? status
				    : apply_gate(&report, (enum severity)request->fail_on, status);
}

/* Reads the counters and the last samples. */
static int take_stock(struct stat_run *run, struct snapshot *snapshot, struct account *account)
{
	const struct task_count *counts;
	size_t count = task_counters_read(run->counters, &counts);
	uint64_t cpu_ns = subject_cpu_time_ns(&run->subject);

	monitor_advance(run->monitor, clock_ns(CLOCK_MONOTONIC));
	monitor_finish(run->monitor);

	int r = monitor_report(run->monitor, snapshot);
	return r < 0 ? r : account_make(snapshot, cpu_ns, counts, count, account);
}

static int conclude(struct stat_run *run, enum watch_end end, uint64_t began_ns)
{
	const struct stat_request *request = &run->request;
	uint64_t ended_ns = run->subject.ended ? run->subject.ended_ns : clock_ns(CLOCK_MONOTONIC);
	CLEANUP(account_done) struct account account = { 0 };
	struct snapshot snapshot = { 0 };
	char subject[96];
	struct stat_report report = {
		.subject = subject,
		.elapsed_ns = ended_ns - began_ns,
		.account = &account,
		.snapshot = &snapshot,
		.baselines = analysis_baselines(monitor_analysis(run->monitor)),
		.births = request->origin ? &run->births : NULL,
		.events_chosen = request->event_count > 0,
	};

	if (request->command)
		TEXT_COPY(subject, text_base_name(request->command[0]));
	else
		TEXT_FORMAT(subject, "pid %d", request->pid);
	if (end == WATCH_SUBJECT_ENDED) {
		report.command_status = run->subject.exit_code;
		births_note_end(&run->births, report.command_status);
		report.left_running = tell_of_leftovers(&run->subject);
		subject_untrace(&run->subject);
	}

	int r = take_stock(run, &snapshot, &account);

	if (end == WATCH_TIME_UP)
		subject_terminate(&run->subject);
	else
		run->fatal_signal = run->subject.signal;
	return r < 0 ? fail("cannot write the report", r) : compare_and_deliver(run, report);
}

static int measure(struct stat_run *run)
{
	const struct stat_request *request = &run->request;
	const struct settings settings = settings_for_command(run);
	struct watch_limits limits = { request->duration_ns,
				       request->fail_on < 0 ? LINGER_NS : GATE_LINGER_NS };
	const char *outputs[] = { file_of(&run->output), file_of(&run->saved),
				  file_of(&run->profile) };

	log_set_level(settings.log_level);
	if (request->command)
		subject_hand_over_descriptors(outputs, ARRAY_LEN(outputs));
	int r = start_watching(run, &settings);
	if (r < 0)
		return fail("cannot start sampling", r);

	/* A short run would be over before the analysis could ask for this. */
	uint64_t began_ns = run->births.began_ns = clock_ns(CLOCK_MONOTONIC);
	CPU_LIST_FOREACH(cpu, host_online(run->host))
		sampler_burst(monitor_sampler(run->monitor), cpu, began_ns);

	r = subject_release(&run->subject);
	if (r < 0) {
		log_error("cannot run %s: %s", request->command[0], strerror(-r));
		return r == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	}

	r = watch_subject(run->loop, run->monitor, &run->subject, limits);
	if (r < 0) {
		subject_terminate(&run->subject);
		return fail("cannot watch the command", r);
	}
	return conclude(run, (enum watch_end)r, began_ns);
}

static int run_request(struct stat_run *run, int argc, char *argv[])
{
	struct problem problem = { 0 };

	int r = stat_request_parse(&run->request, argc, argv);
	if (r != COMMAND_LINE_END)
		return r == COMMAND_LINE_DONE ? EXIT_SUCCESS : EXIT_OURS;
	if (prepare(run, &problem) < 0) {
		log_problem(LOG_ERR, NULL, &problem);
		return EXIT_OURS;
	}
	return measure(run);
}

int command_stat(int argc, char *argv[], const struct platform *platform)
{
	struct stat_run run = { .platform = platform, .subject = SUBJECT_NONE };
	int status = run_request(&run, argc, argv);

	run_done(&run);
	/* A shell stops its script after Ctrl-C only if its child has died of it. No core is
	 * dumped, since this process has hidden its memory. */
	if (run.fatal_signal && (status == run.subject.exit_code || run.fatal_signal == SIGINT))
		signal_take_default(run.fatal_signal);
	return status;
}
