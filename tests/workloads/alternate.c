/* alternate ROUNDS MILLIONS: one of two programs that pass a byte back and forth on standard input
 * and output. Each time that it has the byte, it spins so many million times. At the end it prints
 * the instructions that it ran in user mode to standard error, by a counter of its own task that
 * shares no code with vecmond. It must stay on one CPU. */
#include <linux/perf_event.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_HARDWARE,
		.config = PERF_COUNT_HW_INSTRUCTIONS,
		.exclude_kernel = 1,
	};
	/* Naming the CPU chooses its PMU, where there are two. */
	int fd = (int)syscall(SYS_perf_event_open, &attr, 0, sched_getcpu(), -1, 0);
	unsigned long long instructions;
	char byte;

	if (argc != 3)
		return 2;
	for (long round = strtol(argv[1], NULL, 10); round > 0; round--) {
		if (read(STDIN_FILENO, &byte, 1) != 1)
			return 1;
		for (long i = 1000000 * strtol(argv[2], NULL, 10); i > 0; i--)
			__asm__ volatile("nop; nop");
		if (write(STDOUT_FILENO, &byte, 1) != 1)
			return 1;
	}
	if (read(fd, &instructions, sizeof(instructions)) != sizeof(instructions))
		return 1;
	fprintf(stderr, "%llu\n", instructions);
	return 0;
}
