#include "daemon/workloads/workload_names.h"

#include "daemon/workloads/node.h"

#include <vecmond/capture.h>
#include <vecmond/cgroups.h>
#include <vecmond/proc.h>
#include <vecmond/settings.h>
#include <vecmond/text.h>
#include <vecmond/work_queue.h>

#include <errno.h>
#include <limits.h>
#include <regex.h>
#include <string.h>

#define CACHE_SIZE 256
#define POD_FOLDERS_MAX 4096
#define GROUPS_MAX 10
#define INQUIRIES_MAX 16 /* With the work queue at a time. */

struct rewrite {
	regex_t pattern;
	char *name;
};

struct cgroup_key {
	uint64_t cgroup_id;
	uint64_t paths_hash;
};

struct workload_names {
	struct rewrite *rewrites;
	size_t rewrite_count;
	char *pod_log_directory;
	struct work_queue *queue;
	size_t learnt; /* Once the cache is full, each new entry replaces the oldest. */
	struct known_cgroup {
		struct cgroup_key key;
		struct workload workload; /* Provisional while its inquiry is with the queue. */
	} cache[CACHE_SIZE];
};

/* What the cgroups tell, and all that a thread needs to find out the rest. */
struct inquiry {
	struct workload workload;
	bool rewritten;
	struct cgroup_name name;
	char pod_log_directory[PATH_MAX];
	char node[NODE_NAME_SIZE];
};

/* An inquiry that is with the work queue. */
struct open_inquiry {
	struct work work;
	struct workload_names *names;
	struct cgroup_key key;
	struct inquiry inquiry;
};

static int add_rewrite(struct workload_names *names, const struct rewrite_rule *rule)
{
	struct rewrite *rewrite = &names->rewrites[names->rewrite_count];
	CLEANUP(freep) char *name = strdup(rule->name);
	if (!name)
		return -ENOMEM;

	int r = regcomp(&rewrite->pattern, rule->pattern, REG_EXTENDED);
	if (r != 0)
		return r == REG_ESPACE ? -ENOMEM : -EINVAL;
	rewrite->name = MOVE(name);
	names->rewrite_count++;
	return 0;
}

int workload_names_new(const struct workload_settings *settings, struct workload_names **ret)
{
	CLEANUP(workload_names_freep) struct workload_names *names = calloc(1, sizeof(*names));
	if (!names)
		return -ENOMEM;

	names->rewrites = calloc(settings->rewrite_count + 1, sizeof(*names->rewrites));
	names->pod_log_directory = strdup(settings->pod_log_directory ?: "");
	if (!names->rewrites || !names->pod_log_directory)
		return -ENOMEM;
	for (size_t i = 0; i < settings->rewrite_count; i++) {
		int r = add_rewrite(names, &settings->rewrites[i]);
		if (r < 0)
			return r;
	}

	int r = work_queue_new(&(struct work_options){ .thread_name = "vecmond-names" },
			       &names->queue);
	if (r >= 0)
		*ret = MOVE(names);
	return r;
}

void workload_names_free(struct workload_names *names)
{
	if (!names)
		return;
	for (size_t i = 0; i < names->rewrite_count; i++) {
		regfree(&names->rewrites[i].pattern);
		free(names->rewrites[i].name);
	}
	work_queue_free(names->queue);
	free(names->rewrites);
	free(names->pod_log_directory);
	free(names);
}

/* A rule whose name comes out empty does not apply. */
static bool apply_rewrite(const struct rewrite *rewrite, const char *path,
			  struct workload *workload)
{
	regmatch_t groups[GROUPS_MAX];
	char expanded[2 * WORKLOAD_NAME_SIZE] = "";
	size_t length = 0;

	if (regexec(&rewrite->pattern, path, GROUPS_MAX, groups, 0) != 0)
		return false;
	for (const char *c = rewrite->name; *c && length < sizeof(expanded) - 1; c++) {
		if (c[0] != '\\' || c[1] < '1' || c[1] > '9') {
			expanded[length++] = *c;
			continue;
		}
		regmatch_t group = groups[*++c - '0'];
		for (regoff_t i = group.rm_so; i < group.rm_eo && length < sizeof(expanded) - 1;
		     i++)
			expanded[length++] = path[i];
	}
	if (length == 0)
		return false;
	TEXT_COPY(workload->name, expanded);
	TEXT_COPY(workload->cgroup, path);
	return true;
}

/* From the last hierarchy up, which is v2. */
static bool apply_rewrites(const struct workload_names *names, const struct task_cgroups *cgroups,
			   struct workload *workload)
{
	for (size_t rule = 0; rule < names->rewrite_count; rule++)
		for (size_t i = cgroups->count; i-- > 0;)
			if (apply_rewrite(&names->rewrites[rule], cgroups->in[i].path, workload))
				return true;
	return false;
}

static struct cgroup_name name_with_checked_claim(const struct membership *cgroup)
{
	struct cgroup_name name = cgroup_name_parse(cgroup->path, true);
	char path[PATH_MAX];
	const struct membership claimed = { cgroup->controllers, path };

	if (name.claim_length == 0)
		return name;
	snprintf(path, sizeof(path), "%.*s", (int)name.claim_length, cgroup->path);
	if (!cgroup_is_made_by_root(&claimed))
		return cgroup_name_parse(cgroup->path, false);
	if (cgroup_folder(&claimed, name.job.folder, sizeof(name.job.folder)) < 0)
		name.job.folder[0] = '\0';
	return name;
}

/* With cgroup v1 a task has a path in each hierarchy, and they can disagree: Slurm moves a job in
 * some, and leaves it under slurmd.service in systemd's. The highest rank names the workload. */
static size_t rank_of(const char *controllers, enum cgroup_kind kind)
{
	bool leading = !*controllers || strcmp(controllers, "name=systemd") == 0;

	/* A group made only to limit memory or I/O does not say whose work runs in it. */
	if (kind == CGROUP_PLAIN && !leading && !strstr(controllers, "cpu"))
		return 0;
	return 1 + 2 * kind + leading;
}

static void take_name(struct inquiry *inquiry)
{
	if (!inquiry->rewritten)
		TEXT_COPY(inquiry->workload.name, inquiry->name.workload);
	if (inquiry->name.job.scheduler != SCHEDULER_NONE && !inquiry->workload.provisional)
		inquiry->workload.job = inquiry->name.job;
}

static void begin_inquiry(const struct workload_names *names, const struct task_cgroups *cgroups,
			  struct inquiry *inquiry)
{
	size_t best_rank = 0;

	*inquiry =
		(struct inquiry){ .workload.cgroup = "/", .name = cgroup_name_parse("/", false) };
	for (size_t i = cgroups->count; i-- > 0;) {
		struct cgroup_name name = name_with_checked_claim(&cgroups->in[i]);

		size_t rank = rank_of(cgroups->in[i].controllers, name.kind);
		if (rank > best_rank) {
			best_rank = rank;
			inquiry->name = name;
			TEXT_COPY(inquiry->workload.cgroup, cgroups->in[i].path);
		}
	}
	inquiry->rewritten = apply_rewrites(names, cgroups, &inquiry->workload);
	inquiry->workload.provisional =
		inquiry->name.kind == CGROUP_POD || job_lacks_number(&inquiry->name.job);
	take_name(inquiry);
	snprintf(inquiry->pod_log_directory, PATH_MAX, "%s", names->pod_log_directory);
	node_name(inquiry->node);
}

static void name_pod(struct inquiry *inquiry)
{
	CLEANUP(closedirp) DIR *folders = opendir(inquiry->pod_log_directory);
	const struct dirent *folder;

	for (size_t i = 0; folders && i < POD_FOLDERS_MAX && (folder = readdir(folders)); i++)
		if (cgroup_name_from_pod_folder(&inquiry->name, folder->d_name, inquiry->node))
			return;
}

static void finish_inquiry(struct inquiry *inquiry)
{
	if (inquiry->name.kind == CGROUP_POD)
		name_pod(inquiry);
	if (job_lacks_number(&inquiry->name.job))
		job_find_number(&inquiry->name.job);
	inquiry->workload.provisional = false;
	take_name(inquiry);
}

void workload_names_parse(const struct workload_names *names, const struct task_cgroups *cgroups,
			  struct workload *ret)
{
	struct inquiry inquiry;

	begin_inquiry(names, cgroups, &inquiry);
	finish_inquiry(&inquiry);
	*ret = inquiry.workload;
}

/* The entry for a key, or NULL. */
static struct known_cgroup *recall(struct workload_names *names, struct cgroup_key key)
{
	for (size_t age = 1; age <= MIN(names->learnt, CACHE_SIZE); age++) {
		struct known_cgroup *known = &names->cache[(names->learnt - age) % CACHE_SIZE];

		if (known->key.cgroup_id == key.cgroup_id &&
		    known->key.paths_hash == key.paths_hash)
			return known;
	}
	return NULL;
}

/* An id is from the time of a sample, and the paths were read later. If a task was moved in
 * between, as into a job, the id has several entries, and nothing says which is right. */
static const struct known_cgroup *recall_by_id(const struct workload_names *names, uint64_t id)
{
	const struct known_cgroup *found = NULL;

	for (size_t i = 0; id && i < MIN(names->learnt, CACHE_SIZE); i++) {
		if (names->cache[i].key.cgroup_id != id)
			continue;
		if (found)
			return NULL;
		found = &names->cache[i];
	}
	return found;
}

static void learn(struct workload_names *names, struct cgroup_key key,
		  const struct workload *workload)
{
	struct known_cgroup *known =
		recall(names, key) ?: &names->cache[names->learnt++ % CACHE_SIZE];

	*known = (struct known_cgroup){ key, *workload };
}

static void run_inquiry(struct work *work, void *tools)
{
	(void)tools;
	finish_inquiry(&((struct open_inquiry *)work)->inquiry);
}

/* If no thread could take the inquiry, the cgroup is forgotten, so that the next call asks again.
 */
static void take_answer(struct work *work, bool done)
{
	const struct open_inquiry *open = (struct open_inquiry *)work;
	struct known_cgroup *known = recall(open->names, open->key);

	if (done)
		learn(open->names, open->key, &open->inquiry.workload);
	else if (known)
		known->key = (struct cgroup_key){ 0 };
}

/* Returns false if there is no room for it now. */
static bool send_off(struct workload_names *names, struct cgroup_key key,
		     const struct inquiry *inquiry)
{
	struct open_inquiry *open =
		work_queue_collect(names->queue) < INQUIRIES_MAX ? malloc(sizeof(*open)) : NULL;
	/* Whose the cgroup is has yet to be found out, so each counts as another user's. */
	const struct work work = { run_inquiry, take_answer, .subject = key.paths_hash,
				   .user = (uint32_t)key.paths_hash };

	if (!open)
		return false;
	*open = (struct open_inquiry){ work, names, key, *inquiry };
	work_queue_add(names->queue, &open->work);
	return true;
}

static void find_by_cgroups(struct workload_names *names, uint64_t cgroup_id,
			    const struct task_cgroups *cgroups, struct workload *ret)
{
	struct cgroup_key key = { cgroup_id, task_cgroups_hash(cgroups) };
	struct known_cgroup *known = recall(names, key);
	struct inquiry inquiry;

	if (!known)
		begin_inquiry(names, cgroups, &inquiry);
	*ret = known ? known->workload : inquiry.workload;
	/* A requeued job has a new cgroup under the old name, which with v1 is also the old key. */
	if (ret->job.folder[0])
		job_cgroup_identify(ret->job.folder, &ret->job.cgroup);
	if (known || !ret->provisional || send_off(names, key, &inquiry))
		learn(names, key, ret);
}

/* A task that is ending reads as being in the root of every v1 hierarchy. By then it has let go
 * of its memory, which statm shows without taking a lock of the task's. */
static bool is_running(uint32_t tid)
{
	char pages[8];

	return file_read_short(pages, sizeof(pages), "/proc/%u/statm", tid) > 0 && pages[0] != '0';
}

static bool read_cgroups(uint32_t tid, struct task_cgroups *cgroups)
{
	task_cgroups_clear(cgroups);
	return task_cgroups_read((pid_t)tid, cgroups) == 0 && is_running(tid);
}

void workload_names_find(struct workload_names *names, const struct task_identity *task,
			 struct workload *ret)
{
	CLEANUP(task_cgroups_clear) struct task_cgroups cgroups = { 0 };

	work_queue_collect(names->queue);
	/* A process's first thread can end before the others. */
	if (read_cgroups(task->pid, &cgroups) || read_cgroups(task->tid, &cgroups))
		return find_by_cgroups(names, task->cgroup_id, &cgroups, ret);

	const struct known_cgroup *known = recall_by_id(names, task->cgroup_id);

	*ret = known ? known->workload : (struct workload){ .name = "unknown" };
}

void workload_names_wait(struct workload_names *names, uint64_t patience_ns)
{
	work_queue_wait(names->queue, patience_ns);
}
