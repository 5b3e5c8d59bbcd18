/* verdicts CASE [NUMBER]: work that is easy to misjudge, for five minutes. Where a case has two
 * parts, SIGUSR1 starts the second. Prints "ready" once it runs. */
#include <dlfcn.h>
#include <fenv.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define CELLS 1536
#define STATES 48
#define LOOP __attribute__((noinline))

typedef float floats __attribute__((vector_size(16)));

static volatile float zero;
static volatile double sink;
static volatile sig_atomic_t later;
static int number;

static long long microseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000000LL + now.tv_nsec / 1000;
}

/* Every stride-th cell starts as seed. */
LOOP static void relax(float seed, int stride)
{
	floats cells[CELLS / 4];

	for (int i = 0; i < CELLS; i++)
		cells[i / 4][i % 4] = i % stride ? 1 : seed;
	for (int round = 0; round < 2000; round++)
		for (int i = 0; i < CELLS / 4; i++) {
			cells[i] = cells[i] * 0.75f + 0.5f;
			__asm__ volatile("" : "+m"(cells[i]));
		}
}

static void clean(void)
{
	relax(1, 1);
}

/* Its NaNs have the bits of a missing value, which is the harder case. */
static void spoiled(void)
{
	relax(NAN, 1);
}

static void third(void)
{
	relax(zero / zero, 3);
}

static void for_cpu_time(void (*work)(void), long long us)
{
	for (us += microseconds(CLOCK_THREAD_CPUTIME_ID);
	     microseconds(CLOCK_THREAD_CPUTIME_ID) < us;)
		work();
}

/* Runs this many children at once, for this much CPU time each. The first few are sick. */
static void run_children(int count, int sick, long long us)
{
	for (int i = 0; i < count; i++)
		if (fork() == 0) {
			prctl(PR_SET_PDEATHSIG, SIGKILL);
			for_cpu_time(i < sick ? spoiled : clean, us);
			_exit(0);
		}
	while (wait(NULL) > 0)
		continue;
}

static void brief_workers(void)
{
	run_children(1, 1, 300000);
}

static void crowd(void)
{
	run_children(number, number, 300000000 / number);
}

static void pool(void)
{
	run_children(8, 1, 300000);
	exit(0);
}

static void *clean_thread(void *unused)
{
	for (;;)
		clean();
	return unused;
}

static void threads(void)
{
	for (pthread_t thread; number > 0; number--)
		pthread_create(&thread, NULL, clean_thread, NULL);
	spoiled();
}

LOOP static void resonate(void)
{
	static double last = 1, before;

	for (int i = 0; i < 5000; i++) {
		double next = 1.5 * last - 1.2 * before;

		before = last;
		last = next;
	}
	sink = last;
}

/* An unstable filter, on a twentieth of a CPU. */
static void audio(void)
{
	for_cpu_time(resonate, 500);
	usleep(9500);
}

/* The best path through a chain of states, where most moves have the probability 0. */
LOOP static void best_path(void)
{
	static double costs[STATES][STATES];
	double scores[STATES] = { 0 };

	for (int i = costs[0][0] ? STATES * STATES : 0; i < STATES * STATES; i++)
		costs[i / STATES][i % STATES] =
			log(zero + 0.5 * (abs(i / STATES - i % STATES) < 2));
	for (int i = 0; i < 500 * STATES; i++) {
		double best = -INFINITY;

		for (int from = 0; from < STATES; from++)
			if (scores[from] + costs[i % STATES][from] > best)
				best = scores[from] + costs[i % STATES][from];
		scores[i % STATES] = best;
	}
	sink = scores[0];
}

static void then_sleep(void)
{
	if (later)
		sleep(1);
	else
		spoiled();
}

static void then_rename(void)
{
	if (later)
		prctl(PR_SET_NAME, "renamed");
	spoiled();
}

static void rounding(void)
{
	fesetround(FE_UPWARD);
	if (later)
		execlp("sleep", "sleep", "300", NULL);
	clean();
}

static void deleted_library(void)
{
	static const char path[] = "./libfastmath.so";

	if (access(path, F_OK) == 0 && dlopen(path, RTLD_NOW))
		unlink(path);
	clean();
}

#ifdef __x86_64__
static void then_flush(void)
{
	if (later)
		__builtin_ia32_ldmxcsr(0x9fc0);
	clean();
}

LOOP static void extended(long double sum)
{
	for (int i = 0; i < 10000; i++)
		sum = sum * 0.5L + sink;
	__asm__ volatile("" ::"t"(sum));
}

static void long_double(void)
{
	extended(NAN);
}

static void no_emms(void)
{
	__asm__ volatile("paddw %%mm1, %%mm1" ::: "memory");
	extended(1);
}

/* The NaN is read from memory, and no register passes it on. */
LOOP static void in_memory(void)
{
	float operand = zero / zero;

	for (int i = 0; i < 10000; i++)
		__asm__ volatile(
			".rept 16; xorps %%xmm0, %%xmm0; mulss %0, %%xmm0; .endr" ::"m"(operand)
			: "xmm0");
}
#endif

static const struct {
	const char *name;
	void (*step)(void);
} cases[] = {
	{ "spoiled", spoiled },
	{ "third", third },
	{ "brief-workers", brief_workers },
	{ "crowd", crowd },
	{ "pool", pool },
	{ "threads", threads },
	{ "audio", audio },
	{ "best-path", best_path },
	{ "then-sleep", then_sleep },
	{ "then-rename", then_rename },
	{ "rounding", rounding },
	{ "deleted-library", deleted_library },
#ifdef __x86_64__
	{ "then-flush", then_flush },
	{ "long-double", long_double },
	{ "no-emms", no_emms },
	{ "in-memory", in_memory },
#endif
};

static void change_over(int signal)
{
	later = signal;
}

int main(int argc, char *argv[])
{
	long long end = microseconds(CLOCK_MONOTONIC) + 300000000;

	number = argc > 2 ? atoi(argv[2]) : 1;
	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(cases[0]); i++) {
		if (strcmp(argv[1], cases[i].name) != 0)
			continue;
		signal(SIGUSR1, change_over);
		puts("ready");
		fflush(stdout);
		while (microseconds(CLOCK_MONOTONIC) < end)
			cases[i].step();
		return 0;
	}
	fputs("Usage: verdicts CASE [NUMBER]\n", stderr);
	return 2;
}
