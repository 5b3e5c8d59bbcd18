#include <vecmond/proc.h>

#include <vecmond/hash.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sysmacros.h>

#define DELETED_MARK " (deleted)"
#define CHILDREN_BYTES_MAX (FAMILY_THREADS_MAX * sizeof("4194304"))

/* As proc(5) numbers them. */
enum stat_field {
	STAT_PARENT = 4,
	STAT_USER_TIME = 14,
	STAT_SYSTEM_TIME = 15,
	STAT_CHILDREN_USER_TIME = 16,
	STAT_CHILDREN_SYSTEM_TIME = 17,
	STAT_PRIORITY = 18,
	STAT_THREADS = 20,
	STAT_START_TIME = 22,
	STAT_VIRTUAL_BYTES = 23,
	STAT_RESIDENT_PAGES = 24,
	STAT_START_CODE = 26,
	STAT_START_STACK = 28,
	STAT_EXIT_SIGNAL = 38,
	STAT_PROCESSOR = 39,
};

uint64_t proc_tick_ns(void)
{
	return NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
}

int proc_read_status(const char *folder, struct task_status *ret)
{
	uint64_t fields[STAT_PROCESSOR + 1];
	char text[1024];

	ssize_t r = file_read_short(text, sizeof(text), "%s/stat", folder);
	if (r < 0)
		return (int)r;

	/* The name may hold any byte, parentheses too. */
	char *name = strchr(text, '('), *end = strrchr(text, ')');
	if (!name || !end || strlen(end) < sizeof(") R"))
		return -EBADMSG;

	char *number = end + strlen(") R");

	for (int i = STAT_PARENT; i <= STAT_PROCESSOR; i++)
		fields[i] = strtoull(number, &number, 10);
	*ret = (struct task_status){
		.runnable = end[2] == 'R',
		.ended = end[2] == 'Z' || end[2] == 'X',
		.realtime = (int64_t)fields[STAT_PRIORITY] < 0,
		.parent = (pid_t)fields[STAT_PARENT],
		.exit_signal = (int)fields[STAT_EXIT_SIGNAL],
		.cpu = fields[STAT_PROCESSOR],
		.start_ns = fields[STAT_START_TIME] * proc_tick_ns(),
		/* execve() lays out the code and the stack anew. */
		.exec_id = hash_bytes(HASH_START, &fields[STAT_START_CODE],
				      (STAT_START_STACK + 1 - STAT_START_CODE) * sizeof(uint64_t)),
		.cpu_ns = (fields[STAT_USER_TIME] + fields[STAT_SYSTEM_TIME] +
			   fields[STAT_CHILDREN_USER_TIME] + fields[STAT_CHILDREN_SYSTEM_TIME]) *
			  proc_tick_ns(),
		.threads = fields[STAT_THREADS],
		.virtual_bytes = fields[STAT_VIRTUAL_BYTES],
		.resident_bytes = fields[STAT_RESIDENT_PAGES] * (uint64_t)sysconf(_SC_PAGESIZE),
	};
	memcpy(ret->name, name + 1, MIN((size_t)(end - name - 1), sizeof(ret->name) - 1));
	return 0;
}

int task_read_status(pid_t pid, pid_t tid, struct task_status *ret)
{
	char folder[48];

	snprintf(folder, sizeof(folder), "/proc/%d/task/%d", pid, tid);
	return proc_read_status(folder, ret);
}

pid_t proc_next_id(DIR *folder)
{
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

		if (id > 0)
			return id;
	}
	return 0;
}

DIR *proc_open_threads(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	return opendir(path);
}

void proc_cut_deleted_mark(char *path)
{
	size_t length = strlen(path), mark = strlen(DELETED_MARK);

	if (length > mark && strcmp(path + length - mark, DELETED_MARK) == 0)
		path[length - mark] = '\0';
}

static void add_threads(struct family *family, pid_t pid)
{
	CLEANUP(closedirp) DIR *folder = proc_open_threads(pid);

	for (pid_t tid; !family->incomplete && (tid = proc_next_id(folder));) {
		family->incomplete = family->count == FAMILY_THREADS_MAX;
		if (!family->incomplete)
			family->threads[family->count++] = (struct relative){ pid, tid };
	}
}

static void add_children(struct family *family, struct relative parent)
{
	CLEANUP(freep) char *children = NULL;
	char path[64];
	pid_t child;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/children", parent.pid, parent.tid);
	family->incomplete |= file_read(path, CHILDREN_BYTES_MAX, &children, NULL) == -EFBIG;
	for (char *rest = children; rest && (child = (pid_t)strtol(rest, &rest, 10)) > 0;)
		if (child != getpid())
			add_threads(family, child);
}

struct family *family_find(pid_t root)
{
	struct family *family = calloc(1, sizeof(*family));

	if (!family)
		return NULL;
	add_threads(family, root);
	for (size_t i = 0; i < family->count; i++)
		add_children(family, family->threads[i]);
	return family;
}

struct memory_map memory_map_open(int folder, const char *path)
{
	CLEANUP(closep) int fd = openat(folder, path, O_RDONLY | O_CLOEXEC);
	struct memory_map map = { .file = fd < 0 ? NULL : fdopen(fd, "r") };

	if (map.file)
		fd = -1;
	return map;
}

/* START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH, as the kernel writes it. */
bool memory_map_next(struct memory_map *map, struct mapping *ret)
{
	while (map->file && getline(&map->line, &map->capacity, map->file) > 0) {
		char *next = strchr(map->line, ' ');
		if (!next || strlen(next) < strlen(" r-xp "))
			continue;
		ret->executable = next[3] == 'x';
		ret->shared = next[4] == 's';

		ret->start = strtoull(map->line, &next, 16);
		ret->end = strtoull(next + 1, &next, 16);
		ret->offset = strtoull(next + strlen(" r-xp "), &next, 16);
		unsigned major = strtoul(next, &next, 16);
		ret->device = makedev(major, strtoul(next + 1, &next, 16));
		ret->inode = strtoull(next, &next, 10);
		next += strspn(next, " ");
		next[strcspn(next, "\n")] = '\0';
		proc_cut_deleted_mark(next);
		ret->path = next;
		return true;
	}
	return false;
}

void memory_map_close(struct memory_map *map)
{
	fclosep(&map->file);
	free(map->line);
}
