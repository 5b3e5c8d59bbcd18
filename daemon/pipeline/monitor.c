#include "daemon/pipeline/monitor.h"

#include "daemon/analysis/counted_work.h"
#include "daemon/estimates/estimator.h"
#include "daemon/profiles/profiler.h"
#include "daemon/resolver/resolver.h"
#include "daemon/stacks/stacks.h"
#include "daemon/workloads/cpu_demand.h"
#include "daemon/workloads/users.h"
#include "daemon/workloads/workload_names.h"

#include <vecmond/file.h>
#include <vecmond/hash.h>
#include <vecmond/host.h>
#include <vecmond/settings.h>

#include <errno.h>
#include <poll.h>
#include <sys/syscall.h>

#define FINISH_PATIENCE_NS (20 * NS_PER_S)

struct monitor {
	struct monitor_options options;
	struct analysis *analysis;
	struct estimator *estimator;
	struct cpu_counts counts;
	const struct sampler_settings *sampling;
	struct profiler *profiler;
	struct resolver *resolver;
	struct stacks *stacks;
	struct users *users;
	struct workload_names *names;
	struct sampler *sampler;
	sd_event_source *timer;
	sd_event_source *captures;
	sd_event_source *answers;
	struct cpu_list cpus; /* Every one that has been online. */
	struct cpu_record *records;
	uint64_t now_ns;
	bool out_of_patience;
};

DEFINE_CLEANUP(struct monitor *, monitor_free)

static void take_capture(void *context, const struct capture *capture)
{
	struct monitor *monitor = context;
	struct pursuit pursuit;

	if (!analysis_take(monitor->analysis, capture, &pursuit))
		return;
	if (pursuit.arithmetic_only)
		sampler_follow_arithmetic(monitor->sampler, capture, pursuit.reach,
					  monitor->now_ns);
	else
		sampler_follow(monitor->sampler, capture, pursuit.reach, monitor->now_ns);
}

static void take_gap(void *context, const struct gap_samples *samples)
{
	estimator_take_gap(((struct monitor *)context)->estimator, samples);
}

/* A pidfd also tells a zombie, and unlike /proc/PID/stat it never waits for the process. */
static bool kernel_says_ended(uint32_t pid)
{
	CLEANUP(closep) int fd = (int)syscall(SYS_pidfd_open, pid, 0);

	if (fd < 0)
		return errno == ESRCH || errno == EINVAL || errno == ENOENT;
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, 0) > 0;
}

static int ask_resolver(void *context, const struct question *question, answer_handler *handler,
			void *handler_context)
{
	struct monitor *monitor = context;

	return monitor->out_of_patience
		       ? -ETIMEDOUT
		       : resolver_ask(monitor->resolver, question, handler, handler_context);
}

static void learn(void *context, const struct answer *answer)
{
	analysis_learn(((struct monitor *)context)->analysis, answer);
}

static bool ask(void *context, const struct question *question)
{
	return ask_resolver(context, question, learn, context) == 0;
}

static void find_workload(void *context, const struct task_identity *task, struct workload *ret)
{
	workload_names_find(((struct monitor *)context)->names, task, ret);
}

static bool read_demand(void *context, uint32_t pid, struct cpu_demand *ret)
{
	(void)context;
	return cpu_demand_read(pid, ret) == 0;
}

static void name_user(void *context, uint32_t uid, char *name)
{
	users_name(((struct monitor *)context)->users, uid, name);
}

static void watch_stacks(void *context, const struct stack_watch watches[], size_t count)
{
	sampler_watch_stacks(((struct monitor *)context)->sampler, watches, count);
}

static void profile_stacks(void *context, bool everyone, const struct stack_watch listed[],
			   size_t count)
{
	sampler_profile(((struct monitor *)context)->sampler, everyone, listed, count);
}

static void learn_caller(void *context, const struct sample_origin *origin,
			 const struct named_stack *stack)
{
	analysis_learn_stack(((struct monitor *)context)->analysis, origin, stack);
}

static void judge(struct monitor *monitor)
{
	analysis_judge(monitor->analysis,
		       (struct moment){ clock_ns(CLOCK_MONOTONIC), clock_ns(CLOCK_REALTIME) });
}

static void drain(struct monitor *monitor, uint64_t now_ns)
{
	monitor->now_ns = now_ns;
	estimator_collect(monitor->estimator, 0);
	uint64_t wait_ns = sampler_drain(monitor->sampler, now_ns);
	resolver_advance(monitor->resolver);
	stacks_advance(monitor->stacks, now_ns);
	judge(monitor);

	/* A little late, so that the next interval's own drain spares this wake-up if it can. */
	timer_set(monitor->timer, now_ns + wait_ns + wait_ns / 16);
}

static int drain_and_tell(struct monitor *monitor)
{
	const struct finding_table *table = analysis_findings(monitor->analysis);
	uint64_t generation = table->generation;

	drain(monitor, clock_ns(CLOCK_MONOTONIC));
	if (table->generation != generation && monitor->options.on_news)
		monitor->options.on_news(monitor->options.context);
	return 0;
}

static int on_timer(sd_event_source *source, uint64_t usec, void *context)
{
	(void)source, (void)usec;
	return drain_and_tell(context);
}

static int on_readable(sd_event_source *source, int fd, uint32_t events, void *context)
{
	(void)source, (void)fd, (void)events;
	return drain_and_tell(context);
}

static int make_analysis(struct monitor *monitor)
{
	struct analysis_options options = monitor->options.analysis;
	const struct stacks_options for_stacks = { ask_resolver, watch_stacks, profile_stacks,
						   monitor };
	char boot_id[40] = "";

	file_read_short(boot_id, sizeof(boot_id), "/proc/sys/kernel/random/boot_id");
	options.boot_hash = hash_string(HASH_START, boot_id);
	options.asker = (struct asker){ ask, find_workload, name_user, read_demand, monitor };
	options.has_ended = options.has_ended ?: kernel_says_ended;

	int r = resolver_new(&monitor->resolver);
	if (r >= 0)
		r = users_new(&monitor->users);
	if (r >= 0)
		r = stacks_new(&for_stacks, &monitor->stacks);
	if (r >= 0 && !(monitor->profiler = profiler_new(monitor->stacks, monitor->resolver,
							 learn_caller, monitor)))
		r = -ENOMEM;
	if (r >= 0)
		r = estimator_new(monitor->options.target != 0, &monitor->estimator);
	options.estimator = monitor->estimator;
	options.profiler = monitor->profiler;
	options.stacks = monitor->stacks;
	return r < 0 ? r : analysis_new(&options, &monitor->analysis);
}

int monitor_new(sd_event *loop, const struct monitor_options *options, struct monitor **ret)
{
	CLEANUP(monitor_freep) struct monitor *monitor = calloc(1, sizeof(*monitor));
	if (!monitor)
		return -ENOMEM;
	monitor->options = *options;

	struct sampler_options sampling = { .host = options->host,
					    .target = options->target,
					    .backend = options->backend,
					    .handler = take_capture,
					    .on_gap = take_gap,
					    .context = monitor };
	int r = make_analysis(monitor);
	if (r >= 0)
		r = sampler_new(&sampling, &monitor->sampler);
	if (r >= 0)
		r = timer_add(loop, on_timer, monitor, &monitor->timer);
	if (r >= 0)
		r = sd_event_add_io(loop, &monitor->captures, sampler_fd(monitor->sampler), EPOLLIN,
				    on_readable, monitor);
	if (r >= 0)
		r = sd_event_add_io(loop, &monitor->answers, resolver_fd(monitor->resolver),
				    EPOLLIN, on_readable, monitor);
	if (r < 0)
		return r;
	*ret = MOVE(monitor);
	return 0;
}

void monitor_configure(struct monitor *monitor, const struct settings *settings,
		       struct workload_names *names)
{
	workload_names_free(monitor->names);
	monitor->names = names;
	analysis_configure(monitor->analysis, settings);
	stacks_enable(monitor->stacks, settings->workloads.symbols);
	profiler_set_rate(monitor->profiler, settings->sampler.rate_hz);
	users_refresh(monitor->users);
	sampler_configure(monitor->sampler, &settings->sampler);
	monitor->sampling = &settings->sampler;
	estimator_configure(monitor->estimator, monitor->sampler, monitor->sampling);
}

void monitor_take_counts(struct monitor *monitor, struct counter_report report, uint64_t now_ns)
{
	struct cpu_counts *counts = &monitor->counts;

	cpu_counts_read(counts, &report);
	if (!estimator_use_counters(monitor->estimator, counts->has_flops,
				    counts->has_instructions))
		return;
	monitor->now_ns = now_ns;
	sampler_drain(monitor->sampler, now_ns);
	counted_work_share_out(monitor->analysis, counts, now_ns);
}

void monitor_advance(struct monitor *monitor, uint64_t now_ns)
{
	drain(monitor, now_ns);
	sampler_maintain(monitor->sampler, now_ns);
	estimator_configure(monitor->estimator, monitor->sampler, monitor->sampling);
}

void monitor_finish(struct monitor *monitor)
{
	uint64_t deadline_ns = clock_ns(CLOCK_MONOTONIC) + FINISH_PATIENCE_NS;

	users_wait(monitor->users, NS_PER_S);
	workload_names_wait(monitor->names, NS_PER_S);
	resolver_wait(monitor->resolver, FINISH_PATIENCE_NS);
	stacks_finish(monitor->stacks);
	estimator_collect(monitor->estimator, NS_PER_S);
	analysis_end_all(monitor->analysis);
	for (judge(monitor); analysis_open_questions(monitor->analysis) > 0; judge(monitor)) {
		resolver_wait(monitor->resolver, FINISH_PATIENCE_NS);
		monitor->out_of_patience = clock_ns(CLOCK_MONOTONIC) > deadline_ns;
	}
}

static void describe_cpu(const struct monitor *monitor, unsigned cpu, struct cpu_record *ret)
{
	const struct sampler_totals *totals = sampler_totals(monitor->sampler, cpu);
	const struct mix *mix = analysis_cpu_mix(monitor->analysis, cpu);
	struct cpu_place place = host_place(monitor->options.host, cpu);

	*ret = (struct cpu_record){ .cpu = cpu,
				    .socket = place.socket,
				    .core = place.core,
				    .online =
					    cpu_list_has(host_online(monitor->options.host), cpu) };
	if (totals)
		ret->sampler = *totals;
	if (mix)
		ret->mix = *mix;
	estimator_report_cpu(monitor->estimator, ret);
	ret->mix.ns[CLASS_UNOBSERVED][WIDTH_NONE] += ret->sampler.unobserved_ns;
}

int monitor_report(struct monitor *monitor, struct snapshot *snapshot)
{
	struct source_status *sources = snapshot->status.sources;
	size_t count = 0;

	CPU_LIST_FOREACH(cpu, host_online(monitor->options.host))
		cpu_list_add(&monitor->cpus, cpu);
	struct cpu_record *records =
		reallocarray(monitor->records, cpu_list_count(&monitor->cpus), sizeof(*records));
	if (!records)
		return -ENOMEM;
	monitor->records = records;
	CPU_LIST_FOREACH(cpu, &monitor->cpus)
		describe_cpu(monitor, cpu, &records[count++]);

	snapshot->cpus = records;
	snapshot->cpu_count = count;
	sampler_status(monitor->sampler, &sources[SOURCE_INSTRUCTIONS], &sources[SOURCE_REGISTERS]);
	estimator_report(monitor->estimator, clock_ns(CLOCK_MONOTONIC), &snapshot->status);
	return analysis_report(monitor->analysis, snapshot);
}

struct analysis *monitor_analysis(const struct monitor *monitor)
{
	return monitor->analysis;
}

struct profiler *monitor_profiler(const struct monitor *monitor)
{
	return monitor->profiler;
}

struct resolver *monitor_resolver(const struct monitor *monitor)
{
	return monitor->resolver;
}

struct users *monitor_users(const struct monitor *monitor)
{
	return monitor->users;
}

struct sampler *monitor_sampler(const struct monitor *monitor)
{
	return monitor->sampler;
}

void monitor_free(struct monitor *monitor)
{
	if (!monitor)
		return;
	sd_event_source_disable_unref(monitor->timer);
	sd_event_source_disable_unref(monitor->captures);
	sd_event_source_disable_unref(monitor->answers);
	sampler_free(monitor->sampler);
	resolver_free(monitor->resolver);
	analysis_free(monitor->analysis);
	estimator_free(monitor->estimator);
	cpu_counts_done(&monitor->counts);
	profiler_free(monitor->profiler);
	stacks_free(monitor->stacks);
	workload_names_free(monitor->names);
	users_free(monitor->users);
	free(monitor->records);
	free(monitor);
}
