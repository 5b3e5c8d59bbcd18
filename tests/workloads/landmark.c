/* landmark MODE SECONDS: a task whose stack, frames and operands are known to whoever samples it.
 *
 *   stack    spins in its first thread
 *   pool     waits in its first thread for a second one that spins
 *   kernel   spends its time in system calls
 *   remap    spins while a second thread changes its mappings
 *   rare     computes for a twentieth of its time, and sleeps
 *   hopping  the same, on another CPU every so often
 *   seldom   is always busy, and does arithmetic for about a two-hundredth of its time
 *   operand  x86-64: multiplies numbers that are loaded just beforehand, and are NaN only in memory
 *   x87, mmx x86-64: long double arithmetic on NaN, or on a stack that MMX has left full */
#include "tests/workloads/landmark.h"

#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

static const char *mode;
static struct landmark_runtime *runtime;

static bool is(const char *name)
{
	return strcmp(mode, name) == 0;
}

static double seconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void make_runtime(void)
{
	runtime = mmap((void *)LANDMARK_RUNTIME, sizeof(*runtime), PROT_READ | PROT_WRITE,
		       MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
	if (runtime == MAP_FAILED)
		abort();
	runtime->interpreter = &runtime->first_thread;
	runtime->first_thread = runtime->threads;
	runtime->threads[0].next = &runtime->threads[1];
	runtime->code = (struct landmark_code){ LANDMARK_MAGIC, 41 };
	for (unsigned thread = 0; thread < 2; thread++) {
		struct landmark_frame *frames = runtime->threads[thread].frame =
			runtime->frames[thread];

		for (unsigned i = 0; i < LANDMARK_FRAMES; i++)
			frames[i] =
				(struct landmark_frame){ i + 1 < LANDMARK_FRAMES ? &frames[i + 1]
										 : NULL,
							 &runtime->code, 100 * thread + i };
	}
}

/* Its frame is large, and its middle is never touched. */
__attribute__((noinline)) static void spin(const volatile struct landmark_plaque *plaque)
{
	register const volatile void *held __asm__(LANDMARK_REGISTER) = plaque;
	volatile char gap[LANDMARK_GAP];

	for (gap[0] = 0; !gap[0];)
		__asm__ volatile("" : "+r"(held));
}

static void *run_thread(void *number)
{
	volatile struct landmark_plaque plaque = { LANDMARK_MAGIC, (uintptr_t)&plaque,
						   (uintptr_t)number };
	static char noise[1 << 16];
	pthread_t second = 0;

	runtime->threads[(uintptr_t)number].id = (uintptr_t)pthread_self();
	while (is("kernel") && syscall(SYS_getrandom, noise, sizeof(noise), 0) >= 0)
		;
	while (is("remap") && number)
		munmap(mmap(NULL, 1 << 20, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1 << 20);
	if (!number && (is("pool") || is("remap")))
		pthread_create(&second, NULL, run_thread, (void *)1);
	if (!number && is("pool"))
		pthread_join(second, NULL);
	spin(&plaque);
	return NULL;
}

static void compute(unsigned rounds)
{
	volatile double x = 1.5;

	while (rounds-- > 0)
		x = 1 + 1 / x;
}

/* The padding keeps its loop away from any arithmetic. */
static void count(unsigned rounds)
{
	__asm__ volatile(".rept 64; nop; .endr");
	for (volatile unsigned left = rounds; left > 0; left--)
		;
	__asm__ volatile(".rept 64; nop; .endr");
}

static void hop(const cpu_set_t *allowed)
{
	int cpu = sched_getcpu();
	cpu_set_t next;

	do
		cpu = (cpu + 1) % CPU_SETSIZE;
	while (!CPU_ISSET(cpu, allowed));
	CPU_ZERO(&next);
	CPU_SET(cpu, &next);
	sched_setaffinity(0, sizeof(next), &next);
}

static void run_rarely(void)
{
	cpu_set_t allowed;

	sched_getaffinity(0, sizeof(allowed), &allowed);
	for (unsigned round = 0;; round++) {
		for (double end = seconds(CLOCK_THREAD_CPUTIME_ID) + 0.001;
		     seconds(CLOCK_THREAD_CPUTIME_ID) < end;)
			compute(5000);
		usleep(19000);
		if (is("hopping") && round % 50 == 0)
			hop(&allowed);
	}
}

static double time_of(void (*work)(unsigned), unsigned rounds)
{
	double began = seconds(CLOCK_THREAD_CPUTIME_ID);

	work(rounds);
	return seconds(CLOCK_THREAD_CPUTIME_ID) - began;
}

static void compute_seldom(void)
{
	double ratio = time_of(compute, 1000000) / time_of(count, 1000000);
	unsigned rounds = (unsigned)(200 * 1000 * ratio);

	for (;;) {
		compute(1000);
		count(rounds);
	}
}

#ifdef __x86_64__
/* The division takes the time, so that most samples stop just after it, where all registers are
 * clean and the NaN is yet to be loaded. */
static void multiply_operand(void)
{
	static const double numbers[] = { 3, 0, 0, NAN };

	for (;;)
		__asm__ volatile(
			"movsd (%0), %%xmm0; movapd %%xmm0, %%xmm1; divsd %%xmm1, %%xmm0;"
			"divsd %%xmm1, %%xmm0; divsd %%xmm1, %%xmm0; mulsd 8(%0,%1,8), %%xmm1;"
			"pxor %%xmm1, %%xmm1; lfence"
			:
			: "r"(numbers), "r"(2L)
			: "xmm0", "xmm1");
}

static void multiply_long_doubles(void)
{
	volatile long double x = is("x87") ? NAN : 1, factor = 1;

	if (is("mmx"))
		__asm__ volatile("pxor %mm0, %mm0");
	for (;;)
		x = x * factor / factor;
}
#endif

int main(int argc, char *argv[])
{
	if (argc != 3)
		return 2;
	mode = argv[1];
	alarm(strtoul(argv[2], NULL, 10));
	make_runtime();
#ifdef __x86_64__
	if (is("operand"))
		multiply_operand();
	if (is("x87") || is("mmx"))
		multiply_long_doubles();
#endif
	if (is("rare") || is("hopping"))
		run_rarely();
	if (is("seldom"))
		compute_seldom();
	run_thread(NULL);
	return 0;
}
