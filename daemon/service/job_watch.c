#include "daemon/service/job_watch.h"

#include "daemon/analysis/job_account.h"
#include "daemon/analysis/jobs.h"
#include "daemon/service/job_search.h"
#include "daemon/workloads/users.h"

#include <vecmond/settings.h>
#include <vecmond/text.h>

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <sys/inotify.h>

/* However many jobs there are, no more cgroups than this are read in a second. */
#define READINGS_PER_S_MAX 12

/* What a job uses after its last reading is known only from samples. So a young job is read often:
 * after a pause of its age over AGE_PER_PAUSE, and of PAUSE_MAX_NS at most. */
#define AGE_PER_PAUSE 50
#define PAUSE_MAX_NS (10 * NS_PER_S)

/* Its CPUs are read again whenever its age has doubled, and at least this often. */
#define CORES_PAUSE_MAX_NS (120 * NS_PER_S)

/* For so long after a job ends or the daemon starts, a missing user name is asked for again. */
#define NAMING_NS (60 * NS_PER_S)

struct job_watch {
	struct jobs *jobs;
	struct users *users;
	const struct host *host;
	struct job_search search;
	int removals; /* An inotify descriptor. Without one, an end is seen at the next reading. */
	uint64_t naming_until_ns;
};

struct job_watch *job_watch_new(struct jobs *jobs, struct users *users, const struct host *host)
{
	struct job_watch *watch = malloc(sizeof(*watch));

	if (watch)
		*watch = (struct job_watch){ jobs, users, host,
					     .removals = inotify_init1(IN_NONBLOCK | IN_CLOEXEC) };
	return watch;
}

void job_watch_configure(struct job_watch *watch, const struct settings *settings)
{
	watch->jobs->series.limit = settings->limits.job_series;
	job_search_configure(&watch->search, settings);
}

static const char *folder_of(const struct job_watch *watch, const struct job *job)
{
	return string_get(watch->jobs->strings, job->folder);
}

/* A scheduler's epilog waits for the end of a job, so that must not wait for the next reading. */
static void watch_parent(const struct job_watch *watch, struct job *job)
{
	const char *folder = folder_of(watch, job);
	char parent[PATH_MAX];

	snprintf(parent, sizeof(parent), "%.*s", (int)(text_base_name(folder) - folder), folder);
	job->schedule.parent_watch = inotify_add_watch(watch->removals, parent, IN_DELETE);
}

/* Jobs with one parent share a watch, which would keep that cgroup in the kernel's memory. */
static void unwatch_parent(const struct job_watch *watch, struct job *job)
{
	int descriptor = job->schedule.parent_watch;
	const struct job *other;

	job->schedule.parent_watch = 0;
	TAILQ_FOREACH(other, &watch->jobs->running, link)
		if (other->schedule.parent_watch == descriptor)
			return;
	inotify_rm_watch(watch->removals, descriptor);
}

static void make_due(const struct job_watch *watch, const struct inotify_event *event)
{
	struct job *job;

	TAILQ_FOREACH(job, &watch->jobs->running, link)
		if (event->mask & IN_Q_OVERFLOW ||
		    (event->len > 0 &&
		     strcmp(text_base_name(folder_of(watch, job)), event->name) == 0))
			job->schedule.cpu_due_ns = 0;
}

static void hear_removals(const struct job_watch *watch)
{
	_Alignas(struct inotify_event) char events[4096];
	ssize_t size;

	while ((size = read(watch->removals, events, sizeof(events))) > 0)
		for (const char *at = events; at < events + size;) {
			const struct inotify_event *event = (const void *)at;

			make_due(watch, event);
			at += sizeof(*event) + event->len;
		}
}

/* A job that an earlier release stored has no inode yet. */
static bool has_its_cgroup(const char *folder, struct job *job)
{
	uint64_t inode;

	if (job_cgroup_read_inode(folder, &inode) < 0)
		return false;
	job->cgroup.inode = job->cgroup.inode ?: inode;
	return job->cgroup.inode == inode;
}

static void read_cores(const struct job_watch *watch, struct job *job)
{
	const char *folder = folder_of(watch, job);
	char cpuset[JOB_CPUSET_SIZE];

	job_account_take_cores(job, job_cgroup_read_cores(folder, watch->host));
	job->cpuset = job_cgroup_read_cpuset(folder, cpuset)
			      ? string_intern(watch->jobs->strings, cpuset)
			      : 0;
}

static void read_job(const struct job_watch *watch, struct job *job, size_t job_count,
		     uint64_t now_ns)
{
	uint64_t age_ns = (uint64_t)MAX((int64_t)now_ns - job->began_ns, 0), cpu_ns;
	const char *folder = folder_of(watch, job);

	if (!job->schedule.parent_watch)
		watch_parent(watch, job);

	/* In this order, so that the time is not that of a later cgroup with the same name. */
	bool has_cpu = job_cgroup_read_cpu(folder, &cpu_ns) == 0;
	/* The interval began a while ago, and what the job has used since is in that figure too. */
	uint64_t read_ns = clock_ns(CLOCK_MONOTONIC);
	if (!has_its_cgroup(folder, job)) {
		unwatch_parent(watch, job);
		return job_account_lose_cgroup(job, read_ns);
	}
	if (now_ns >= job->schedule.cores_due_ns) {
		read_cores(watch, job);
		job->schedule.cores_due_ns = now_ns + MIN(age_ns, CORES_PAUSE_MAX_NS);
	}
	job_account_take_reading(job, has_cpu ? &cpu_ns : NULL, read_ns);
	job->schedule.cpu_due_ns = now_ns + MAX(MIN(age_ns / AGE_PER_PAUSE, PAUSE_MAX_NS),
						job_count * NS_PER_S / READINGS_PER_S_MAX);
}

static void name_user(const struct job_watch *watch, struct job_record *record)
{
	char name[USER_NAME_SIZE];

	if (record->user &&
	    !isdigit((unsigned char)*string_get(watch->jobs->strings, record->user)))
		return;
	users_name(watch->users, record->uid, name);
	record->user = string_intern(watch->jobs->strings, name);
}

void job_watch_name_users(struct job_watch *watch, uint64_t now_ns)
{
	struct job *job;

	TAILQ_FOREACH(job, &watch->jobs->running, link)
		name_user(watch, &job->record);

	watch->naming_until_ns = watch->naming_until_ns ?: now_ns + NAMING_NS;
	TAILQ_FOREACH(job, &watch->jobs->ended, link) {
		if (now_ns > watch->naming_until_ns &&
		    (int64_t)now_ns > job->seen_ns + (int64_t)NAMING_NS)
			break;
		name_user(watch, &job->record);
	}
}

void job_watch_advance(struct job_watch *watch, uint64_t now_ns)
{
	size_t job_count = 0;
	struct job *job;

	job_search_advance(&watch->search, watch->jobs, now_ns);
	TAILQ_FOREACH(job, &watch->jobs->running, link)
		job_count++;
	if (job_count > 0)
		hear_removals(watch);
	TAILQ_FOREACH(job, &watch->jobs->running, link)
		if (job->has_begun && !job->cgroup_is_gone && now_ns >= job->schedule.cpu_due_ns)
			read_job(watch, job, job_count, now_ns);
}

void job_watch_free(struct job_watch *watch)
{
	if (!watch)
		return;
	job_search_done(&watch->search);
	closep(&watch->removals);
	free(watch);
}
