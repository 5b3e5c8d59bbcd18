#include "daemon/analysis/baselines.h"
#include "daemon/analysis/finding_table.h"
#include "daemon/analysis/jobs.h"
#include "daemon/formats/json/builder.h"
#include "daemon/history/history_ring.h"
#include "daemon/os/log.h"
#include "daemon/state/persistence.h"
#include "tests/unit/unit.h"

#include <vecmond/file.h>
#include <vecmond/text.h>

#include <signal.h>
#include <sys/stat.h>
#include <sys/wait.h>

#define BASELINE                                                                                   \
	"{\"executable\":\"a\",\"confirmed\":\"2026-12-25T10:00:00Z\",\"feature_share\":{}}"

struct daemon {
	struct baselines baselines;
	struct string_table strings;
	struct finding_table findings;
	struct jobs jobs;
	struct history history;
	struct persistence *store;
	uint64_t ahead_ns; /* Of the real clock. */
};

/* Makes no assertion, since one writes to Check's log, which a kill in mid-write would corrupt. */
static struct daemon *start(void)
{
	struct daemon *daemon = calloc(1, sizeof(*daemon));
	const struct memory memory = { &daemon->baselines, &daemon->findings, &daemon->jobs,
				       &daemon->history };

	log_set_level(LOG_ERR);
	finding_table_init(&daemon->findings, &daemon->strings, NULL);
	jobs_init(&daemon->jobs, &daemon->strings, NULL);
	daemon->findings.limit = 100;
	if (chdir(unit_folder()) < 0 || persistence_new(".", &memory, &daemon->store) < 0)
		abort();
	return daemon;
}

static void crash(struct daemon *daemon)
{
	persistence_free(daemon->store);
	finding_table_done(&daemon->findings);
	jobs_done(&daemon->jobs);
	string_table_done(&daemon->strings);
	baselines_done(&daemon->baselines);
	free(daemon);
}

DEFINE_CLEANUP(struct daemon *, crash)

static void stop(struct daemon *daemon)
{
	persistence_finish(daemon->store);
	crash(daemon);
}

static const char *problem(struct daemon *daemon)
{
	return persistence_poll(daemon->store, 0)->reason;
}

/* Lets time pass, and waits for any save: to a poll from the far future, one that runs is stuck. */
static void pass(struct daemon *daemon, unsigned seconds)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC) + (daemon->ahead_ns += seconds * NS_PER_S);

	persistence_save_if_due(daemon->store, now_ns, now_ns + NS_PER_S);
	while (strstr(persistence_poll(daemon->store, UINT64_MAX)->reason, "does not answer"))
		usleep(1000);
}

static struct baseline *learn(struct daemon *daemon, unsigned program, unsigned seconds_ago)
{
	struct baseline baseline = { .confirmed_s =
					     clock_ns(CLOCK_REALTIME) / NS_PER_S - seconds_ago };

	TEXT_FORMAT(baseline.key.executable, "program-%u", program);
	baselines_put(&daemon->baselines, &baseline);
	return &daemon->baselines.items[daemon->baselines.count - 1];
}

static void add_point(struct daemon *daemon, unsigned seconds_ago)
{
	history_add_point(&daemon->history,
			  &(struct history_point){ .time_ns = clock_ns(CLOCK_REALTIME) -
							      seconds_ago * NS_PER_S });
}

static ino_t inode_of(const char *path)
{
	struct stat file;

	return stat(path, &file) == 0 ? file.st_ino : 0;
}

static void assert_holds(const char *path, const char *expected)
{
	CLEANUP(freep) char *text = NULL;

	ck_assert_int_eq(file_read(path, 1 << 20, &text, NULL), 0);
	ck_assert_str_eq(text, expected);
}

START_TEST(damaged_files_are_each_set_aside_whole)
{
	static const char *const damaged[] = {
		"",
		"{\"format_version\": 1, \"baselines\": [1",
		"{\"format_version\": 1, \"baselines\": []} junk",
		"{\"baselines\": []}",
	};

	for (size_t i = 0; i < ARRAY_LEN(damaged); i++) {
		char kept[32];

		unit_write("state.json", damaged[i]);
		CLEANUP(crashp) struct daemon *daemon = start();
		TEXT_FORMAT(kept, "state.json.damaged-%zu", i + 1);
		ck_assert_str_has(problem(daemon), kept);
		assert_holds(kept, damaged[i]);
		pass(daemon, 10);
		ck_assert_str_eq(problem(daemon), "");
	}
}
END_TEST

START_TEST(what_can_be_read_is_loaded_and_the_file_is_kept)
{
	static const struct {
		const char *text, *words, *kept;
	} cases[] = {
		{ "{\"format_version\":1,\"baselines\":[7," BASELINE "],\"findings\":[{}]}",
		  "cannot read 2 of the records", "state.json.original-1" },
		{ "{\"format_version\":1,\"baselines\":[" BASELINE "],\"findings\":3}",
		  "cannot read 1 of the records", "state.json.original-2" },
		{ "{\"format_version\":2,\"baselines\":[" BASELINE "],\"more\":[1]}",
		  "later release (format 2)", "state.json.later-1" },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		unit_write("state.json", cases[i].text);
		struct daemon *daemon = start();
		ck_assert_str_has(problem(daemon), cases[i].words);
		crash(daemon);

		daemon = start();
		ck_assert_str_eq(problem(daemon), "");
		ck_assert_uint_eq(daemon->baselines.count, 1);
		assert_holds(cases[i].kept, cases[i].text);
		crash(daemon);
	}
}
END_TEST

START_TEST(bad_point_costs_no_other)
{
	unit_write("history.json", "{\"format_version\":1,\"points\":"
				   "[{\"time\":\"2026-12-25T10:00:00Z\"},{\"time\":\"noon\"}]}");
	CLEANUP(crashp) struct daemon *daemon = start();
	ck_assert_str_has(problem(daemon), "history.json.original-1");
	ck_assert_uint_eq(daemon->history.point_count, 1);
}
END_TEST

START_TEST(file_that_could_not_be_read_is_not_replaced_until_it_can)
{
	const char *text = "{\"format_version\":1,\"baselines\":[" BASELINE "]}";

	unit_write("away.json", text);
	ck_assert(chdir(unit_folder()) == 0 && symlink("state.json", "state.json") == 0);
	CLEANUP(crashp) struct daemon *daemon = start();
	learn(daemon, 1, 0);
	pass(daemon, 60);
	ck_assert_str_has(problem(daemon), "cannot read ./state.json");
	ck_assert_uint_eq(inode_of("state.json"), 0);

	ck_assert_int_eq(rename("away.json", "state.json"), 0);
	pass(daemon, 10);
	pass(daemon, 10);
	ck_assert_str_eq(problem(daemon), "");
	ck_assert_uint_eq(daemon->baselines.count, 2);
}
END_TEST

START_TEST(crash_keeps_what_is_a_minute_old_and_only_changes_are_written)
{
	struct daemon *daemon = start();
	for (unsigned i = 300; i > 100; i--)
		add_point(daemon, 10 * i);
	learn(daemon, 1, 3600);
	stop(daemon);

	daemon = start();
	ino_t state = inode_of("state.json"), history = inode_of("history.json");
	pass(daemon, 50);
	ck_assert(!inode_of("state-recent.json") && !inode_of("history-recent.json"));

	add_point(daemon, 0);
	uint64_t confirmed_s = learn(daemon, 1, 0)->confirmed_s;
	pass(daemon, 50);
	struct stat recent;
	ck_assert(stat("history-recent.json", &recent) == 0 && recent.st_size < 400);
	pass(daemon, 50);
	ck_assert(inode_of("history-recent.json") == recent.st_ino);
	ck_assert(inode_of("state.json") == state && inode_of("history.json") == history);
	crash(daemon);

	daemon = start();
	ck_assert_uint_eq(daemon->history.point_count, 201);
	for (size_t i = 1; i < 201; i++)
		ck_assert_uint_lt(history_point(&daemon->history, i - 1)->time_ns,
				  history_point(&daemon->history, i)->time_ns);
	ck_assert_uint_eq(daemon->baselines.count, 1);
	ck_assert_uint_eq(daemon->baselines.items[0].confirmed_s, confirmed_s);
	crash(daemon);
}
END_TEST

START_TEST(second_daemon_takes_over_with_the_newer_of_each_record)
{
	struct daemon *first = start(), *second = start();

	ck_assert_str_has(problem(second), "another vecmond");
	uint64_t firsts = learn(first, 1, 10)->confirmed_s;
	learn(first, 2, 500);
	learn(first, 3, 0);
	learn(second, 1, 500);
	uint64_t seconds = learn(second, 2, 10)->confirmed_s;
	add_point(first, 100);
	add_point(first, 50);
	add_point(second, 48);
	pass(second, 60);
	ck_assert_str_has(problem(second), "another vecmond");
	stop(first);
	stop(second);

	CLEANUP(crashp) struct daemon *third = start();
	ck_assert_uint_eq(third->baselines.count, 3);
	ck_assert_uint_eq(third->baselines.items[0].confirmed_s, firsts);
	ck_assert_uint_eq(third->baselines.items[1].confirmed_s, seconds);
	ck_assert_uint_eq(third->history.point_count, 2);
}
END_TEST

static void write_endlessly(const struct memory *memory, uint64_t since_ns,
			    struct record_writer *out)
{
	(void)memory, (void)since_ns;
	for (int i = 0; i < 60000; i++) {
		struct json_builder *json = record_next(out);

		json_open_array(json, "a");
		json_close(json);
		json_open_array(json, "b");
		json_put_integer(json, NULL, 1);
		json_open_object(json, NULL);
		json_close(json);
		json_close(json);
		json_put_integer(json, "c", 0);
	}
}

START_TEST(what_is_written_is_within_the_limits_of_reading)
{
	for (unsigned values = 1000; values <= 1000000; values *= 1000) {
		const struct stored_file file = { .version = 1,
						  .mib_max = 1,
						  .values_max = values,
						  .lists = { { "list", write_endlessly, NULL } } };
		const struct document_format format = { 1, NULL, 1, values };
		CLEANUP(freep) char *text = NULL;
		struct problem problem;
		cJSON *root;

		int count = stored_render(&file, NULL, 0, &text);
		ck_assert(count > 50 && count < 60000);
		CLEANUP(fclosep) FILE *stream = fmemopen(text, strlen(text), "r");
		ck_assert_int_eq(document_read(stream, &format, &problem, &root), 1);
		cJSON_Delete(root);
	}
}
END_TEST

START_TEST(writer_killed_at_any_moment_leaves_a_whole_file)
{
	struct daemon *daemon = start();
	uint64_t seed = 1;

	for (unsigned i = 0; i < 100; i++)
		learn(daemon, i, 0);
	stop(daemon);
	for (int round = 0; round < 100; round++) {
		pid_t writer = fork();

		if (writer == 0)
			for (daemon = start();;)
				persistence_finish(daemon->store);
		ck_assert_int_gt(writer, 0);
		usleep((useconds_t)(unit_random(&seed) % 12000));
		kill(writer, SIGKILL);
		waitpid(writer, NULL, 0);
		daemon = start();
		ck_assert_str_eq(problem(daemon), "");
		ck_assert_uint_eq(daemon->baselines.count, 100);
		crash(daemon);
	}
}
END_TEST

UNIT_SUITE("persistence", damaged_files_are_each_set_aside_whole,
	   what_can_be_read_is_loaded_and_the_file_is_kept, bad_point_costs_no_other,
	   file_that_could_not_be_read_is_not_replaced_until_it_can,
	   crash_keeps_what_is_a_minute_old_and_only_changes_are_written,
	   second_daemon_takes_over_with_the_newer_of_each_record,
	   what_is_written_is_within_the_limits_of_reading,
	   writer_killed_at_any_moment_leaves_a_whole_file)
