/* Heat spreads through a square plate whose top edge is hot. It is the tutorial's example.
 *
 *     heat [STEPS [RATE]]
 *
 * RATE is how far the temperatures move in one step. Above 0.25 the method is unstable: the
 * temperatures swing ever more widely, overflow, and turn into NaNs. */
#include <stdio.h>
#include <stdlib.h>

#define SIZE 130

typedef float plate[SIZE][SIZE];

static plate even, odd;

__attribute__((noinline)) static void relax(const plate old, plate next, float rate)
{
	for (int y = 1; y < SIZE - 1; y++) {
		for (int x = 1; x < SIZE - 1; x++) {
			float sum = old[y - 1][x] + old[y + 1][x] + old[y][x - 1] + old[y][x + 1];

			next[y][x] = old[y][x] + rate * (sum - 4 * old[y][x]);
		}
	}
}

int main(int argc, char *argv[])
{
	long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 200000;
	float rate = argc > 2 ? strtof(argv[2], NULL) : 0.2f;

	for (int y = 0; y < SIZE; y++) {
		for (int x = 0; x < SIZE; x++)
			even[y][x] = odd[y][x] = y == 0 ? 100 : 20;
	}
	for (long step = 0; step < steps; step += 2) {
		relax(even, odd, rate);
		relax(odd, even, rate);
	}
	printf("The middle is at %.1f degrees.\n", even[SIZE / 2][SIZE / 2]);
	return 0;
}
