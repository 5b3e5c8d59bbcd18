/* stack_blas LIBRARY SIZE [nan]: calls a BLAS from one line after another until it is ended, and
 * prints for each call when it began and ended, and its line. With "nan", one line gets NaNs. */
#include <vecmond/base.h>

#include <dlfcn.h>
#include <inttypes.h>

static void (*dgemm)(const char *, const char *, const int *, const int *, const int *,
		     const double *, const double *, const int *, const double *, const int *,
		     const double *, double *, const int *);
static const double one = 1, zero;
static double *good, *suspect, *result;
static int n;

#define MULTIPLY(how, matrix)                                                                      \
	do {                                                                                       \
		uint64_t start_ns = clock_ns(CLOCK_MONOTONIC);                                     \
		dgemm(how, "N", &n, &n, &n, &one, matrix, &n, matrix, &n, &zero, result, &n);      \
		printf("%" PRIu64 " %" PRIu64 " %d\n", start_ns, clock_ns(CLOCK_MONOTONIC),        \
		       __LINE__);                                                                  \
	} while (0)

static __attribute__((noinline)) void project(void)
{
	MULTIPLY("T", good);
}

static inline __attribute__((always_inline)) void propagate(void)
{
	MULTIPLY("N", suspect); /* propagate */
	project();
}

static double *matrix_of(double value)
{
	size_t count = (size_t)n * (size_t)n;
	double *matrix = malloc(count * sizeof(*matrix));

	if (!matrix)
		abort();
	for (size_t i = 0; i < count; i++)
		matrix[i] = value;
	return matrix;
}

int main(int argc, char *argv[])
{
	void *library = argc > 2 ? dlopen(argv[1], RTLD_NOW) : NULL;
	volatile double nothing = 0;

	if (!library || !(dgemm = (__typeof__(dgemm))dlsym(library, "dgemm_")))
		return EXIT_FAILURE;
	n = (int)strtol(argv[2], NULL, 10);
	good = matrix_of(1.5);
	suspect = matrix_of(argc > 3 ? nothing / 0.0 : 2.5);
	result = matrix_of(0);
	setlinebuf(stdout);
	for (;;) {
		propagate();
		MULTIPLY("N", good);
	}
}
