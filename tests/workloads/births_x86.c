/* Makes NaNs in the circumstances that a tracer could disturb, and prints what it then finds:
 * births CASE [NUMBER]. The output must be the same with and without one. */
#include <fenv.h>
#include <immintrin.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile double zero, one = 1, huge = 1e308, sink;
static long number;

static void on_signal(int signal)
{
	printf("signal %d\n", signal);
	exit(3);
}

static void describe_signals(void)
{
	static const int signals[] = { SIGFPE, SIGTRAP };
	struct sigaction action;
	sigset_t blocked;

	pthread_sigmask(SIG_BLOCK, NULL, &blocked);
	for (size_t i = 0; i < 2; i++) {
		sigaction(signals[i], NULL, &action);
		printf("blocked %d, handled %d, ignored %d, flags %x\n",
		       sigismember(&blocked, signals[i]), action.sa_handler == on_signal,
		       action.sa_handler == SIG_IGN, action.sa_flags);
	}
}

static void flood(void)
{
	for (long i = 0; i < number; i++)
		sink = zero / zero;
	sink = huge * huge;
}

static void *give_birth(void *unused)
{
	flood();
	describe_signals();
	return unused;
}

static void set_actions(void (*handler)(int))
{
	signal(SIGFPE, handler);
	signal(SIGTRAP, handler);
}

static void handled(void)
{
	set_actions(on_signal);
	give_birth(NULL);
	raise(SIGFPE);
}

static void ignored(void)
{
	set_actions(SIG_IGN);
	give_birth(NULL);
}

static void one_blocked(void)
{
	sigset_t one_signal;

	sigemptyset(&one_signal);
	sigaddset(&one_signal, SIGFPE);
	set_actions(on_signal);
	pthread_sigmask(SIG_BLOCK, &one_signal, NULL);
	give_birth(NULL);
}

/* So many calls come first that no tracer could afford to follow them all. */
static void all_blocked(void)
{
	pthread_t thread;
	sigset_t all;

	for (int i = 0; i < 20000; i++)
		getppid();
	set_actions(on_signal);
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	pthread_create(&thread, NULL, give_birth, NULL);
	pthread_join(thread, NULL);
	give_birth(NULL);
}

static void forked(void)
{
	int status = 0;

	if (fork() == 0)
		exit(give_birth(NULL) != NULL);
	wait(&status);
	printf("status %d\n", status);
}

static void own_traps(void)
{
	sink = one / zero;
	set_actions(on_signal);
	feenableexcept(FE_INVALID);
	sink = huge * huge;
	puts("so far");
	sink = zero / zero;
}

static void integer_division(void)
{
	sink = zero / zero;
	printf("%ld\n", number / (long)zero);
}

static void flags(void)
{
	sink = zero / zero;
	sink = huge * huge;
	printf("%x %g\n", fetestexcept(FE_ALL_EXCEPT), sink);
	feclearexcept(FE_ALL_EXCEPT);
	sink = one / zero;
	printf("%x %g %g\n", fetestexcept(FE_ALL_EXCEPT), sink, zero / zero);
}

/* Each of these traps. */
static void no_birth(void)
{
	static volatile double quiet = NAN, signalling = __builtin_nans("");

	sink = signalling + one;
	sink = _mm_cvtsd_f64(_mm_max_sd(_mm_set_sd(quiet), _mm_set_sd(one)));
	printf("%d %d\n", quiet < one, _mm_cvttsd_si32(_mm_set_sd(huge)));
}

static void operations(void)
{
	volatile double infinite = one / zero;

	sink = infinite - infinite;
	sink = zero * infinite;
	sink = _mm_cvtsd_f64(_mm_sqrt_pd(_mm_set1_pd(-one)));
	sink = (float)huge;
	sink = _mm_cvtss_f32(
		_mm_div_ps(_mm_set_ps(0, 0, NAN, (float)zero), _mm_set1_ps((float)zero)));
}

static void masked(void)
{
	fesetenv(FE_DFL_ENV);
	sink = zero / zero;
}

/* Says that it runs, and waits for a line. */
static void patient(void)
{
	puts("ready");
	fflush(stdout);
	getchar();
	printf("%x %g\n", _mm_getcsr() & _MM_MASK_MASK, zero / zero);
}

/* Ordinary work, with a harmless birth in each of its rounds. */
static void work(void)
{
	double sum = 0;

	for (long round = 0; round < number; round++) {
		for (int i = 0; i < 1000; i++)
			sum = sum * 0.5 + one;
		sink = zero / zero;
	}
	printf("%g\n", sum);
}

#define CASE(name) { #name, name }

int main(int argc, char *argv[])
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = { CASE(flood),	 CASE(handled),	 CASE(ignored),	   CASE(one_blocked),
		      CASE(all_blocked), CASE(forked),	 CASE(own_traps),  CASE(integer_division),
		      CASE(flags),	 CASE(no_birth), CASE(operations), CASE(masked),
		      CASE(patient),	 CASE(work) };

	number = argc > 2 ? strtol(argv[2], NULL, 10) : 5000;
	for (size_t i = 0; argc > 1 && i < sizeof(cases) / sizeof(*cases); i++)
		if (strcmp(argv[1], cases[i].name) == 0) {
			cases[i].run();
			return 0;
		}
	return 2;
}
