#include "daemon/analysis/processes.h"
#include "daemon/state/stored.h"
#include "daemon/workloads/job_identity.h"
#include "daemon/workloads/users.h"
#include "tests/unit/unit.h"

#include <vecmond/text.h>

#define ADA 4401
#define BOB 4402

struct node {
	struct string_table strings;
	struct process_table processes;
	struct finding_table findings;
	struct jobs jobs;
	struct users *users;
	struct moment now;
	struct snapshot snapshot;
};

static unsigned ends;

static void count_end(const struct string_table *strings, const struct job_record *job)
{
	(void)strings, (void)job;
	ends++;
}

static void pass(struct node *node, uint64_t seconds)
{
	node->now.monotonic_ns += seconds * NS_PER_S;
	node->now.wall_ns += seconds * NS_PER_S;
	jobs_update(&node->jobs, &node->processes, &node->findings, node->users, node->now);
}

static struct node *node_new(void)
{
	struct node *node = calloc(1, sizeof(*node));

	process_table_init(&node->processes);
	finding_table_init(&node->findings, &node->strings, NULL);
	node->findings.limit = 16;
	jobs_init(&node->jobs, &node->strings, count_end);
	ck_assert_int_eq(users_new(&node->users), 0);
	node->now.wall_ns = 1798192800 * NS_PER_S;
	pass(node, 1);
	return node;
}

static void node_free(struct node *node)
{
	jobs_done(&node->jobs);
	finding_table_done(&node->findings);
	string_table_done(&node->strings);
	users_free(node->users);
	free(node);
}

DEFINE_CLEANUP(struct node *, node_free)

static void add_finding(struct node *node, const struct owner *owner, enum severity severity)
{
	struct finding finding = { .severity = severity,
				   .owner = *owner,
				   .last_seen_ns = node->now.wall_ns + NS_PER_S };

	TEXT_FORMAT(finding.id, "%zu", node->findings.count);
	ck_assert_int_eq(finding_table_restore(&node->findings, &finding, node->now.wall_ns), 0);
}

/* One second of a process, whose cgroup is gone afterwards. */
static void run(struct node *node, unsigned id, uint32_t uid, unsigned faults)
{
	struct job_identity identity = { .folder = "/proc/none" };
	struct process process = { .owner = { .uid = uid, .workload = "slurm" },
				   .mix.ns[CLASS_FP_FMA][WIDTH_256] = NS_PER_S,
				   .sick_kinds = faults > 0,
				   .faulty_kinds = 1 };

	TEXT_FORMAT(identity.id, "%u", id);
	process.owner.job = string_intern(&node->strings, identity.id);
	jobs_enter(&node->jobs, &process, &identity);
	for (unsigned i = 0; i < faults; i++)
		add_finding(node, &process.owner,
			    i + 1 < faults ? SEVERITY_INFO : SEVERITY_WARNING);
	pass(node, 1);
	job_leave(&process);
}

static const struct job_record *find(struct node *node, const char *id)
{
	ck_assert_int_eq(jobs_report(&node->jobs, &node->snapshot), 0);
	for (size_t i = 0; i < node->snapshot.job_count; i++)
		if (strcmp(string_get(&node->strings, node->snapshot.jobs[i].job), id) == 0)
			return &node->snapshot.jobs[i];
	return NULL;
}

START_TEST(summary_stays_for_a_day)
{
	CLEANUP(node_freep) struct node *node = node_new();

	run(node, 81, ADA, 1);
	pass(node, 1);
	ck_assert_int_eq(find(node, "81")->verdict, VERDICT_SICK);
	ck_assert_uint_eq(find(node, "81")->sick_ns, NS_PER_S);
	pass(node, 86390);
	ck_assert_ptr_nonnull(find(node, "81"));
	pass(node, 20);
	ck_assert_ptr_null(find(node, "81"));
}
END_TEST

START_TEST(job_that_was_not_judged_is_not_healthy)
{
	CLEANUP(node_freep) struct node *node = node_new();

	run(node, 81, ADA, 0);
	pass(node, 1);
	ck_assert_int_eq(find(node, "81")->verdict, VERDICT_UNKNOWN);
}
END_TEST

START_TEST(fault_takes_the_place_of_a_note)
{
	CLEANUP(node_freep) struct node *node = node_new();

	run(node, 81, ADA, JOB_FINDINGS_MAX + 2);
	ck_assert_uint_eq(find(node, "81")->finding_count, JOB_FINDINGS_MAX);
	ck_assert_int_eq(find(node, "81")->findings[0].severity, SEVERITY_WARNING);
}
END_TEST

START_TEST(id_that_returns_is_the_same_job_only_for_a_while)
{
	CLEANUP(node_freep) struct node *node = node_new();

	run(node, 81, 0, 0);
	pass(node, 60);
	run(node, 81, ADA, 0);
	pass(node, 1);
	ck_assert_uint_eq(find(node, "81")->cpu_ns, 2 * NS_PER_S);
	ck_assert_uint_eq(find(node, "81")->uid, ADA);
	pass(node, 3600);
	run(node, 81, BOB, 0);
	ck_assert_uint_eq(find(node, "81")->uid, BOB);
	ck_assert_uint_eq(node->snapshot.job_count, 2);
}
END_TEST

START_TEST(flood_of_jobs_is_bounded_and_pushes_out_only_its_own)
{
	CLEANUP(node_freep) struct node *node = node_new();
	CLEANUP(node_freep) struct node *next = node_new();
	const struct stored_file *file = &stored_files[stored_file_count - 1];
	CLEANUP(freep) char *text = NULL;

	ends = 0;
	run(node, 1, BOB, 0);
	run(node, 2, ADA, 1);
	for (unsigned id = 3; id <= 5000; id++)
		run(node, id, ADA, 0);
	pass(node, 1);
	ck_assert(find(node, "1") && find(node, "2") && find(node, "5000") && !find(node, "3"));
	ck_assert_uint_eq(ends, 5000);
	ck_assert_uint_eq(node->snapshot.job_count, ENDED_JOBS_MAX);
	ck_assert_uint_eq(node->snapshot.status.overflows[LIMIT_JOBS], 5000 - ENDED_JOBS_MAX);

	ck_assert_int_eq(stored_render(file, &(struct memory){ .jobs = &node->jobs }, 0, &text),
			 ENDED_JOBS_MAX);
	ck_assert_uint_lt(strlen(text), 1 << 20);
	cJSON *root = cJSON_Parse(text);
	for (int twice = 0; twice < 2; twice++)
		ck_assert_int_eq(stored_merge(file, &(struct memory){ .jobs = &next->jobs }, root),
				 0);
	cJSON_Delete(root);
	ck_assert_int_eq(find(next, "2")->verdict, VERDICT_SICK);
	ck_assert_uint_eq(next->snapshot.job_count, ENDED_JOBS_MAX);
}
END_TEST

UNIT_SUITE("jobs", summary_stays_for_a_day, job_that_was_not_judged_is_not_healthy,
	   fault_takes_the_place_of_a_note, id_that_returns_is_the_same_job_only_for_a_while,
	   flood_of_jobs_is_bounded_and_pushes_out_only_its_own)
