#include "daemon/resolver/process_files.h"

#include "daemon/resolver/mapped_image.h"

#include <vecmond/runtimes.h>
#include <vecmond/text.h>

#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

int process_read_status(int process, struct task_status *ret)
{
	char folder[32];

	snprintf(folder, sizeof(folder), "/proc/self/fd/%d", process);
	return proc_read_status(folder, ret);
}

static bool began_at(int process, uint64_t start_ns)
{
	struct task_status status;

	return process_read_status(process, &status) == 0 &&
	       status.start_ns == start_ns - start_ns % proc_tick_ns();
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

void process_read_link(int process, const char *name, char buffer[PATH_MAX])
{
	ssize_t n = readlinkat(process, name, buffer, PATH_MAX - 1);

	buffer[MAX(n, 0)] = '\0';
	proc_cut_deleted_mark(buffer); /* As after an upgrade under a running process. */
}

bool is_anonymous_file(const char *name)
{
	return fnmatch("@(dev/zero|anon_hugepage|memfd:*|SYSV+([0-9a-f]))", name, FNM_EXTMATCH) ==
	       0;
}

bool mapping_has_file(const struct mapping *mapping)
{
	return mapping->path[0] == '/' && !is_anonymous_file(mapping->path + 1);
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

int process_open_mapped(int process, const struct mapping *mapping)
{
	/* On overlayfs and btrfs, the map and stat() give different devices for one file. */
	const struct mapping on_any_device = { .inode = mapping->inode };
	char executable[PATH_MAX], link[64];

	/* These two links work even when the file has been deleted. The first needs
	 * CAP_CHECKPOINT_RESTORE. */
	snprintf(link, sizeof(link), "map_files/%" PRIx64 "-%" PRIx64, mapping->start,
		 mapping->end);
	int fd = open_if_regular(openat(process, link, O_PATH | O_CLOEXEC), &on_any_device);
	process_read_link(process, "exe", executable);
	if (fd < 0 && strcmp(executable, mapping->path) == 0)
		fd = open_if_regular(openat(process, "exe", O_PATH | O_CLOEXEC), &on_any_device);
	if (fd < 0)
		fd = open_if_regular(locate_in_process(process, mapping->path), &on_any_device);
	/* The process may have changed its root since it mapped the file, or have ended. */
	if (fd < 0)
		fd = open_if_regular(locate(AT_FDCWD, "/", mapping->path), mapping);
	return fd < 0 ? mapped_image_open(process, mapping) : fd;
}

static bool is_folder(int process, const char *path)
{
	CLEANUP(closep)
	int fd = process < 0 ? host_open_path(path) : process_open_path(process, path);

	return fd == -ENOEXEC; /* It is there, and is no regular file. */
}

static bool has_prefix_mark(int process, const char *prefix, int length)
{
	char path[PATH_MAX];

	RUNTIME_FOREACH(runtime)
		for (size_t i = 0; i < runtime->prefix_marks.count; i++) {
			snprintf(path, sizeof(path), "%.*s/%s", length, prefix,
				 runtime->prefix_marks.items[i]);
			if (is_folder(process, path))
				return true;
		}
	return false;
}

/* conda, Spack and EasyBuild install anywhere, and leave their records beside bin/ and lib/. A
 * package with a build for each CPU has folders such as bin.SSE2/. */
static bool is_in_managed_prefix(int process, const char *path)
{
	for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
		if (fnmatch("/@(bin|sbin|lib|lib64|libexec)[./]*", slash, FNM_EXTMATCH) == 0 &&
		    has_prefix_mark(process, path, (int)(slash - path)))
			return true;
	return false;
}

bool process_file_is_installed(int process, const char *path)
{
	return path_is_installed(path) || interpreter_of(text_base_name(path)) ||
	       is_in_managed_prefix(process, path);
}
