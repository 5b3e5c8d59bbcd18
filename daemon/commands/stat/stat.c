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

struct job {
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

static void job_done(struct job *job)
{
	monitor_free(job->monitor);
	sd_event_unref(job->loop);
	subject_done(&job->subject);
	fclosep(&job->output);
	task_counters_free(job->counters);
	baselines_done(&job->saved_run);
	loaded_settings_done(&job->loaded);
	host_free(job->host);
	command_line_done(&job->request.line);
}

static int load_baseline(struct job *job, const char *path, struct problem *problem)
{
	CLEANUP(freep) char *text = NULL;
	size_t size;

	int r = file_read(path, BASELINE_LIMIT_MIB << 20, &text, &size);
	if (r == -EFBIG)
		problem_set(problem, r, "it is larger than %d MiB", BASELINE_LIMIT_MIB);
	else if (r < 0)
		problem_set(problem, r, "%s", strerror(-r));
	else
		r = report_read_baselines(text, size, problem, &job->saved_run);
	if (r == 0 && job->saved_run.count == 0)
		r = problem_set_remedy(problem, -ENODATA, "save a longer run",
				       "its run had too few samples to compare with");
	return r < 0 ? problem_set_remedy(problem, r, problem->remedy,
					  "cannot use the baseline %s: %s", path, problem->reason)
		     : 0;
}

static int open_output(struct job *job, const char *path, struct problem *problem)
{
	int fd = path && strcmp(path, "-") != 0
			 ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666)
			 : fcntl(path ? STDOUT_FILENO : STDERR_FILENO, F_DUPFD_CLOEXEC, 0);

	job->output = fd < 0 ? NULL : fdopen(fd, "w");
	if (!job->output)
		return problem_set(problem, -errno, "cannot write %s: %m",
				   path ? path : "the report");
	return 0;
}

/* All that can be checked before the command starts. */
static int prepare(struct job *job, struct problem *problem)
{
	const struct stat_request *request = &job->request;

	int r = host_new(job->platform->root, &job->host);
	if (r < 0)
		return problem_set(problem, r, "%s", strerror(-r));
	r = loaded_settings_read(&request->line.origin, job->host, problem, &job->loaded);
	if (r >= 0)
		r = task_counters_new(job->host, job->platform->perf,
				      &job->loaded.settings->counters, request->events,
				      request->event_count, problem, &job->counters);
	if (r >= 0 && request->baseline)
		r = load_baseline(job, request->baseline, problem);
	if (r < 0)
		return r;

	r = request->command ? subject_prepare(request->command, &job->subject)
			     : subject_attach(request->pid, &job->subject);
	if (r < 0)
		return request->command ? problem_set(problem, r, "cannot fork: %s", strerror(-r))
					: problem_set(problem, r, "cannot watch pid %d: %s",
						      request->pid, strerror(-r));
	return open_output(job, request->output, problem);
}

/* The daemon's choice of CPUs and cgroups is no concern of one command's. */
static struct settings settings_for_command(const struct job *job)
{
	struct settings settings = *job->loaded.settings;

	settings.sampler.cpus = (struct cpu_choice){ .list = *host_online(job->host) };
	settings.sampler.cgroups.count = settings.sampler.exclude_cgroups.count = 0;
	return settings;
}

static int start_watching(struct job *job, const struct settings *settings)
{
	struct monitor_options options = {
		.host = job->host,
		.target = job->subject.pid,
		.backend = job->platform->registers,
		.analysis = { .penalties = penalties_measure(), .saved_run = &job->saved_run },
	};

	/* After the fork, so that the command inherits none of this. */
	watch_block_signals();
	descriptors_raise_limit();
	int r = privileges_hide_memory();
	if (r >= 0)
		r = sd_event_new(&job->loop);
	if (r >= 0)
		r = monitor_new(job->loop, &options, &job->monitor);
	if (r < 0)
		return r;
	monitor_configure(job->monitor, settings, MOVE(job->loaded.names));
	task_counters_attach(job->counters, job->subject.pid, job->subject.is_child);
	return 0;
}

static int write_report(struct job *job, const struct stat_report *report)
{
	const char *path = job->request.output;
	struct stat file;
	int r = 0;

	if (path && strcmp(path, "-") != 0 && fstat(fileno(job->output), &file) == 0 &&
	    S_ISREG(file.st_mode) && ftruncate(fileno(job->output), 0) < 0)
		return -errno;
	if (job->request.json)
		r = report_print_json(report, job->output);
	else
		report_print_text(report, job->output);
	return r == 0 && (fflush(job->output) != 0 || ferror(job->output)) ? -errno : r;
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

static int conclude(struct job *job, enum watch_end end, uint64_t began_ns)
{
	const struct stat_request *request = &job->request;
	struct analysis *analysis = monitor_analysis(job->monitor);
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
	report.count_count = task_counters_read(job->counters, &report.counts);
	monitor_advance(job->monitor, now_ns);
	analysis_finish(analysis);
	int r = monitor_report(job->monitor, &snapshot);

	if (end == WATCH_TIME_UP)
		subject_terminate(&job->subject);
	int command_status = subject_reap(&job->subject);

	if (r >= 0)
		r = write_report(job, &report);
	if (r < 0)
		return fail("cannot write the report", r);
	return exit_status(request, &snapshot, end == WATCH_TIME_UP ? 0 : command_status);
}

static int run(struct job *job)
{
	const struct settings settings = settings_for_command(job);

	int r = start_watching(job, &settings);
	if (r < 0)
		return fail("cannot start sampling", r);

	uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
	r = subject_release(&job->subject);
	if (r < 0) {
		log_error("cannot run %s: %s", job->request.command[0], strerror(-r));
		return r == -ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
	}

	r = watch_subject(job->loop, job->monitor, &job->subject, job->request.duration_ns);
	if (r < 0) {
		subject_terminate(&job->subject);
		return fail("cannot watch the command", r);
	}
	return conclude(job, (enum watch_end)r, began_ns);
}

int command_stat(int argc, char *argv[], const struct platform *platform)
{
	CLEANUP(job_done)
	struct job job = { .platform = platform, .subject = { .pidfd = -1, .gate = -1 } };
	struct problem problem = { 0 };

	int r = stat_request_parse(&job.request, argc, argv);
	if (r != COMMAND_LINE_END)
		return r == COMMAND_LINE_DONE ? EXIT_SUCCESS : EXIT_OURS;
	if (prepare(&job, &problem) < 0) {
		log_problem(LOG_ERR, NULL, &problem);
		return EXIT_OURS;
	}
	return run(&job);
}
