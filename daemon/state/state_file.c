#include "daemon/state/state_file.h"

#include "daemon/formats/json/json.h"

#include <vecmond/file.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>

#define SET_ASIDE_MAX 1000

static int parse(const struct state_file *file, const char *text, size_t size, state_reader *reader,
		 void *context)
{
	/* cJSON returns NULL for bad text and for lack of memory alike. */
	errno = 0;
	CLEANUP(cJSON_Deletep) cJSON *root = cJSON_ParseWithLengthOpts(text, size + 1, NULL, true);
	if (!root)
		return errno == ENOMEM ? -ENOMEM : -EBADMSG;

	double version = cJSON_GetNumberValue(cJSON_GetObjectItem(root, "format_version"));
	if (version > file->format_version)
		return -EPROTONOSUPPORT;
	return version >= 1 ? reader(context, root) : -EBADMSG;
}

static int set_aside(struct state_file *file, const char *path, const char *fault,
		     struct problem *problem)
{
	char aside[PATH_MAX + 32];

	for (int n = 1; n <= SET_ASIDE_MAX; n++) {
		snprintf(aside, sizeof(aside), "%s.damaged-%d", path, n);
		if (renameat2(AT_FDCWD, path, AT_FDCWD, aside, RENAME_NOREPLACE) == 0) {
			file->frozen = false;
			return problem_set_remedy(
				problem, -EBADMSG, "delete it, or mend it and move it back",
				"%s %s, and was set aside as %s", path, fault, aside);
		}
		if (errno != EEXIST)
			break;
	}
	return problem_set_remedy(problem, -EBADMSG, "move the file away and restart vecmond",
				  "%s %s, and cannot be set aside: %m", path, fault);
}

int state_file_load(struct state_file *file, const char *directory, state_reader *reader,
		    void *context, struct problem *problem)
{
	CLEANUP(freep) char *text = NULL;
	char path[PATH_MAX];
	size_t size;

	snprintf(path, sizeof(path), "%s/%s", directory, file->name);
	int r = file_read(path, STATE_FILE_LIMIT, &text, &size);
	if (r == -ENOENT || r == -ENOTDIR)
		r = 0;
	else if (r == 0)
		r = parse(file, text, size, reader, context);

	file->frozen = r < 0;
	switch (r) {
	case 0:
		return 0;
	case -EBADMSG:
	case -EFBIG:
	case -EISDIR:
		return set_aside(file, path, "is damaged", problem);
	case -EPROTONOSUPPORT:
		return set_aside(file, path, "is from a later release", problem);
	default:
		return problem_set_remedy(problem, r, "make it readable and restart vecmond",
					  "%s cannot be read, and is left as it is: %s", path,
					  strerror(-r));
	}
}

static int write_durably(int folder, const char *name, const char *text)
{
	CLEANUP(closep)
	int fd = openat(folder, name, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	if (fd < 0)
		return -errno;

	int r = file_write_fd(fd, text, strlen(text));
	return r < 0 || fdatasync(fd) == 0 ? r : -errno;
}

static int replace(const char *directory, const char *name, const char *text)
{
	char temporary[NAME_MAX];

	if (strlen(text) > STATE_FILE_LIMIT)
		return -EFBIG;
	if (mkdir(directory, 0700) < 0 && errno != EEXIST)
		return -errno;

	/* The lock keeps a second daemon with the same directory out of the temporary file. */
	CLEANUP(closep) int folder = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (folder < 0 || flock(folder, LOCK_EX | LOCK_NB) < 0)
		return -errno;

	snprintf(temporary, sizeof(temporary), "%s.new", name);
	int r = write_durably(folder, temporary, text);
	if (r == 0 && renameat(folder, temporary, folder, name) < 0)
		r = -errno;
	if (r < 0)
		unlinkat(folder, temporary, 0);
	return r;
}

int state_file_save(const struct state_file *file, const char *directory, cJSON *root,
		    struct problem *problem)
{
	CLEANUP(freep) char *text = NULL;

	if (file->frozen)
		return problem_set_remedy(
			problem, -EEXIST, "move the file away and restart vecmond",
			"%s/%s could not be loaded, so it is not replaced", directory, file->name);

	if (cJSON_AddNumberToObject(root, "format_version", file->format_version))
		text = cJSON_PrintUnformatted(root);
	int r = text ? replace(directory, file->name, text) : -ENOMEM;
	if (r < 0)
		return problem_set_remedy(
			problem, r, "make the directory writable, or set [state] directory",
			"cannot write %s/%s: %s", directory, file->name, strerror(-r));
	return 0;
}
