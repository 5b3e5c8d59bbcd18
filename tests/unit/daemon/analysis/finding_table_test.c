#include "daemon/analysis/finding_table.h"
#include "tests/unit/unit.h"

#define MINUTE_NS (60 * NS_PER_S)

static char heard[1024];

static void listen_in(enum finding_event event, const struct string_table *strings,
		      const struct finding *finding)
{
	(void)strings, (void)finding;
	heard[strlen(heard)] = "+!@-"[event];
}

static struct finding_entry *opened[220];

static struct finding_entry *raise_for(struct finding_table *table, int number,
				       enum severity severity, uint32_t uid, const char *workload)
{
	char id[17];

	snprintf(id, sizeof(id), "%016x", number);
	opened[number] = finding_table_open(table, id, severity, holder_of(uid, workload), 1);
	for (size_t i = 0; i < ARRAY_LEN(opened); i++)
		if (opened[i] && finding_entry_is_displaced(opened[i]))
			finding_table_close(table, MOVE(opened[i]), OUTCOME_UNOBSERVED, 1);
	if (opened[number]) {
		opened[number]->finding.severity = severity;
		finding_table_commit(table, opened[number]);
	}
	return opened[number];
}

static struct finding_entry *raise_finding(struct finding_table *table, int number,
					   enum severity severity)
{
	return raise_for(table, number, severity, 0, "host");
}

static void start(struct finding_table *table, unsigned limit)
{
	finding_table_init(table, NULL, listen_in);
	table->limit = limit;
	memset((void *)opened, 0, sizeof(opened));
}

START_TEST(finding_is_announced_when_raised_worsened_and_resolved_only)
{
	CLEANUP(finding_table_done) struct finding_table table;

	start(&table, 8);
	struct finding_entry *entry = raise_finding(&table, 1, SEVERITY_WARNING);
	for (int i = 0; i < 4; i++) {
		entry->finding.severity = i % 2 ? SEVERITY_WARNING : SEVERITY_CRITICAL;
		finding_table_commit(&table, entry);
	}
	finding_table_close(&table, entry, OUTCOME_ENDED, 1);
	ck_assert_str_eq(heard, "+!-");
	ck_assert_uint_eq(table.raised[KIND_NAN][SEVERITY_CRITICAL], 1);
}
END_TEST

START_TEST(finding_that_ends_before_it_is_named_is_still_announced)
{
	CLEANUP(finding_table_done) struct finding_table table;
	struct finding listed[1];

	start(&table, 8);
	struct finding_entry *entry =
		finding_table_open(&table, "a", SEVERITY_INFO, holder_of(0, ""), 1);
	entry->ticket = 5;
	finding_table_commit(&table, entry);
	finding_table_close(&table, entry, OUTCOME_ENDED, 1);
	ck_assert_uint_eq(finding_table_list(&table, listed), 0);

	finding_table_find_ticket(&table, 5)->ticket = 0;
	finding_table_commit(&table, entry);
	ck_assert_uint_eq(finding_table_list(&table, listed), 1);
	ck_assert_str_eq(heard, "+-");
}
END_TEST

START_TEST(info_findings_leave_room_for_grave_ones_which_are_listed_first)
{
	CLEANUP(finding_table_done) struct finding_table table;
	struct finding listed[8];

	start(&table, 8);
	for (int i = 0; i < 20; i++)
		raise_finding(&table, i, SEVERITY_INFO);
	ck_assert_ptr_nonnull(raise_finding(&table, 100, SEVERITY_CRITICAL));
	for (int i = 0; i < 20; i++)
		raise_finding(&table, 200 + i, SEVERITY_WARNING);
	finding_table_expire(&table, 0);
	ck_assert_uint_eq(finding_table_list(&table, listed), 8);
	ck_assert_int_eq(listed[0].severity, SEVERITY_CRITICAL);
}
END_TEST

START_TEST(resolved_findings_give_way_and_lapse)
{
	CLEANUP(finding_table_done) struct finding_table table;

	start(&table, 50);
	table.listener = NULL;
	for (int i = 0; i < 200; i++) {
		raise_finding(&table, i, (enum severity)(i % 2));
		finding_table_close(&table, MOVE(opened[i]), OUTCOME_ENDED, 1);
	}
	finding_table_expire(&table, 9 * MINUTE_NS);
	ck_assert_uint_eq(table.count, 50);
	finding_table_expire(&table, 2 * MINUTE_NS);
	ck_assert_uint_eq(table.count, 20);
	finding_table_expire(&table, 25 * 60 * MINUTE_NS);
	ck_assert_uint_eq(table.count, 0);
}
END_TEST

START_TEST(worse_finding_displaces_a_lesser_and_no_holder_crowds_out_another)
{
	CLEANUP(finding_table_done) struct finding_table table;

	start(&table, 4);
	for (int i = 0; i < 4; i++)
		raise_for(&table, i, i ? SEVERITY_CRITICAL : SEVERITY_WARNING, 1000, "a");
	ck_assert_ptr_nonnull(raise_for(&table, 4, SEVERITY_CRITICAL, 1000, "a"));
	ck_assert_ptr_null(opened[0]);
	ck_assert_ptr_null(raise_for(&table, 5, SEVERITY_CRITICAL, 1000, "a"));

	ck_assert_ptr_nonnull(raise_for(&table, 6, SEVERITY_WARNING, 1000, "b"));
	ck_assert_ptr_nonnull(raise_for(&table, 7, SEVERITY_WARNING, 1001, "a"));
	ck_assert_ptr_null(raise_for(&table, 8, SEVERITY_INFO, 1002, "a"));
	ck_assert_ptr_nonnull(opened[7]);
	ck_assert_uint_eq(table.open_count, 4);
}
END_TEST

START_TEST(findings_that_keep_asking_for_a_place_come_to_rest)
{
	for (uint64_t seed = 1; seed <= 2000; seed++) {
		CLEANUP(finding_table_done) struct finding_table table;
		uint64_t generation = 0;

		start(&table, 2 + seed % 9);
		table.listener = NULL;
		for (int round = 0; round < 30; round++) {
			uint64_t state = seed;

			generation = table.generation;
			for (int i = 0; i < 24; i++) {
				uint64_t dice = unit_random(&state);

				if (!opened[i])
					raise_for(&table, i, dice % SEVERITY_COUNT, (dice >> 8) % 3,
						  dice >> 16 & 1 ? "a" : "b");
			}
		}
		ck_assert_msg(table.generation == generation, "seed %d", (int)seed);
	}
}
END_TEST

UNIT_SUITE("finding_table", worse_finding_displaces_a_lesser_and_no_holder_crowds_out_another,
	   findings_that_keep_asking_for_a_place_come_to_rest,
	   finding_is_announced_when_raised_worsened_and_resolved_only,
	   finding_that_ends_before_it_is_named_is_still_announced,
	   info_findings_leave_room_for_grave_ones_which_are_listed_first,
	   resolved_findings_give_way_and_lapse)
