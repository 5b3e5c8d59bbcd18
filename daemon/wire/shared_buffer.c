#include "daemon/wire/shared_buffer.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>

#define DATA_SIZE_MAX (UINT64_C(1) << 30)
#define READ_ATTEMPTS 1000

struct header {
	uint64_t generation; /* Room for one. It is used only through a mapping. */
	uint64_t sizes[BUFFER_PARTS_MAX];
};

static size_t padded(size_t size)
{
	return roundup(size, sizeof(uint64_t));
}

int shared_buffer_attach(int fd, struct shared_buffer *ret)
{
	CLEANUP(closep) int taken = fd;
	void *mapped = mmap(NULL, sizeof(struct header), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (mapped == MAP_FAILED)
		return -errno;
	*ret = (struct shared_buffer){ .generation = mapped, .fd = MOVE_FD(taken) };
	return 0;
}

int shared_buffer_open(const char *name, struct shared_buffer *ret)
{
	CLEANUP(closep) int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	/* Otherwise a reader could shrink the file, and the writer would die of SIGBUS. */
	if (fd < 0 || ftruncate(fd, sizeof(struct header)) < 0 ||
	    fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL) < 0)
		return -errno;
	return shared_buffer_attach(MOVE_FD(fd), ret);
}

void shared_buffer_close(struct shared_buffer *buffer)
{
	if (!buffer->generation)
		return;
	munmap(MOVE(buffer->generation), sizeof(struct header));
	close(buffer->fd);
}

static void set_generation(struct shared_buffer *buffer, unsigned long generation)
{
	atomic_thread_fence(memory_order_seq_cst);
	*buffer->generation = buffer->written = generation;
	atomic_thread_fence(memory_order_seq_cst);
}

int shared_buffer_update(struct shared_buffer *buffer, const struct iovec parts[], size_t count,
			 uint64_t first_part_version)
{
	static const uint64_t padding;
	struct iovec pieces[2 * BUFFER_PARTS_MAX];
	size_t kept = first_part_version && first_part_version == buffer->first_part_version;
	size_t start = sizeof(struct header) + (kept ? padded(parts[0].iov_len) : 0), total = 0;
	uint64_t *sizes = ((struct header *)buffer->generation)->sizes;

	assert(count <= BUFFER_PARTS_MAX);
	set_generation(buffer, buffer->written | 1);
	for (size_t i = 0; i < BUFFER_PARTS_MAX; i++)
		sizes[i] = i < count ? parts[i].iov_len : 0;
	for (size_t i = kept; i < count; i++) {
		size_t size = parts[i].iov_len;

		pieces[2 * i] = parts[i];
		pieces[2 * i + 1] = (struct iovec){ (void *)&padding, padded(size) - size };
		total += padded(size);
	}

	buffer->first_part_version = 0;
	ssize_t n = pwritev(buffer->fd, pieces + 2 * kept, 2 * (int)(count - kept), (off_t)start);
	if (n != (ssize_t)total)
		return n < 0 ? -errno : -ENOSPC;
	buffer->first_part_version = first_part_version;
	set_generation(buffer, buffer->written + 1);
	return 0;
}

unsigned long shared_buffer_generation(const struct shared_buffer *buffer)
{
	atomic_thread_fence(memory_order_seq_cst);
	return *buffer->generation;
}

static int copy_parts(int fd, unsigned omitted, struct buffer_copy **ret)
{
	struct header header;
	size_t total = 0, wanted = 0;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header))
		return -EBADMSG;
	for (size_t i = 0; i < BUFFER_PARTS_MAX; i++) {
		if (header.sizes[i] > DATA_SIZE_MAX - total)
			return -EBADMSG;
		total += padded(header.sizes[i]);
		wanted += omitted & 1u << i ? 0 : padded(header.sizes[i]);
	}
	/* The data must be there before memory is set aside for it. */
	if (pread(fd, &(char){ 0 }, 1, (off_t)(sizeof(header) + total - 1)) != 1)
		return -EBADMSG;

	CLEANUP(freep) struct buffer_copy *copy = malloc(sizeof(*copy) + wanted);
	if (!copy)
		return -ENOMEM;

	char *next = (char *)copy->data;
	size_t offset = sizeof(header);
	for (size_t i = 0; i < BUFFER_PARTS_MAX; i++) {
		size_t size = omitted & 1u << i ? 0 : header.sizes[i];

		if (size > 0 && pread(fd, next, size, (off_t)offset) != (ssize_t)size)
			return -EBADMSG;
		copy->parts[i] = (struct iovec){ next, size };
		next += padded(size);
		offset += padded(header.sizes[i]);
	}
	*ret = MOVE(copy);
	return 0;
}

int shared_buffer_read_without(const struct shared_buffer *buffer, unsigned omitted,
			       struct buffer_copy **ret)
{
	for (int attempt = 0; attempt < READ_ATTEMPTS; attempt++) {
		CLEANUP(freep) struct buffer_copy *copy = NULL;
		unsigned long generation = shared_buffer_generation(buffer);

		if (generation == 0)
			return -ENODATA;
		if (generation % 2 == 1) {
			usleep(1000);
			continue;
		}

		int r = copy_parts(buffer->fd, omitted, &copy);
		if (shared_buffer_generation(buffer) != generation)
			continue;
		if (r < 0)
			return r;
		copy->generation = generation;
		*ret = MOVE(copy);
		return 0;
	}
	return -EBUSY;
}

void *buffer_copy_records(const struct buffer_copy *copy, size_t part, size_t record_size,
			  size_t *ret_count)
{
	if (copy->parts[part].iov_len % record_size != 0)
		return NULL;
	*ret_count = copy->parts[part].iov_len / record_size;
	return copy->parts[part].iov_base;
}
