/* widths SECONDS [nan]: spends known shares of its CPU time at each vector width, and prints them
 * as JSON. With "nan" the 256-bit part computes NaNs, which calls for bursts. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define REPEAT(instruction) ".rept 64\n" instruction "\n.endr"

static float lanes[8] = { 1, 1, 1, 1, 1, 1, 1, 1 };

static void integers(void)
{
	__asm__ volatile(REPEAT("imul %%rax, %%rax")::: "rax");
}

static void scalars(void)
{
	__asm__ volatile("pxor %%xmm0, %%xmm0\n" REPEAT("mulsd %%xmm0, %%xmm0")::: "xmm0");
}

static void narrow(void)
{
	__asm__ volatile("pxor %%xmm0, %%xmm0\n" REPEAT("mulps %%xmm0, %%xmm0")::: "xmm0");
}

static void wide(void)
{
	__asm__ volatile(
		"vmovups %0, %%ymm0\n" REPEAT("vmulps %%ymm0, %%ymm0, %%ymm0") "\nvzeroupper"
		:
		: "m"(lanes)
		: "xmm0");
}

static void widest(void)
{
	__asm__ volatile("vpxor %%xmm0, %%xmm0, %%xmm0\n" REPEAT(
				 "vmulps %%zmm0, %%zmm0, %%zmm0") "\nvzeroupper" ::
				 : "xmm0");
}

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

int main(int argc, char *argv[])
{
	struct {
		const char *width;
		void (*run)(void);
		int rounds;
		double seconds;
	} parts[] = {
		{ "none", integers, 20000, 0 },
		{ "scalar", scalars, 10000, 0 },
		{ "128", narrow, 20000, 0 },
		{ "256", wide, 40000, 0 },
		{ "512", widest, __builtin_cpu_supports("avx512f") ? 10000 : 0, 0 },
	};
	const size_t count = sizeof(parts) / sizeof(parts[0]);
	double now = cpu_seconds(), total = 0, limit = argc > 1 ? atof(argv[1]) : 2;

	for (int i = 0; argc > 2 && i < 8; i++)
		lanes[i] = NAN;
	/* Rounds of uneven length, so that no sampling period stays in step with them. */
	for (unsigned seed = 1; total < limit;)
		for (size_t i = 0; i < count; i++) {
			double before = now;

			for (int n = parts[i].rounds / 8 * (4 + rand_r(&seed) % 8); n > 0; n--)
				parts[i].run();
			now = cpu_seconds();
			parts[i].seconds += now - before;
			total += now - before;
		}
	for (size_t i = 0; i < count; i++)
		printf("%s\"%s\": %.4f", i ? ", " : "{", parts[i].width, parts[i].seconds / total);
	puts("}");
	return 0;
}
