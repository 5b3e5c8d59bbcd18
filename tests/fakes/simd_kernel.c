#include "tests/fakes/simd_kernel.h"

#include "collectors/registers/bpf/bpf_backend.h"
#include "collectors/registers/perf/event.h"
#include "collectors/registers/perf/perf_backend.h"
#include "tests/fakes/simd_encoder.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#define OWN_THREAD CPUS_MAX

struct fake_event {
	struct sample_request request;
	int fd;
	struct ring ring;
};

/* sampling_ops has no context, as a kernel needs none. */
static struct {
	const char *mode;
	void *bpf;
	struct fake_event *opening;
	struct fake_event events[CPUS_MAX + 1];
} fake;

static bool mode_is(const char *mode)
{
	return strcmp(fake.mode, mode) == 0;
}

static enum fake_kernel kernel(void)
{
	if (mode_is("legacy"))
		return KERNEL_BEFORE_SIMD;
	return mode_is("v6") ? KERNEL_V6 : KERNEL_MERGED;
}

static unsigned vector_bytes(void)
{
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx512f"))
		return 64;
	if (__builtin_cpu_supports("avx"))
		return 32;
#endif
	return 16;
}

static void emit(struct fake_event *event, const struct capture *capture)
{
	uint8_t record[ENCODED_BYTES_MAX];
	size_t size = simd_encode(mode_is("garbled") ? KERNEL_V6 : kernel(), &event->request.attr,
				  capture, record);

	if (!mode_is("silent") && simd_ring_write(event->ring.control, (uint8_t *)event->ring.data,
						  event->ring.size, record, size))
		eventfd_write(event->fd, 1);
}

static int open_event(const struct perf_event_attr *attr, int cpu)
{
	int r = simd_check_attr(kernel(), attr, vector_bytes());
	if (r < 0)
		return r;

	fake.opening = &fake.events[cpu < 0 ? OWN_THREAD : cpu];
	*fake.opening = (struct fake_event){ .fd = eventfd(0, EFD_CLOEXEC) };
	memcpy(&fake.opening->request, attr, attr->size);
	return fake.opening->fd;
}

static int map_ring(int fd, size_t size, void **ret)
{
	static const struct vector_registers zeros;
	struct capture own = { .task = { .pid = getpid(), .tid = gettid() }, .registers = &zeros };
	size_t page = sysconf(_SC_PAGESIZE);
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return -errno;

	(void)fd;
	fake.opening->ring = (struct ring){ memory, (uint8_t *)memory + page, size - page, 0 };
	if (fake.opening == &fake.events[OWN_THREAD])
		emit(fake.opening, &own);
	*ret = memory;
	return 0;
}

static int set_event_period(int fd, uint64_t period)
{
	(void)fd;
	(void)period;
	return 0;
}

static bool is_running(int fd, uint64_t *enabled_ns)
{
	(void)fd;
	(*enabled_ns)++;
	return true;
}

static int open_backend(const struct backend_setup *setup, struct problem *problem, void **ret)
{
	static const struct sampling_ops ops = { open_event, map_ring, set_event_period,
						 is_running };

	int r = bpf_backend.open(setup, problem, &fake.bpf);
	if (r < 0)
		return r;
	r = perf_backend_open(&ops, setup, problem, ret);
	if (r < 0)
		bpf_backend.close(fake.bpf);
	return r;
}

static int add_cpu(void *state, unsigned cpu, uint64_t period_ns, struct problem *problem)
{
	int r = bpf_backend.add_cpu(fake.bpf, cpu, period_ns, problem);

	return r < 0 ? r : perf_backend.add_cpu(state, cpu, period_ns, problem);
}

static void remove_cpu(void *state, unsigned cpu)
{
	fake.events[cpu].ring.control = NULL;
	bpf_backend.remove_cpu(fake.bpf, cpu);
	perf_backend.remove_cpu(state, cpu);
}

static int set_period(void *state, unsigned cpu, uint64_t period_ns)
{
	bpf_backend.set_period(fake.bpf, cpu, period_ns);
	return perf_backend.set_period(state, cpu, period_ns);
}

static void pass_on(void *context, const struct capture *capture, enum miss miss)
{
	(void)context;
	if (miss == MISS_COUNT && fake.events[capture->cpu].ring.control)
		emit(&fake.events[capture->cpu], capture);
}

static int drain(void *state, uint64_t now_ns, capture_sink *sink, void *context,
		 struct problem *problem)
{
	bpf_backend.drain(fake.bpf, now_ns, pass_on, NULL, problem);
	return perf_backend.drain(state, now_ns, sink, context, problem);
}

static void close_backend(void *state)
{
	bpf_backend.close(fake.bpf);
	perf_backend.close(state);
}

const struct register_backend *simd_kernel_from_environment(void)
{
	static struct register_backend backend;

	fake.mode = getenv("VECMOND_TEST_SIMD");
	if (!fake.mode)
		return NULL;

	backend = perf_backend;
	backend.open = open_backend;
	backend.add_cpu = add_cpu;
	backend.remove_cpu = remove_cpu;
	backend.set_period = set_period;
	backend.drain = drain;
	backend.close = close_backend;
	return &backend;
}
