/* unruly MODE SECONDS: work that makes life hard for a sampler.
 *   rewrite  runs code that it keeps mapping, changing, protecting and unmapping
 *   edges    runs loops at both ends of a page that has no neighbours
 *   signals  queues signals to a busy child, and fails if one is lost, added or out of order */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Counts its argument down to 0. */
#ifdef __aarch64__
static const uint32_t loop[] = { 0xf1000400, 0x54ffffe1, 0xd65f03c0 };
#else
static const uint8_t loop[] = { 0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3 };
#endif

static volatile sig_atomic_t received;

static void run_loop(char *page, size_t size, size_t offset, int protection)
{
	mprotect(page, size, PROT_READ | PROT_WRITE);
	memset(page, (int)offset, size);
	memcpy(page + offset, loop, sizeof(loop));
	__builtin___clear_cache(page, page + size);
	mprotect(page, size, protection);
	((void (*)(long))(page + offset))(100000);
}

static int run_own_code(time_t end, int at_edges)
{
	size_t size = sysconf(_SC_PAGESIZE), last = size - sizeof(loop);

	for (size_t turn = 0; time(NULL) < end; turn++) {
		char *pages = mmap(NULL, 3 * size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (pages == MAP_FAILED)
			return 1;
		run_loop(pages + size, size, at_edges ? 0 : turn * 4 % last, PROT_READ | PROT_EXEC);
		run_loop(pages + size, size, last, at_edges ? PROT_READ | PROT_EXEC : PROT_EXEC);
		munmap(pages, 3 * size);
	}
	return 0;
}

static void receive(int signal, siginfo_t *info, void *context)
{
	(void)signal;
	(void)context;
	if (info->si_value.sival_int < 0)
		_exit(-info->si_value.sival_int != received);
	if (info->si_value.sival_int != received++ || info->si_pid != getppid())
		_exit(1);
}

static int send_signals(time_t end)
{
	struct sigaction action = { .sa_sigaction = receive, .sa_flags = SA_SIGINFO };
	int sent = 0, status;

	sigaction(SIGRTMIN, &action, NULL);
	pid_t child = fork();
	if (child == 0) {
		while (time(NULL) < end + 60)
			continue;
		_exit(1);
	}
	while (time(NULL) < end) {
		sent += sigqueue(child, SIGRTMIN, (union sigval){ sent }) == 0;
		usleep(10);
	}
	while (sigqueue(child, SIGRTMIN, (union sigval){ -sent }) < 0)
		usleep(1000);
	return waitpid(child, &status, WUNTRACED) < 0 || status != 0;
}

int main(int argc, char *argv[])
{
	if (argc != 3) {
		fputs("Usage: unruly rewrite|edges|signals SECONDS\n", stderr);
		return 2;
	}

	time_t end = time(NULL) + strtol(argv[2], NULL, 10);

	if (strcmp(argv[1], "signals") == 0)
		return send_signals(end);
	return run_own_code(end, strcmp(argv[1], "edges") == 0);
}
