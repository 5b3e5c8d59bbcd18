#include "daemon/commands/doctor/diagnosis.h"
#include "daemon/commands/doctor/patient.h"

#include "daemon/configuration.h"
#include "daemon/descriptors.h"
#include "daemon/platform.h"
#include "daemon/privileges.h"
#include "daemon/server/listeners.h"

#include <vecmond/counters.h>
#include <vecmond/host.h>
#include <vecmond/inspect.h>
#include <vecmond/sampler.h>
#include <vecmond/task_counters.h>
#include <vecmond/text.h>

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/utsname.h>

#define COUNTING_MS 700 /* Long enough to tell a starved counter from a multiplexed one. */
#define PROOF_RATE_HZ 199
#define PROOF_HITS 10
#define PROOF_TIMEOUT_NS (10 * NS_PER_S)
#define PROOF_STEP_MS 20

struct examination {
	struct diagnosis *diagnosis;
	const struct platform *platform;
	const struct host *host;
	const struct settings *settings;
	struct patient patient;
};

static void describe_host(struct diagnosis *diagnosis, const struct host *host)
{
	struct utsname system;

	if (uname(&system) == 0)
		TEXT_COPY(diagnosis->kernel, system.release);
	diagnosis->cpus = cpu_list_count(host_online(host));
	diagnosis->uid = geteuid();
	diagnosis->paranoid = host_perf_paranoid(host);
	diagnosis->locked_down = host_locked_down(host);
}

static void try_listening(const struct settings *settings, struct source_status *status)
{
	struct listeners none = { 0 }, opened;

	int r = listeners_open(&none, &settings->http.listen, &status->problem, &opened);
	status->up = r >= 0;
	if (status->up)
		listeners_close(&opened);
	if (r == -EADDRINUSE)
		TEXT_COPY(status->problem.remedy,
			  "none, if that is a running vecmond; `sudo ss -ltnp` shows who has the "
			  "port. Otherwise stop that program or change http.listen");
}

static int try_cpu_counters(const struct examination *exam, struct configuration *configuration)
{
	struct source_status *sources = exam->diagnosis->daemon;
	CLEANUP(counters_freep) struct counters *counters = NULL;

	int r = counters_new(exam->host, exam->platform->perf, &counters);
	if (r < 0)
		return r;
	counters_adopt(counters, MOVE(configuration->plan));
	counters_status(counters, &sources[SOURCE_COUNTERS], &sources[SOURCE_PRECISE_CYCLES]);
	if (sources[SOURCE_COUNTERS].up || sources[SOURCE_PRECISE_CYCLES].up) {
		poll(NULL, 0, COUNTING_MS);
		counters_read(counters, clock_ns(CLOCK_MONOTONIC));
		counters_status(counters, &sources[SOURCE_COUNTERS],
				&sources[SOURCE_PRECISE_CYCLES]);
	}
	TEXT_COPY(exam->diagnosis->microarch, counters_microarch(counters));
	return 0;
}

static void take_capture(void *context, const struct capture *capture)
{
	struct proof_of_sampling *proof = context;
	struct observation seen;

	if (capture->in_kernel || !capture->registers)
		return;
	inspect(capture, &seen);
	proof->samples++;
	if (seen.nan.lanes && proof->hits++ == 0)
		inspect_format(capture, seen.nan.at, proof->instruction,
			       sizeof(proof->instruction));
	proof->caught = proof->hits >= PROOF_HITS;
}

static int start_sampler(const struct examination *exam, pid_t target,
			 const struct sampler_settings *settings, struct source_status sources[],
			 struct sampler **ret)
{
	const struct sampler_options options = {
		.host = exam->host,
		.target = target,
		.backend = exam->platform->registers,
		.handler = take_capture,
		.context = &exam->diagnosis->proof,
	};

	int r = sampler_new(&options, ret);
	if (r < 0)
		return r;
	sampler_configure(*ret, settings);
	sampler_status(*ret, &sources[SOURCE_INSTRUCTIONS], &sources[SOURCE_REGISTERS]);
	return 0;
}

/* Nothing is drained, so no other process is looked at. With ptrace none must be stopped either. */
static int try_host_sampler(const struct examination *exam)
{
	const struct sampler_settings *settings = &exam->settings->sampler;
	CLEANUP(sampler_freep) struct sampler *sampler = NULL;
	pid_t target = settings->backend == BACKEND_PTRACE ? exam->patient.pid : 0;

	return start_sampler(exam, target, settings, exam->diagnosis->daemon, &sampler);
}

/* With the daemon's back end if that works, and else with whatever `stat` would fall back on. */
static int catch_patient(struct examination *exam)
{
	bool as_daemon = exam->diagnosis->daemon[SOURCE_REGISTERS].up;
	const struct sampler_settings settings = {
		.enabled = true,
		.cpus.list = *host_online(exam->host),
		.backend = as_daemon ? exam->settings->sampler.backend : BACKEND_AUTO,
		.rate_hz = PROOF_RATE_HZ,
		.burst_rate_hz = PROOF_RATE_HZ,
		.budget = exam->settings->sampler.budget,
		.realtime_tasks = true,
	};
	struct source_status *sources = exam->diagnosis->stat;
	CLEANUP(sampler_freep) struct sampler *sampler = NULL;

	int r = start_sampler(exam, exam->patient.pid, &settings, sources, &sampler);
	if (r < 0)
		return r;
	patient_release(&exam->patient);

	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), end_ns = now_ns + PROOF_TIMEOUT_NS;
	do {
		poll(NULL, 0, PROOF_STEP_MS);
		now_ns = clock_ns(CLOCK_MONOTONIC);
		sampler_drain(sampler, now_ns);
		sampler_maintain(sampler, now_ns);
		sampler_status(sampler, &sources[SOURCE_INSTRUCTIONS], &sources[SOURCE_REGISTERS]);
	} while (sources[SOURCE_REGISTERS].up && !exam->diagnosis->proof.caught && now_ns < end_ns);
	return 0;
}

/* A hybrid CPU has a count for each PMU, and the patient need not have run on all of them. */
static void take_task_count(const struct task_count *count, struct source_status *status)
{
	if (status->up)
		return;
	*status = (struct source_status){ .up = count->counted, .backend = "libperf" };
	problem_set_remedy(&status->problem, 0, count->remedy, "%s", count->reason);
}

static int try_stat(struct examination *exam)
{
	static const char *const names[] = { "cycles", "precise-cycles" };
	CLEANUP(task_counters_freep) struct task_counters *counters = NULL;
	const struct task_count *counts;
	struct problem problem;

	int r = task_counters_new(exam->host, exam->platform->perf, &exam->settings->counters,
				  names, ARRAY_LEN(names), &problem, &counters);
	if (r < 0)
		return r;
	task_counters_attach(counters, exam->patient.pid, false);
	r = catch_patient(exam);

	size_t count = task_counters_read(counters, &counts);
	for (size_t i = 0; i < count; i++) {
		bool precise = strcmp(counts[i].event.name, names[1]) == 0;

		take_task_count(
			&counts[i],
			&exam->diagnosis->stat[precise ? SOURCE_PRECISE_CYCLES : SOURCE_COUNTERS]);
	}
	return r;
}

static int try_sources(struct examination *exam, struct configuration *configuration)
{
	struct diagnosis *diagnosis = exam->diagnosis;

	int r = privileges_reduce(host_perf_needs_admin(exam->host));
	if (r >= 0)
		r = counter_checks_run(configuration->plan, exam->host, exam->platform->perf,
				       &diagnosis->checks);
	if (r < 0)
		return r;
	diagnosis->check_count = (size_t)r;

	r = try_cpu_counters(exam, configuration);
	if (r >= 0)
		r = try_host_sampler(exam);
	return r < 0 ? r : try_stat(exam);
}

int diagnosis_make(struct diagnosis *diagnosis, const struct platform *platform,
		   const struct host *host, struct configuration *configuration)
{
	struct examination exam = { .diagnosis = diagnosis,
				    .platform = platform,
				    .host = host,
				    .settings = configuration->settings };

	describe_host(diagnosis, host);
	descriptors_raise_limit();
	try_listening(exam.settings, &diagnosis->listen);

	/* Forked first, since a child of a process that is not dumpable could not be traced. */
	int r = patient_start(&exam.patient);
	if (r >= 0)
		r = try_sources(&exam, configuration);
	patient_stop(&exam.patient);
	return r;
}

/* An event that counts nothing is withheld by the self-test, so only a wrong count is a fault. */
bool diagnosis_is_good(const struct diagnosis *diagnosis)
{
	for (size_t i = 0; i < diagnosis->check_count; i++) {
		const struct counter_check *check = &diagnosis->checks[i];

		if (!check->passed && !check->at_least && check->count > 0 &&
		    strcmp(check->event.quality, "exact") == 0)
			return false;
	}
	return diagnosis->daemon[SOURCE_REGISTERS].up && diagnosis->proof.caught;
}

void diagnosis_done(struct diagnosis *diagnosis)
{
	free(diagnosis->checks);
}
