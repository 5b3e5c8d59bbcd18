/* Times short loops with and without a fault. Noise only ever adds time, so the fastest of several
 * alternating runs of each is the truth. */
#include <vecmond/inspect.h>

#include <fenv.h>

#define REPEATS 15
#define ROUNDS 2000

typedef float floats __attribute__((vector_size(16)));

/* Makes the compiler forget what a register holds, so that it does each operation. */
#if defined(__x86_64__)
#define KEEP(value) __asm__ volatile("" : "+x"(value))
#elif defined(__aarch64__)
#define KEEP(value) __asm__ volatile("" : "+w"(value))
#else
#define KEEP(value) __asm__ volatile("" : "+m"(value))
#endif

static uint64_t time_multiplies(bool faulty)
{
	floats value = (faulty ? 1e-40F : 1.0F) + (floats){ 0 }, one = 1.0F + (floats){ 0 };
	uint64_t start = clock_ns(CLOCK_MONOTONIC);

	KEEP(one);
	for (int i = 0; i < ROUNDS; i++) {
		KEEP(value);
		value *= one;
		KEEP(value);
	}
	return clock_ns(CLOCK_MONOTONIC) - start;
}

static double slowdown(uint64_t (*time_loop)(bool faulty))
{
	uint64_t healthy = UINT64_MAX, faulty = UINT64_MAX;

	for (int i = 0; i < REPEATS; i++) {
		uint64_t without = time_loop(false), with = time_loop(true);

		healthy = MIN(healthy, without);
		faulty = MIN(faulty, with);
	}
	return faulty > healthy && healthy > 0 ? (double)faulty / (double)healthy : 1;
}

#ifdef __x86_64__
/* Some CPUs make every legacy SSE instruction merge into the old value of its destination, which
 * chains rounds that are otherwise independent. Others pay only at a change between AVX and SSE,
 * which the loop leaves out: a sample cannot show how often a program makes one.
 * It is in assembly, as the compiler would add a vzeroupper of its own. */
static uint64_t time_legacy_sse(bool faulty)
{
	uint64_t start = clock_ns(CLOCK_MONOTONIC);
	unsigned rounds = ROUNDS;

	__asm__ volatile("vzeroall\n"
			 "test %1, %1; jz 1f\n"
			 "vcmpeqps %%ymm1, %%ymm1, %%ymm2\n"
			 "1: movaps %%xmm1, %%xmm0\n"
			 ".rept 4; mulps %%xmm1, %%xmm0; .endr\n"
			 "dec %0; jnz 1b\n"
			 "vzeroupper"
			 : "+&r"(rounds)
			 : "r"(faulty)
			 : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7",
			   "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13", "xmm14", "xmm15");
	return clock_ns(CLOCK_MONOTONIC) - start;
}
#endif

struct penalties penalties_measure(void)
{
	struct penalties penalties = { 0 };
	fenv_t saved;

	/* One of vecmond's own libraries may have switched subnormals off. */
	fegetenv(&saved);
	fesetenv(FE_DFL_ENV);
	penalties.denormal = slowdown(time_multiplies);
#ifdef __x86_64__
	if (__builtin_cpu_supports("avx"))
		penalties.dirty_upper = slowdown(time_legacy_sse);
#endif
	fesetenv(&saved);
	return penalties;
}
