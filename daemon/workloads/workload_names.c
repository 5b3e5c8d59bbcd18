#include "daemon/workloads/workload_names.h"

#include "daemon/workloads/cgroup_name.h"
#include "daemon/workloads/node.h"

#include <vecmond/capture.h>
#include <vecmond/cgroups.h>
#include <vecmond/hash.h>
#include <vecmond/proc.h>
#include <vecmond/settings.h>
#include <vecmond/text.h>

#include <errno.h>
#include <limits.h>
#include <regex.h>

#define CACHE_SIZE 256
#define POD_FOLDERS_MAX 4096
#define GROUPS_MAX 10

struct rewrite {
	regex_t pattern;
	char *name;
};

struct known_cgroup {
	uint64_t file_hash;
	uint64_t cgroup_id;
	char workload[WORKLOAD_SIZE];
	char workload_id[PATH_SIZE];
};

struct workload_names {
	struct rewrite *rewrites;
	size_t rewrite_count;
	char *pod_log_directory;
	size_t learnt; /* Once the cache is full, each new entry replaces the oldest. */
	struct known_cgroup cache[CACHE_SIZE];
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
	*ret = MOVE(names);
	return 0;
}

void workload_names_free(struct workload_names *names)
{
	if (!names)
		return;
	for (size_t i = 0; i < names->rewrite_count; i++) {
		regfree(&names->rewrites[i].pattern);
		free(names->rewrites[i].name);
	}
	free(names->rewrites);
	free(names->pod_log_directory);
	free(names);
}

/* A rule whose name comes out empty does not apply. */
static bool apply_rewrite(const struct rewrite *rewrite, const char *path, struct cgroup_name *name)
{
	regmatch_t groups[GROUPS_MAX];
	char expanded[2 * WORKLOAD_SIZE] = "";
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
	if (length > 0)
		TEXT_COPY(name->workload, expanded);
	return length > 0;
}

static void name_pod(const struct workload_names *names, struct cgroup_name *name)
{
	CLEANUP(closedirp) DIR *folders = opendir(names->pod_log_directory);
	char node[NODE_NAME_SIZE];
	const struct dirent *folder;

	node_name(node);
	for (size_t i = 0; folders && i < POD_FOLDERS_MAX && (folder = readdir(folders)); i++)
		if (cgroup_name_from_pod_folder(name, folder->d_name, node))
			return;
}

static void set_owner(struct workload *owner, const char *workload, const char *path)
{
	*owner = (struct workload){ 0 };
	TEXT_COPY(owner->name, workload);
	TEXT_COPY(owner->cgroup, path);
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

void workload_names_parse(const struct workload_names *names, const struct task_cgroups *cgroups,
			  struct workload *owner)
{
	const struct membership *memberships = cgroups->in;
	size_t count = cgroups->count;
	struct cgroup_name best = cgroup_name_parse("/"), name;
	const char *best_path = "/";
	size_t best_rank = 0;

	/* From the last line up, which is where the v2 hierarchy is. */
	for (size_t rule = 0; rule < names->rewrite_count; rule++)
		for (size_t i = count; i-- > 0;)
			if (apply_rewrite(&names->rewrites[rule], memberships[i].path, &name)) {
				set_owner(owner, name.workload, memberships[i].path);
				return;
			}

	for (size_t i = count; i-- > 0;) {
		name = cgroup_name_parse(memberships[i].path);

		size_t rank = rank_of(memberships[i].controllers, name.kind);
		if (rank > best_rank) {
			best_rank = rank;
			best = name;
			best_path = memberships[i].path;
		}
	}
	if (best.kind == CGROUP_POD)
		name_pod(names, &best);
	set_owner(owner, best.workload, best_path);
}

/* The newest entry for a cgroup id, and for the text of a file unless file_hash is NULL. */
static const struct known_cgroup *recall(const struct workload_names *names, uint64_t cgroup_id,
					 const uint64_t *file_hash)
{
	for (size_t age = 1; age <= MIN(names->learnt, CACHE_SIZE); age++) {
		const struct known_cgroup *known =
			&names->cache[(names->learnt - age) % CACHE_SIZE];

		if (known->cgroup_id == cgroup_id && (!file_hash || known->file_hash == *file_hash))
			return known;
	}
	return NULL;
}

static void learn(struct workload_names *names, uint64_t cgroup_id, uint64_t file_hash,
		  const struct workload *owner)
{
	struct known_cgroup *known = &names->cache[names->learnt++ % CACHE_SIZE];

	known->cgroup_id = cgroup_id;
	known->file_hash = file_hash;
	TEXT_COPY(known->workload, owner->name);
	TEXT_COPY(known->workload_id, owner->cgroup);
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
			 struct workload *owner)
{
	CLEANUP(task_cgroups_clear) struct task_cgroups cgroups = { 0 };
	const struct known_cgroup *known = NULL;

	/* A process's first thread can end before the others. */
	if (read_cgroups(task->pid, &cgroups) || read_cgroups(task->tid, &cgroups)) {
		uint64_t file_hash = HASH_START;

		for (size_t i = 0; i < cgroups.count; i++)
			file_hash = hash_string(file_hash, cgroups.in[i].path);
		known = recall(names, task->cgroup_id, &file_hash);
		if (!known) {
			workload_names_parse(names, &cgroups, owner);
			learn(names, task->cgroup_id, file_hash, owner);
			return;
		}
	} else if (task->cgroup_id != 0) {
		known = recall(names, task->cgroup_id, NULL);
	}
	set_owner(owner, known ? known->workload : "unknown", known ? known->workload_id : "");
}
