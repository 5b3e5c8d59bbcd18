/* A library for the other programs here, built without unwind data. It computes NaNs for ever. */
#include <pthread.h>
#include <stddef.h>

void *compute(void *unused);
void call_back(void (*function)(void));
void compute_in_pool(void);

static volatile double zero, result;
static volatile int stopped;

void *compute(void *unused)
{
	for (double x = zero / zero; !stopped; result = x)
		x = ((x * x + x) * x + x) * x + x;
	return unused;
}

void call_back(void (*function)(void))
{
	function();
	result = 0;
}

/* The calling thread takes no share of the work. */
void compute_in_pool(void)
{
	pthread_t worker;

	pthread_create(&worker, NULL, compute, NULL);
	pthread_join(worker, NULL);
	result = 0;
}
