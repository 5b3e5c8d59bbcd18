#include <vecmond/cgroups.h>

#include <vecmond/hash.h>
#include <vecmond/proc.h>
#include <vecmond/text.h>

#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <string.h>

#define CGROUP_FILE_MAX (HIERARCHIES_MAX * PATH_MAX)
#define MOUNTS "/sys/fs/cgroup"
#define HOST_MOUNTS "/proc/1/root" MOUNTS

/* Learnt once, since a process keeps its namespaces. */
static struct {
	pthread_once_t once;
	struct task_cgroups *roots; /* Of vecmond's cgroup namespace. NULL if it is the host's. */
	bool lost;
} view = { .once = PTHREAD_ONCE_INIT };

void task_cgroups_clear(struct task_cgroups *cgroups)
{
	while (cgroups->count > 0)
		free(cgroups->in[--cgroups->count].path);
	free(MOVE(cgroups->text));
}

uint64_t task_cgroups_hash(const struct task_cgroups *cgroups)
{
	uint64_t hash = HASH_START;

	for (size_t i = 0; i < cgroups->count; i++)
		hash = hash_string(hash, cgroups->in[i].path);
	return hash;
}

static bool at_or_below(const char *path, const char *folder)
{
	const char *rest = text_after(path, strcmp(folder, "/") == 0 ? "" : folder);

	return rest && (*rest == '/' || *rest == '\0');
}

static bool matches_any(const struct task_cgroups *cgroups, const struct string_list *folders)
{
	for (size_t i = 0; i < folders->count; i++)
		for (size_t j = 0; j < cgroups->count; j++)
			if (at_or_below(cgroups->in[j].path, folders->items[i]))
				return true;
	return false;
}

bool task_cgroups_pass(const struct task_cgroups *cgroups, const struct string_list *wanted,
		       const struct string_list *excluded)
{
	return (wanted->count == 0 || matches_any(cgroups, wanted)) &&
	       !matches_any(cgroups, excluded);
}

/* Lines are ID:CONTROLLERS:PATH. */
int task_cgroups_parse(const char *text, struct task_cgroups *ret)
{
	CLEANUP(task_cgroups_clear) struct task_cgroups cgroups = { .text = strdup(text) };
	if (!cgroups.text)
		return -ENOMEM;

	for (char *rest = cgroups.text, *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");
		const char *controllers = strsep(&line, ":");
		if (!line || line[0] != '/')
			continue;
		if (cgroups.count == HIERARCHIES_MAX)
			return -E2BIG;

		proc_cut_deleted_mark(line);
		char *path = strdup(line);
		if (!path)
			return -ENOMEM;
		cgroups.in[cgroups.count++] = (struct membership){ controllers, path };
	}
	*ret = TAKE(cgroups, (struct task_cgroups){ 0 });
	return 0;
}

static int read_as_shown(pid_t tid, struct task_cgroups *ret)
{
	CLEANUP(freep) char *text = NULL;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/cgroup", tid);
	int r = file_read(path, CGROUP_FILE_MAX, &text, NULL);
	return r < 0 ? r : task_cgroups_parse(text, ret);
}

int cgroup_folder(const struct membership *membership, char *folder, size_t size)
{
	/* A container's own mounts show only its part of the tree. */
	const char *mounts = access(HOST_MOUNTS, F_OK) == 0 ? HOST_MOUNTS : MOUNTS;
	const char *name = text_after(membership->controllers, "name=") ?: membership->controllers;
	char unified[sizeof(HOST_MOUNTS "/unified/cgroup.procs")];

	/* Beside v1's hierarchies, which go by each of their controllers, v2 is called this. */
	snprintf(unified, sizeof(unified), "%s/unified/cgroup.procs", mounts);
	if (!*name && access(unified, F_OK) == 0)
		name = "unified";

	int length = snprintf(folder, size, "%s%s%.*s%s", mounts, *name ? "/" : "",
			      (int)strcspn(name, ","), name, membership->path);
	return (size_t)length < size ? 0 : -ENAMETOOLONG;
}

static bool holds_this_process(const char *folder)
{
	char line[PATH_MAX + sizeof("/cgroup.procs")];

	snprintf(line, sizeof(line), "%s/cgroup.procs", folder);
	CLEANUP(fclosep) FILE *file = fopen(line, "re");
	while (file && fgets(line, sizeof(line), file))
		if (strtol(line, NULL, 10) == getpid())
			return true;
	return false;
}

/* Extends folder to this process's cgroup, if that is at or below it. */
static bool descend_to_this_process(char folder[static PATH_MAX])
{
	size_t length = strlen(folder), room = PATH_MAX - length;

	if (holds_this_process(folder))
		return true;

	CLEANUP(closedirp) DIR *children = opendir(folder);
	for (const struct dirent *child; children && (child = readdir(children));)
		if (child->d_type == DT_DIR && child->d_name[0] != '.' &&
		    (size_t)snprintf(folder + length, room, "/%s", child->d_name) < room &&
		    descend_to_this_process(folder))
			return true;
	return false;
}

/* The kernel does not say where a namespace's root is. But this process is in a known place below
 * it, and can be found in the host's tree. Turns own into that root, without a final slash. */
static bool find_root(struct membership *own)
{
	const char *below = strcmp(own->path, "/") == 0 ? "" : own->path;
	char folder[PATH_MAX];

	cgroup_folder(&(struct membership){ own->controllers, "" }, folder, sizeof(folder));
	const char *path = folder + strlen(folder);
	if (!text_after(folder, HOST_MOUNTS) || !descend_to_this_process(folder) ||
	    strlen(path) < strlen(below))
		return false;

	size_t length = strlen(path) - strlen(below);
	if (strcmp(path + length, below) != 0)
		return false;
	free(own->path);
	own->path = strndup(path, length);
	return own->path;
}

static const char *after_step_up(const char *path)
{
	const char *rest = text_after(path, "/..");

	return rest && strchr("/", *rest) ? rest : NULL;
}

static void learn_view(void)
{
	CLEANUP(task_cgroups_clear) struct task_cgroups init = { 0 };
	static struct task_cgroups roots;
	bool confined = false;

	read_as_shown(1, &init);
	for (size_t i = 0; i < init.count; i++)
		confined |= after_step_up(init.in[i].path) != NULL;
	if (!confined)
		return;

	view.lost = read_as_shown(getpid(), &roots) < 0;
	for (size_t i = 0; i < roots.count && !view.lost; i++)
		view.lost = !find_root(&roots.in[i]);
	view.roots = view.lost ? NULL : &roots;
}

bool cgroups_are_the_hosts(void)
{
	pthread_once(&view.once, learn_view);
	return !view.lost;
}

static int put_below(const char *root, struct membership *membership)
{
	const char *path = membership->path, *end = strchr(root, '\0');
	char *joined;

	for (; after_step_up(path); path = after_step_up(path))
		end = memrchr(root, '/', (size_t)(end - root)) ?: root;
	if (strlen(path) <= 1)
		path = end > root ? "" : "/";
	if (asprintf(&joined, "%.*s%s", (int)(end - root), root, path) < 0)
		return -ENOMEM;
	free(membership->path);
	membership->path = joined;
	return 0;
}

static int translate(struct membership *membership)
{
	for (size_t i = 0; cgroups_are_the_hosts() && view.roots && i < view.roots->count; i++)
		if (strcmp(view.roots->in[i].controllers, membership->controllers) == 0)
			return put_below(view.roots->in[i].path, membership);
	return 0;
}

int task_cgroups_read(pid_t tid, struct task_cgroups *ret)
{
	CLEANUP(task_cgroups_clear) struct task_cgroups cgroups = { 0 };

	int r = read_as_shown(tid, &cgroups);
	for (size_t i = 0; r == 0 && i < cgroups.count; i++)
		r = translate(&cgroups.in[i]);
	if (r == 0)
		*ret = TAKE(cgroups, (struct task_cgroups){ 0 });
	return r;
}
