#include "daemon/os/replace_file.h"

#include <vecmond/file.h>

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#define LINKS_MAX 40 /* As in the kernel. */

/* Where a path leads. */
struct place {
	int folder;
	char name[PATH_MAX];
	bool exists;
	bool is_stream;
	struct stat file;
};

static void place_done(struct place *place)
{
	closep(&place->folder);
}

/* Splits place->name, which is relative to the place's folder if it has one. */
static int enter_folder(struct place *place)
{
	char path[PATH_MAX];

	memcpy(path, place->name, sizeof(path));
	const char *slash = strrchr(path, '/');
	snprintf(place->name, sizeof(place->name), "%s", slash ? slash + 1 : path);
	if (!place->name[0])
		return -ENOENT;

	CLEANUP(closep) int outer = place->folder;
	place->folder = openat(outer, dirname(path), O_PATH | O_DIRECTORY | O_CLOEXEC);
	return place->folder < 0 ? -errno : 0;
}

/* Unlike realpath(), this follows a link to a file that is yet to be made, and stops at a link in
 * /proc, which stands for an open file and not for a name. */
static int follow_links(struct place *place)
{
	for (int links = 0; links <= LINKS_MAX; links++) {
		char target[PATH_MAX] = "";
		struct statfs system;

		int r = enter_folder(place);
		if (r < 0 || readlinkat(place->folder, place->name, target, PATH_MAX - 1) < 0)
			return r;
		if (fstatfs(place->folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC) {
			place->is_stream = true;
			return 0;
		}
		memcpy(place->name, target, sizeof(target));
	}
	return -ELOOP;
}

/* The kernel goes first, so that fs.protected_symlinks has its say. */
static int find_place(const char *path, struct place *place)
{
	place->exists = stat(path, &place->file) == 0;
	if (place->exists ? access(path, W_OK) < 0 : errno != ENOENT)
		return -errno;
	if (place->exists && S_ISDIR(place->file.st_mode))
		return -EISDIR;
	place->is_stream = place->exists && !S_ISREG(place->file.st_mode);
	snprintf(place->name, sizeof(place->name), "%s", path);
	return follow_links(place);
}

static int write_durably(int fd, const void *data, size_t size)
{
	int r = file_write_fd(fd, data, size);

	return r < 0 || fdatasync(fd) == 0 ? r : -errno;
}

static int keep_access(int fd, const struct stat *file)
{
	/* Only root can give a file away, but a member can keep its group. */
	if (fchown(fd, file->st_uid, file->st_gid) < 0)
		(void)!fchown(fd, (uid_t)-1, file->st_gid);
	/* Some file systems have no modes. */
	return fchmod(fd, file->st_mode & ACCESSPERMS) == 0 || errno == EPERM ? 0 : -errno;
}

static int write_and_rename(const struct place *place, const void *data, size_t size, mode_t mode)
{
	char temporary[sizeof(REPLACE_FILE_PREFIX) + 16];
	unsigned long long unique;

	if (getrandom(&unique, sizeof(unique), GRND_INSECURE) < 0)
		return -errno;
	snprintf(temporary, sizeof(temporary), REPLACE_FILE_PREFIX "%llx", unique);
	CLEANUP(closep)
	int fd = openat(place->folder, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
			place->exists ? 0600 : mode);
	if (fd < 0)
		return -errno;

	int r = write_durably(fd, data, size);
	if (r == 0 && place->exists)
		r = keep_access(fd, &place->file);
	if (r == 0 && renameat(place->folder, temporary, place->folder, place->name) < 0)
		r = -errno;
	if (r < 0)
		unlinkat(place->folder, temporary, 0);
	return r;
}

static int overwrite(const char *path, const void *data, size_t size)
{
	CLEANUP(closep) int fd = open(path, O_WRONLY | O_CLOEXEC);
	if (fd < 0)
		return -errno;
	if (size > 0 && fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)size) < 0 &&
	    errno != EOPNOTSUPP)
		return -errno;

	int r = write_durably(fd, data, size);
	return r < 0 || ftruncate(fd, (off_t)size) == 0 ? r : -errno;
}

static int append(const char *path, const void *data, size_t size)
{
	CLEANUP(closep) int fd = open(path, O_WRONLY | O_APPEND | O_NOCTTY | O_CLOEXEC);

	return fd < 0 ? -errno : file_write_fd(fd, data, size);
}

int replace_file(const char *path, const void *data, size_t size, mode_t mode)
{
	CLEANUP(place_done) struct place place = { .folder = AT_FDCWD };

	int r = find_place(path, &place);
	if (r < 0)
		return r;
	if (place.is_stream)
		return append(path, data, size);

	r = write_and_rename(&place, data, size, mode);
	bool name_is_fixed = r == -EBUSY || r == -EACCES || r == -EPERM || r == -EROFS;
	return place.exists && name_is_fixed ? overwrite(path, data, size) : r;
}

int replace_file_check(const char *path)
{
	CLEANUP(place_done) struct place place = { .folder = AT_FDCWD };

	int r = find_place(path, &place);
	if (r < 0 || place.exists)
		return r;
	return faccessat(place.folder, ".", W_OK, 0) < 0 ? -errno : 0;
}
