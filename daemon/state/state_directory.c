#include "daemon/state/state_directory.h"

#include "daemon/os/replace_file.h"

#include <vecmond/file.h>
#include <vecmond/text.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#define PART_PATH_SIZE (PATH_MAX + 64)
#define KEPT_PATH_SIZE (PART_PATH_SIZE + 32)

struct state_directory *state_directory_new(const char *path)
{
	struct state_directory *directory =
		calloc(1, sizeof(*directory) + stored_file_count * sizeof(directory->files[0]));

	if (!directory)
		return NULL;
	snprintf(directory->path, sizeof(directory->path), "%s", path);
	directory->lock = -1;
	for (size_t i = 0; i < stored_file_count; i++)
		directory->files[i].stored = &stored_files[i];
	return directory;
}

static const char *remedy_for(int error)
{
	switch (-error) {
	case ENOSPC:
	case EDQUOT:
		return "free some space on its file system, or set [state] directory";
	case EACCES:
	case EPERM:
	case EROFS:
		return "let vecmond read and write the directory, or set [state] directory";
	case ENOENT:
	case ENOTDIR:
		return "create the directory, or set [state] directory";
	case EIO:
		return "check the disk, or set [state] directory";
	default:
		return "";
	}
}

/* The first failure of a sync is the one that is told. */
static int fail(struct state_directory *directory, int error, const char *verb, const char *path)
{
	if (!directory->problem.reason[0])
		problem_set_remedy(&directory->problem, error, remedy_for(error),
				   "cannot %s %s: %s", verb, path, strerror(-error));
	return error;
}

/* Not so if the directory has been removed, or mounted over. */
static bool holds_lock(const struct state_directory *directory)
{
	struct stat locked, named;

	return directory->lock >= 0 && fstat(directory->lock, &locked) == 0 &&
	       stat(directory->path, &named) == 0 && locked.st_dev == named.st_dev &&
	       locked.st_ino == named.st_ino;
}

static void remove_leftovers(const char *path)
{
	CLEANUP(closedirp) DIR *folder = opendir(path);
	int fd = folder ? dirfd(folder) : -1;

	for (const struct dirent *entry; fd >= 0 && (entry = readdir(folder));)
		if (text_after(entry->d_name, REPLACE_FILE_PREFIX))
			unlinkat(fd, entry->d_name, 0);
}

static int take_lock(struct state_directory *directory)
{
	const char *path = directory->path;

	closep(&directory->lock);
	if (mkdir(path, 0700) < 0 && errno != EEXIST)
		return fail(directory, -errno, "write in", path);

	CLEANUP(closep) int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (fd < 0)
		return fail(directory, -errno, "open", path);
	if (flock(fd, LOCK_EX | LOCK_NB) < 0)
		return errno != EWOULDBLOCK
			       ? fail(directory, -errno, "lock", path)
			       : problem_set_remedy(
					 &directory->problem, -EBUSY,
					 "stop it, or give this one its own [state] directory",
					 "cannot store in %s while another vecmond uses it", path);

	directory->lock = MOVE_FD(fd);
	remove_leftovers(path);
	for (size_t i = 0; i < stored_file_count; i++)
		for (enum part_kind kind = 0; kind < PART_COUNT; kind++)
			directory->files[i].parts[kind].read = false;
	return 0;
}

static void part_path(const struct state_directory *directory, const struct state_file *file,
		      enum part_kind kind, char path[static PART_PATH_SIZE])
{
	snprintf(path, PART_PATH_SIZE, "%s/%s%s.json", directory->path, file->stored->name,
		 kind == PART_RECENT ? "-recent" : "");
}

/* Returns the version. Even a later one is read, for those of its records that still fit. */
static int read_document(const char *path, const struct stored_file *stored,
			 struct problem *problem, cJSON **ret)
{
	const struct document_format format = { .version_max = INT_MAX,
						.mib_max = stored->mib_max,
						.values_max = stored->values_max };

	CLEANUP(closep) int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	CLEANUP(fclosep) FILE *stream = fd < 0 ? NULL : fdopen(fd, "r");
	if (!stream)
		return -errno;
	fd = -1;
	return document_read(stream, &format, problem, ret);
}

static void read_part(struct state_directory *directory, struct state_file *file,
		      enum part_kind kind)
{
	struct state_part part = { .read = true };
	char path[PART_PATH_SIZE];

	part_path(directory, file, kind, path);
	int r = read_document(path, file->stored, &part.damage, &part.content);
	if (r < 0 && r != -ENOENT && r != -EBADMSG && r != -EFBIG && r != -EISDIR) {
		fail(directory, r, "read", path);
		return;
	}
	part.version = MAX(r, 0);
	file->parts[kind] = part;
}

/* Gives a file the first free name of the form PATH.SUFFIX-N. One that is still of use also stays
 * where it is, in case the write that follows fails. */
static int keep_as(const char *path, const char *suffix, bool of_use,
		   char kept[static KEPT_PATH_SIZE])
{
	struct stat taken;
	unsigned n = 0;

	do
		snprintf(kept, KEPT_PATH_SIZE, "%s.%s-%u", path, suffix, ++n);
	while (lstat(kept, &taken) == 0);
	if (errno != ENOENT)
		return -errno;
	if (of_use && linkat(AT_FDCWD, path, AT_FDCWD, kept, AT_SYMLINK_FOLLOW) == 0)
		return 0;
	return rename(path, kept) == 0 || errno == ENOENT ? 0 : -errno;
}

/* Keeps a part that holds something which memory does not, and tells of it. */
static int keep_part(struct state_directory *directory, struct state_file *file,
		     enum part_kind kind)
{
	struct state_part *part = &file->parts[kind];
	bool damaged = part->damage.reason[0], later = part->version > file->stored->version;
	char path[PART_PATH_SIZE], kept[KEPT_PATH_SIZE];
	struct problem told;

	if (!damaged && !later && part->unread_records == 0)
		return 0;
	part_path(directory, file, kind, path);
	int r = keep_as(path, damaged ? "damaged" : later ? "later" : "original", !damaged, kept);
	if (r < 0)
		return fail(directory, r, "set aside", path);

	if (damaged)
		problem_set_remedy(&told, 0, "delete it, or mend it and move it back",
				   "%s was set aside as %s: %s", path, kept, part->damage.reason);
	else if (later)
		problem_set_remedy(
			&told, 0, "move it back before that release runs again",
			"%s is from a later release (format %d). What could be read was loaded, "
			"and the file is kept as %s",
			path, part->version, kept);
	else
		problem_set(&told, 0,
			    "this release cannot read %d of the records in %s. The rest were "
			    "loaded, and the file is kept as %s",
			    part->unread_records, path, kept);
	problem_append(&directory->problem, &told);
	*part = (struct state_part){ .read = true };
	return 0;
}

static int write_text(struct state_directory *directory, const struct state_file *file)
{
	char path[PART_PATH_SIZE];

	part_path(directory, file, file->text_kind, path);
	/* Or replace_file() might overwrite in place, which a crash could cut short. */
	if (access(directory->path, W_OK) < 0)
		return fail(directory, -errno, "write", path);

	int r = replace_file(path, file->text, strlen(file->text), 0600);
	return r < 0 ? fail(directory, r, "write", path) : 0;
}

static void write_file(struct state_directory *directory, struct state_file *file)
{
	char recent[PART_PATH_SIZE];

	if (keep_part(directory, file, PART_WHOLE) < 0 ||
	    keep_part(directory, file, PART_RECENT) < 0 || write_text(directory, file) < 0)
		return;
	free(MOVE(file->text));
	/* If a crash comes first, no harm is done: a merge keeps the newer of two records. */
	part_path(directory, file, PART_RECENT, recent);
	if (file->text_kind == PART_WHOLE)
		unlink(recent);
}

bool state_directory_may_write(const struct state_directory *directory,
			       const struct state_file *file)
{
	return directory->lock >= 0 && file->parts[PART_WHOLE].read &&
	       file->parts[PART_RECENT].read;
}

void state_directory_sync(struct state_directory *directory)
{
	directory->problem = (struct problem){ 0 };
	if (!holds_lock(directory))
		take_lock(directory);

	for (size_t i = 0; i < stored_file_count; i++) {
		struct state_file *file = &directory->files[i];

		if (file->text && state_directory_may_write(directory, file))
			write_file(directory, file);
		for (enum part_kind kind = 0; kind < PART_COUNT; kind++)
			if (!file->parts[kind].read)
				read_part(directory, file, kind);
	}
}

void state_directory_free(struct state_directory *directory)
{
	for (size_t i = 0; i < stored_file_count; i++) {
		free(directory->files[i].text);
		for (enum part_kind kind = 0; kind < PART_COUNT; kind++)
			cJSON_Delete(directory->files[i].parts[kind].content);
	}
	closep(&directory->lock);
	free(directory);
}
