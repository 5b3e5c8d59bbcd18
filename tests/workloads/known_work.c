/* Numerical kernels whose floating-point operations are known by formula.
 *
 *   known_work KERNEL SECONDS    repeats it for that much CPU time, and prints how many it has done
 *
 * A square root counts as one, like a division. Comparisons and conversions do not count. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KERNEL __attribute__((noinline)) static double
#define LENGTH (1 << 21)

static double a[LENGTH], b[LENGTH], c[LENGTH];
static int columns[LENGTH];
static volatile double sink;

KERNEL triad(void)
{
	for (int i = 0; i < LENGTH; i++)
		c[i] = a[i] + 0.5 * b[i];
	return 2.0 * LENGTH;
}

KERNEL stencil(void)
{
	enum { SIDE = 600 };

	for (int y = 1; y < SIDE - 1; y++)
		for (int i = y * SIDE + 1; i < (y + 1) * SIDE - 1; i++)
			c[i] = 0.25 * (a[i - 1] + a[i + 1] + a[i - SIDE] + a[i + SIDE]);
	return 4.0 * (SIDE - 2) * (SIDE - 2);
}

KERNEL nbody(void)
{
	enum { BODIES = 1024 };

	for (int j = 0; j < BODIES; j++)
		for (int i = 0; i < BODIES; i++) {
			double dx = a[i] - a[j], dy = b[i] - b[j];
			double square = dx * dx + dy * dy + 0.01;

			c[i] += dx / (square * sqrt(square));
		}
	return 10.0 * BODIES * BODIES;
}

/* The branch depends on floats, and the store behind it keeps it a branch. */
KERNEL cutoff(void)
{
	enum { ATOMS = 1000 };
	long near = 0;

	for (int j = 0; j < ATOMS; j++)
		for (int i = 0; i < ATOMS; i++) {
			double dx = a[i] - a[j], dy = b[i] - b[j], square = dx * dx + dy * dy;

			if (square < 0.1) {
				sink = dx / (square * square + 0.5);
				near++;
			}
		}
	return 5.0 * ATOMS * ATOMS + 3.0 * (double)near;
}

KERNEL sparse(void)
{
	enum { PER_ROW = 8 };

	for (int row = 0; row < LENGTH / PER_ROW; row++) {
		double sum = c[row];

		for (int i = row * PER_ROW; i < (row + 1) * PER_ROW; i++)
			sum += a[i] * b[columns[i]];
		c[row] = sum;
	}
	return 2.0 * LENGTH;
}

/* An audio filter: each output needs the last two. */
KERNEL biquad(void)
{
	enum { SAMPLES = 480000 };
	double last = 0, before = 0;

	for (int i = 2; i < SAMPLES; i++) {
		double out =
			0.2 * a[i] + 0.4 * a[i - 1] + 0.21 * a[i - 2] + 0.37 * last - 0.19 * before;

		before = last;
		c[i] = last = out;
	}
	return 9.0 * (SAMPLES - 2);
}

/* The butterflies of a radix-2 FFT, with a for its twiddle factors. */
KERNEL fft(void)
{
	enum { LOG = 15, POINTS = 1 << LOG };
	double *re = c, *im = c + POINTS;

	memcpy(c, b, sizeof(double) * 2 * POINTS);
	for (int half = 1; half < POINTS; half *= 2)
		for (int start = 0; start < POINTS; start += 2 * half)
			for (int k = 0, i = start; k < half; k++, i++) {
				double x = a[k] * re[i + half] - a[POINTS + k] * im[i + half];
				double y = a[k] * im[i + half] + a[POINTS + k] * re[i + half];

				re[i + half] = re[i] - x;
				im[i + half] = im[i] - y;
				re[i] += x;
				im[i] += y;
			}
	return 5.0 * POINTS * LOG;
}

/* No arithmetic at all. */
KERNEL checksum(void)
{
	uint64_t hash = 0;

	for (int i = 0; i < LENGTH; i++)
		hash = hash * 31 + (uint64_t)columns[i];
	sink = hash == 0;
	return 0;
}

static double phases(void)
{
	return triad() + checksum() + nbody() + stencil() + biquad();
}

/* Each loop ends when a float says so. */
KERNEL mandelbrot(void)
{
	enum { POINTS = 20000, STEPS_MAX = 200 };
	long steps = 0;

	for (int i = 0; i < POINTS; i++) {
		double x = 0, y = 0, xx = 0, yy = 0, sum = 0;

		for (int step = 0; step < STEPS_MAX && sum < 4; step++, steps++) {
			y = (x + x) * y + b[i];
			x = xx - yy - a[i];
			xx = x * x;
			yy = y * y;
			sum = xx + yy;
		}
		c[i] = x;
	}
	return 8.0 * (double)steps;
}

/* Stores by an index that comes from the data. */
KERNEL deposit(void)
{
	for (int i = 0; i < LENGTH; i++)
		c[columns[i]] += a[i] * b[i];
	return 2.0 * LENGTH;
}

/* A seven-point stencil in single precision. */
KERNEL heat(void)
{
	enum { SIDE = 128, PLANE = SIDE * SIDE };
	static float now[SIDE * PLANE], next[SIDE * PLANE];

	for (int z = 1; z < SIDE - 1; z++)
		for (int y = 1; y < SIDE - 1; y++)
			for (int x = 1, i = z * PLANE + y * SIDE + 1; x < SIDE - 1; x++, i++)
				next[i] = 0.4F * now[i] +
					  0.1F * (now[i - 1] + now[i + 1] + now[i - SIDE] +
						  now[i + SIDE] + now[i - PLANE] + now[i + PLANE]);
	now[PLANE + SIDE + 1] = 1;
	sink = next[columns[0] % PLANE];
	return 8.0 * (SIDE - 2) * (SIDE - 2) * (SIDE - 2);
}

/* An audio filter whose outputs are sums over the latest inputs. */
KERNEL fir(void)
{
	enum { SAMPLES = 48000, TAPS = 100 };

	for (int i = 0; i < SAMPLES; i++) {
		double sum = c[i];

		for (int tap = 0; tap < TAPS; tap++)
			sum += b[tap] * a[i + tap];
		c[i] = sum;
	}
	return 2.0 * SAMPLES * TAPS;
}

/* Solves a tridiagonal system: down with two divisions, and back up. */
KERNEL thomas(void)
{
	enum { ROWS = 100000 };
	double *upper = c, *x = c + ROWS;

	for (int i = 1; i < ROWS; i++) {
		double pivot = 4 - a[i] * upper[i - 1];

		upper[i] = b[i] / pivot;
		x[i] = (1 - a[i] * x[i - 1]) / pivot;
	}
	for (int i = ROWS - 2; i >= 0; i--)
		x[i] -= upper[i] * x[i + 1];
	return 8.0 * (ROWS - 1);
}

/* Draws points until one lies in the circle, and works on that one. */
KERNEL rejection(void)
{
	enum { DRAWS = 200000 };
	static uint64_t state = 1;
	long accepted = 0;

	for (int i = 0; i < DRAWS; i++) {
		state = state * 6364136223846793005U + 1442695040888963407U;

		double x = (int32_t)(state >> 32) * 0x1p-31, y = (int32_t)(state >> 8) * 0x1p-31;
		double square = x * x + y * y;

		if (square < 1) {
			sink = x * sqrt(square + 1);
			accepted++;
		}
	}
	return 5.0 * DRAWS + 3.0 * (double)accepted;
}

KERNEL horner(void)
{
	enum { POINTS = 1 << 18, DEGREE = 12 };

	for (int i = 0; i < POINTS; i++) {
		double value = b[0];

		for (int power = 1; power <= DEGREE; power++)
			value = value * a[i] + b[power];
		c[i] = value;
	}
	return 2.0 * DEGREE * POINTS;
}

static double cpu_seconds(void)
{
	return (double)clock() / CLOCKS_PER_SEC;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		double (*run)(void);
	} kernels[] = { { "triad", triad },
			{ "stencil", stencil },
			{ "nbody", nbody },
			{ "cutoff", cutoff },
			{ "sparse", sparse },
			{ "biquad", biquad },
			{ "fft", fft },
			{ "phases", phases },
			{ "checksum", checksum },
			{ "mandelbrot", mandelbrot },
			{ "deposit", deposit },
			{ "heat", heat },
			{ "fir", fir },
			{ "thomas", thomas },
			{ "rejection", rejection },
			{ "horner", horner } };
	uint32_t random = 1;

	for (int i = 0; i < LENGTH; i++) {
		a[i] = (random = random * 1664525 + 1013904223) / 4294967296.0;
		b[i] = (random = random * 1664525 + 1013904223) / 4294967296.0;
		columns[i] = (i / 8 + (int)(random >> 20)) % LENGTH;
	}
	for (size_t i = 0; argc == 3 && i < sizeof(kernels) / sizeof(*kernels); i++) {
		double flops = 0;

		if (strcmp(argv[1], kernels[i].name) != 0)
			continue;
		/* Asking for the time is a system call, which real kernels seldom make. */
		while (cpu_seconds() < strtod(argv[2], NULL))
			for (int round = 0; round < 32; round++) {
				flops += kernels[i].run();
				sink = c[round];
			}
		printf("%.0f\n", flops);
		return 0;
	}
	fputs("usage: known_work KERNEL SECONDS\n", stderr);
	return 2;
}
