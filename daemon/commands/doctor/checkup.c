#include "daemon/commands/doctor/checkup.h"
#include "daemon/commands/doctor/port_holder.h"
#include "daemon/commands/doctor/test_child.h"

#include "daemon/estimates/estimator.h"
#include "daemon/os/descriptors.h"
#include "daemon/os/privileges.h"
#include "daemon/pipeline/loaded_settings.h"
#include "daemon/service/listeners.h"

#include <vecmond/counters.h>
#include <vecmond/host.h>
#include <vecmond/inspect.h>
#include <vecmond/platform.h>
#include <vecmond/sampler.h>
#include <vecmond/task_counters.h>
#include <vecmond/text.h>

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/utsname.h>

#define COUNTING_MS 700 /* Long enough to tell a starved counter from a multiplexed one. */
#define PROOF_RATE_HZ 199
#define PROOF_HITS 10
#define PROOF_TIMEOUT_NS (10 * NS_PER_S)
#define PROOF_STEP_MS 20

struct visit {
	struct checkup *checkup;
	const struct platform *platform;
	const struct host *host;
	const struct settings *settings;
	struct test_child nan_child;
	struct known_child known_child;
};

static void describe_host(struct checkup *checkup, const struct host *host)
{
	struct utsname system;

	if (uname(&system) == 0)
		TEXT_COPY(checkup->kernel, system.release);
	checkup->cpus = cpu_list_count(host_online(host));
	checkup->uid = geteuid();
	checkup->paranoid = host_perf_paranoid(host);
	checkup->locked_down = host_locked_down(host);
}

static pid_t find_running_daemon(const struct string_list *addresses)
{
	struct address address;
	pid_t pid = 0;

	/* Both families keep the port in the same place. */
	for (size_t i = 0; i < addresses->count && !pid; i++)
		if (address_parse(addresses->items[i], &address) == 0)
			pid = port_holder_find(
				ntohs(((struct sockaddr_in *)&address.socket)->sin_port));
	return pid;
}

static void try_listening(const struct settings *settings, struct checkup *checkup)
{
	struct source_status *status = &checkup->listen;
	struct listeners none = { 0 }, opened;

	int r = listeners_open(&none, &settings->http.listen, &status->problem, &opened);
	status->up = r >= 0;
	if (status->up)
		listeners_close(&opened);
	if (r != -EADDRINUSE)
		return;

	pid_t running = find_running_daemon(&settings->http.listen);
	status->up = running > 0;
	checkup->port_taken = true;
	if (running)
		problem_set(&status->problem, 0, "vecmond is running and has the port (pid %d)",
			    running);
	else
		TEXT_COPY(status->problem.remedy,
			  "none, if that is a running vecmond; `sudo ss -ltnp` shows who has the "
			  "port. Otherwise stop that program or change http.listen");
}

static int try_cpu_counters(const struct visit *visit, struct loaded_settings *loaded)
{
	struct source_status *sources = visit->checkup->daemon;
	CLEANUP(counters_freep) struct counters *counters = NULL;

	int r = counters_new(visit->host, visit->platform->perf, &counters);
	if (r < 0)
		return r;
	counters_adopt(counters, MOVE(loaded->plan));
	counters_status(counters, &sources[SOURCE_COUNTERS], &sources[SOURCE_PRECISE_CYCLES]);
	if (sources[SOURCE_COUNTERS].up || sources[SOURCE_PRECISE_CYCLES].up) {
		counters_try_every_turn(counters);
		poll(NULL, 0, COUNTING_MS);
		counters_read(counters, clock_ns(CLOCK_MONOTONIC));
		counters_status(counters, &sources[SOURCE_COUNTERS],
				&sources[SOURCE_PRECISE_CYCLES]);
	}
	TEXT_COPY(visit->checkup->microarch, counters_microarch(counters));
	return 0;
}

static void multiply_nans(void *context)
{
	typedef double lanes __attribute__((vector_size(16)));
	static volatile lanes seed = { NAN, NAN };
	lanes x = seed, y = seed;

	(void)context;
	for (unsigned i = 0; i < 1000000; i++) {
		x *= y;
		y *= x;
	}
	seed = y;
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

static int start_sampler(const struct visit *visit, pid_t target,
			 const struct sampler_settings *settings, struct source_status sources[],
			 struct sampler **ret)
{
	const struct sampler_options options = {
		.host = visit->host,
		.target = target,
		.backend = visit->platform->registers,
		.handler = take_capture,
		.context = &visit->checkup->proof,
	};

	int r = sampler_new(&options, ret);
	if (r < 0)
		return r;
	sampler_configure(*ret, settings);
	sampler_status(*ret, &sources[SOURCE_INSTRUCTIONS], &sources[SOURCE_REGISTERS]);
	sources[SOURCE_ESTIMATES] = estimator_status_with(*ret, settings);
	return 0;
}

/* Nothing is drained, so no other process is looked at. With ptrace none must be stopped either. */
static int try_host_sampler(const struct visit *visit)
{
	const struct sampler_settings *settings = &visit->settings->sampler;
	CLEANUP(sampler_freep) struct sampler *sampler = NULL;
	pid_t target = settings->backend == BACKEND_PTRACE ? visit->nan_child.pid : 0;

	return start_sampler(visit, target, settings, visit->checkup->daemon, &sampler);
}

/* With the daemon's back end if that works, and else with whatever `stat` would fall back on. */
static struct sampler_settings settings_for_proof(const struct visit *visit)
{
	bool as_daemon = visit->checkup->daemon[SOURCE_REGISTERS].up;

	return (struct sampler_settings){
		.enabled = true,
		.cpus.list = *host_online(visit->host),
		.backend = as_daemon ? visit->settings->sampler.backend : BACKEND_AUTO,
		.rate_hz = PROOF_RATE_HZ,
		.burst_rate_hz = PROOF_RATE_HZ,
		.estimate = ESTIMATE_YES,
		.realtime_tasks = true,
	};
}

static int catch_nan_child(struct visit *visit)
{
	const struct sampler_settings settings = settings_for_proof(visit);
	struct source_status *sources = visit->checkup->stat;
	CLEANUP(sampler_freep) struct sampler *sampler = NULL;

	int r = start_sampler(visit, visit->nan_child.pid, &settings, sources, &sampler);
	if (r < 0)
		return r;
	test_child_release(&visit->nan_child);

	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), end_ns = now_ns + PROOF_TIMEOUT_NS;
	do {
		poll(NULL, 0, PROOF_STEP_MS);
		now_ns = clock_ns(CLOCK_MONOTONIC);
		sampler_drain(sampler, now_ns);
		sampler_maintain(sampler, now_ns);
		sampler_status(sampler, &sources[SOURCE_INSTRUCTIONS], &sources[SOURCE_REGISTERS]);
	} while (sources[SOURCE_REGISTERS].up && !visit->checkup->proof.caught && now_ns < end_ns);
	return 0;
}

/* A hybrid CPU has a count for each PMU, and the child need not have run on all of them. */
static void take_task_count(const struct task_count *count, struct source_status *status)
{
	if (status->up)
		return;
	*status = (struct source_status){ .up = count->counted, .backend = "libperf" };
	problem_set_remedy(&status->problem, 0, count->remedy, "%s", count->reason);
}

static int try_stat(struct visit *visit)
{
	static const char *const names[] = { "cycles", "precise-cycles" };
	CLEANUP(task_counters_freep) struct task_counters *counters = NULL;
	const struct task_count *counts;
	struct problem problem;

	int r = task_counters_new(visit->host, visit->platform->perf, &visit->settings->counters,
				  names, ARRAY_LEN(names), &problem, &counters);
	if (r < 0)
		return r;
	task_counters_attach(counters, visit->nan_child.pid, false);
	r = catch_nan_child(visit);

	size_t count = task_counters_read(counters, &counts);
	for (size_t i = 0; i < count; i++) {
		bool precise = strcmp(counts[i].event.name, names[1]) == 0;

		take_task_count(
			&counts[i],
			&visit->checkup->stat[precise ? SOURCE_PRECISE_CYCLES : SOURCE_COUNTERS]);
	}
	return r;
}

static int try_estimates(struct visit *visit)
{
	const struct sampler_settings settings = settings_for_proof(visit);

	test_child_stop(&visit->nan_child);
	if (!visit->checkup->stat[SOURCE_ESTIMATES].up)
		return 0;
	return estimate_proof_make(&visit->known_child, visit->host, visit->platform,
				   &visit->settings->counters, &settings,
				   &visit->checkup->estimate);
}

static int try_sources(struct visit *visit, struct loaded_settings *loaded)
{
	struct checkup *checkup = visit->checkup;

	int r = privileges_reduce(host_perf_needs_admin(visit->host));
	if (r >= 0)
		r = counter_checks_run(loaded->plan, visit->host, visit->platform->perf,
				       &checkup->checks);
	if (r < 0)
		return r;
	checkup->check_count = (size_t)r;

	r = try_cpu_counters(visit, loaded);
	if (r >= 0)
		r = try_host_sampler(visit);
	if (r >= 0)
		r = try_stat(visit);
	return r < 0 ? r : try_estimates(visit);
}

int checkup_make(struct checkup *checkup, const struct platform *platform, const struct host *host,
		 struct loaded_settings *loaded)
{
	struct visit visit = {
		.checkup = checkup, .platform = platform, .host = host, .settings = loaded->settings
	};

	describe_host(checkup, host);
	descriptors_raise_limit();
	try_listening(visit.settings, checkup);

	/* Forked first, since a child of a process that is not dumpable could not be traced. */
	int r = test_child_start(multiply_nans, NULL, &visit.nan_child);
	if (r >= 0)
		r = known_child_start(&visit.known_child);
	if (r >= 0)
		r = try_sources(&visit, loaded);
	test_child_stop(&visit.nan_child);
	known_child_stop(&visit.known_child);
	return r;
}

/* An event that counts nothing is withheld by the self-test, so only a wrong count is a fault. */
bool checkup_has_wrong_counter(const struct checkup *checkup)
{
	for (size_t i = 0; i < checkup->check_count; i++) {
		const struct counter_check *check = &checkup->checks[i];

		if (!check->passed && !check->at_least && check->count > 0 &&
		    strcmp(check->event.quality, "exact") == 0)
			return true;
	}
	return false;
}

bool checkup_is_good(const struct checkup *checkup)
{
	return (checkup->daemon[SOURCE_REGISTERS].up || checkup->uid != 0) &&
	       checkup->proof.caught && !checkup_has_wrong_counter(checkup);
}

void checkup_done(struct checkup *checkup)
{
	free(checkup->checks);
}
