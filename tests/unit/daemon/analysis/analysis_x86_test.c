/* The whole analysis on hand-made captures, for what this machine's CPU or size cannot show. */
#include "daemon/analysis/analysis.h"
#include "daemon/workloads/workload_names.h"
#include "tests/unit/unit.h"

#include <vecmond/settings.h>

#define FIRST_PID 5000000 /* Above any real one. */
#define PERIOD_NS (90 * NS_PER_MS)

static const uint8_t multiply_zmm[] = { 0x62, 0xf1, 0x7c, 0x48, 0x59, 0xc0 };
/* vpxord ymm16, ymm16, ymm16, as in glibc's string functions. */
static const uint8_t clear_ymm16[] = { 0x62, 0xa1, 0x7d, 0x20, 0xef, 0xc0 };

struct bench {
	struct settings *settings;
	struct analysis *analysis;
	struct baselines no_saved_run;
	struct snapshot snapshot;
};

static void bench_done(struct bench *bench)
{
	analysis_free(bench->analysis);
	settings_free(bench->settings);
}

static void start(struct bench *bench, const char *setting)
{
	const char *overrides[] = { "workloads.symbols=no", setting };
	struct settings_origin origin = { "/dev/null", overrides, ARRAY_LEN(overrides) };
	struct workload_names *names;
	struct problem problem;

	ck_assert_int_eq(settings_load(&origin, &problem, &bench->settings), 0);
	ck_assert_int_eq(workload_names_new(&bench->settings->workloads, &names), 0);
	ck_assert_int_eq(
		analysis_new(&(struct analysis_options){ .saved_run = &bench->no_saved_run },
			     &bench->analysis),
		0);
	analysis_configure(bench->analysis, bench->settings, names);
}

static void sample(struct bench *bench, unsigned process, const uint8_t instruction[6], int count)
{
	static const struct vector_registers zeros = { .vector_count = 32,
						       .vector_bytes = 64,
						       .mask_count = 8 };
	struct capture capture = {
		.task = { .pid = FIRST_PID + process, .tid = FIRST_PID + process },
		.cpu = process % 512,
		.weight_ns = PERIOD_NS,
		.isa = ISA_X86_64,
		.location = { .mapping = MAPPING_ANONYMOUS, .address = 0x10000 },
		.code = { .before = CAPTURE_CODE_BEFORE, .after = CAPTURE_CODE_AFTER },
		.registers = &zeros,
	};

	snprintf(capture.task.command, sizeof(capture.task.command), "job-%u", process);
	for (size_t i = 0; i < sizeof(capture.code.bytes); i++)
		capture.code.bytes[i] = instruction[i % 6];
	for (int i = 0; i < count; i++) {
		capture.time_ns = clock_ns(CLOCK_MONOTONIC);
		analysis_take(bench->analysis, &capture);
	}
}

static const struct snapshot *finish(struct bench *bench)
{
	analysis_finish(bench->analysis);
	ck_assert_int_eq(analysis_report(bench->analysis, &bench->snapshot), 0);
	return &bench->snapshot;
}

START_TEST(brief_use_of_zmm_counts_as_512_bits_and_high_registers_do_not)
{
	const char *const policies[] = { "findings.forbid_avx512=no",
					 "findings.forbid_avx512=yes" };

	for (enum severity severity = SEVERITY_INFO; severity <= SEVERITY_WARNING; severity++) {
		CLEANUP(bench_done) struct bench bench = { 0 };

		start(&bench, policies[severity]);
		sample(&bench, 0, clear_ymm16, 200);
		sample(&bench, 1, clear_ymm16, 200);
		sample(&bench, 1, multiply_zmm, 4);

		const struct snapshot *snapshot = finish(&bench);
		ck_assert_uint_eq(snapshot->finding_count, 1);
		ck_assert_int_eq(snapshot->findings[0].kind, KIND_AVX512);
		ck_assert_int_eq(snapshot->findings[0].severity, severity);
		ck_assert_uint_eq(snapshot->findings[0].owner.pid, FIRST_PID + 1);
		ck_assert_str_eq(snapshot->findings[0].site.object, "[anon]");
		ck_assert(!snapshot->findings[0].site.has_offset);
		ck_assert_uint_eq(mix_of_width(analysis_cpu_mix(bench.analysis, 0), WIDTH_512), 0);
	}
}
END_TEST

START_TEST(crowd_of_processes_stays_within_the_caps_and_no_time_is_lost)
{
	CLEANUP(bench_done) struct bench bench = { 0 };
	struct mix total = { 0 };

	start(&bench, "limits.processes=500");
	for (unsigned process = 0; process < 2000; process++)
		sample(&bench, process, clear_ymm16, 2);

	const struct snapshot *snapshot = finish(&bench);
	for (size_t i = 0; i < snapshot->workload_count; i++)
		mix_add(&total, &snapshot->workloads[i].mix);
	ck_assert_uint_eq(mix_total(&total), 4000 * PERIOD_NS);
	ck_assert_uint_le(snapshot->workload_count, bench.settings->limits.label_sets + 1);
	ck_assert_str_eq(snapshot->workloads[snapshot->workload_count - 1].command, "other");
	ck_assert_uint_eq(snapshot->process_count, 500);
	ck_assert_uint_eq(snapshot->status.overflows[LIMIT_PROCESSES], 1500);
	ck_assert_int_eq(snapshot->processes[0].verdict, VERDICT_UNKNOWN);
}
END_TEST

UNIT_SUITE("analysis", brief_use_of_zmm_counts_as_512_bits_and_high_registers_do_not,
	   crowd_of_processes_stays_within_the_caps_and_no_time_is_lost)
