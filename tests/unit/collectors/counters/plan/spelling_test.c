#include "tests/unit/collectors/counters/rig.h"

#include "collectors/counters/plan/spelling.h"

#include <errno.h>

static int parse(const char *text, struct problem *problem, struct spelled_event *event)
{
	CLEANUP(host_freep) struct host *host = NULL;

	unit_write(PMUS "cpu/type", "4");
	unit_write(PMUS "cpu/format/event", "config:0-7,32-35");
	unit_write(PMUS "cpu/format/umask", "config:8-15");
	unit_write(PMUS "cpu/format/inv", "config:23");
	unit_write(PMUS "cpu/format/ldlat", "config1:0-15");
	unit_write(PMUS "power/type", "12");
	unit_write(PMUS "power/format/event", "config:0-7");
	unit_write(PMUS "power/events/energy-pkg", "event=0x02");
	unit_write(PMUS "power/events/energy-pkg.scale", "0.25");
	unit_write(PMUS "power/events/energy-pkg.unit", "Joules");
	unit_write("sys/kernel/tracing/events/sched/sched_switch/id", "316");
	ck_assert_int_eq(host_new(unit_folder(), &host), 0);
	return spelling_parse(host, text, problem, event);
}

static struct spelled_event parsed(const char *text)
{
	struct problem problem = { 0 };
	struct spelled_event event;

	ck_assert_msg(parse(text, &problem, &event) == 0, "%s", problem.reason);
	return event;
}

START_TEST(spellings_give_the_encodings_that_perf_gives)
{
	static const struct {
		const char *text;
		uint32_t type;
		uint64_t config;
	} cases[] = {
		{ "r01c7", 4, 0x1c7 },
		{ "R01C7:u", 4, 0x1c7 },
		{ "cpu/r1c7/", 4, 0x1c7 },
		{ "cpu/event=0xc7,umask=0x01/", 4, 0x1c7 },
		{ "CPU/Event = 199, umask=1, inv/", 4, 0x8001c7 },
		{ "cpu/event=0x1c0,umask=7/", 4, 0x1000007c0 },
		{ "cpu/config=0x1234/", 4, 0x1234 },
		{ "context-switches", 1, 3 },
		{ "Branch-Misses", 0, 5 },
		{ "ref-cycles", 0, 9 },
		{ "LLC-store-misses", 3, 0x10102 },
		{ "power/energy-pkg/", 12, 2 },
		{ "sched:sched_switch", 2, 316 },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct spelled_event event = parsed(cases[i].text);

		ck_assert_str_eq(event.missing, "");
		ck_assert_uint_eq(event.request.type, cases[i].type);
		ck_assert_uint_eq(event.request.config[0], cases[i].config);
	}
}
END_TEST

START_TEST(names_scales_and_modifiers_are_taken)
{
	struct spelled_event event = parsed("cpu/ldlat=30,name=Slow-loads/u");

	ck_assert_str_eq(event.name, "Slow-loads");
	ck_assert_uint_eq(event.request.config[1], 30);
	ck_assert(event.request.exclude_kernel && !event.request.exclude_user);
	event = parsed("power/energy-pkg/");
	ck_assert_double_eq(event.scale, 0.25);
	ck_assert_str_eq(event.unit, "Joules");
}
END_TEST

START_TEST(event_that_only_other_hosts_have_is_no_error)
{
	ck_assert_str_eq(parsed("msr/aperf/").missing, "this host has no PMU called msr");
	ck_assert_str_eq(parsed("cpu_atom/event=1/").missing,
			 "this host has no PMU called cpu_atom");
	ck_assert_str_eq(parsed("power/energy-ram/").missing,
			 "this host's power PMU has no event \"energy-ram\"");
}
END_TEST

START_TEST(text_that_can_be_no_event_is_refused_with_the_cause)
{
	static const char *const cases[][2] = {
		{ "", "neither" },
		{ "cylces", "neither" },
		{ "cylces:u", "neither" },
		{ "r", "neither" },
		{ "r11112222333344445", "neither" },
		{ "r1c7:p", "only cycles:p" },
		{ "cpu/event=1", "both slashes" },
		{ "../type/", "both slashes" },
		{ "cpu/evnt=1/", "no term \"evnt\"" },
		{ "cpu/umask=256/", "too many bits" },
		{ "cpu/event=c7/", "not a number" },
		{ "cpu/event=-1/", "not a number" },
		{ "cpu//", "not the name of a term" },
		{ "cpu/event=1,event=1,event=1,event=1,event=1,event=1,event=1,event=1/",
		  "add a name=" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct problem problem = { 0 };
		struct spelled_event event;

		ck_assert_msg(parse(cases[i][0], &problem, &event) == -EINVAL, "took %s",
			      cases[i][0]);
		ck_assert_str_has(problem.reason, cases[i][1]);
	}
}
END_TEST

START_TEST(two_events_cannot_share_a_label)
{
	struct event_plan *plan;
	struct problem problem;

	rig_skylakex("0");
	struct rig *rig = rig_new("");
	rig->settings.events =
		(struct string_list){ (char *[]){ "cpu/config=1,name=cs/", "cs" }, 2 };
	ck_assert_int_eq(event_plan_new(rig->host, &rig->settings, &problem, &plan), -EINVAL);
	ck_assert_str_has(problem.reason, "two events have the name \"cs\"");
	rig_free(rig);
}
END_TEST

START_TEST(event_of_a_socket_is_counted_only_on_the_cpu_that_its_pmu_names)
{
	rig_skylakex("0-1");
	parsed("power/energy-pkg/");
	unit_write(PMUS "power/cpumask", "1");
	struct rig *rig = rig_new("type=12 cost=0");

	rig->settings.events = (struct string_list){ (char *[]){ "power/energy-pkg/" }, 1 };
	rig_adopt(rig);
	rig_read(rig, 1);
	ck_assert_ptr_null(rig_count(rig, 0, "power/energy-pkg/"));
	ck_assert_near(rig_value(rig, 1, "power/energy-pkg/"), 250);
	rig_free(rig);
}
END_TEST

UNIT_SUITE("spelling", spellings_give_the_encodings_that_perf_gives,
	   names_scales_and_modifiers_are_taken, event_that_only_other_hosts_have_is_no_error,
	   text_that_can_be_no_event_is_refused_with_the_cause, two_events_cannot_share_a_label,
	   event_of_a_socket_is_counted_only_on_the_cpu_that_its_pmu_names)
