#include "daemon/commands/job/kept_records.h"

#include "daemon/commands/client/url.h"
#include "daemon/formats/json/json.h"

#include <vecmond/array.h>
#include <vecmond/file.h>
#include <vecmond/text.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#define RECORD_SIZE_MAX ((size_t)256 << 10)
#define SLOT_NAME_SIZE 16
#define FOLDER_FLAGS (O_RDONLY | O_DIRECTORY | O_CLOEXEC)

/* Not $XDG_STATE_HOME, which an epilog does not get from the owner's shell. */
static const char *const folders_below_home[] = { ".local", "state", "vecmond", "jobs" };

struct job_folder {
	char name[NAME_MAX + 1];
	struct timespec changed;
};

/* Returns a descriptor of the folder that has one folder for each job. */
static int open_jobs_folder(bool create)
{
	const char *home = getenv("HOME");
	int folder = open(home ?: "", FOLDER_FLAGS);

	if (folder < 0)
		return -errno;
	for (size_t i = 0; i < ARRAY_LEN(folders_below_home); i++) {
		CLEANUP(closep) int parent = folder;

		if (create && mkdirat(parent, folders_below_home[i], S_IRWXU) < 0 &&
		    errno != EEXIST)
			return -errno;
		folder = openat(parent, folders_below_home[i], FOLDER_FLAGS);
		if (folder < 0)
			return -errno;
	}
	return folder;
}

static const char *slot_name(unsigned slot, char name[static SLOT_NAME_SIZE])
{
	snprintf(name, SLOT_NAME_SIZE, "%u.json", slot);
	return name;
}

/* Removes only what this file makes. */
static void remove_job(int jobs, const char *job)
{
	CLEANUP(closep) int folder = openat(jobs, job, FOLDER_FLAGS | O_NOFOLLOW);
	char name[SLOT_NAME_SIZE];

	for (unsigned slot = 0; folder >= 0 && slot < KEPT_RECORDS_MAX; slot++)
		unlinkat(folder, slot_name(slot, name), 0);
	unlinkat(jobs, job, AT_REMOVEDIR);
}

static int newest_first(const void *left, const void *right)
{
	const struct timespec *a = &((const struct job_folder *)left)->changed;
	const struct timespec *b = &((const struct job_folder *)right)->changed;

	if (a->tv_sec != b->tv_sec)
		return a->tv_sec < b->tv_sec ? 1 : -1;
	return (a->tv_nsec < b->tv_nsec) - (a->tv_nsec > b->tv_nsec);
}

static void remove_oldest_jobs(int jobs)
{
	int copy = openat(jobs, ".", FOLDER_FLAGS);
	CLEANUP(closedirp) DIR *listing = copy < 0 ? NULL : fdopendir(copy);
	CLEANUP(freep) struct job_folder *folders = NULL;
	size_t count = 0;
	struct stat status;

	for (const struct dirent *entry; listing && (entry = readdir(listing));) {
		if (entry->d_name[0] == '.' ||
		    fstatat(jobs, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
			continue;
		struct job_folder *folder = ARRAY_APPEND(folders, count);
		if (!folder)
			return;
		snprintf(folder->name, sizeof(folder->name), "%s", entry->d_name);
		folder->changed = status.st_mtim;
	}
	if (count <= KEPT_JOBS_MAX)
		return;
	qsort(folders, count, sizeof(*folders), newest_first);
	for (size_t i = KEPT_JOBS_MAX; i < count; i++)
		remove_job(jobs, folders[i].name);
}

/* O_EXCL is atomic over NFS too. */
static int write_to_free_slot(int folder, const char *text, bool is_sick)
{
	unsigned slots = is_sick ? KEPT_RECORDS_MAX : KEPT_RECORDS_MAX / 2;
	char name[SLOT_NAME_SIZE];

	for (unsigned slot = 0; slot < slots; slot++) {
		CLEANUP(closep)
		int fd = openat(folder, slot_name(slot, name),
				O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);

		if (fd >= 0)
			return file_write_fd(fd, text, strlen(text));
		if (errno != EEXIST)
			return -errno;
	}
	return 0;
}

static int add(const char *id, const cJSON *record, bool is_sick)
{
	CLEANUP(freep) char *job = url_encode(id);
	CLEANUP(freep) char *text = cJSON_PrintUnformatted(record);
	if (!job || !text)
		return -ENOMEM;

	CLEANUP(closep) int jobs = open_jobs_folder(true);
	if (jobs < 0)
		return jobs;

	/* Of a job's nodes, only the one that makes its folder has to tidy up. */
	if (mkdirat(jobs, job, S_IRWXU) == 0)
		remove_oldest_jobs(jobs);
	else if (errno != EEXIST)
		return -errno;

	CLEANUP(closep) int folder = openat(jobs, job, FOLDER_FLAGS);
	return folder < 0 ? -errno : write_to_free_slot(folder, text, is_sick);
}

int kept_records_add(const char *id, const cJSON *record, bool is_sick, struct problem *problem)
{
	int r = add(id, record, is_sick);

	if (r < 0)
		return problem_set(problem, r,
				   "cannot keep the record in ~/.local/state/vecmond/jobs: %s",
				   strerror(-r));
	return 0;
}

static bool read_slot(int folder, unsigned slot, struct string_table *strings,
		      struct job_record *ret)
{
	char name[SLOT_NAME_SIZE];
	CLEANUP(closep)
	int fd = openat(folder, slot_name(slot, name), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	CLEANUP(freep) char *text = NULL;
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || !S_ISREG(status.st_mode) ||
	    status.st_uid != geteuid() || file_read_fd(fd, RECORD_SIZE_MAX, &text, NULL) < 0)
		return false;

	CLEANUP(cJSON_Deletep) cJSON *object = cJSON_Parse(text);
	return object && json_read_job(object, strings, ret) == 0;
}

void kept_records_read(const char *id, struct string_table *strings, struct kept_records *ret)
{
	CLEANUP(freep) char *job = url_encode(id);
	CLEANUP(closep) int jobs = open_jobs_folder(false);
	CLEANUP(closep) int folder = job && jobs >= 0 ? openat(jobs, job, FOLDER_FLAGS) : -1;

	ret->count = 0;
	for (unsigned slot = 0; folder >= 0 && slot < KEPT_RECORDS_MAX; slot++)
		if (read_slot(folder, slot, strings, &ret->items[ret->count]))
			ret->count++;
}
