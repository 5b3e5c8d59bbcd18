/* A steady load with a reference count: spins, and now and then prints "INSTRUCTIONS ENABLED_NS
 * RUNNING_NS" for CPU 0. The event is pinned, so it is never multiplexed, and it shares no code
 * with vecmond. */
#include <linux/perf_event.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
		.pinned = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, -1, 0, -1, 0);
	unsigned long long reading[3];

	alarm(120);
	while (read(fd, reading, sizeof(reading)) == sizeof(reading)) {
		printf("%llu %llu %llu\n", reading[0], reading[1], reading[2]);
		fflush(stdout);
		for (volatile unsigned i = 0; i < 2000000; i++)
			;
	}
	perror("pinned_reference");
	return 1;
}
