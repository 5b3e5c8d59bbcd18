/* on_purpose CASE: correct C that makes NaNs or infinities on purpose, for five minutes. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define COUNT 3000
#define KERNEL __attribute__((noinline))

/* Not static, so that the compiler keeps every store. */
double mass[COUNT], momentum[COUNT], heat[COUNT], result[COUNT], answer;

/* Most cells are empty. A vectorising compiler divides in all of them, and blends. */
KERNEL static void guarded_division(void)
{
	for (int i = 0; i < COUNT; i++) {
		double speed = momentum[i] / mass[i];

		result[i] = mass[i] > 0 ? (0.5 * speed * speed + heat[i]) * 0.4 + heat[i] : 0;
	}
}

/* The smaller root of a quadratic, where it has one. */
KERNEL static void guarded_root(void)
{
	for (int i = 0; i < COUNT; i++) {
		double discriminant = mass[i] * mass[i] - heat[i];
		double root = (sqrt(discriminant) - mass[i]) * 0.5 * heat[i] + momentum[i];

		result[i] = discriminant >= 0 ? root : -1;
	}
}

/* A random search for the rate of a logistic map. Rates above 4 blow up, and are dropped. */
KERNEL static void random_search(void)
{
	double rate = 2.5 + 2.5 * drand48(), error = 0;

	for (int i = 0; i < COUNT; i++)
		result[i] = heat[i];
	for (int step = 0; step < 400; step++)
		for (int i = 0; i < COUNT; i++)
			result[i] =
				rate * result[i] - rate * result[i] * result[i] + 1e-9 * result[i];
	for (int i = 0; i < COUNT; i++)
		error += (result[i] - 0.6) * (result[i] - 0.6);
	if (error < answer || answer == 0)
		answer = isfinite(error) ? error : answer;
}

/* Rays along an axis have a slope of 1/0, and so cross the other axis's planes at infinity. */
KERNEL static void slabs(void)
{
	for (int i = 0; i < COUNT; i++) {
		double slope = 1 / mass[i];
		double enters = (heat[i] + 1) * slope, leaves = (heat[i] + 2) * slope;
		double first = enters < leaves ? enters : leaves;

		result[i] = first < 100 ? first : 100;
	}
}

/* Newton's method for log(x) = 1 leaves the domain from most starts, which are then given up. */
KERNEL static void newton_starts(void)
{
	for (int i = 0; i < COUNT; i++) {
		double x = 20 * heat[i];

		for (int step = 0; step < 12; step++)
			x -= (log(x) - 1) * x;
		result[i] = isnan(x) ? 0 : x;
	}
}

/* Every point gets the same number of steps, so those that escape go on to Inf and then NaN. */
KERNEL static void escape_without_test(void)
{
	for (int i = 0; i < COUNT; i++) {
		double x = 0, y = 0;

		for (int step = 0; step < 100; step++) {
			double next = x * x - y * y + 3.0 * i / COUNT - 2;

			y = 2 * x * y + 0.3;
			x = next;
		}
		result[i] = x * x + y * y < 4;
	}
}

static const struct {
	const char *name;
	void (*step)(void);
} cases[] = {
	{ "guarded-division", guarded_division }, { "guarded-root", guarded_root },
	{ "random-search", random_search },	  { "slabs", slabs },
	{ "newton-starts", newton_starts },	  { "escape-without-test", escape_without_test },
};

int main(int argc, char *argv[])
{
	for (int i = 0; i < COUNT; i++) {
		mass[i] = drand48() < 0.85 ? 0 : 1 + drand48();
		momentum[i] = mass[i] * drand48();
		heat[i] = 0.05 + 0.9 * drand48();
	}
	for (size_t i = 0; argc == 2 && i < sizeof(cases) / sizeof(cases[0]); i++) {
		if (strcmp(argv[1], cases[i].name) != 0)
			continue;
		for (time_t end = time(NULL) + 300; time(NULL) < end;)
			cases[i].step();
		return 0;
	}
	fputs("Usage: on_purpose CASE\n", stderr);
	return 2;
}
