/* Calls a library from a signal handler, or has the library's pool do the work. */
#include <signal.h>
#include <stddef.h>

void *compute(void *unused);
void compute_in_pool(void);

static volatile sig_atomic_t handled;

static void handle(int number)
{
	compute(NULL); /* handler */
	handled = number;
}

int main(int argc, char *argv[])
{
	(void)argv;
	if (argc > 1)
		compute_in_pool(); /* pool */
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handle }, NULL);
	raise(SIGUSR1); /* interrupted */
	return handled;
}
