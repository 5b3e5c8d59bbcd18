#include "tests/unit/collectors/counters/rig.h"

#include "collectors/counters/known_loops.h"

#include <vecmond/event_table.h>
#include <vecmond/text.h>

#include <errno.h>
#include <limits.h>
#include <sys/stat.h>

#define HEAD                                                                                       \
	"model mine GenuineIntel 0x6 0x55\ncounters 4 fixed-cycles fixed-instructions\ngroup "     \
	"a\nnative x 0x1c7 X.Y\n"

static int parse(const char *text, struct problem *problem, struct event_table *table)
{
	return event_table_parse("t.events", text, strlen(text), problem, table);
}

START_TEST(table_as_people_save_it_reads_like_a_clean_one)
{
	static struct event_table clean, messy;
	struct problem problem;

	ck_assert_int_eq(parse(HEAD "flops f64 128 exact 2*x + x\nevent vec-adds uops exact x\n",
			       &problem, &clean),
			 0);
	ck_assert_int_eq(
		parse("\xef\xbb\xbf# Mine\r\n\r\n  MODEL Mine GenuineIntel 0X06 0x55 ; note\r\n"
		      "Counters\t4 Fixed-Instructions fixed-cycles\rGroup A \r\n\tnative x 0x01C7 "
		      "X.Y#note\r\n"
		      "FLOPS F64 128 Exact 2 * X+x\r\nevent Add UOPS exact x",
		      &problem, &messy),
		0);
	ck_assert_mem_eq(clean.models, messy.models, sizeof(clean.models));
	ck_assert_mem_eq(clean.groups, messy.groups, sizeof(clean.groups));
	ck_assert_mem_eq(clean.natives, messy.natives, sizeof(clean.natives));
	ck_assert(messy.fixed_cycles && messy.fixed_instructions);
	ck_assert_uint_eq(messy.events[0].term_count, 2);
	ck_assert_double_eq(messy.events[0].terms[0].weight, 2);
	ck_assert_str_eq(messy.events[1].name->name, "vec-adds");
}
END_TEST

START_TEST(malformed_table_is_refused_with_file_line_and_cause)
{
	static const char *const cases[][2] = {
		{ "", "t.events:1: no model line" },
		{ "\r\n\r\nmodle x", "t.events:3: \"modle\" is none of" },
		{ "model mine GenuineIntel 0x6 85", ":1: the model is \"85\"" },
		{ "model mine GenuineIntel 0x6 0x9-0x1", "runs backwards" },
		{ "model mine GenuineIntel 0x6 * peak=8", "FP32 peak" },
		{ "native x 0x1 X", "a group line must come before" },
		{ "group a", "a counters line must come before" },
		{ HEAD "native y 1c7 Y", ":5: the config is \"1c7\"" },
		{ HEAD "native y 0x1 Y extra", "\"extra\" does not belong" },
		{ HEAD "native y 0x1 <b>", "a character that no name has" },
		{ HEAD "native X 0x1 Y", "a second native" },
		{ HEAD "native y 0x3 Y pair\nnative z 0x1 Z", ":6: group \"a\" needs 4 counters" },
		{ HEAD "group clock", "of its own" },
		{ HEAD "event vec-add uops exact x", "no event that a table can define" },
		{ HEAD "event cycles cycles exact x", "no event that a table can define" },
		{ HEAD "event vec-adds things exact x", "one of flops, instructions" },
		{ HEAD "event vec-adds uops exact y", "has the id \"y\"" },
		{ HEAD "event vec-adds uops exact x x", "a + is missing" },
		{ HEAD "flops f64 128 exact -2*x", "the weight is \"-2\"" },
		{ HEAD "flops f64 128 exact nan*x", "the weight is \"nan\"" },
		{ HEAD "flops f64 128 exact x\nflops f64 128 exact x", ":6: a second definition" },
	};
	static struct event_table table;

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct problem problem = { 0 };

		ck_assert_msg(parse(cases[i][0], &problem, &table) == -EINVAL, "took %s",
			      cases[i][0]);
		ck_assert_str_has(problem.reason, cases[i][1]);
	}
}
END_TEST

START_TEST(operators_table_replaces_the_built_in_one)
{
	struct event_plan *plan;
	struct problem problem;
	char folder[PATH_MAX], pipe[PATH_MAX];

	rig_skylakex("0");
	unit_write("tables/mine.events", HEAD "event vec-adds uops exact 3*x");
	unit_write("tables/mine.events.dpkg-old", "nonsense");
	TEXT_FORMAT(folder, "%s/tables", unit_folder());
	struct rig *rig = rig_new("");

	rig->settings.table_directory = folder;
	rig_adopt(rig);
	rig_read(rig, 1);
	ck_assert_str_eq(counters_microarch(rig->counters), "mine");
	ck_assert_near(rig_value(rig, 0, "vec-adds"), 3000);
	ck_assert_ptr_null(rig_event(rig, "vec-ops"));

	TEXT_FORMAT(pipe, "%s/pipe.events", folder);
	ck_assert_int_eq(mkfifo(pipe, 0600), 0);
	ck_assert_int_eq(event_plan_new(rig->host, &rig->settings, &problem, &plan), -EINVAL);
	ck_assert_str_has(problem.reason, "pipe.events: not a regular file");
	rig_free(rig);
}
END_TEST

/* Every lane gains 1 with each addition, so the loop's own result is its number of FLOPs. */
START_TEST(known_loops_do_the_flops_that_they_claim)
{
	static const char *const precisions[] = { "f64", "f32" }, *const widths[] = { "scalar",
										      "128", "256",
										      "512" };
	unsigned found = 0;

	for (size_t i = 0; i < ARRAY_LEN(precisions) * ARRAY_LEN(widths); i++) {
		const struct known_loop *loop =
			known_loop_find(EXERCISE_ADD, precisions[i % 2], widths[i / 2]);

		if (!loop)
			continue;
		found++;
		ck_assert_double_eq(loop->run(1000), 1000.0 * loop->flops);
		ck_assert_uint_eq(loop->flops, i < 2 ? 1 : (64u << i / 2) / (64u >> i % 2));
	}
	ck_assert_uint_ge(found, 4);
}
END_TEST

/* An FMA adds 1 to its lane too, and is two FLOPs. */
START_TEST(fma_loops_do_the_flops_that_they_claim)
{
	const struct known_loop *loops[EXTENDED_LOOPS_MAX];
	size_t count = known_loops_extended(loops);

	if (!known_loop_find(EXERCISE_FMA, "", "")) {
		unit_skip("no FMA loop runs on this CPU");
		return;
	}
	for (size_t i = 0; i < count; i++) {
		if (loops[i]->exercise == EXERCISE_FMA)
			ck_assert_double_eq(2 * loops[i]->run(1600), 1600.0 * loops[i]->flops);
	}
}
END_TEST

UNIT_SUITE("event_table", table_as_people_save_it_reads_like_a_clean_one,
	   malformed_table_is_refused_with_file_line_and_cause,
	   operators_table_replaces_the_built_in_one, known_loops_do_the_flops_that_they_claim,
	   fma_loops_do_the_flops_that_they_claim)
