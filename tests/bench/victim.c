/* victim healthy|nan SECONDS [SCHEDSTAT]: computes without pause, and reports the time that was
 * taken from it.
 *
 * It reads the clock every fraction of a microsecond. A longer step is a gap: an interrupt, another
 * task or the hypervisor had the CPU. Unlike throughput, gaps do not depend on the clock speed or
 * on a neighbour's use of the core. After each second it prints, in nanoseconds, the sum of the
 * gaps and then each pause: a gap in which the thread with that schedstat file ran. */
#include <vecmond/base.h>

#include <fcntl.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

#define GAP_NS 1000 /* Beyond the shortest step. */
#define PAUSES_MAX 4096

static volatile double one = 1, sink;

static int schedstat = -1;

/* The thread's run time, which changes whenever it has run. */
static long watched_run_time(void)
{
	char text[64] = "";

	return schedstat >= 0 && pread(schedstat, text, sizeof(text) - 1, 0) > 0 ? atol(text) : 0;
}

static void run_for_a_second(double value)
{
	uint64_t pauses[PAUSES_MAX], lost = 0, shortest = NS_PER_S;
	size_t pause_count = 0;
	double factor = one;
	long ran = watched_run_time();
	uint64_t before = clock_ns(CLOCK_MONOTONIC), end = before + NS_PER_S;

	while (before < end) {
#pragma GCC unroll 8
		for (int i = 0; i < 128; i++)
			value *= factor;
		sink = value;

		uint64_t now = clock_ns(CLOCK_MONOTONIC), step = now - before;
		shortest = MIN(shortest, step);
		step -= shortest;
		if (step > GAP_NS) {
			long earlier = TAKE(ran, watched_run_time());

			lost += step;
			if (ran != earlier && pause_count < PAUSES_MAX)
				pauses[pause_count++] = step;
			/* The system call is not part of the next step, unless a task ran in it. */
			uint64_t after = clock_ns(CLOCK_MONOTONIC);
			now = after - now > 5 * GAP_NS ? now : after;
		}
		before = now;
	}

	printf("%" PRIu64, lost);
	for (size_t i = 0; i < pause_count; i++)
		printf(" %" PRIu64, pauses[i]);
	putchar('\n');
}

int main(int argc, char *argv[])
{
	if (argc < 3) {
		fputs("Usage: victim healthy|nan SECONDS [SCHEDSTAT]\n", stderr);
		return 2;
	}
	if (argc > 3 && (schedstat = open(argv[3], O_RDONLY)) < 0)
		return 1;
	for (int left = atoi(argv[2]); left > 0; left--)
		run_for_a_second(strcmp(argv[1], "nan") == 0 ? NAN : one);
	return 0;
}
