/* fploop MODE [SECONDS]: a floating-point loop that is healthy or has one known fault.
 * SIGUSR1 switches between the mode and healthy work. Prints "ready" once it runs. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef float floats __attribute__((vector_size(16)));
typedef int integers __attribute__((vector_size(16)));

#if defined(__x86_64__)
#define KEEP(v) __asm__ volatile("" : "+x"(v))
#elif defined(__aarch64__)
#define KEEP(v) __asm__ volatile("" : "+w"(v))
#else
#define KEEP(v) __asm__ volatile("" : "+m"(v))
#endif
#define TWICE(steps) steps steps
#define EIGHT(steps) TWICE(TWICE(TWICE({ steps })))
#define ROUNDS 20000
#define LOOP __attribute__((noinline))

static volatile float one = 1.0f, zero = 0.0f, tiny = 1e-40f, huge = 3e38f;
static volatile sig_atomic_t healed;

LOOP static void multiply_loop(float start)
{
	floats value = start + (floats){ 0 }, factor = one + (floats){ 0 };

	for (int i = 0; i < ROUNDS; i++) {
		EIGHT(value *= factor; KEEP(value);)
	}
}

static void healthy(void)
{
	multiply_loop(one);
}

static void not_a_number(void)
{
	multiply_loop(zero / zero);
}

static void infinite(void)
{
	multiply_loop(huge * huge);
}

static void denormal(void)
{
	multiply_loop(tiny);
}

/* Small integers have the bits of subnormal numbers. */
LOOP static void small_integers(void)
{
	integers value = { 1, 2, 3, 4 }, step = { 1, 1, 1, 1 };

	for (int i = 0; i < ROUNDS; i++) {
		EIGHT(value += step; KEEP(value); value -= step; KEEP(value);)
	}
}

/* A true comparison has the bits of a NaN. */
LOOP static void compare_masks(void)
{
	floats value = one + (floats){ 0 }, factor = value;

	for (int i = 0; i < ROUNDS; i++) {
		EIGHT(integers mask = value == factor; KEEP(mask);
		      value = (floats)((integers)value & mask) * factor; KEEP(value);)
	}
}

LOOP static void zero_by_zero(void)
{
	floats divisor = zero + (floats){ 0 };

	for (int i = 0; i < ROUNDS; i++) {
		EIGHT(floats value = divisor; KEEP(value); value /= divisor; KEEP(value);)
	}
}

/* Leaves the sticky invalid-operation flag set. */
static void invalid_once(void)
{
	static volatile float result = 1;

	if (result == 1)
		result = zero / zero;
	healthy();
}

#ifdef __x86_64__
static void dirty_upper(void)
{
	__asm__ volatile("vcmpeqps %%ymm15, %%ymm15, %%ymm15" ::: "xmm15");
	healthy();
}

static void cleaned_upper(void)
{
	__asm__ volatile("vcmpeqps %%ymm15, %%ymm15, %%ymm15; vzeroupper" ::: "xmm15");
	healthy();
}

#define WIDE_LOOP(name, feature, bytes)                                                            \
	LOOP __attribute__((target(feature))) static void name(void)                               \
	{                                                                                          \
		float __attribute__((vector_size(bytes))) value = { 0 }, factor = value + one;     \
		for (int i = 0; i < ROUNDS; i++) {                                                 \
			EIGHT(value *= factor; __asm__ volatile("" : "+v"(value));)                \
		}                                                                                  \
	}
WIDE_LOOP(avx, "avx", 32)
WIDE_LOOP(avx512, "avx512f", 64)

static void flush_to_zero(void)
{
	__builtin_ia32_ldmxcsr(0x9fc0);
	healthy();
}
#endif

static const struct {
	const char *name;
	void (*run)(void);
} modes[] = {
	{ "healthy", healthy },
	{ "nan", not_a_number },
	{ "inf", infinite },
	{ "denormal", denormal },
	{ "small-integers", small_integers },
	{ "compare-masks", compare_masks },
	{ "zero-by-zero", zero_by_zero },
	{ "invalid-once", invalid_once },
#ifdef __x86_64__
	{ "dirty-upper", dirty_upper },
	{ "cleaned-upper", cleaned_upper },
	{ "avx", avx },
	{ "avx512", avx512 },
	{ "flush-to-zero", flush_to_zero },
#endif
};

static void toggle(int signal)
{
	(void)signal;
	healed = !healed;
}

/* Integer arithmetic, so that only the loops use the vector unit. */
static long long milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

int main(int argc, char *argv[])
{
	long long end = milliseconds() + (long long)(1000 * (argc > 2 ? atof(argv[2]) : 300));

	for (size_t i = 0; argc > 1 && i < sizeof(modes) / sizeof(modes[0]); i++) {
		if (strcmp(argv[1], modes[i].name) != 0)
			continue;
		signal(SIGUSR1, toggle);
		puts("ready");
		fflush(stdout);
		while (milliseconds() < end)
			(healed ? healthy : modes[i].run)();
		return 0;
	}
	fputs("Usage: fploop MODE [SECONDS]\n", stderr);
	return 2;
}
