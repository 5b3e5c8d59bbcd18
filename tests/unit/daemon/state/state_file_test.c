#include "daemon/formats/json/json.h"
#include "daemon/state/state_file.h"
#include "tests/unit/unit.h"

#include <vecmond/file.h>

#include <errno.h>
#include <signal.h>
#include <sys/wait.h>

#define NUMBERS 20000

static int read_numbers(void *count, const cJSON *root)
{
	*(int *)count = cJSON_GetArraySize(cJSON_GetObjectItem(root, "numbers"));
	return *(int *)count > 0 ? 0 : -EBADMSG;
}

static int save_numbers(const struct state_file *file, const char *folder, int count)
{
	static const int numbers[NUMBERS];
	CLEANUP(cJSON_Deletep) cJSON *root = cJSON_CreateObject();
	struct problem problem;

	cJSON_AddItemToObject(root, "numbers", cJSON_CreateIntArray(numbers, count));
	return state_file_save(file, folder, root, &problem);
}

START_TEST(damaged_files_are_each_set_aside_whole)
{
	static const char *const damaged[] = {
		"",
		"{\"format_version\": 1, \"numbers\": [1",
		"{\"format_version\": 1, \"numbers\": [1]} junk",
		"{\"format_version\": 1}",
		"{\"numbers\": [1]}",
		"{\"format_version\": 2, \"numbers\": [1]}",
	};
	struct state_file file = { .name = "state.json", .format_version = 1 };
	struct problem problem;
	char text[64];
	int count;

	for (size_t i = 0; i < ARRAY_LEN(damaged); i++) {
		unit_write(file.name, damaged[i]);
		ck_assert_int_lt(
			state_file_load(&file, unit_folder(), read_numbers, &count, &problem), 0);
		ck_assert_str_has(problem.reason, "set aside");
		ck_assert_int_eq(save_numbers(&file, unit_folder(), 3), 0);
	}
	ck_assert_str_has(problem.reason, "later release");
	for (size_t i = 0; i < ARRAY_LEN(damaged); i++) {
		ck_assert_int_ge(file_read_short(text, sizeof(text), "%s/state.json.damaged-%zu",
						 unit_folder(), i + 1),
				 0);
		ck_assert_str_eq(text, damaged[i]);
	}
	ck_assert_int_eq(state_file_load(&file, unit_folder(), read_numbers, &count, &problem), 0);
	ck_assert_int_eq(count, 3);
}
END_TEST

static int run_out_of_memory(void *context, const cJSON *root)
{
	(void)context, (void)root;
	return -ENOMEM;
}

START_TEST(file_that_could_not_be_loaded_is_never_replaced)
{
	struct state_file file = { .name = "state.json", .format_version = 1 };
	struct problem problem;
	int count;

	ck_assert_int_eq(save_numbers(&file, unit_folder(), 3), 0);
	ck_assert_int_lt(state_file_load(&file, unit_folder(), run_out_of_memory, NULL, &problem),
			 0);
	ck_assert_int_lt(save_numbers(&file, unit_folder(), 1), 0);
	ck_assert_int_eq(state_file_load(&file, unit_folder(), read_numbers, &count, &problem), 0);
	ck_assert_int_eq(count, 3);
}
END_TEST

static void save_for_ever(const struct state_file *file, const char *folder)
{
	for (unsigned i = 0;; i++)
		save_numbers(file, folder, i % 8 == 7 ? NUMBERS : 100);
}

START_TEST(writer_killed_at_any_moment_leaves_a_whole_file)
{
	struct state_file file = { .name = "state.json", .format_version = 1 };
	const char *folder = unit_folder();
	struct problem problem;
	uint64_t seed = 1;

	ck_assert_int_eq(save_numbers(&file, folder, 100), 0);
	for (int round = 0; round < 200; round++) {
		pid_t writer = fork();
		int count = 0;

		/* An assertion writes to Check's log, which a kill in mid-write would corrupt. */
		if (writer == 0)
			save_for_ever(&file, folder);
		ck_assert_int_gt(writer, 0);
		usleep((useconds_t)(unit_random(&seed) % 8000));
		kill(writer, SIGKILL);
		waitpid(writer, NULL, 0);
		ck_assert_int_eq(state_file_load(&file, folder, read_numbers, &count, &problem), 0);
		ck_assert(count == 100 || count == NUMBERS);
	}
}
END_TEST

UNIT_SUITE("state_file", damaged_files_are_each_set_aside_whole,
	   file_that_could_not_be_loaded_is_never_replaced,
	   writer_killed_at_any_moment_leaves_a_whole_file)
