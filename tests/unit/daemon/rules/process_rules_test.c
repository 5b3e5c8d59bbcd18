/* Scenarios in simulated time. One CPU is sampled at 4 Hz, and at 199 Hz while the rules ask. */
#include "daemon/rules/process_rules.h"
#include "tests/unit/daemon/rules/thresholds.h"

#define READ (TRAIT_FED | TRAIT_MULTIPLIED | TRAIT_FIRST_LANE | TRAIT_LOADED)
#define USED (READ | TRAIT_CARRIED)
#define COMPUTED (USED | TRAIT_GENERATED)
#define MISSING (USED | TRAIT_MARKED)
#define SUMMED_MISSING (TRAIT_FED | TRAIT_FIRST_LANE | TRAIT_MARKED)
#define OVERFLOWED (USED | TRAIT_POSITIVE)
#define MASK (TRAIT_FED | TRAIT_FIRST_LANE)

/* What a thread's samples look like. */
struct behaviour {
	double eligible;    /* Of all samples. */
	double hits;	    /* Of the eligible ones. */
	uint16_t bad_lanes; /* Of 8, in a hit. */
	unsigned traits;
	bool comes_back; /* Its hits are in the memory that has numbers at other times. */
};

static const struct behaviour clean = { .eligible = 0.8 };
static const struct behaviour saturated = { 0.8, 1, 8, COMPUTED, false };

struct scenario {
	enum finding_kind kind;
	enum isa isa;
	struct thresholds thresholds;
	struct process_rules rules;
	struct diagnosis found;
	bool shows_no_memory; /* Its samples never fall before a load. */
	bool followed;
	bool has_no_budget; /* For a burst. */
	uint64_t now_ns;
	uint64_t seed;
	unsigned healthy_threads; /* They take turns with thread 1, which has the behaviour. */
	unsigned changes;	  /* Of level. */
	enum level worst;
	double first_alert_s;
	uint64_t burst_samples;
	bool vouched; /* At any time. */
};

static void scenario_done(struct scenario *s)
{
	symptoms_done(&s->rules.symptoms);
}

#define SCENARIO(name, its_kind, its_seed)                                                         \
	CLEANUP(scenario_done)                                                                     \
	struct scenario name = { .kind = (its_kind),                                               \
				 .isa = ISA_X86_64,                                                \
				 .thresholds = default_thresholds(),                               \
				 .rules.match.looked_up = true,                                    \
				 .now_ns = NS_PER_S,                                               \
				 .seed = (its_seed) }

static bool chance(struct scenario *s, double probability)
{
	return (double)(unit_random(&s->seed) >> 11) / 0x1p53 < probability;
}

static struct observation observe(struct scenario *s, const struct behaviour *behaviour)
{
	struct observation seen = { .class = CLASS_NON_VECTOR };

	if (!chance(s, behaviour->eligible))
		return seen;
	seen = (struct observation){
		.class = CLASS_FP_MUL, .lanes = 8, .results = 8, .finite = true
	};
	seen.block_count = !s->shows_no_memory;
	seen.blocks[0] = (struct data_block){ .ids = { 1, 1 } };
	if (!chance(s, behaviour->hits))
		return seen;
	seen.blocks[0].ids[0] = seen.blocks[0].ids[1] = behaviour->comes_back ? 1 : 2;
	seen.blocks[0].nan = s->kind == KIND_NAN;
	seen.blocks[0].inf = s->kind == KIND_INF;

	struct lane_hits *by_kind[KIND_COUNT] = {
		[KIND_NAN] = &seen.nan, [KIND_INF] = &seen.inf, [KIND_DENORMAL] = &seen.denormal
	};
	seen.class = behaviour->traits == SUMMED_MISSING ? CLASS_FP_ADD : CLASS_FP_MUL;
	seen.finite = behaviour->bad_lanes < 8;
	seen.dirty_upper = s->kind == KIND_DIRTY_UPPER;
	seen.width = s->kind == KIND_AVX512 ? WIDTH_512 : WIDTH_256;
	if (by_kind[s->kind])
		*by_kind[s->kind] =
			(struct lane_hits){ .lanes = behaviour->bad_lanes,
					    .results = behaviour->bad_lanes,
					    .traits = behaviour->traits |
						      (seen.finite ? TRAIT_PARTIAL : 0) };
	return seen;
}

static void judge(struct scenario *s)
{
	enum level before = s->found.level;

	process_rules_diagnose(&s->rules, s->kind, &s->thresholds, s->now_ns, &s->found);
	s->changes += s->found.level != before;
	s->worst = MAX(s->worst, s->found.level);
	s->vouched |= process_rules_vouch(&s->rules, &s->thresholds, s->now_ns);
	if (s->found.level > LEVEL_INFO && s->first_alert_s == 0)
		s->first_alert_s = ns_to_seconds(s->now_ns) - 1;
}

static void take_sample(struct scenario *s, const struct behaviour *sick)
{
	static const struct vector_registers registers;
	static const struct symptoms no_pool;
	uint32_t tid = 1 + (uint32_t)(unit_random(&s->seed) % (s->healthy_threads + 1));
	struct observation seen = observe(s, tid == 1 ? sick : &clean);
	struct capture capture = { .task.tid = tid,
				   .time_ns = s->now_ns,
				   .weight_ns = NS_PER_S / (s->followed ? 199 : 4),
				   .isa = s->isa,
				   .location.address = unit_random(&s->seed) % 8,
				   .registers = &registers };

	process_rules_add(&s->rules, &s->thresholds, &(struct sample){ &capture, &seen });
	judge(s);
	s->followed =
		!s->has_no_budget && process_rules_interest(&s->rules, &no_pool, &s->thresholds, 1);
	s->burst_samples += s->followed;
	s->now_ns += NS_PER_S / (s->followed ? 199 : 4);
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
		SCENARIO(s, KIND_NAN, seed);

		run(&s, saturated, 120);
		ck_assert_int_eq(s.found.level, LEVEL_CRITICAL);
		ck_assert_uint_eq(s.changes, 1);
		ck_assert_double_lt(s.first_alert_s, 2.5);
		ck_assert_uint_lt(s.burst_samples, 450);
	}
}
END_TEST

START_TEST(interpreter_with_little_arithmetic_is_judged_through_a_longer_burst)
{
	unsigned in_time = 0;

	FOR_SEEDS(seed) {
		SCENARIO(s, KIND_NAN, seed);

		run(&s,
		    (struct behaviour){
			    .eligible = 0.05, .hits = 1, .bad_lanes = 8, .traits = COMPUTED },
		    60);
		ck_assert_int_eq(s.found.level, LEVEL_CRITICAL);
		in_time += s.first_alert_s < 12;
	}
	ck_assert_uint_ge(in_time, 27);
}
END_TEST

START_TEST(missing_values_are_info_whatever_their_share_and_whenever_they_come)
{
	const struct behaviour missing[] = { { 0.11, 0.64, 3, MISSING, false },
					     { 0.8, 1, 7, MISSING, false },
					     { 0.8, 0.7, 8, MISSING, false },
					     { 0.8, 0.97, 8, MISSING, false } };

	FOR_SEEDS(seed) {
		SCENARIO(s, KIND_NAN, seed);

		s.isa = seed % 3 ? ISA_X86_64 : ISA_ARM64;
		run(&s, clean, seed % 5 ? 60 : 0);
		run(&s, missing[seed % ARRAY_LEN(missing)], 1800);
		ck_assert_int_eq(s.worst, LEVEL_INFO);
		ck_assert_uint_eq(s.changes, 1);
		ck_assert_uint_lt(s.burst_samples, s.rules.symptoms.past.samples / 4);

		/* On arm64, whole vectors of missing values cannot be told from a stuck search. */
		bool is_doubtful =
			s.isa == ISA_ARM64 && missing[seed % ARRAY_LEN(missing)].bad_lanes == 8;
		ck_assert(process_rules_vouch(&s.rules, &s.thresholds, s.now_ns) == !is_doubtful);
	}
}
END_TEST

START_TEST(missing_values_that_fill_a_sum_are_info)
{
	FOR_SEEDS(seed) {
		SCENARIO(s, KIND_NAN, seed);

		run(&s, (struct behaviour){ 0.9, 1, 8, SUMMED_MISSING, false }, 120);
		process_rules_conclude(&s.rules, &s.thresholds, true);
		judge(&s);
		ck_assert_int_eq(s.worst, LEVEL_INFO);
		ck_assert_uint_lt(s.burst_samples, 1000);
		ck_assert(!s.vouched);

		run(&s, (struct behaviour){ 0.9, 0.9, 8, SUMMED_MISSING, false }, 60);
		ck_assert(s.vouched && s.worst == LEVEL_INFO);
	}
}
END_TEST

START_TEST(missing_value_that_takes_over_is_critical_even_where_bits_tell_nothing)
{
	FOR_SEEDS(seed) {
		SCENARIO(s, KIND_NAN, seed);

		s.isa = seed % 2 ? ISA_X86_64 : ISA_ARM64;
		run(&s, (struct behaviour){ 0.8, 1, 8, MISSING, false }, 10);
		ck_assert_int_eq(s.found.level, LEVEL_CRITICAL);
		ck_assert(!s.vouched);
	}
}
END_TEST

START_TEST(computed_nans_in_a_third_of_the_lanes_warn_from_the_start)
{
	FOR_SEEDS(seed) {
		SCENARIO(s, KIND_NAN, seed);

		s.shows_no_memory = seed % 2;
		run(&s, (struct behaviour){ 0.8, 1, 3, COMPUTED, false }, 10);
		ck_assert_int_eq(s.found.level, LEVEL_WARNING);
		ck_assert_str_eq(s.found.evidence.rule, "computed");
	}
}
END_TEST

START_TEST(nans_that_stay_in_their_memory_warn_and_those_that_come_and_go_never_do)
{
	FOR_SEEDS(seed) {
		SCENARIO(solver, KIND_NAN, seed);
		run(&solver, (struct behaviour){ 0.8, 1.0 / 6, 8, COMPUTED, false }, 60);
		ck_assert_int_eq(solver.found.level, LEVEL_WARNING);

		SCENARIO(search, KIND_NAN, seed);
		run(&search, clean, seed % 2 ? 60 : 0);
		run(&search, (struct behaviour){ 0.8, seed % 3 ? 1.0 / 6 : 0.5, 8, COMPUTED, true },
		    1800);
		ck_assert_int_eq(search.worst, LEVEL_INFO);
	}
}
END_TEST

START_TEST(search_that_never_comes_back_again_is_critical)
{
	FOR_SEEDS(seed) {
		SCENARIO(s, KIND_NAN, seed);

		run(&s, (struct behaviour){ 0.8, 1.0 / 6, 8, COMPUTED, true }, 600);
		run(&s, (struct behaviour){ 0.8, 1, 8, COMPUTED, true }, 40);
		ck_assert_int_eq(s.found.level, LEVEL_CRITICAL);
	}
}
END_TEST

START_TEST(nans_that_are_blended_away_are_info_even_in_every_lane)
{
	const unsigned guarded = (COMPUTED & ~(TRAIT_LOADED | TRAIT_CARRIED)) | TRAIT_CHOSEN;
	SCENARIO(s, KIND_NAN, 1);

	run(&s, (struct behaviour){ 0.8, 1, 8, guarded, false }, 120);
	process_rules_conclude(&s.rules, &s.thresholds, true);
	judge(&s);
	ck_assert_int_eq(s.worst, LEVEL_INFO);
	ck_assert_str_eq(s.found.evidence.nature, "discarded");
}
END_TEST

START_TEST(long_stretch_of_missing_data_is_unknown_unless_it_feeds_a_state)
{
	SCENARIO(s, KIND_NAN, 1);

	run(&s, clean, 60);
	run(&s, (struct behaviour){ 0.8, 1, 8, READ | TRAIT_MARKED, true }, 600);
	ck_assert(!process_rules_vouch(&s.rules, &s.thresholds, s.now_ns));
	process_rules_conclude(&s.rules, &s.thresholds, true);
	judge(&s);
	ck_assert_int_eq(s.worst, LEVEL_INFO);

	SCENARIO(spoiled, KIND_NAN, 1);
	run(&spoiled, clean, 60);
	run(&spoiled, (struct behaviour){ 0.8, 1, 8, MISSING, true }, 20);
	ck_assert_int_eq(spoiled.found.level, LEVEL_CRITICAL);
}
END_TEST

START_TEST(process_that_ends_in_nans_is_critical_though_no_burst_was_left_for_them)
{
	SCENARIO(s, KIND_NAN, 1);

	for (int i = 0; i < 1500; i++) {
		take_sample(&s, &clean);
		s.now_ns -= NS_PER_S / 4 - NS_PER_MS;
	}
	s.has_no_budget = true;
	run(&s, saturated, 4);
	process_rules_conclude(&s.rules, &s.thresholds, true);
	judge(&s);
	ck_assert_int_eq(s.found.level, LEVEL_CRITICAL);
}
END_TEST

START_TEST(mild_past_does_not_delay_a_fault_that_turns_severe)
{
	FOR_SEEDS(seed) {
		SCENARIO(s, KIND_NAN, seed);

		run(&s, (struct behaviour){ 0.8, 0.64, 3, MISSING, false }, 600);
		run(&s, saturated, 30);
		ck_assert_int_eq(s.found.level, LEVEL_CRITICAL);
	}
}
END_TEST

START_TEST(nan_after_a_clean_past_is_an_onset)
{
	const struct behaviour few = { 0.8, 0.1, 1, COMPUTED, false };

	FOR_SEEDS(seed) {
		SCENARIO(s, KIND_NAN, seed);

		run(&s, clean, 60);
		run(&s, few, 20);
		ck_assert_int_eq(s.found.level, LEVEL_WARNING);
		ck_assert_str_eq(s.found.evidence.rule, "onset");

		SCENARIO(always, KIND_NAN, seed);
		run(&always, few, 300);
		ck_assert_int_eq(always.worst, LEVEL_INFO);
	}
}
END_TEST

START_TEST(rare_nan_that_was_always_there_is_seldom_taken_for_an_onset)
{
	unsigned alerts = 0;

	FOR_SEEDS(seed) {
		SCENARIO(s, KIND_NAN, seed);

		run(&s, (struct behaviour){ 0.8, 0.001, 1, COMPUTED, false }, 3600);
		alerts += s.worst > LEVEL_INFO;
	}
	ck_assert_uint_le(alerts, 1);
}
END_TEST

START_TEST(inf_alerts_only_if_something_overflowed)
{
	SCENARIO(s, KIND_INF, 1);

	run(&s, clean, 60);
	run(&s, (struct behaviour){ 0.8, 0.95, 8, MASK, false }, 60);
	ck_assert_int_eq(s.worst, LEVEL_INFO);

	run(&s, (struct behaviour){ 0.8, 1, 8, OVERFLOWED, false }, 30);
	ck_assert_int_eq(s.found.level, LEVEL_WARNING);
}
END_TEST

START_TEST(one_sick_thread_among_many_is_found_and_blamed)
{
	FOR_SEEDS(seed) {
		SCENARIO(s, KIND_NAN, seed);

		s.healthy_threads = 7;
		run(&s, saturated, 30);
		ck_assert_int_eq(s.found.level, LEVEL_CRITICAL);
		ck_assert_uint_eq(s.found.raw->tid, 1);
		ck_assert_double_eq(s.found.evidence.lane_share, 1);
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
		SCENARIO(s, KIND_DENORMAL, 1);

		run(&s, (struct behaviour){ 1, cases[i].share, 8, 0, false }, 120);
		ck_assert_int_eq(s.found.level, cases[i].level);
	}
}
END_TEST

START_TEST(share_that_sits_on_a_threshold_does_not_flap)
{
	FOR_SEEDS(seed) {
		SCENARIO(s, KIND_DIRTY_UPPER, seed);

		run(&s, (struct behaviour){ 1, 0.11, 0, 0, false }, 3600);
		ck_assert_uint_le(s.changes, 1);
	}
}
END_TEST

START_TEST(moment_of_subnormals_proves_nothing)
{
	SCENARIO(s, KIND_DENORMAL, 1);

	for (int i = 0; i < 20; i++) {
		run(&s, saturated, 0.4);
		run(&s, clean, 20);
	}
	ck_assert_int_le(s.worst, LEVEL_INFO);
}
END_TEST

START_TEST(finding_ends_after_the_fault_and_then_holds_across_such_gaps)
{
	SCENARIO(s, KIND_NAN, 1);

	run(&s, saturated, 10);
	run(&s, clean, 25);
	ck_assert_int_eq(s.found.level, LEVEL_CRITICAL);
	run(&s, clean, 25);
	ck_assert_int_eq(s.found.level, LEVEL_NONE);

	for (int i = 0; i < 10; i++) {
		run(&s, saturated, 30);
		run(&s, clean, 50);
	}
	ck_assert_uint_eq(s.changes, 3);
}
END_TEST

START_TEST(short_process_is_judged_when_it_ends)
{
	SCENARIO(s, KIND_NAN, 1);

	run(&s, saturated, 0.8);
	ck_assert_int_eq(s.found.level, LEVEL_NONE);
	process_rules_conclude(&s.rules, &s.thresholds, false);
	judge(&s);
	ck_assert_int_eq(s.found.level, LEVEL_CRITICAL);
}
END_TEST

START_TEST(avx512_is_a_warning_only_by_policy)
{
	SCENARIO(s, KIND_AVX512, 1);

	run(&s, (struct behaviour){ 1, 0.05, 0, 0, false }, 30);
	ck_assert_int_eq(s.found.level, LEVEL_INFO);
	s.thresholds.forbid_avx512 = true;
	run(&s, (struct behaviour){ 1, 0.05, 0, 0, false }, 1);
	ck_assert_int_eq(s.found.level, LEVEL_WARNING);
	ck_assert_uint_eq(s.burst_samples, 0);
}
END_TEST

UNIT_SUITE("process_rules", saturated_nan_is_critical_at_once_and_announced_once,
	   interpreter_with_little_arithmetic_is_judged_through_a_longer_burst,
	   missing_values_are_info_whatever_their_share_and_whenever_they_come,
	   missing_values_that_fill_a_sum_are_info,
	   missing_value_that_takes_over_is_critical_even_where_bits_tell_nothing,
	   computed_nans_in_a_third_of_the_lanes_warn_from_the_start,
	   nans_that_stay_in_their_memory_warn_and_those_that_come_and_go_never_do,
	   search_that_never_comes_back_again_is_critical,
	   nans_that_are_blended_away_are_info_even_in_every_lane,
	   long_stretch_of_missing_data_is_unknown_unless_it_feeds_a_state,
	   process_that_ends_in_nans_is_critical_though_no_burst_was_left_for_them,
	   mild_past_does_not_delay_a_fault_that_turns_severe, nan_after_a_clean_past_is_an_onset,
	   rare_nan_that_was_always_there_is_seldom_taken_for_an_onset,
	   inf_alerts_only_if_something_overflowed, one_sick_thread_among_many_is_found_and_blamed,
	   denormal_severity_follows_the_share_of_time,
	   share_that_sits_on_a_threshold_does_not_flap, moment_of_subnormals_proves_nothing,
	   finding_ends_after_the_fault_and_then_holds_across_such_gaps,
	   short_process_is_judged_when_it_ends, avx512_is_a_warning_only_by_policy)
