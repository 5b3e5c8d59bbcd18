/* Solvers that end moments after their first bad number: dying CASE. The line that a user would
 * want to be shown ends with the comment `cause: CASE`. */
#include <fenv.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CELLS 64

static volatile double cells[CELLS], gap = 1, unset = __builtin_nans("");

static void relax(double seconds)
{
	for (clock_t end = clock() + (clock_t)(seconds * CLOCKS_PER_SEC); clock() < end;)
		for (int pass = 0; pass < 1000; pass++)
			for (int i = 1; i < CELLS - 1; i++)
				cells[i] = (cells[i - 1] + cells[i + 1] + 1) / 2;
}

/* As OpenFOAM and gfortran do it: say where, and then die of the signal. */
static void on_trap(int number)
{
	fputs("trapped\n", stderr); /* NOLINT(bugprone-signal-handler) */
	signal(number, SIG_DFL);
	raise(number);
}

static void trapped_overflow(void)
{
	signal(SIGFPE, on_trap);
	feenableexcept(FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW);
	for (;;)
		cells[1] = cells[1] * 1e10; /* cause: trapped_overflow */
}

static void trapped_unset_value(void)
{
	feenableexcept(FE_INVALID);
	cells[1] = cells[1] + unset; /* cause: trapped_unset_value */
}

static void checked_overlap(void)
{
	gap = 0;

	double strength = 1 / gap; /* cause: checked_overlap */

	cells[1] = strength * gap;
	if (isnan(cells[1]))
		exit(1);
}

static void asserted_root(void)
{
	cells[1] = sqrt(-gap); /* cause: asserted_root */
	if (isnan(cells[1]))
		abort();
}

int main(int argc, char *argv[])
{
	static volatile double none, harmless;

	harmless = none / none;
	relax(0.5);
	if (argc != 2 || !isnan(harmless))
		return 2;
	if (strcmp(argv[1], "trapped_overflow") == 0)
		trapped_overflow();
	if (strcmp(argv[1], "trapped_unset_value") == 0)
		trapped_unset_value();
	if (strcmp(argv[1], "checked_overlap") == 0)
		checked_overlap();
	if (strcmp(argv[1], "asserted_root") == 0)
		asserted_root();
	return 0;
}
