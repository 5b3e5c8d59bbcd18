/* Scenarios in simulated time. One CPU is sampled at 4 Hz, and at 199 Hz while the rule asks. */
#include "daemon/rules/episode.h"
#include "tests/unit/daemon/rules/thresholds.h"

/* What a thread's samples look like. */
struct behaviour {
	double eligible;    /* Of all samples. */
	double hits;	    /* Of the eligible ones. */
	unsigned bad_lanes; /* Of 8, in a hit. */
	bool overflowed;
};

static const struct behaviour clean = { .eligible = 0.8 };
static const struct behaviour saturated = { .eligible = 0.8, .hits = 1, .bad_lanes = 8 };

struct scenario {
	struct thresholds thresholds;
	struct episode episode;
	struct past past;
	uint64_t now_ns;
	uint64_t seed;
	unsigned healthy_threads; /* They take turns with thread 1, which has the behaviour. */
	unsigned changes;	  /* Of level. */
	enum level worst;
	double first_alert_s;
	uint64_t burst_samples;
};

static struct scenario scenario_for(enum finding_kind kind, uint64_t seed)
{
	return (struct scenario){ .thresholds = default_thresholds(),
				  .episode = { .kind = &kinds[kind] },
				  .now_ns = NS_PER_S,
				  .seed = seed };
}

static bool chance(struct scenario *s, double probability)
{
	return (double)(unit_random(&s->seed) >> 11) / 0x1p53 < probability;
}

static void take_sample(struct scenario *s, const struct behaviour *sick)
{
	uint32_t tid = 1 + (uint32_t)(unit_random(&s->seed) % (s->healthy_threads + 1));
	const struct behaviour *behaviour = tid == 1 ? sick : &clean;
	bool eligible = chance(s, behaviour->eligible),
	     hit = eligible && chance(s, behaviour->hits);
	struct raw_site raw = { .tid = tid };
	struct symptom symptom = {
		.time_ns = s->now_ns,
		.tid = tid,
		.tally = { 1, eligible, hit, behaviour->overflowed, eligible * UINT64_C(8),
			   (uint64_t)hit * behaviour->bad_lanes },
		.raw = &raw,
	};
	enum level before = s->episode.level;

	episode_add(&s->episode, &s->thresholds, &s->past, &symptom);
	episode_expire(&s->episode, &s->thresholds, s->now_ns);
	bool burst = episode_wants_samples(&s->episode, &s->thresholds, 0);
	uint64_t period_ns = NS_PER_S / (burst ? 199 : 4);

	s->past = (struct past){ s->past.samples + 1, s->past.eligible + eligible,
				 s->past.ns + period_ns };
	s->now_ns += period_ns;
	s->burst_samples += burst;
	s->changes += s->episode.level != before;
	s->worst = MAX(s->worst, s->episode.level);
	if (s->episode.level > LEVEL_INFO && s->first_alert_s == 0)
		s->first_alert_s = ns_to_seconds(s->now_ns) - 1;
}

static void run(struct scenario *s, struct behaviour behaviour, double seconds)
{
	for (uint64_t end_ns = s->now_ns + (uint64_t)(seconds * 1e9); s->now_ns < end_ns;)
		take_sample(s, &behaviour);
}

#define FOR_SEEDS(seed) for (uint64_t seed = 1; seed <= 30; seed++)

START_TEST(saturated_nan_is_critical_at_once_and_announced_once)
{
	FOR_SEEDS(seed) {
		struct scenario s = scenario_for(KIND_NAN, seed);

		run(&s, saturated, 120);
		ck_assert_int_eq(s.episode.level, LEVEL_CRITICAL);
		ck_assert_uint_eq(s.changes, 1);
		ck_assert_double_lt(s.first_alert_s, 2.5);
		ck_assert_uint_lt(s.burst_samples, 400);
	}
}
END_TEST

START_TEST(interpreter_with_little_arithmetic_is_judged_through_a_longer_burst)
{
	unsigned in_time = 0;

	FOR_SEEDS(seed) {
		struct scenario s = scenario_for(KIND_NAN, seed);

		run(&s, (struct behaviour){ .eligible = 0.05, .hits = 1, .bad_lanes = 5 }, 60);
		ck_assert_int_eq(s.episode.level, LEVEL_CRITICAL);
		in_time += s.first_alert_s < 12;
	}
	ck_assert_uint_ge(in_time, 27);
}
END_TEST

START_TEST(half_missing_data_never_alerts_and_rarely_bursts)
{
	FOR_SEEDS(seed) {
		struct scenario s = scenario_for(KIND_NAN, seed);

		run(&s, (struct behaviour){ .eligible = 0.11, .hits = 0.64, .bad_lanes = 3 }, 3600);
		ck_assert_int_eq(s.worst, LEVEL_INFO);
		ck_assert_uint_eq(s.changes, 1);
		ck_assert_uint_lt(s.burst_samples, s.past.samples / 10);
	}
}
END_TEST

START_TEST(mild_past_does_not_delay_a_fault_that_turns_severe)
{
	FOR_SEEDS(seed) {
		struct scenario s = scenario_for(KIND_NAN, seed);

		run(&s, (struct behaviour){ .eligible = 0.8, .hits = 0.64, .bad_lanes = 3 }, 600);
		run(&s, saturated, 30);
		ck_assert_int_eq(s.episode.level, LEVEL_CRITICAL);
	}
}
END_TEST

START_TEST(nan_after_a_clean_past_is_an_onset)
{
	const struct behaviour few = { .eligible = 0.8, .hits = 0.1, .bad_lanes = 1 };

	FOR_SEEDS(seed) {
		struct scenario s = scenario_for(KIND_NAN, seed);

		run(&s, clean, 60);
		run(&s, few, 20);
		ck_assert_int_eq(s.episode.level, LEVEL_WARNING);
		ck_assert_str_eq(s.episode.rule, RULE_ONSET);

		s = scenario_for(KIND_NAN, seed);
		run(&s, few, 300);
		ck_assert_int_eq(s.worst, LEVEL_INFO);
	}
}
END_TEST

START_TEST(rare_nan_that_was_always_there_is_seldom_taken_for_an_onset)
{
	unsigned alerts = 0;

	FOR_SEEDS(seed) {
		struct scenario s = scenario_for(KIND_NAN, seed);

		run(&s, (struct behaviour){ .eligible = 0.8, .hits = 0.001, .bad_lanes = 1 }, 3600);
		alerts += s.worst > LEVEL_INFO;
	}
	ck_assert_uint_le(alerts, 1);
}
END_TEST

START_TEST(inf_alerts_only_if_something_overflowed)
{
	struct behaviour overflowing = saturated;
	struct scenario s = scenario_for(KIND_INF, 1);

	run(&s, clean, 60);
	run(&s, (struct behaviour){ .eligible = 0.4, .hits = 0.2, .bad_lanes = 3 }, 60);
	ck_assert_int_eq(s.worst, LEVEL_INFO);

	overflowing.overflowed = true;
	run(&s, overflowing, 30);
	ck_assert_int_eq(s.episode.level, LEVEL_WARNING);
}
END_TEST

START_TEST(one_sick_thread_among_many_is_found_and_blamed)
{
	FOR_SEEDS(seed) {
		struct scenario s = scenario_for(KIND_NAN, seed);
		struct diagnosis diagnosis;

		s.healthy_threads = 7;
		run(&s, saturated, 30);
		episode_diagnose(&s.episode, &diagnosis);
		ck_assert_int_eq(diagnosis.level, LEVEL_CRITICAL);
		ck_assert_uint_eq(diagnosis.raw->tid, 1);
		ck_assert_double_eq(diagnosis.evidence.lane_share, 1);
	}
}
END_TEST

START_TEST(denormal_severity_follows_the_share_of_time)
{
	const struct {
		double share;
		enum level level;
	} cases[] = { { 0.04, LEVEL_INFO }, { 0.17, LEVEL_WARNING }, { 0.6, LEVEL_CRITICAL } };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct scenario s = scenario_for(KIND_DENORMAL, 1);

		run(&s, (struct behaviour){ 1, cases[i].share, 8, false }, 120);
		ck_assert_int_eq(s.episode.level, cases[i].level);
	}
}
END_TEST

START_TEST(share_that_sits_on_a_threshold_does_not_flap)
{
	FOR_SEEDS(seed) {
		struct scenario s = scenario_for(KIND_DIRTY_UPPER, seed);

		run(&s, (struct behaviour){ 1, 0.11, 0, false }, 3600);
		ck_assert_uint_le(s.changes, 1);
	}
}
END_TEST

START_TEST(moment_of_subnormals_proves_nothing)
{
	struct scenario s = scenario_for(KIND_DENORMAL, 1);

	for (int i = 0; i < 20; i++) {
		run(&s, saturated, 0.4);
		run(&s, clean, 20);
	}
	ck_assert_int_le(s.worst, LEVEL_INFO);
}
END_TEST

START_TEST(finding_ends_after_the_fault_and_then_holds_across_such_gaps)
{
	struct scenario s = scenario_for(KIND_NAN, 1);

	run(&s, saturated, 10);
	run(&s, clean, 25);
	ck_assert_int_eq(s.episode.level, LEVEL_CRITICAL);
	run(&s, clean, 25);
	ck_assert_int_eq(s.episode.level, LEVEL_NONE);

	for (int i = 0; i < 10; i++) {
		run(&s, saturated, 30);
		run(&s, clean, 50);
	}
	ck_assert_uint_eq(s.changes, 3);
}
END_TEST

START_TEST(short_process_is_judged_when_it_ends)
{
	struct scenario s = scenario_for(KIND_NAN, 1);

	run(&s, saturated, 0.8);
	ck_assert_int_eq(s.episode.level, LEVEL_NONE);
	episode_conclude(&s.episode, &s.thresholds, &s.past);
	ck_assert_int_eq(s.episode.level, LEVEL_CRITICAL);
}
END_TEST

START_TEST(avx512_is_a_warning_only_by_policy)
{
	struct scenario s = scenario_for(KIND_AVX512, 1);

	run(&s, (struct behaviour){ 1, 0.05, 0, false }, 30);
	ck_assert_int_eq(s.episode.level, LEVEL_INFO);
	s.thresholds.forbid_avx512 = true;
	run(&s, (struct behaviour){ 1, 0.05, 0, false }, 1);
	ck_assert_int_eq(s.episode.level, LEVEL_WARNING);
	ck_assert_uint_eq(s.burst_samples, 0);
}
END_TEST

UNIT_SUITE("episode", saturated_nan_is_critical_at_once_and_announced_once,
	   interpreter_with_little_arithmetic_is_judged_through_a_longer_burst,
	   half_missing_data_never_alerts_and_rarely_bursts,
	   mild_past_does_not_delay_a_fault_that_turns_severe, nan_after_a_clean_past_is_an_onset,
	   rare_nan_that_was_always_there_is_seldom_taken_for_an_onset,
	   inf_alerts_only_if_something_overflowed, one_sick_thread_among_many_is_found_and_blamed,
	   denormal_severity_follows_the_share_of_time,
	   share_that_sits_on_a_threshold_does_not_flap, moment_of_subnormals_proves_nothing,
	   finding_ends_after_the_fault_and_then_holds_across_such_gaps,
	   short_process_is_judged_when_it_ends, avx512_is_a_warning_only_by_policy)
