#include "daemon/analysis/symbols/process_files.h"

#include <vecmond/file.h>
#include <vecmond/text.h>

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#define STAT_START_FIELD 22

static bool began_at(int process, uint64_t start_ns)
{
	uint64_t tick_ns = NS_PER_S / (uint64_t)sysconf(_SC_CLK_TCK);
	char stat[1024];

	if (file_read_short(stat, sizeof(stat), "/proc/self/fd/%d/stat", process) <= 0)
		return false;
	/* The second field is the command, which can hold anything. */
	const char *field = strrchr(stat, ')');
	for (int i = 2; field && i < STAT_START_FIELD; i++)
		field = strchr(field + 1, ' ');
	return field && strtoull(field, NULL, 10) == start_ns / tick_ns;
}

int process_open(const struct task_identity *task)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u", task->pid);
	CLEANUP(closep) int process = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	if (process < 0 || !began_at(process, task->start_ns))
		return -ESRCH;
	if (readlinkat(process, "exe", path, sizeof(path)) >= 0 || errno != ENOENT)
		return MOVE_FD(process);

	/* The first thread has ended, and only the others still show the process's files. */
	snprintf(path, sizeof(path), "task/%u", task->tid);
	int thread = openat(process, path, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return thread < 0 ? -ESRCH : thread;
}

/* A file keeps its name when an upgrade replaces it under a running process. */
static void cut_deleted_mark(char *path)
{
	size_t length = strlen(path), mark = strlen(" (deleted)");

	if (length > mark && strcmp(path + length - mark, " (deleted)") == 0)
		path[length - mark] = '\0';
}

void process_read_link(int process, const char *name, char buffer[PATH_MAX])
{
	ssize_t n = readlinkat(process, name, buffer, PATH_MAX - 1);

	buffer[MAX(n, 0)] = '\0';
	cut_deleted_mark(buffer);
}

struct memory_map memory_map_open(int process)
{
	CLEANUP(closep) int fd = openat(process, "maps", O_RDONLY | O_CLOEXEC);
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
		if (!next || strlen(next) < strlen(" r-xp ") || next[3] != 'x')
			continue;

		ret->start = strtoull(map->line, &next, 16);
		ret->end = strtoull(next + 1, &next, 16);
		ret->offset = strtoull(next + strlen(" r-xp "), &next, 16);
		unsigned major = strtoul(next, &next, 16);
		ret->device = makedev(major, strtoul(next + 1, &next, 16));
		ret->inode = strtoull(next, &next, 10);
		next += strspn(next, " ");
		next[strcspn(next, "\n")] = '\0';
		cut_deleted_mark(next);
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

/* Takes an O_PATH descriptor. Opening a FIFO would wait, and opening a device or reading one of the
 * kernel's own files can act, so look first, and then open what was looked at. */
static int open_if_regular(int located, const struct mapping *wanted)
{
	CLEANUP(closep) int handle = located;
	struct statfs file_system;
	struct stat file;
	char path[32];

	if (handle < 0 || fstat(handle, &file) < 0 || fstatfs(handle, &file_system) < 0)
		return -errno;
	if (!S_ISREG(file.st_mode) || file.st_size == 0 || file_system.f_type == PROC_SUPER_MAGIC ||
	    file_system.f_type == SYSFS_MAGIC)
		return -ENOEXEC;
	if (wanted && (file.st_ino != wanted->inode ||
		       (wanted->device != 0 && file.st_dev != wanted->device)))
		return -ESTALE;

	/* O_NONBLOCK, so as not to wait for the holder of a lease. */
	snprintf(path, sizeof(path), "/proc/self/fd/%d", handle);
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd < 0 ? -errno : fd;
}

/* These two return an O_PATH descriptor, or -1 and errno. */
static int locate(int folder, const char *root_name, const char *path)
{
	struct open_how how = { .flags = O_PATH | O_CLOEXEC,
				.resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS };
	CLEANUP(closep) int root = openat(folder, root_name, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return root < 0 ? -1 : (int)syscall(SYS_openat2, root, path, &how, sizeof(how));
}

static int locate_in_process(int process, const char *path)
{
	char root[PATH_MAX];

	/* After chroot(), the map's paths still start from the root of the mount namespace. */
	process_read_link(process, "root", root);
	const char *inside = text_after(path, root);
	return locate(process, "root", inside && inside[0] == '/' ? inside : path);
}

int process_open_path(int process, const char *path)
{
	return open_if_regular(locate_in_process(process, path), NULL);
}

int host_open_path(const char *path)
{
	return open_if_regular(locate(AT_FDCWD, "/", path), NULL);
}

int process_open_executable(int process)
{
	return open_if_regular(openat(process, "exe", O_PATH | O_CLOEXEC), NULL);
}

/* map_files would be simpler, but it needs CAP_CHECKPOINT_RESTORE. */
int process_open_mapped(int process, const struct mapping *mapping)
{
	/* On overlayfs and btrfs, the map and stat() give different devices for one file. */
	const struct mapping on_any_device = { .inode = mapping->inode };
	char executable[PATH_MAX];
	int fd = -ENOENT;

	/* This link works even when the file has been deleted. */
	process_read_link(process, "exe", executable);
	if (strcmp(executable, mapping->path) == 0)
		fd = open_if_regular(openat(process, "exe", O_PATH | O_CLOEXEC), &on_any_device);
	if (fd < 0)
		fd = open_if_regular(locate_in_process(process, mapping->path), &on_any_device);
	/* The process may have changed its root since it mapped the file, or have ended. */
	if (fd < 0)
		fd = open_if_regular(locate(AT_FDCWD, "/", mapping->path), mapping);
	return fd;
}
