#include "collectors/registers/suspects.h"
#include "tests/unit/unit.h"

static struct suspects suspects;

static struct capture capture_of(uint32_t uid, uint32_t pid)
{
	return (struct capture){ .task = { .pid = pid, .tid = pid, .uid = uid, .command = "job" } };
}

static void ask(uint32_t uid, uint32_t pid, enum reach reach, uint64_t now_ns)
{
	struct capture capture = capture_of(uid, pid);
	struct suspect suspect = suspect_of(&capture, reach, false, now_ns);

	suspects_add(&suspects, &suspect);
}

START_TEST(users_spend_alike_however_dear_their_suspects_are)
{
	static const uint32_t uids[] = { 0, 1000, UINT32_MAX - 1 };
	static const uint64_t step_costs_ns[] = { 2000000, 400000, 250000 };
	uint64_t spent_ns[ARRAY_LEN(uids)] = { 0 }, cost_ns = 0;

	for (uint64_t now_ns = 0; now_ns < 60 * NS_PER_S; now_ns += 100 * NS_PER_MS) {
		for (uint32_t i = 0; i < ARRAY_LEN(uids); i++)
			ask(uids[i], 10 + i, REACH_PROCESS, now_ns);
		suspects_update(&suspects, true, cost_ns, now_ns);
		for (size_t i = 0; i < ARRAY_LEN(uids); i++) {
			spent_ns[i] += suspects.turn_uid == uids[i] ? step_costs_ns[i] : 0;
			cost_ns += suspects.turn_uid == uids[i] ? step_costs_ns[i] : 0;
		}
	}
	for (size_t i = 0; i < ARRAY_LEN(uids); i++)
		ck_assert_double_eq_tol((double)spent_ns[i] / (double)cost_ns, 1.0 / 3, 0.02);
}
END_TEST

START_TEST(flood_of_suspects_replaces_only_its_own_users)
{
	uint64_t aims[AIMS_MAX];

	ask(7, 1, REACH_THREAD, 0);
	for (uint32_t pid = 100; pid < 1000; pid++)
		ask(8, pid, REACH_PROCESS, pid);
	ask(9, 2, REACH_THREAD, 1000);
	for (uint32_t uid = 7; uid <= 9; uid++) {
		suspects_update(&suspects, false, uid * TURN_COST_NS, 1000);
		ck_assert_uint_eq(suspects.turn_uid, uid);
		ck_assert_uint_eq(suspects_aims(&suspects, aims), uid == 8 ? AIMS_MAX - 2 : 1);
	}
}
END_TEST

START_TEST(suspect_is_dropped_once_it_has_had_its_captures)
{
	struct capture sibling = capture_of(7, 2), stranger = capture_of(8, 3);

	ask(7, 1, REACH_PROGRAM, 0);
	ask(7, 1, REACH_PROCESS, 0);
	for (int i = 0; i < SUSPECT_CAPTURES; i++) {
		suspects_update(&suspects, true, 0, 0);
		ck_assert_uint_eq(suspects.count, 2);
		suspects_count_capture(&suspects, &sibling);
		suspects_count_capture(&suspects, &stranger);
	}
	suspects_update(&suspects, true, 0, 0);
	ck_assert(suspects.count == 1 && suspects.each[0].aim == aim_at_process(1));
}
END_TEST

START_TEST(waiting_for_budget_uses_up_no_patience_but_has_an_end)
{
	ask(7, 1, REACH_THREAD, 0);
	suspects_update(&suspects, false, 0, 5 * SUSPECT_PATIENCE_NS);
	ck_assert_uint_eq(suspects.count, 1);
	suspects_update(&suspects, true, 0, 6 * SUSPECT_PATIENCE_NS);
	ck_assert_uint_eq(suspects.count, 0);

	ask(7, 1, REACH_THREAD, 0);
	suspects_update(&suspects, false, 0, SUSPECT_LIFE_NS);
	ck_assert_uint_eq(suspects.count, 0);
}
END_TEST

UNIT_SUITE("suspects", users_spend_alike_however_dear_their_suspects_are,
	   flood_of_suspects_replaces_only_its_own_users,
	   suspect_is_dropped_once_it_has_had_its_captures,
	   waiting_for_budget_uses_up_no_patience_but_has_an_end)
