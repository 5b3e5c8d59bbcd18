#include "daemon/profiles/opportunities.h"
#include "daemon/profiles/waiting_advice.h"
#include "tests/unit/daemon/profiles/table_rig.h"

static uint64_t samples_of(enum activity activity)
{
	return waiting_activity(&times).ns[activity] / SAMPLE_NS;
}

static struct opportunity advice(void)
{
	const struct waiting waiting = waiting_measure(&times);
	struct opportunity opportunity;

	ck_assert(waiting_advise(&times, &waiting, &(struct waiting_call){ 0 },
				 &(struct peers){ 0 }, &strings, &opportunity));
	return opportunity;
}

START_TEST(yielding_takes_its_time_in_the_kernel_along)
{
	TABLE_FILL({ "libc.so.6", "sched_yield", BIT(YIELDS), 20 }, { NULL, "", 0, 80 },
		   { "a", "f", FMA256, 100 });
	ck_assert(advice().reason == REASON_SPIN && advice().time_share == 0.5);
	ck_assert_uint_eq(samples_of(ACTIVITY_KERNEL), 0);
}
END_TEST

START_TEST(polling_in_mpi_is_waiting_in_a_library_or_linked_in)
{
	TABLE_FILL({ "libopen-pal.so.40", "", 0, 30 }, { "app", "MPIDI_progress_test", 0, 20 },
		   { "app", "MPIR_SUM", FMA256, 10 }, { "app", "read_mesh", 0, 40 });
	ck_assert_uint_eq(samples_of(ACTIVITY_WAITING), 50);
	ck_assert_uint_eq(samples_of(ACTIVITY_VECTOR), 10);
	ck_assert_uint_eq(samples_of(ACTIVITY_OTHER), 40);
	ck_assert_str_has(string_get(&strings, advice().advice), "ranks");
}
END_TEST

START_TEST(event_loop_is_waiting_only_in_a_rank_and_its_writing_is_not)
{
	for (unsigned is_rank = 0; is_rank <= 1; is_rank++) {
		TABLE_FILL({ is_rank ? "libopen-pal.so.40" : "server", "f", 0, 10 },
			   { "libevent_core-2.1.so.7", "event_base_loop", 0, 10 },
			   { "libc.so.6", "__poll", 0, 10 }, { NULL, "", BIT(POLLS), 70 },
			   { "libc.so.6", "write", 0, 10 }, { NULL, "", 0, 40 });
		ck_assert_uint_eq(samples_of(ACTIVITY_WAITING), is_rank ? 100 : 0);
		ck_assert_uint_eq(samples_of(ACTIVITY_KERNEL), is_rank ? 40 : 110);
	}
}
END_TEST

START_TEST(function_that_mostly_spins_waits_as_a_whole_and_one_that_works_does_not)
{
	static const char spin[] = "spin", work[] = "work";

	TABLE_FILL({ "app", spin, BIT(PAUSES), 30 }, { "app", spin, 0, 20 },
		   { "app", work, BIT(PAUSES), 10 }, { "app", work, 0, 40 });
	ck_assert_uint_eq(samples_of(ACTIVITY_WAITING), 60);
}
END_TEST

START_TEST(helpers_of_openmp_wait_only_where_it_is_seen_to_spin)
{
	TABLE_FILL({ "libomp.so.5", "a", BIT(PAUSES), 30 }, { "libomp.so.5", "b", 0, 20 });
	ck_assert_uint_eq(samples_of(ACTIVITY_WAITING), 50);
	ck_assert_str_has(string_get(&strings, advice().advice), "KMP_BLOCKTIME");

	TABLE_FILL({ "libomp.so.5", "a", BIT(PAUSES), 5 }, { "libomp.so.5", "b", 0, 45 });
	ck_assert_uint_eq(samples_of(ACTIVITY_WAITING), 5);
}
END_TEST

START_TEST(advice_names_the_setting_of_the_library_that_waits)
{
	TABLE_FILL({ "libonnxruntime.so.1", "", BIT(PAUSES), 50 });
	ck_assert_str_has(string_get(&strings, advice().advice), "allow_spinning=0");

	TABLE_FILL({ "libc.so.6", "sched_yield", BIT(YIELDS), 20 },
		   { "libopenblas.so.0", "k", FMA256, 50 });
	ck_assert_str_has(string_get(&strings, advice().advice), "OPENBLAS_NUM_THREADS");
}
END_TEST

START_TEST(crowded_processes_get_one_advice_in_the_words_of_the_one_that_waits_most)
{
	struct opportunities sum = { .count = 0 };

	for (string_id i = 1; i <= 2; i++) {
		const struct opportunities term = { .items = { { .reason = REASON_OVERSUBSCRIBED,
								 .function = i,
								 .advice = i,
								 .time_share = 0.2 * i,
								 .gain_at_most = 1.1,
								 .gain_likely = 1.1 } },
						    .count = 1 };

		opportunities_add(&sum, i - 1, &term, 1);
	}
	ck_assert(sum.count == 1 && sum.items[0].advice == 2);
	ck_assert_double_eq_tol(sum.items[0].time_share, 0.3, 1e-9);
}
END_TEST

UNIT_SUITE("waiting", crowded_processes_get_one_advice_in_the_words_of_the_one_that_waits_most,
	   function_that_mostly_spins_waits_as_a_whole_and_one_that_works_does_not,
	   helpers_of_openmp_wait_only_where_it_is_seen_to_spin,
	   advice_names_the_setting_of_the_library_that_waits,
	   yielding_takes_its_time_in_the_kernel_along,
	   event_loop_is_waiting_only_in_a_rank_and_its_writing_is_not,
	   polling_in_mpi_is_waiting_in_a_library_or_linked_in)
