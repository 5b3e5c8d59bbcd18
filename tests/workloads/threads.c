/* threads HEALTHY [IDLE]: one thread, named "sick", computes NaNs beside this many healthy ones and
 * this many that sleep. Prints the sick thread's id. SIGUSR1 makes the process exec `sleep`. */
#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static volatile double one = 1;

static void multiply(double start)
{
	for (double value = start, factor = one; factor > 0;) {
		for (int i = 0; i < 100000; i++)
			value = value * factor * factor * factor * factor;
		factor = value == 2 ? 0 : one;
	}
}

static void *healthy(void *unused)
{
	multiply(1);
	return unused;
}

static void *sick(void *unused)
{
	pthread_setname_np(pthread_self(), "sick");
	printf("%d\n", gettid());
	fflush(stdout);
	multiply(NAN);
	return unused;
}

static void *idle(void *unused)
{
	sleep(300);
	return unused;
}

int main(int argc, char *argv[])
{
	pthread_attr_t small;
	pthread_t thread;
	sigset_t wanted;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &wanted, NULL);
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 17);

	for (int n = argc > 2 ? atoi(argv[2]) : 0; n > 0; n--)
		if (pthread_create(&thread, &small, idle, NULL) != 0)
			return 1;
	for (int n = argc > 1 ? atoi(argv[1]) : 0; n > 0; n--)
		pthread_create(&thread, &small, healthy, NULL);
	pthread_create(&thread, &small, sick, NULL);

	if (sigtimedwait(&wanted, NULL, &(struct timespec){ .tv_sec = 300 }) == SIGUSR1)
		execlp("sleep", "sleep", "300", NULL);
	return 0;
}
