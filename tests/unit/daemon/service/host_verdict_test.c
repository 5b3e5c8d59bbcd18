#include "daemon/service/host_verdict.h"
#include "tests/unit/unit.h"

/* Ten seconds of a host with one CPU, which has one process and one finding at most. */
struct scene {
	enum host_reason reason;
	enum verdict verdict;
	double observed, unobserved, healthy; /* In CPUs. */
	bool is_left_out, registers_are_down;
	unsigned dropped;
	enum severity severity;
	enum finding_state state;
};

static const struct scene scenes[] = {
	{ HOST_NO_FAULTS, VERDICT_HEALTHY, .observed = 1, .healthy = 0.9 },
	{ HOST_FEW_SAMPLES, VERDICT_UNKNOWN, .observed = 1, .healthy = 0.3 },
	{ HOST_IDLE, VERDICT_UNKNOWN, .observed = 0.05, .healthy = 0.05 },
	{ HOST_UNOBSERVED, VERDICT_UNKNOWN, .observed = 0.5, .unobserved = 0.5, .healthy = 0.5 },
	{ HOST_CPUS_LEFT_OUT, VERDICT_UNKNOWN, .unobserved = 1, .is_left_out = true },
	{ HOST_NOT_SAMPLING, VERDICT_UNKNOWN, .unobserved = 1, .registers_are_down = true },
	{ HOST_FAULTS_NOT_LISTED, VERDICT_SICK, .observed = 1, .healthy = 0.9, .dropped = 1 },
	{ HOST_FAULTS, VERDICT_SICK, .observed = 1, .healthy = 0.9, .severity = SEVERITY_WARNING },
	{ HOST_FAULTS_SILENCED, VERDICT_UNKNOWN, .observed = 1, .healthy = 0.9,
	  .severity = SEVERITY_CRITICAL, .state = STATE_SILENCED },
	{ HOST_NO_FAULTS, VERDICT_HEALTHY, .observed = 1, .healthy = 0.9,
	  .severity = SEVERITY_CRITICAL, .state = STATE_RESOLVED },
};

static struct snapshot_status play(const struct scene *scene, unsigned seconds)
{
	struct cpu_record cpu = { .sampler.sampled = !scene->is_left_out };
	struct process_record process = { .verdict = VERDICT_HEALTHY, .cpus = scene->healthy };
	struct finding finding = { .severity = scene->severity, .state = scene->state };
	struct snapshot snapshot = { .cpus = &cpu, .processes = &process, .findings = &finding };
	struct host_judge judge = { 0 };

	snapshot.cpu_count = snapshot.process_count = snapshot.finding_count = 1;
	snapshot.status.interval_ns = NS_PER_S;
	snapshot.status.findings_dropped = scene->dropped;
	snapshot.status.sources[SOURCE_REGISTERS].up = !scene->registers_are_down;
	while (seconds-- > 0) {
		cpu.mix.ns[CLASS_FP_ADD][WIDTH_256] += (uint64_t)(1e9 * scene->observed);
		cpu.mix.ns[CLASS_UNOBSERVED][WIDTH_NONE] += (uint64_t)(1e9 * scene->unobserved);
		snapshot.status.monotonic_ns += NS_PER_S;
		host_judge(&judge, &snapshot);
	}
	return snapshot.status;
}

START_TEST(host_is_healthy_only_on_evidence_and_says_why_not)
{
	for (const struct scene *scene = scenes; scene < scenes + ARRAY_LEN(scenes); scene++) {
		struct snapshot_status status = play(scene, 10);

		ck_assert_str_eq(host_reason_names[status.verdict_reason],
				 host_reason_names[scene->reason]);
		ck_assert_int_eq(status.verdict, scene->verdict);
	}
	ck_assert_int_eq(play(scenes, 1).verdict_reason, HOST_MEASURING);
}
END_TEST

UNIT_SUITE("host_verdict", host_is_healthy_only_on_evidence_and_says_why_not)
