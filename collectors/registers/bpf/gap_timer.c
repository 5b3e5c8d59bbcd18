#include "collectors/registers/bpf/gap_timer.h"

#include "collectors/registers/task/interrupt_cost.h"

#include <vecmond/gap_samples.h>

#include <errno.h>
#include <linux/perf_event.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

/* The interrupt is measured before each of the first gaps, and from then on before one in so many.
 */
#define FIRST_REHEARSALS 3
#define GAPS_PER_REHEARSAL 8

#define DELAY_MAX_US 3000 /* About as long as a turn on a crowded CPU. */

struct gap_timer {
	int fds[GAP_POINTS]; /* The first leads a group, so the others are on only while it is. */
	unsigned seed;
	volatile struct meter *meter;
	bool on;
	unsigned starts;
	struct interrupt_costs interrupts;
	_Atomic uint64_t interrupt_ns;
};

static int open_event(unsigned cpu, int leader_fd, int ring_fd, int program_fd)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = NS_PER_S,
		.wakeup_events = 1,
		.disabled = leader_fd < 0,
	};
	CLEANUP(closep)
	int fd = syscall(SYS_perf_event_open, &attr, -1, cpu, leader_fd, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0 || ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring_fd) < 0 ||
	    ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd) < 0)
		return -errno;
	return MOVE_FD(fd);
}

int gap_timer_new(const struct programs *programs, unsigned cpu, int ring_fd,
		  struct gap_timer **ret)
{
	CLEANUP(gap_timer_freep) struct gap_timer *timer = calloc(1, sizeof(*timer));
	if (!timer)
		return -ENOMEM;

	timer->meter = &programs->meters[cpu];
	timer->seed = cpu;
	for (size_t i = 0; i < GAP_POINTS; i++)
		timer->fds[i] = -1;
	for (size_t i = 0; i < GAP_POINTS; i++) {
		timer->fds[i] = open_event(cpu, timer->fds[0], ring_fd, programs->gap_fd);
		if (timer->fds[i] < 0)
			return timer->fds[i];
	}

	*ret = MOVE(timer);
	return 0;
}

/* Setting a period also makes a timer forget how far it had come when it was turned off. */
static void start(const struct gap_timer *timer, const uint64_t periods_ns[static GAP_POINTS])
{
	for (size_t i = 0; i < GAP_POINTS; i++)
		ioctl(timer->fds[i], PERF_EVENT_IOC_PERIOD, &periods_ns[i]);
	ioctl(timer->fds[0], PERF_EVENT_IOC_ENABLE, 0);
}

static void stop(const struct gap_timer *timer)
{
	ioctl(timer->fds[0], PERF_EVENT_IOC_DISABLE, 0);
}

static void rehearse(struct gap_timer *timer)
{
	timer->meter->rehearsing = true;
	start(timer, (const uint64_t[]){ GAP_NS, NS_PER_S, NS_PER_S });
	timer->interrupt_ns =
		interrupt_costs_add(&timer->interrupts, interrupt_cost_measure(GAP_NS));
	stop(timer);
	timer->meter->rehearsing = false;
}

void gap_timer_switch(struct gap_timer *timer, bool on)
{
	if (timer->on)
		stop(timer);
	timer->on = on;
	if (!on)
		return;
	if (++timer->starts <= FIRST_REHEARSALS || timer->starts % GAPS_PER_REHEARSAL == 0)
		rehearse(timer);

	uint64_t first_ns = gap_length_ns(0, timer->interrupt_ns);
	uint64_t both_ns = first_ns + gap_length_ns(1, timer->interrupt_ns);

	/* No timer may tick again before the last has ticked. */
	uint64_t delay_ns =
		both_ns + GAP_NS + (uint64_t)rand_r(&timer->seed) % DELAY_MAX_US * NS_PER_US;
	/* The others start later than the first, by about a third of what an interrupt takes. */
	uint64_t others_ns = delay_ns - timer->interrupt_ns / 3;

	start(timer, (const uint64_t[]){ delay_ns, others_ns + first_ns, others_ns + both_ns });
}

uint64_t gap_timer_interrupt_ns(const struct gap_timer *timer)
{
	return timer->interrupt_ns;
}

void gap_timer_free(struct gap_timer *timer)
{
	if (!timer)
		return;
	for (size_t i = GAP_POINTS; i-- > 0;)
		closep(&timer->fds[i]);
	free(timer);
}
