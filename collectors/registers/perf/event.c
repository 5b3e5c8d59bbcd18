#include "collectors/registers/perf/event.h"

#include <errno.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define RING_BYTES (64 * 1024)

/* The kernel writes its own size back into an attr that is too large. */
static int open_event(const struct perf_event_attr *attr, int cpu)
{
	struct sample_request copy;

	memcpy(&copy, attr, attr->size);

	int fd = syscall(SYS_perf_event_open, &copy.attr, cpu < 0 ? 0 : -1, cpu, -1,
			 PERF_FLAG_FD_CLOEXEC);
	return fd < 0 ? -errno : fd;
}

int event_map(int fd, size_t size, int protection, void **ret)
{
	void *memory = mmap(NULL, size, protection, MAP_SHARED, fd, 0);
	if (memory == MAP_FAILED)
		return errno == EPERM ? -ENOBUFS : -errno;

	*ret = memory;
	return 0;
}

static int map_ring(int fd, size_t size, void **ret)
{
	return event_map(fd, size, PROT_READ | PROT_WRITE, ret);
}

static int set_period(int fd, uint64_t period)
{
	return ioctl(fd, PERF_EVENT_IOC_PERIOD, &period) < 0 ? -errno : 0;
}

bool event_is_running(int fd, uint64_t *enabled_ns)
{
	struct {
		uint64_t value, enabled_ns;
	} reading;

	return read(fd, &reading, sizeof(reading)) == sizeof(reading) &&
	       TAKE(*enabled_ns, reading.enabled_ns) != reading.enabled_ns;
}

const struct sampling_ops kernel_sampling_ops = { open_event, map_ring, set_period,
						  event_is_running };

int sampling_event_open(const struct sampling_ops *ops, const struct sample_request *request,
			int cpu, struct sampling_event **ret)
{
	size_t page = sysconf(_SC_PAGESIZE), size = MAX(RING_BYTES, page);
	void *memory;

	CLEANUP(sampling_event_freep) struct sampling_event *event = calloc(1, sizeof(*event));
	if (!event)
		return -ENOMEM;

	event->fd = ops->open(&request->attr, cpu);
	if (event->fd < 0)
		return event->fd;

	int r = ops->map(event->fd, page + size, &memory);
	if (r < 0)
		return r;

	event->ring = (struct ring){ memory, (uint8_t *)memory + page, size, 0 };
	*ret = MOVE(event);
	return 0;
}

void sampling_event_free(struct sampling_event *event)
{
	if (!event)
		return;
	if (event->ring.control)
		munmap(event->ring.control, sysconf(_SC_PAGESIZE) + event->ring.size);
	closep(&event->fd);
	free(event);
}
