#include "daemon/pipeline/monitor.h"

#include <vecmond/host.h>
#include <vecmond/settings.h>

#include <errno.h>

struct monitor {
	struct monitor_options options;
	struct analysis *analysis;
	struct sampler *sampler;
	sd_event_source *timer;
	sd_event_source *captures;
	sd_event_source *answers;
	struct cpu_list cpus; /* Every one that has been online. */
	struct cpu_record *records;
	uint64_t now_ns;
};

DEFINE_CLEANUP(struct monitor *, monitor_free)

static void take_capture(void *context, const struct capture *capture)
{
	struct monitor *monitor = context;

	if (analysis_take(monitor->analysis, capture))
		sampler_burst(monitor->sampler, capture->cpu, monitor->now_ns);
}

static void drain(struct monitor *monitor, uint64_t now_ns)
{
	monitor->now_ns = now_ns;
	uint64_t wait_ns = sampler_drain(monitor->sampler, now_ns);
	analysis_judge(monitor->analysis, now_ns);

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
					    .context = monitor };
	int r = analysis_new(&options->analysis, &monitor->analysis);
	if (r >= 0)
		r = sampler_new(&sampling, &monitor->sampler);
	if (r >= 0)
		r = timer_add(loop, on_timer, monitor, &monitor->timer);
	if (r >= 0)
		r = sd_event_add_io(loop, &monitor->captures, sampler_fd(monitor->sampler), EPOLLIN,
				    on_readable, monitor);
	if (r >= 0)
		r = sd_event_add_io(loop, &monitor->answers, analysis_fd(monitor->analysis),
				    EPOLLIN, on_readable, monitor);
	if (r < 0)
		return r;
	*ret = MOVE(monitor);
	return 0;
}

void monitor_configure(struct monitor *monitor, const struct settings *settings,
		       struct workload_names *names)
{
	analysis_configure(monitor->analysis, settings, names);
	sampler_configure(monitor->sampler, &settings->sampler);
}

void monitor_advance(struct monitor *monitor, uint64_t now_ns)
{
	drain(monitor, now_ns);
	sampler_maintain(monitor->sampler, now_ns);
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
	return analysis_report(monitor->analysis, snapshot);
}

struct analysis *monitor_analysis(const struct monitor *monitor)
{
	return monitor->analysis;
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
	analysis_free(monitor->analysis);
	free(monitor->records);
	free(monitor);
}
