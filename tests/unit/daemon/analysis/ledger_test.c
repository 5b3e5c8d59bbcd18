#include "daemon/analysis/ledger.h"
#include "tests/unit/unit.h"

#define MINUTE_NS (60 * NS_PER_S)

static char heard[64];

static void listen_in(enum finding_event event, const struct finding *finding)
{
	(void)finding;
	heard[strlen(heard)] = "+!-"[event];
}

static struct ledger_entry *raise_finding(struct ledger *ledger, int number, enum severity severity)
{
	char id[17];

	snprintf(id, sizeof(id), "%016x", number);
	struct ledger_entry *entry = ledger_open(ledger, id, severity);
	if (entry) {
		entry->finding.severity = severity;
		ledger_commit(ledger, entry);
	}
	return entry;
}

static void start(struct ledger *ledger, unsigned limit)
{
	ledger_init(ledger, listen_in);
	ledger->limit = limit;
}

START_TEST(finding_is_announced_when_raised_worsened_and_resolved_only)
{
	CLEANUP(ledger_done) struct ledger ledger;

	start(&ledger, 8);
	struct ledger_entry *entry = raise_finding(&ledger, 1, SEVERITY_WARNING);
	for (int i = 0; i < 4; i++) {
		entry->finding.severity = i % 2 ? SEVERITY_WARNING : SEVERITY_CRITICAL;
		ledger_commit(&ledger, entry);
	}
	ledger_resolve(&ledger, entry, 1);
	ck_assert_str_eq(heard, "+!-");
	ck_assert_uint_eq(ledger.raised[KIND_NAN][SEVERITY_CRITICAL], 1);
}
END_TEST

START_TEST(finding_that_ends_before_it_is_named_is_still_announced)
{
	CLEANUP(ledger_done) struct ledger ledger;
	struct finding listed[1];

	start(&ledger, 8);
	struct ledger_entry *entry = ledger_open(&ledger, "a", SEVERITY_INFO);
	entry->ticket = 5;
	ledger_commit(&ledger, entry);
	ledger_resolve(&ledger, entry, 1);
	ck_assert_uint_eq(ledger_list(&ledger, listed), 0);

	ledger_find_ticket(&ledger, 5)->ticket = 0;
	ledger_commit(&ledger, entry);
	ck_assert_uint_eq(ledger_list(&ledger, listed), 1);
	ck_assert_str_eq(heard, "+-");
}
END_TEST

START_TEST(info_findings_leave_room_for_grave_ones_which_are_listed_first)
{
	CLEANUP(ledger_done) struct ledger ledger;
	struct finding listed[8];

	start(&ledger, 8);
	for (int i = 0; i < 20; i++)
		raise_finding(&ledger, i, SEVERITY_INFO);
	ck_assert_ptr_nonnull(raise_finding(&ledger, 100, SEVERITY_CRITICAL));
	for (int i = 0; i < 20; i++)
		raise_finding(&ledger, 200 + i, SEVERITY_WARNING);
	ck_assert_uint_eq(ledger_list(&ledger, listed), 8);
	ck_assert_int_eq(listed[0].severity, SEVERITY_CRITICAL);
}
END_TEST

START_TEST(resolved_findings_give_way_and_lapse)
{
	CLEANUP(ledger_done) struct ledger ledger;

	start(&ledger, 50);
	ledger.listener = NULL;
	for (int i = 0; i < 200; i++)
		ledger_resolve(&ledger, raise_finding(&ledger, i, (enum severity)(i % 2)), 1);
	ledger_expire(&ledger, 9 * MINUTE_NS);
	ck_assert_uint_eq(ledger.count, 50);
	ledger_expire(&ledger, 11 * MINUTE_NS);
	ck_assert_uint_eq(ledger.count, 20);
	ledger_expire(&ledger, 25 * 60 * MINUTE_NS);
	ck_assert_uint_eq(ledger.count, 0);
}
END_TEST

UNIT_SUITE("ledger", finding_is_announced_when_raised_worsened_and_resolved_only,
	   finding_that_ends_before_it_is_named_is_still_announced,
	   info_findings_leave_room_for_grave_ones_which_are_listed_first,
	   resolved_findings_give_way_and_lapse)
