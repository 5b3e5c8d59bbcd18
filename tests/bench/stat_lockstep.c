/* Threads that compute and then spin at a barrier, as MPI ranks do, so that a pause of one holds up
 * all: lockstep THREADS STEPS. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#define WORK 5000

static long threads, steps;
static atomic_long arrivals;

static void *run(void *unused)
{
	volatile double result = 1;

	for (long step = 1; step <= steps; step++) {
		double x = result;

		for (int i = 0; i < WORK; i++)
			x = x * 0.999 + 0.5;
		result = x;
		for (arrivals++; arrivals < step * threads;)
			continue;
	}
	return unused;
}

int main(int argc, char *argv[])
{
	pthread_t thread;

	if (argc != 3)
		return 2;
	threads = strtol(argv[1], NULL, 10);
	steps = strtol(argv[2], NULL, 10);
	for (long i = 1; i < threads; i++)
		if (pthread_create(&thread, NULL, run, NULL) != 0)
			return 1;
	run(NULL);
	return 0;
}
