/* A set-up loop, and right beside it the function that does the work.
 * Usage: phases SET-UP-SECONDS WORK-SECONDS, both of CPU time. */
#include <stdlib.h>
#include <time.h>

#define CELLS 512

static volatile double cells[CELLS];

__attribute__((noinline)) static void set_up(void)
{
	for (int i = 0; i < 200 * CELLS; i++)
		cells[i % CELLS] = (cells[i % CELLS] + 3) / 7;
}

__attribute__((noinline)) static void advance(void)
{
	for (int i = 0; i < 200 * CELLS; i++)
		cells[i % CELLS] = cells[i % CELLS] * 0.25 + 2;
}

static void repeat(void (*step)(void), const char *seconds)
{
	double end = (double)clock() + strtod(seconds, NULL) * CLOCKS_PER_SEC;

	while ((double)clock() < end)
		for (int i = 0; i < 10; i++)
			step();
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	repeat(set_up, argv[1]);
	repeat(advance, argv[2]);
	return 0;
}
