#include "tests/fakes/sample_snapshot.h"

#include <vecmond/text.h>

#include <assert.h>

#define NOW_NS (1798192800 * NS_PER_S)

static const struct mix mix = { .ns = { [CLASS_FP_FMA][WIDTH_256] = 1500 * NS_PER_MS,
					[CLASS_KERNEL][WIDTH_NONE] = 250 * NS_PER_MS } };

static const struct finding finding = {
	.id = "00000000000000aa",
	.kind = KIND_NAN,
	.severity = SEVERITY_CRITICAL,
	.last_seen_ns = NOW_NS,
	.owner = { .pid = 7, .command = "python3", .workload = "train.service" },
	.site.offset = 0x40,
	.suspect_count = 1,
};

static const struct sample fixed_parts = {
	.snapshot.status = { .time_ns = NOW_NS,
			     .microarch = "zen4",
			     .scope = "host",
			     .process_labels = true,
			     .sources[SOURCE_REGISTERS] = { .up = true, .backend = "bpf" },
			     .penalties = { .denormal = 20.5 },
			     .budget = 0.005 },
	.events = { [SAMPLE_CLOCK] = { "cpu-clock", .unit = "nanoseconds" },
		    [SAMPLE_CYCLES] = { "cycles", .unit = "cycles" },
		    [SAMPLE_FLOPS] = { "flops", .precision = "f64", .width = "256" },
		    [SAMPLE_ADDS] = { "vec-adds", .unit = "uops" },
		    [SAMPLE_ASSISTS] = { "fp-assists", .unit = "uops" },
		    [SAMPLE_EXTRA] = { "cpu/event=0xc7,umask=0x01/", .extra = true } },
	.pmu = { "cpu", .precise_level = 2, .cores = 2, .cpus = 4, .peak_f64 = 16 },
	.hot_site = { .class = CLASS_FP_FMA, .share = 0.5 },
};

static void *zeroed(size_t count, size_t size)
{
	void *records = calloc(count, size);

	assert(records);
	return records;
}

static void add_cpus(struct sample *sample, size_t count)
{
	sample->cpus = zeroed(count, sizeof(*sample->cpus));
	sample->groups = zeroed(count, sizeof(*sample->groups));
	sample->counts = zeroed(count * SAMPLE_EVENT_COUNT, sizeof(*sample->counts));

	for (uint32_t cpu = 0; cpu < count; cpu++) {
		sample->cpus[cpu] =
			(struct cpu_record){ cpu,
					     cpu % 2,
					     cpu / 4,
					     true,
					     { .sampled = true, .misses[MISS_EXITED] = 1 },
					     mix,
					     { [CLASS_FP_FMA] = 4e9 } };
		sample->groups[cpu] = (struct group_record){ cpu, "fp", 2 * NS_PER_S, NS_PER_S };
		for (uint32_t event = 0; event < SAMPLE_EVENT_COUNT; event++)
			sample->counts[cpu * SAMPLE_EVENT_COUNT + event] =
				(struct count_record){ cpu, event, 1000.0 * (cpu + 1), 1, 0.5 };
	}
	sample->snapshot.cpus = sample->cpus;
	sample->snapshot.cpu_count = count;
	sample->snapshot.counters = (struct counter_report){
		sample->events, SAMPLE_EVENT_COUNT,
		sample->counts, count * SAMPLE_EVENT_COUNT,
		sample->groups, count,
		&sample->pmu,	1,
	};
}

static void add_processes(struct sample *sample, size_t count)
{
	sample->workloads = zeroed(count, sizeof(*sample->workloads));
	sample->processes = zeroed(count, sizeof(*sample->processes));

	for (size_t i = 0; i < count; i++) {
		sample->workloads[i] =
			(struct workload_record){ .command = "job",
						  .mix = mix,
						  .improvable_ns[REASON_SCALAR] = NS_PER_S,
						  .flops.estimated = 4e9 };
		TEXT_FORMAT(sample->workloads[i].workload, "job-%zu.service", i);
		sample->processes[i] = (struct process_record){ finding.owner, .site_count = 1 };
	}
	sample->snapshot.workloads = sample->workloads;
	sample->snapshot.processes = sample->processes;
	sample->snapshot.workload_count = sample->snapshot.process_count = count;
	sample->snapshot.hot_sites = &sample->hot_site;
	sample->snapshot.hot_site_count = 1;
}

struct sample *sample_new(size_t cpu_count, size_t process_count)
{
	struct sample *sample = zeroed(1, sizeof(*sample));

	*sample = fixed_parts;
	add_cpus(sample, cpu_count);
	add_processes(sample, process_count);
	sample->hot_site.site.symbol = string_intern(&sample->snapshot.strings, "dgemm");
	sample->findings[0] = finding;
	sample->findings[0].site.object =
		string_intern(&sample->snapshot.strings, "/usr/lib/libblas.so");
	sample->job = (struct job_record){
		string_intern(&sample->snapshot.strings, "81"),
		.started_ns = NOW_NS,
		.finding_count = 1,
		.has_series = true,
		.operations = { .cpu_seconds = 1, .float_seconds = 1, .covered_seconds = 1 },
	};
	sample->snapshot.jobs = &sample->job;
	sample->snapshot.job_count = 1;
	sample->findings[1] = sample->findings[0];
	sample->snapshot.findings = sample->findings;
	sample->snapshot.finding_count = ARRAY_LEN(sample->findings);
	return sample;
}

void sample_free(struct sample *sample)
{
	string_table_done(&sample->snapshot.strings);
	free(sample->counts);
	free(sample->groups);
	free(sample->cpus);
	free(sample->workloads);
	free(sample->processes);
	free(sample);
}
