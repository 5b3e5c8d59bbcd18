#include "tests/unit/unit.h"

#include "collectors/registers/choice.h"

#include <vecmond/text.h>

static const struct register_backend bpf = { .name = "bpf" }, perf = { .name = "perf" },
				     ptrace = { .name = "ptrace" }, timer = { .name = "clock" };
static const struct backend_set all = { &bpf, &perf, &ptrace, &timer };

static const char *names_left(struct choice *choice)
{
	static char names[64];

	names[0] = '\0';
	for (const struct register_backend *next; (next = choice_next(choice));)
		TEXT_FORMAT(names, "%s%s ", names, next->name);
	return names;
}

START_TEST(auto_prefers_bpf_and_offers_ptrace_only_for_a_target)
{
	struct choice choice;

	choice_begin(&choice, &all, BACKEND_AUTO, false);
	ck_assert_str_eq(names_left(&choice), "bpf perf clock ");
	choice_begin(&choice, &all, BACKEND_AUTO, true);
	ck_assert_str_eq(names_left(&choice), "bpf perf ptrace clock ");
	choice_begin(&choice, &all, BACKEND_PTRACE, false);
	ck_assert_str_eq(names_left(&choice), "ptrace ");
}
END_TEST

START_TEST(named_back_end_gives_way_only_if_it_breaks)
{
	struct problem why = { "no record arrived", "" };
	struct choice choice;

	choice_begin(&choice, &all, BACKEND_PERF, false);
	choice_next(&choice);
	choice_refused(&choice, &why);
	ck_assert_str_eq(names_left(&choice), "");

	choice_begin(&choice, &all, BACKEND_PERF, false);
	choice_next(&choice);
	choice_broke(&choice, &why);
	ck_assert_ptr_eq(choice_next(&choice), &bpf);
	choice_settled(&choice);
	ck_assert_str_eq(choice.story.reason, "perf: no record arrived");
}
END_TEST

START_TEST(story_has_each_cause_once_and_the_first_remedy)
{
	static const struct problem whys[] = { { "denied", "ask" },
					       { "denied", "beg" },
					       { "gone", "wait" } };
	struct choice choice;

	choice_begin(&choice, &all, BACKEND_AUTO, true);
	for (size_t i = 0; i < ARRAY_LEN(whys); i++) {
		choice_next(&choice);
		choice_refused(&choice, &whys[i]);
	}
	ck_assert_str_eq(choice.story.reason, "bpf: denied; ptrace: gone");
	ck_assert_str_eq(choice.story.remedy, "ask");
}
END_TEST

START_TEST(other_architectures_say_that_they_cannot_sample)
{
	struct choice choice;

	choice_begin(&choice, &(struct backend_set){ 0 }, BACKEND_AUTO, true);
	ck_assert_ptr_null(choice_next(&choice));
	ck_assert_str_has(choice.story.reason, "cannot sample registers on this architecture");
}
END_TEST

static bool allows(const struct scope *scope, const char *text)
{
	CLEANUP(task_cgroups_clear) struct task_cgroups cgroups = { 0 };

	ck_assert_int_eq(task_cgroups_parse(text, &cgroups), 0);
	return scope_allows_cgroups(scope, &cgroups);
}

START_TEST(cgroup_filters_match_whole_components_in_any_hierarchy)
{
	struct sampler_settings settings = {
		.cgroups = { (char *[]){ "/jobs", "/batch" }, 2 },
		.exclude_cgroups = { (char *[]){ "/jobs/secret" }, 1 },
	};
	CLEANUP(scope_freep) struct scope *scope = NULL;

	ck_assert_int_eq(scope_new(0, &settings, &scope), 0);
	ck_assert(allows(scope, "0::/jobs\n"));
	ck_assert(allows(scope, "0::/jobs/secretary/x\n"));
	ck_assert(allows(scope, "2:cpu:/\n1:name=systemd:/batch/7\n0::/\n"));
	ck_assert(!allows(scope, "0::/jobs2\n"));
	ck_assert(!allows(scope, "0::/other/jobs\n"));
	ck_assert(!allows(scope, "1:cpu:/batch\n0::/jobs/secret/deep\n"));
}
END_TEST

UNIT_SUITE("choice", auto_prefers_bpf_and_offers_ptrace_only_for_a_target,
	   named_back_end_gives_way_only_if_it_breaks,
	   story_has_each_cause_once_and_the_first_remedy,
	   other_architectures_say_that_they_cannot_sample,
	   cgroup_filters_match_whole_components_in_any_hierarchy)
