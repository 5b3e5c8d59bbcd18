#include <vecmond/file.h>

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>

int file_read_fd(int fd, size_t limit, char **ret, size_t *ret_size)
{
	CLEANUP(freep) char *data = NULL;
	size_t size = 0, capacity = 0;

	for (;;) {
		if (size + 1 >= capacity) {
			capacity = capacity ? capacity * 2 : 4096;
			char *grown = realloc(data, capacity);
			if (!grown)
				return -ENOMEM;
			data = grown;
		}

		ssize_t n = TEMP_FAILURE_RETRY(read(fd, data + size, capacity - size - 1));
		if (n < 0)
			return -errno;
		if (n == 0)
			break;
		size += (size_t)n;
		if (size > limit)
			return -EFBIG;
	}

	data[size] = '\0';
	*ret = MOVE(data);
	if (ret_size)
		*ret_size = size;
	return 0;
}

int file_read(const char *path, size_t limit, char **ret, size_t *ret_size)
{
	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	return fd < 0 ? -errno : file_read_fd(fd, limit, ret, ret_size);
}

ssize_t file_read_short(char *buffer, size_t size, const char *path_format, ...)
{
	char path[PATH_MAX];
	va_list arguments;

	va_start(arguments, path_format);
	int length = vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);
	if (length >= PATH_MAX)
		return -ENAMETOOLONG;

	CLEANUP(closep) int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return -errno;

	ssize_t n = TEMP_FAILURE_RETRY(read(fd, buffer, size - 1));
	if (n < 0)
		return -errno;
	if (n > 0 && buffer[n - 1] == '\n')
		n--;
	buffer[n] = '\0';
	return n;
}

int file_write_fd(int fd, const void *data, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t n = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
		if (n < 0)
			return -errno;
		done += (size_t)n;
	}
	return 0;
}
