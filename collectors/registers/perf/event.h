/* One sampling event with its ring, and the calls into the kernel that tests can replace. */
#pragma once

#include "collectors/registers/perf/attr.h"
#include "collectors/registers/perf/ring.h"

/* Errors are negative errno values. */
struct sampling_ops {
	int (*open)(const struct perf_event_attr *attr, int cpu); /* -1 for the calling thread. */
	int (*map)(int fd, size_t size, void **ret);
	int (*set_period)(int fd, uint64_t period);
	bool (*is_running)(int fd, uint64_t *enabled_ns);
};

extern const struct sampling_ops kernel_sampling_ops;

/* Going offline ends a CPU's events silently: they can still be read, but their time stands still.
 * This tells whether it has moved on from *enabled_ns, and updates that. It interrupts the CPU.
 * The event's read_format must be PERF_FORMAT_TOTAL_TIME_ENABLED. */
bool event_is_running(int fd, uint64_t *enabled_ns);

struct sampling_event {
	int fd;
	struct ring ring;
};

int sampling_event_open(const struct sampling_ops *ops, const struct sample_request *request,
			int cpu, struct sampling_event **ret);

void sampling_event_free(struct sampling_event *event); /* Accepts NULL. */
DEFINE_CLEANUP(struct sampling_event *, sampling_event_free)

/* Maps an event's ring. Returns -ENOBUFS over the limit on locked memory, for which the kernel has
 * the same error as for a refusal. */
int event_map(int fd, size_t size, int protection, void **ret);
