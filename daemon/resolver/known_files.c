#include "daemon/resolver/known_files.h"

#include <vecmond/hash.h>
#include <vecmond/proc.h>

#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

struct known_files {
	atomic_uint references;
	pthread_mutex_t lock;
	size_t added;
	struct known_file files[KNOWN_FILES_MAX];
};

struct known_files *known_files_new(void)
{
	struct known_files *known = calloc(1, sizeof(*known));

	if (!known)
		return NULL;
	pthread_mutex_init(&known->lock, NULL);
	return known_files_ref(known);
}

struct known_files *known_files_ref(struct known_files *known)
{
	known->references++;
	return known;
}

void known_files_unref(struct known_files *known)
{
	if (known && --known->references == 0)
		free(known);
}

static struct known_file key_of(const struct code_location *location)
{
	return (struct known_file){ .device = location->device,
				    .inode = location->inode,
				    .name_hash = hash_string(HASH_START, location->name) };
}

/* The caller holds the lock. */
static struct known_file *find_known(struct known_files *known, const struct known_file *key)
{
	for (size_t i = 0; i < MIN(known->added, KNOWN_FILES_MAX); i++) {
		struct known_file *file = &known->files[i];

		if (file->device == key->device && file->inode == key->inode &&
		    file->name_hash == key->name_hash)
			return file;
	}
	return NULL;
}

void known_files_remember(struct known_files *known, const struct code_location *location,
			  const struct mapping *mapping, int fd)
{
	struct known_file file = key_of(location);
	struct stat status;

	file.stat_device = fd >= 0 && fstat(fd, &status) == 0 ? status.st_dev : mapping->device;
	snprintf(file.path, sizeof(file.path), "%s", mapping->path);

	pthread_mutex_lock(&known->lock);
	*(find_known(known, &file) ?: &known->files[known->added++ % KNOWN_FILES_MAX]) = file;
	pthread_mutex_unlock(&known->lock);
}

bool known_files_recall(struct known_files *known, const struct code_location *location,
			struct known_file *ret)
{
	const struct known_file key = key_of(location);

	pthread_mutex_lock(&known->lock);
	const struct known_file *file = find_known(known, &key);
	if (file)
		*ret = *file;
	pthread_mutex_unlock(&known->lock);
	return file;
}
