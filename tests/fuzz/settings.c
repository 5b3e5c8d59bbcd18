/* Any file is refused with a place, or loads to settings whose printed form loads to the same.
 * What follows a form feed is taken as an override. */
#include <vecmond/file.h>
#include <vecmond/settings.h>
#include <vecmond/text.h>

#include <assert.h>
#include <string.h>
#include <sys/mman.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Returns the printed settings, or NULL if they were refused. */
static char *reprint(const void *data, size_t size, const char *override)
{
	CLEANUP(closep) int fd = memfd_create("settings", MFD_CLOEXEC);
	CLEANUP(settings_freep) struct settings *settings = NULL;
	struct problem problem = { 0 };
	char path[32], *printed;

	TEXT_FORMAT(path, "/proc/self/fd/%d", fd);
	if (file_write_fd(fd, data, size) < 0)
		abort();
	struct settings_origin origin = { path, &override, override != NULL };
	if (settings_load(&origin, &problem, &settings) < 0) {
		assert(override || text_after(problem.reason, path));
		return NULL;
	}

	FILE *stream = open_memstream(&printed, &size);
	settings_print(settings, stream);
	fclose(stream);
	return printed;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const uint8_t *mark = memchr(data, '\f', size);
	size_t length = mark ? (size_t)(mark - data) : size;
	CLEANUP(freep) char *override = mark ? strndup((char *)mark + 1, size - length - 1) : NULL;
	CLEANUP(freep) char *first = reprint(data, length, override);

	if (first) {
		CLEANUP(freep) char *second = reprint(first, strlen(first), NULL);

		assert(second && strcmp(first, second) == 0);
	}
	return 0;
}
