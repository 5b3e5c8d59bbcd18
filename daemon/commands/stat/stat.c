#include "daemon/commands/stat/report.h"
#include "daemon/commands/stat/request.h"
#include "daemon/commands/stat/watch.h"
#include "daemon/os/descriptors.h"
#include "daemon/os/log.h"
#include "daemon/os/privileges.h"
#include "daemon/pipeline/loaded_settings.h"

#include <vecmond/file.h>
#include <vecmond/host.h>
#include <vecmond/text.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

/* As timeout(1) and env(1) have them. */
#define EXIT_FINDING 123
#define EXIT_OURS 125
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

#define BASELINE_LIMIT_MIB 32

struct stat_run {
	struct stat_request request;
	const struct platform *platform;
	struct host *host;
	struct loaded_settings loaded;
	struct baselines saved_run;
	struct task_counters *counters;
	/* Opened early and emptied late, so that a run that fails destroys nothing. */
	FILE *output;
	struct subject subject;
	sd_event *loop;
	struct monitor *monitor;
};

static void run_done(struct stat_run *run)
{
	monitor_free(run->monitor);
	sd_event_unref(run->loop);
	subject_done(&run->subject);
	fclosep(&run->output);
	task_counters_free(run->counters);
	baselines_done(&run->saved_run);
	loaded_settings_done(&run->loaded);
	host_free(run->host);
	command_line_done(&run->request.line);
}

static int load_baseline(struct stat_run *run, const char *path, struct problem *problem)
{
	CLEANUP(freep) char *text = NULL;
	size_t size;

	int r = file_read(path, BASELINE_LIMIT_MIB << 20, &text, &size);
	if (r == -EFBIG)
		problem_set(problem, r, "it is larger than %d MiB", BASELINE_LIMIT_MIB);
	else if (r < 0)
		problem_set(problem, r, "%s", strerror(-r));
	else
		r = report_read_baselines(text, size, problem, &run->saved_run);
	if (r == 0 && run->saved_run.count == 0)
		r = problem_set_remedy(problem, -ENODATA, "save a longer run",
				       "its run had too few samples to compare with");
	return r < 0 ? problem_set_remedy(problem, r, problem->remedy,
					  "cannot use the baseline %s: %s", path, problem->reason)
		     : 0;
}

static int open_output(struct stat_run *run, const char *path, struct problem *problem)
{
	int fd = path && strcmp(path, "-") != 0
			 ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666)
			 : fcntl(path ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 0);

	run->output = fd < 0 ? NULL : fdopen(fd, "w");
	if (!run->output)
		return problem_set(problem, -errno, "cannot write %s: %m",
				   path ? path : "the report");
	return 0;
}

/* All that can be checked before the command starts. */
static int prepare(struct stat_run *run, struct problem *problem)
{
	const struct stat_request *request = &run->request;

	int r = host_new(run->platform->root, &run->host);
	if (r < 0)
		return problem_set(problem, r, "%s", strerror(-r));
	r = loaded_settings_read(&request->line.origin, run->host, problem, &run->loaded);
	if (r >= 0)
		r = task_counters_new(run->host, run->platform->perf,
				      &run->loaded.settings->counters, request->events,
				      request->event_count, problem, &run->counters);
	if (r >= 0 && request->baseline)
		r = load_baseline(run, request->baseline, problem);
	if (r < 0)
		return r;

	r = request->command ? subject_prepare(request->command, &run->subject)
			     : subject_attach(request->pid, &run->subject);
	if (r < 0)
		return request->command ? problem_set(problem, r, "cannot fork: %s", strerror(-r))
					: problem_set(problem, r, "cannot watch pid %d: %s",
						      request->pid, strerror(-r));
	return open_output(run, request->output, problem);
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
		.backend = run->platform->registers,
		.analysis = { .penalties = penalties_measure(),
			      .keep_ended = true,
			      .learn_all = true,
			      .name_sites_last = true,
			      .saved_run = &run->saved_run },
	};

	/* After the fork, so that the command inherits none of this. */
	watch_block_signals();
	descriptors_raise_limit();
	int r = privileges_hide_memory();
	if (r >= 0)
		r = sd_event_new(&run->loop);
	if (r >= 0)
		r = monitor_new(run->loop, &options, &run->monitor);
	if (r < 0)
		return r;
	monitor_configure(run->monitor, settings, MOVE(run->loaded.names));
	task_counters_attach(run->counters, run->subject.pid, run->subject.is_child);
	return 0;
}

static int write_report(struct stat_run *run, const struct stat_report *report)
{
	const char *path = run->request.output;
	struct stat file;
	int r = 0;

	if (path && strcmp(path, "-") != 0 && fstat(fileno(run->output), &file) == 0 &&
	    S_ISREG(file.st_mode) && ftruncate(fileno(run->output), 0) < 0)
		return -errno;
	if (run->request.json)
		r = report_print_json(report, run->output);
	else
		report_print_text(report, run->output);
	return r == 0 && (fflush(run->output) != 0 || ferror(run->output)) ? -errno : r;
}

static int exit_status(const struct stat_request *request, const struct snapshot *snapshot,
		       int command_status)
{
	if (request->fail_on < 0)
		return command_status;
	if (report_reaches(snapshot, (enum severity)request->fail_on))
		return EXIT_FINDING;
	if (command_status == 0 && report_verdict(snapshot) == VERDICT_UNKNOWN)
		return EXIT_OURS;
	return command_status;
}

static int fail(const char *what, int error)
{
	log_error("%s: %s", what, strerror(-error));
	return EXIT_OURS;
}

static int conclude(struct stat_run *run, enum watch_end end, uint64_t began_ns)
{
	const struct stat_request *request = &run->request;
	struct analysis *analysis = monitor_analysis(run->monitor);
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	struct snapshot snapshot = { 0 };
	char subject[96];
	struct stat_report report = { .subject = subject,
				      .elapsed_ns = now_ns - began_ns,
				      .snapshot = &snapshot,
				      .baselines = analysis_baselines(analysis) };

	if (request->command)
		TEXT_COPY(subject, text_base_name(request->command[0]));
	else
		TEXT_FORMAT(subject, "pid %d", request->pid);
	report.count_count = task_counters_read(run->counters, &report.counts);
	monitor_advance(run->monitor, now_ns);
	monitor_finish(run->monitor);
	int r = monitor_report(run->monitor, &snapshot);

	if (end == WATCH_TIME_UP)
		subject_terminate(&run->subject);
	int command_status = subject_reap(&run->subject);

	if (r >= 0)
		r = write_report(run, &report);
	if (r < 0)
		return fail("cannot write the report", r);
	return exit_status(request, &snapshot, end == WATCH_TIME_UP ? 0 : command_status);
}

static int measure(struct stat_run *run)
{
	const struct settings settings = settings_for_command(run);

	int r = start_watching(run, &settings);
	if (r < 0)
		return fail("cannot start sampling", r);

	uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
	r = subject_release(&run->subject);
	if (r < 0) {
		log_error("cannot run %s: %s", run->request.command[0], strerror(-r));
		return r == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	}

	r = watch_subject(run->loop, run->monitor, &run->subject, run->request.duration_ns);
	if (r < 0) {
		subject_terminate(&run->subject);
		return fail("cannot watch the command", r);
	}
	return conclude(run, (enum watch_end)r, began_ns);
}

int command_stat(int argc, char *argv[], const struct platform *platform)
{
	CLEANUP(run_done)
	struct stat_run run = { .platform = platform, .subject = { .pidfd = -1, .gate = -1 } };
	struct problem problem = { 0 };

	int r = stat_request_parse(&run.request, argc, argv);
	if (r != COMMAND_LINE_END)
		return r == COMMAND_LINE_DONE ? EXIT_SUCCESS : EXIT_OURS;
	if (prepare(&run, &problem) < 0) {
		log_problem(LOG_ERR, NULL, &problem);
		return EXIT_OURS;
	}
	return measure(&run);
}
