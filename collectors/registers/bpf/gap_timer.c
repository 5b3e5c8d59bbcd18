#include "collectors/registers/bpf/gap_timer.h"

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

#define TICKS (GAP_POINTS + 1) /* The first only warms the caches: see gap.bpf.h. */
#define WARM_UP_NS (25 * NS_PER_US)

/* The running time of the first gap. Replay costs in proportion to it. Where interrupts are slow it
 * is longer, so that an error in their length matters less. */
#define FIRST_GAP_MIN_NS (40 * NS_PER_US)
#define FIRST_GAP_MAX_NS (120 * NS_PER_US)
#define FIRST_GAP_INTERRUPTS 3.2

/* A rehearsal leaves the kernel's data in the caches. A program that sweeps through megabytes does
 * not, and its interrupts take 20 to 60% longer. This lies between the two. */
#define REAL_INTERRUPT_FACTOR 1.15

struct gap_timer {
	int fds[TICKS]; /* The first leads a group, so the others are on only while it is. */
	unsigned seed;
	volatile struct meter *meter;
	bool on;
	unsigned starts;
	struct interrupt_costs interrupts;
	/* Of the latest plan, for other threads. */
	_Atomic uint64_t interrupt_ns;
	_Atomic uint64_t running_ns[2];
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
	for (size_t i = 0; i < TICKS; i++)
		timer->fds[i] = -1;
	for (size_t i = 0; i < TICKS; i++) {
		timer->fds[i] = open_event(cpu, timer->fds[0], ring_fd, programs->gap_fd);
		if (timer->fds[i] < 0)
			return timer->fds[i];
	}

	*ret = MOVE(timer);
	return 0;
}

/* Setting a period also makes a timer forget how far it had come when it was turned off. */
static void start(const struct gap_timer *timer, const uint64_t periods_ns[static TICKS])
{
	for (size_t i = 0; i < TICKS; i++)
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
	start(timer, (const uint64_t[]){ GAP_NS, NS_PER_S, NS_PER_S, NS_PER_S });

	uint64_t warm_ns = interrupt_costs_add(&timer->interrupts, interrupt_cost_measure(GAP_NS));

	timer->interrupt_ns = (uint64_t)(REAL_INTERRUPT_FACTOR * (double)warm_ns);
	stop(timer);
	timer->meter->rehearsing = false;
}

static void start_gaps(struct gap_timer *timer)
{
	uint64_t interrupt_ns = timer->interrupt_ns;
	uint64_t typical_ns = (uint64_t)(FIRST_GAP_INTERRUPTS * (double)interrupt_ns);
	struct gap_plan plan =
		gap_plan_make(MIN(MAX(FIRST_GAP_MIN_NS, typical_ns), FIRST_GAP_MAX_NS),
			      interrupt_ns, &timer->seed);
	uint64_t periods_ns[TICKS] = { 0, 2 * interrupt_ns + WARM_UP_NS };

	for (size_t gap = 0; gap < ARRAY_LEN(plan.running_ns); gap++) {
		timer->running_ns[gap] = plan.running_ns[gap];
		periods_ns[gap + 2] = periods_ns[gap + 1] + interrupt_ns + plan.running_ns[gap];
	}

	/* No timer may tick again before the last has ticked. */
	uint64_t delay_ns = periods_ns[TICKS - 1] + GAP_NS +
			    (uint64_t)rand_r(&timer->seed) % DELAY_MAX_US * NS_PER_US;

	for (size_t i = 0; i < TICKS; i++)
		periods_ns[i] += delay_ns;
	start(timer, periods_ns);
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
	start_gaps(timer);
}

struct gap_plan gap_timer_plan(const struct gap_timer *timer)
{
	return (struct gap_plan){ timer->interrupt_ns,
				  { timer->running_ns[0], timer->running_ns[1] } };
}

void gap_timer_free(struct gap_timer *timer)
{
	if (!timer)
		return;
	for (size_t i = TICKS; i-- > 0;)
		closep(&timer->fds[i]);
	free(timer);
}
