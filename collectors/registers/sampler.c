#include "collectors/registers/choice.h"
#include "collectors/registers/sampled_cpus.h"

#include <vecmond/text.h>

#include <errno.h>
#include <sys/epoll.h>

#define DRAIN_NS NS_PER_S
#define RETRY_FIRST_NS (2 * NS_PER_S)
#define RETRY_LAST_NS (64 * NS_PER_S)

struct sampler {
	struct sampler_options options;
	struct backend_set backends;
	struct backend_setup setup;
	struct sampled_cpus cpus;
	struct scope *scope; /* NULL while sampling is off. */
	enum backend_choice wanted_backend;
	struct choice choice;
	struct stack_wishes wishes;
	uint64_t drained_ns;
	bool followed; /* The handler has aimed at the arithmetic of the capture in hand. */
	uint64_t retry_at_ns;
	uint64_t retry_delay_ns;
};

int backend_wake_on(const struct backend_setup *setup, int fd)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	return epoll_ctl(setup->wake_fd, EPOLL_CTL_ADD, fd, &event) < 0 ? -errno : 0;
}

int sampler_new(const struct sampler_options *options, struct sampler **ret)
{
	const struct register_backend *fake = options->backend;

	CLEANUP(sampler_freep) struct sampler *sampler = calloc(1, sizeof(*sampler));
	if (!sampler)
		return -ENOMEM;

	sampler->options = *options;
	sampler->backends = fake ? (struct backend_set){ fake, fake, fake, fake } : native_backends;
	sampler->setup.host = sampler->cpus.host = options->host;
	sampler->setup.on_gap = options->on_gap;
	sampler->setup.gap_context = options->context;
	sampler->setup.wake_fd = epoll_create1(EPOLL_CLOEXEC);
	if (sampler->setup.wake_fd < 0)
		return -errno;

	int r = sampled_cpus_grow(&sampler->cpus);
	if (r < 0)
		return r;

	problem_set(&sampler->choice.story, 0, "not started yet");
	*ret = MOVE(sampler);
	return 0;
}

static void close_backend(struct sampler *sampler)
{
	if (!sampler->cpus.backend)
		return;
	sampled_cpus_remove_all(&sampler->cpus);
	sampler->cpus.backend->close(MOVE(sampler->cpus.state));
	sampler->cpus.backend = NULL;
}

static void pass_wishes_on(struct sampler *sampler)
{
	const struct register_backend *backend = sampler->cpus.backend;

	if (backend && backend->want_stacks)
		backend->want_stacks(sampler->cpus.state, &sampler->wishes);
}

static int open_backend(struct sampler *sampler, const struct register_backend *backend,
			uint64_t now_ns, struct problem *problem)
{
	sampler->setup.backend = backend;

	int r = backend->open(&sampler->setup, problem, &sampler->cpus.state);
	if (r < 0)
		return r;

	sampler->cpus.backend = backend;
	sampler->cpus.rules.capture_cost_ns = backend->capture_cost_ns;
	sampled_cpus_adjust(&sampler->cpus, now_ns);
	if (sampler->cpus.failure.reason[0] && !sampled_cpus_any(&sampler->cpus)) {
		*problem = sampler->cpus.failure;
		close_backend(sampler);
		return -ENODEV;
	}
	pass_wishes_on(sampler);
	return 0;
}

static void open_next_backend(struct sampler *sampler, uint64_t now_ns)
{
	const struct register_backend *backend;

	sampler->retry_at_ns = now_ns + sampler->retry_delay_ns;
	sampler->retry_delay_ns = MIN(2 * sampler->retry_delay_ns, RETRY_LAST_NS);
	while ((backend = choice_next(&sampler->choice))) {
		struct problem problem = { 0 };

		int r = open_backend(sampler, backend, now_ns, &problem);
		if (r >= 0) {
			choice_settled(&sampler->choice);
			return;
		}
		(r == -EBADMSG ? choice_broke : choice_refused)(&sampler->choice, &problem);
	}
}

static void start_over(struct sampler *sampler, uint64_t now_ns)
{
	close_backend(sampler);
	choice_begin(&sampler->choice, &sampler->backends, sampler->wanted_backend,
		     sampler->options.target != 0);
	open_next_backend(sampler, now_ns);
}

static void set_scope(struct sampler *sampler, struct scope *scope)
{
	close_backend(sampler);
	scope_free(sampler->scope);
	sampler->setup.scope = sampler->scope = scope;
}

static bool lacks_registers(const struct sampler *sampler)
{
	return !sampler->cpus.backend || sampler->cpus.backend->instructions_only;
}

/* A slow, round period would keep step with frame rates and timers, and always catch a program at
 * the same point of its cycle. */
static uint64_t base_period_ns(unsigned rate_hz)
{
	uint64_t period_ns = NS_PER_S / rate_hz;

	return rate_hz < 10 ? period_ns - period_ns / 73 : period_ns;
}

static void follow_settings(struct sampler *sampler, const struct sampler_settings *settings)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	bool same_backend = sampler->wanted_backend == settings->backend &&
			    sampler->setup.rate_hz == settings->rate_hz;

	sampler->cpus.wanted = settings->cpus;
	sampler->wanted_backend = settings->backend;
	sampler->setup.rate_hz = settings->rate_hz;
	sampler->cpus.rules.base_period_ns = base_period_ns(MAX(settings->rate_hz, 1));
	sampler->cpus.rules.burst_period_ns = NS_PER_S / MAX(settings->burst_rate_hz, 1);
	sampler->cpus.rules.budget = settings->budget;
	sampler->cpus.rules.keeps_base_rate = sampler->options.target != 0;
	sampler->retry_delay_ns = RETRY_FIRST_NS;

	if (same_backend && !lacks_registers(sampler)) {
		sampled_cpus_adjust(&sampler->cpus, now_ns);
		sampled_cpus_update_paces(&sampler->cpus, now_ns);
	} else {
		start_over(sampler, now_ns);
	}
}

void sampler_configure(struct sampler *sampler, const struct sampler_settings *settings)
{
	CLEANUP(scope_freep) struct scope *scope = NULL;

	if (!settings->enabled) {
		set_scope(sampler, NULL);
		problem_set_remedy(&sampler->choice.story, 0, "set sampler.enabled = yes",
				   "turned off in the settings");
	} else if (scope_new(sampler->options.target, settings, &scope) < 0) {
		/* The old scope may hold tasks that the new one leaves out. */
		set_scope(sampler, NULL);
		problem_set_remedy(&sampler->choice.story, 0, "reload vecmond", "out of memory");
	} else if (scope_filters_cgroups(scope) && !cgroups_are_the_hosts()) {
		/* A filter that can match nothing would let through what it is to keep out. */
		set_scope(sampler, NULL);
		problem_set_remedy(&sampler->choice.story, 0,
				   "give the container SYS_PTRACE and no AppArmor profile, or the "
				   "host's cgroup namespace",
				   "the cgroup filters cannot be applied, because this cgroup "
				   "namespace hides the host's paths");
	} else {
		if (!sampler->scope || !scope_equal(sampler->scope, scope))
			set_scope(sampler, MOVE(scope));
		follow_settings(sampler, settings);
	}
	sampled_cpus_account_for_rest(&sampler->cpus);
}

int sampler_fd(const struct sampler *sampler)
{
	return sampler->setup.wake_fd;
}

static void take_capture(void *context, const struct capture *capture, enum miss miss)
{
	struct sampler *sampler = context;

	sampled_cpus_count_capture(&sampler->cpus, capture, miss);
	sampler->followed = false;
	sampler->options.handler(sampler->options.context, capture);
	/* A stack needs hits too, and the handler's aim may find them at less cost. */
	if (!sampler->followed && stack_wishes_watching(&sampler->wishes, capture->task.pid))
		sampler_follow(sampler, capture, REACH_PROCESS, sampler->drained_ns);
}

static void drain_backend(struct sampler *sampler, uint64_t now_ns)
{
	struct sampled_cpus *cpus = &sampler->cpus;
	struct problem problem = { 0 };
	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	int r = cpus->backend->drain(cpus->state, now_ns, take_capture, sampler, &problem);
	if (cpus->batch > 0)
		sampled_cpus_pay_for_analysis(cpus, clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);
	if (r < 0) {
		close_backend(sampler);
		choice_broke(&sampler->choice, &problem);
		open_next_backend(sampler, now_ns);
	}
}

uint64_t sampler_drain(struct sampler *sampler, uint64_t now_ns)
{
	struct epoll_event wakes[8];

	epoll_wait(sampler->setup.wake_fd, wakes, ARRAY_LEN(wakes), 0);

	sampler->drained_ns = now_ns;
	if (sampler->cpus.backend)
		drain_backend(sampler, now_ns);
	return sampled_cpus_update_paces(&sampler->cpus, now_ns) ? BURST_DRAIN_NS : DRAIN_NS;
}

void sampler_maintain(struct sampler *sampler, uint64_t now_ns)
{
	sampled_cpus_grow(&sampler->cpus); /* If it fails, a new CPU waits for the next call. */
	if (sampler->scope && lacks_registers(sampler) && now_ns >= sampler->retry_at_ns)
		start_over(sampler, now_ns);
	if (sampler->cpus.backend) {
		sampled_cpus_check(&sampler->cpus);
		sampled_cpus_adjust(&sampler->cpus, now_ns);
	}
	sampled_cpus_account_for_rest(&sampler->cpus);
}

void sampler_burst(struct sampler *sampler, unsigned cpu, uint64_t now_ns)
{
	sampled_cpus_burst(&sampler->cpus, cpu, now_ns);
}

void sampler_follow(struct sampler *sampler, const struct capture *capture, enum reach reach,
		    uint64_t now_ns)
{
	struct suspect suspect = suspect_of(capture, reach, false, now_ns);

	sampled_cpus_follow(&sampler->cpus, capture->cpu, &suspect, now_ns);
}

void sampler_follow_arithmetic(struct sampler *sampler, const struct capture *capture,
			       enum reach reach, uint64_t now_ns)
{
	struct suspect suspect = suspect_of(capture, reach, true, now_ns);

	sampler->followed = true;
	sampled_cpus_follow(&sampler->cpus, capture->cpu, &suspect, now_ns);
}

void sampler_watch_stacks(struct sampler *sampler, const struct stack_watch watches[], size_t count)
{
	stack_wishes_watch(&sampler->wishes, watches, count);
	pass_wishes_on(sampler);
}

void sampler_profile(struct sampler *sampler, bool everyone, const struct stack_watch listed[],
		     size_t count)
{
	stack_wishes_profile(&sampler->wishes, everyone, listed, count);
	pass_wishes_on(sampler);
}

bool sampler_takes_gaps(const struct sampler *sampler, struct problem *problem)
{
	const struct register_backend *backend = sampler->cpus.backend;

	if (!backend)
		*problem = sampler->choice.story;
	else if (!backend->want_gap)
		problem_set_remedy(problem, 0, "use the bpf back end",
				   "the %s back end cannot take the samples that replay needs",
				   backend->name);
	else
		return !backend->takes_gaps || backend->takes_gaps(sampler->cpus.state, problem);
	return false;
}

void sampler_want_gap(struct sampler *sampler, const struct task_identity *task)
{
	const struct register_backend *backend = sampler->cpus.backend;

	if (backend && backend->want_gap)
		backend->want_gap(sampler->cpus.state, task);
}

void sampler_charge(struct sampler *sampler, unsigned cpu, uint64_t cost_ns)
{
	sampled_cpus_charge(&sampler->cpus, cpu, cost_ns);
}

const struct sampler_totals *sampler_totals(const struct sampler *sampler, unsigned cpu)
{
	return sampled_cpus_totals(&sampler->cpus, cpu);
}

static void explain_limits(const struct sampler *sampler, struct problem *problem)
{
	struct problem limit = { 0 };

	if (!sampled_cpus_any(&sampler->cpus) && !sampler->cpus.failure.reason[0])
		problem_set_remedy(&limit, 0, "change sampler.cpus",
				   "the settings select no CPU that is online");
	else if (pace_affordable_period(&sampler->cpus.rules) > sampler->cpus.rules.base_period_ns)
		problem_set_remedy(&limit, 0, "raise sampler.budget",
				   "the budget does not pay for %u samples a second, so fewer are "
				   "taken",
				   sampler->setup.rate_hz);
	problem_append(problem, &limit);
	problem_append(problem, &sampler->cpus.failure);
	problem_append(problem, &sampler->cpus.caveat);
}

void sampler_status(const struct sampler *sampler, struct source_status *ret_instructions,
		    struct source_status *ret_registers)
{
	struct source_status status = { .up = sampled_cpus_any(&sampler->cpus) };

	if (sampler->cpus.backend) {
		TEXT_COPY(status.backend, sampler->cpus.backend->name);
		explain_limits(sampler, &status.problem);
	}
	problem_append(&status.problem, &sampler->choice.story);
	*ret_instructions = status;
	if (lacks_registers(sampler))
		status = (struct source_status){ .problem = sampler->choice.story };
	*ret_registers = status;
}

bool sampler_responsive(const struct sampler *sampler)
{
	return !sampler->cpus.backend || !sampler->cpus.backend->responsive ||
	       sampler->cpus.backend->responsive(sampler->cpus.state);
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	set_scope(sampler, NULL);
	closep(&sampler->setup.wake_fd);
	stack_wishes_clear(&sampler->wishes);
	sampled_cpus_clear(&sampler->cpus);
	free(sampler);
}
