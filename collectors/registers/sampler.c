#include "collectors/registers/busy_time.h"
#include "collectors/registers/choice.h"
#include "collectors/registers/pace.h"

#include <vecmond/host.h>
#include <vecmond/text.h>

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>

#define IDLE_DRAIN_NS NS_PER_S
#define BUSY_DRAIN_NS (500 * NS_PER_MS)
#define RETRY_FIRST_NS (2 * NS_PER_S)
#define RETRY_LAST_NS (64 * NS_PER_S)
#define ANALYSIS_MEMORY 256 /* Captures over which the cost of analysis is averaged. */

struct sampled_cpu {
	struct sampler_totals totals;
	struct pace pace;
	uint64_t period_ns; /* What the back end was last told. */
	unsigned batch;	    /* Captures in this drain. */
	bool seen;
	bool has_busy;
	uint64_t busy_ns;     /* The last reading of the kernel's account. */
	uint64_t captured_ns; /* The weight that has not been set against that account yet. */
};

struct sampler {
	struct sampler_options options;
	struct backend_set backends;
	struct backend_setup setup;

	/* From the settings. */
	struct scope *scope; /* NULL while sampling is off. */
	struct cpu_choice wanted_cpus;
	enum backend_choice wanted_backend;
	struct pace_rules rules;

	struct choice choice;
	const struct register_backend *backend; /* NULL if none is open. */
	void *state;
	struct problem cpu_problem;
	bool cpus_missing;
	uint64_t retry_at_ns;
	uint64_t retry_delay_ns;

	struct sampled_cpu *cpus;
	unsigned cpu_count;
	unsigned batch;
};

int backend_wake_on(const struct backend_setup *setup, int fd)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };

	return epoll_ctl(setup->wake_fd, EPOLL_CTL_ADD, fd, &event) < 0 ? -errno : 0;
}

/* Gives every online CPU its totals. */
static int grow_cpus(struct sampler *sampler)
{
	const struct cpu_list *online = host_online(sampler->options.host);
	unsigned count = sampler->cpu_count;

	CPU_LIST_FOREACH(cpu, online)
		count = MAX(count, cpu + 1);
	if (count > sampler->cpu_count) {
		struct sampled_cpu *cpus = reallocarray(sampler->cpus, count, sizeof(*cpus));
		if (!cpus)
			return -ENOMEM;

		memset(cpus + sampler->cpu_count, 0, (count - sampler->cpu_count) * sizeof(*cpus));
		sampler->cpus = cpus;
		sampler->cpu_count = count;
	}
	CPU_LIST_FOREACH(cpu, online)
		sampler->cpus[cpu].seen = true;
	return 0;
}

int sampler_new(const struct sampler_options *options, struct sampler **ret)
{
	const struct register_backend *fake = options->backend;

	CLEANUP(sampler_freep) struct sampler *sampler = calloc(1, sizeof(*sampler));
	if (!sampler)
		return -ENOMEM;

	sampler->options = *options;
	sampler->backends = fake ? (struct backend_set){ fake, fake, fake, fake } : native_backends;
	sampler->setup.host = options->host;
	sampler->setup.wake_fd = epoll_create1(EPOLL_CLOEXEC);
	if (sampler->setup.wake_fd < 0)
		return -errno;

	int r = grow_cpus(sampler);
	if (r < 0)
		return r;

	problem_set(&sampler->choice.story, 0, "not started yet");
	*ret = MOVE(sampler);
	return 0;
}

static bool is_sampled(const struct sampler *sampler, unsigned cpu)
{
	return cpu < sampler->cpu_count && sampler->cpus[cpu].totals.sampled;
}

#define SAMPLED_FOREACH(cpu, sampler)                                                              \
	for (unsigned cpu = 0; (cpu) < (sampler)->cpu_count; (cpu)++)                              \
		if ((sampler)->cpus[cpu].totals.sampled)

/* Returns whether the CPU still ticks. */
static bool collect_losses(struct sampler *sampler, unsigned cpu)
{
	struct sampler_totals *totals = &sampler->cpus[cpu].totals;
	struct tick_losses losses = { 0 };
	bool ticking = sampler->backend->check_cpu(sampler->state, cpu, &losses);

	totals->unobserved_ns += losses.unobserved_ns;
	totals->misses[MISS_OVERRUN] += losses.overruns;
	return ticking;
}

static void remove_cpu(struct sampler *sampler, unsigned cpu)
{
	collect_losses(sampler, cpu);
	sampler->backend->remove_cpu(sampler->state, cpu);
	sampler->cpus[cpu].totals.sampled = false;
}

static int add_cpu(struct sampler *sampler, unsigned cpu, uint64_t now_ns, struct problem *problem)
{
	struct sampled_cpu *each = &sampler->cpus[cpu];

	pace_start(&each->pace, &sampler->rules, now_ns);

	int r = sampler->backend->add_cpu(sampler->state, cpu, each->pace.period_ns, problem);
	if (r < 0)
		return r;

	each->period_ns = each->pace.period_ns;
	each->totals.sampled = true;
	each->has_busy = false;
	return 0;
}

/* Adds the CPUs that should be sampled and removes the others. Of several CPUs that fail, only
 * the first is explained. */
static void follow_cpus(struct sampler *sampler, uint64_t now_ns)
{
	struct cpu_list wanted;

	if (sampler->cpus_missing)
		sampler->cpu_problem = (struct problem){ 0 };
	sampler->cpus_missing = false;
	host_choose(sampler->options.host, &sampler->wanted_cpus, &wanted);
	for (unsigned cpu = 0; cpu < sampler->cpu_count; cpu++) {
		if (is_sampled(sampler, cpu) == cpu_list_has(&wanted, cpu))
			continue;
		if (is_sampled(sampler, cpu)) {
			remove_cpu(sampler, cpu);
			continue;
		}

		struct problem problem = { 0 };
		int r = add_cpu(sampler, cpu, now_ns, &problem);

		if (r >= 0 || !sampler->cpus_missing)
			problem_append(&sampler->cpu_problem, &problem);
		sampler->cpus_missing |= r < 0;
	}
}

static bool samples_any_cpu(const struct sampler *sampler)
{
	SAMPLED_FOREACH(cpu, sampler)
		return true;
	return false;
}

static void close_backend(struct sampler *sampler)
{
	if (!sampler->backend)
		return;
	SAMPLED_FOREACH(cpu, sampler)
		remove_cpu(sampler, cpu);
	sampler->backend->close(MOVE(sampler->state));
	sampler->backend = NULL;
	sampler->cpu_problem = (struct problem){ 0 };
}

static int open_backend(struct sampler *sampler, const struct register_backend *backend,
			uint64_t now_ns, struct problem *problem)
{
	int r = backend->open(&sampler->setup, problem, &sampler->state);
	if (r < 0)
		return r;

	sampler->backend = backend;
	sampler->rules.capture_cost_ns = backend->capture_cost_ns;
	follow_cpus(sampler, now_ns);
	if (sampler->cpus_missing && !samples_any_cpu(sampler)) {
		*problem = sampler->cpu_problem;
		close_backend(sampler);
		return -ENODEV;
	}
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

static void take_capture(void *context, const struct capture *capture, enum miss miss)
{
	struct sampler *sampler = context;

	if (capture->cpu >= sampler->cpu_count)
		return;

	struct sampled_cpu *each = &sampler->cpus[capture->cpu];

	if (capture->registers)
		each->totals.register_samples++;
	else if (miss < MISS_COUNT)
		each->totals.misses[miss]++;
	if (!capture->in_kernel)
		pace_pay_for_capture(&each->pace, &sampler->rules);
	each->captured_ns += capture->weight_ns;
	each->batch++;
	sampler->batch++;
	sampler->options.handler(sampler->options.context, capture);
}

/* Each CPU pays for the analysis of its own captures, wherever that ran. */
static void pay_for_analysis(struct sampler *sampler, uint64_t spent_ns)
{
	struct pace_rules *rules = &sampler->rules;

	rules->analysis_ns = (rules->analysis_ns * ANALYSIS_MEMORY + spent_ns) /
			     (ANALYSIS_MEMORY + sampler->batch);
	for (unsigned cpu = 0; cpu < sampler->cpu_count; cpu++) {
		struct sampled_cpu *each = &sampler->cpus[cpu];

		pace_pay(&each->pace, spent_ns * TAKE(each->batch, 0) / sampler->batch);
		each->totals.cost_ns = each->pace.cost_ns;
	}
}

static int drain_backend(struct sampler *sampler, uint64_t now_ns, struct problem *problem)
{
	sampler->batch = 0;
	if (!sampler->backend)
		return 0;

	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	int r = sampler->backend->drain(sampler->state, now_ns, take_capture, sampler, problem);

	if (sampler->batch > 0)
		pay_for_analysis(sampler, clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);
	return r;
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

static void apply_period(struct sampler *sampler, unsigned cpu)
{
	struct sampled_cpu *each = &sampler->cpus[cpu];

	each->totals.cost_ns = each->pace.cost_ns;
	if (each->period_ns != each->pace.period_ns &&
	    sampler->backend->set_period(sampler->state, cpu, each->pace.period_ns) >= 0)
		each->period_ns = each->pace.period_ns;
}

/* Returns whether any CPU is in a burst. */
static bool update_paces(struct sampler *sampler, uint64_t now_ns)
{
	bool bursting = false;

	SAMPLED_FOREACH(cpu, sampler) {
		pace_update(&sampler->cpus[cpu].pace, &sampler->rules, now_ns);
		apply_period(sampler, cpu);
		bursting |= sampler->cpus[cpu].pace.burst_ends_ns != 0;
	}
	return bursting;
}

static bool ticks_cover(const struct sampler *sampler, unsigned cpu)
{
	return is_sampled(sampler, cpu) && !sampler->backend->sees_only_captures;
}

/* The kernel's account and the captures are both estimates. Where the captures run ahead, a little
 * of that is carried over, so that their noise does not add up to unobserved time. */
static void count_busy_time(void *context, unsigned cpu, uint64_t busy_ns)
{
	struct sampler *sampler = context;

	if (cpu >= sampler->cpu_count || ticks_cover(sampler, cpu))
		return;

	struct sampled_cpu *each = &sampler->cpus[cpu];
	uint64_t fresh_ns = busy_ns - MIN(each->busy_ns, busy_ns);
	uint64_t explained_ns = MIN(each->captured_ns, fresh_ns);

	if (each->has_busy)
		each->totals.unobserved_ns += fresh_ns - explained_ns;
	each->captured_ns = each->has_busy ? MIN(each->captured_ns - explained_ns, NS_PER_S) : 0;
	each->busy_ns = busy_ns;
	each->has_busy = true;
}

/* /proc/stat is slow to make on a large host, so it is read only if some CPU needs it. */
static void account_for_other_cpus(struct sampler *sampler)
{
	const struct host *host = sampler->options.host;

	CPU_LIST_FOREACH(cpu, host_online(host)) {
		if (!ticks_cover(sampler, cpu)) {
			busy_time_read(host_root(host), count_busy_time, sampler);
			return;
		}
	}
}

static bool lacks_registers(const struct sampler *sampler)
{
	return !sampler->backend || sampler->backend->instructions_only;
}

static void follow_settings(struct sampler *sampler, const struct sampler_settings *settings)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	bool same_backend = sampler->wanted_backend == settings->backend &&
			    sampler->setup.rate_hz == settings->rate_hz;

	sampler->wanted_cpus = settings->cpus;
	sampler->wanted_backend = settings->backend;
	sampler->setup.rate_hz = settings->rate_hz;
	sampler->rules.base_period_ns = NS_PER_S / MAX(settings->rate_hz, 1);
	sampler->rules.burst_period_ns = NS_PER_S / MAX(settings->burst_rate_hz, 1);
	sampler->rules.budget = sampler->options.target ? 0 : settings->budget;
	sampler->retry_delay_ns = RETRY_FIRST_NS;

	if (same_backend && !lacks_registers(sampler)) {
		follow_cpus(sampler, now_ns);
		update_paces(sampler, now_ns);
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
	} else {
		if (!sampler->scope || !scope_equal(sampler->scope, scope))
			set_scope(sampler, MOVE(scope));
		follow_settings(sampler, settings);
	}
	account_for_other_cpus(sampler);
}

int sampler_fd(const struct sampler *sampler)
{
	return sampler->setup.wake_fd;
}

uint64_t sampler_drain(struct sampler *sampler, uint64_t now_ns)
{
	struct problem problem = { 0 };
	struct epoll_event wakes[8];

	epoll_wait(sampler->setup.wake_fd, wakes, ARRAY_LEN(wakes), 0);
	if (drain_backend(sampler, now_ns, &problem) < 0) {
		close_backend(sampler);
		choice_broke(&sampler->choice, &problem);
		open_next_backend(sampler, now_ns);
	}
	if (update_paces(sampler, now_ns))
		return BURST_DRAIN_NS;
	return sampler->batch > 0 ? BUSY_DRAIN_NS : IDLE_DRAIN_NS;
}

void sampler_maintain(struct sampler *sampler, uint64_t now_ns)
{
	grow_cpus(sampler); /* If it fails, a new CPU waits for the next call. */
	if (sampler->scope && lacks_registers(sampler) && now_ns >= sampler->retry_at_ns)
		start_over(sampler, now_ns);
	if (sampler->backend) {
		SAMPLED_FOREACH(cpu, sampler)
			if (!collect_losses(sampler, cpu))
				remove_cpu(sampler, cpu);
		follow_cpus(sampler, now_ns);
	}
	account_for_other_cpus(sampler);
}

void sampler_burst(struct sampler *sampler, unsigned cpu, uint64_t now_ns)
{
	if (!is_sampled(sampler, cpu))
		return;

	struct sampled_cpu *each = &sampler->cpus[cpu];
	enum burst_answer answer = pace_burst(&each->pace, &sampler->rules, now_ns);

	each->totals.bursts += answer == BURST_STARTED;
	each->totals.bursts_refused += answer == BURST_REFUSED;
	apply_period(sampler, cpu);
}

const struct sampler_totals *sampler_totals(const struct sampler *sampler, unsigned cpu)
{
	return cpu < sampler->cpu_count && sampler->cpus[cpu].seen ? &sampler->cpus[cpu].totals
								   : NULL;
}

static void explain_limits(const struct sampler *sampler, struct problem *problem)
{
	struct problem limit = { 0 };

	if (!samples_any_cpu(sampler) && !sampler->cpus_missing)
		problem_set_remedy(&limit, 0, "change sampler.cpus",
				   "the settings select no CPU that is online");
	else if (pace_affordable_period(&sampler->rules) > sampler->rules.base_period_ns)
		problem_set_remedy(&limit, 0, "raise sampler.budget",
				   "the budget does not pay for %u samples a second, so fewer are "
				   "taken",
				   sampler->setup.rate_hz);
	problem_append(problem, &limit);
	problem_append(problem, &sampler->cpu_problem);
}

void sampler_status(const struct sampler *sampler, struct source_status *ret_instructions,
		    struct source_status *ret_registers)
{
	struct source_status status = { .up = samples_any_cpu(sampler) };

	if (sampler->backend) {
		TEXT_COPY(status.backend, sampler->backend->name);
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
	return !sampler->backend || !sampler->backend->responsive ||
	       sampler->backend->responsive(sampler->state);
}

void sampler_free(struct sampler *sampler)
{
	if (!sampler)
		return;
	set_scope(sampler, NULL);
	closep(&sampler->setup.wake_fd);
	free(sampler->cpus);
	free(sampler);
}
