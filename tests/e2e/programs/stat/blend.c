/* blend PASSES: mixes two signals that fit the cache. Each pass does 2 FLOPs for each of its 2,000
 * values: a multiplication and an addition. */
#include <stdio.h>
#include <stdlib.h>

#define VALUES 2000

static float dry[VALUES], wet[VALUES], mixed[VALUES];

__attribute__((noinline)) static void blend(float level)
{
	for (int i = 0; i < VALUES; i++)
		mixed[i] = dry[i] + level * wet[i];
}

int main(int argc, char *argv[])
{
	long passes = argc > 1 ? strtol(argv[1], NULL, 10) : 0;

	for (int i = 0; i < VALUES; i++)
		dry[i] = wet[i] = (float)i;
	for (long pass = 0; pass < passes; pass++)
		blend((float)pass);
	printf("%g\n", mixed[1]);
	return 0;
}
