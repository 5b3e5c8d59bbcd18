/* victim healthy|nan SECONDS: computes without pause, and reports the time that was taken from it.
 *
 * It reads the clock every fraction of a microsecond. A longer step is a gap: an interrupt, another
 * task or the hypervisor had the CPU. Unlike throughput, gaps do not depend on the clock speed or
 * on a neighbour's use of the core. After each second it prints, in nanoseconds, the sum of the
 * gaps and then each gap in which another task ran. */
#include <vecmond/base.h>

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/resource.h>

#define GAP_NS 1000 /* Beyond the shortest step. */
#define PAUSES_MAX 4096

static volatile double one = 1, sink;

static long switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nivcsw;
}

static void run_for_a_second(double value)
{
	uint64_t pauses[PAUSES_MAX], lost = 0, shortest = NS_PER_S;
	size_t pause_count = 0;
	double factor = one;
	long switched = switches();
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
			long earlier = TAKE(switched, switches());

			lost += step;
			if (switched != earlier && pause_count < PAUSES_MAX)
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
	if (argc != 3) {
		fputs("Usage: victim healthy|nan SECONDS\n", stderr);
		return 2;
	}
	for (int left = atoi(argv[2]); left > 0; left--)
		run_for_a_second(strcmp(argv[1], "nan") == 0 ? NAN : one);
	return 0;
}
