/* Ranks of MPI that work and wait. Usage: ranks even|uneven|deadlock CPU-SECONDS
 *
 * With "uneven" only rank 0 has work. With "deadlock" each sends a large message before it
 * receives, and waits until its time is up. With OpenMP, each thread does a rank's work. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#define CELLS 2048
#define SWEEPS 200000
#define MESSAGE_DOUBLES (1 << 18)

static double message[MESSAGE_DOUBLES];

__attribute__((noinline)) static double relax(void)
{
	double cells[CELLS] = { 0 };

	for (int sweep = 0; sweep < SWEEPS; sweep++) {
		for (int i = 0; i < CELLS; i++)
			cells[i] = 0.75 * cells[i] + 1;
		__asm__ volatile("" : : "r"(cells) : "memory");
	}
	return cells[0];
}

static void leave(int signal)
{
	(void)signal;
	_exit(0);
}

static void deadlock(int rank, double seconds)
{
	const struct itimerval timer = { { 0, 0 }, { (time_t)seconds, 0 } };

	signal(SIGPROF, leave);
	setitimer(ITIMER_PROF, &timer, NULL);
	MPI_Send(message, MESSAGE_DOUBLES, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD); /* stuck */
	MPI_Recv(message, MESSAGE_DOUBLES, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD,
		 MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
	double seconds = strtod(argv[2], NULL), used = 0, sum = 0;
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	if (strcmp(argv[1], "deadlock") == 0)
		deadlock(rank, seconds);
	while (used < seconds) {
		if (rank == 0 || strcmp(argv[1], "even") == 0) {
#pragma omp parallel reduction(+ : sum)
			sum += relax();
		}
		double own = rank == 0 ? (double)clock() / CLOCKS_PER_SEC : 0;
		MPI_Allreduce(&own, &used, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD); /* sum */
	}
	return MPI_Finalize() + (sum < 0);
}
