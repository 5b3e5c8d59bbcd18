#include "daemon/profiles/waiting_advice.h"
#include "tests/unit/daemon/profiles/table_rig.h"

static uint64_t samples_of(enum activity activity)
{
	return waiting_activity(&times).ns[activity] / SAMPLE_NS;
}

static struct opportunity advice(void)
{
	uint64_t ns = waiting_activity(&times).ns[ACTIVITY_WAITING];
	struct waiting_place place;

	ck_assert(waiting_is_notable(&times, ns) && waiting_place_find(&times, &place));
	return waiting_opportunity(&times, ns, &place, &strings);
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

UNIT_SUITE("waiting", yielding_takes_its_time_in_the_kernel_along,
	   polling_in_mpi_is_waiting_in_a_library_or_linked_in)
