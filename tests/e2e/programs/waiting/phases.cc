/* Ranks of MPI that do what the first letter of the file "phase" says.
 *
 *   e  Each has the same work.
 *   s  So it has here, but the last rank runs the same instructions far more slowly.
 *   w  Rank 0 writes a file, and the others wait for it.
 *   d  They deadlock: each sends a large message before it receives. */
#include <fcntl.h>
#include <mpi.h>
#include <unistd.h>

#define SWEEPS 20000000
#define WRITES 2000
#define MESSAGE_DOUBLES (1 << 18)

static double message[MESSAGE_DOUBLES];

/* With a step of 0 the four cells are one, and each update has to wait for the one before. */
__attribute__((noinline)) static void relax(volatile double *cells, long step)
{
	for (int sweep = 0; sweep < SWEEPS; sweep++)
#pragma GCC unroll 4
		for (long i = 0; i < 4; i++)
			cells[i * step] = 0.75 * cells[i * step] + 1;
}

static void write_results(void)
{
	int fd = open("results", O_WRONLY | O_CREAT, 0600);

	for (int i = 0; i < WRITES && pwrite(fd, message, sizeof(message), 0) > 0; i++)
		;
	close(fd);
}

static char read_phase(void)
{
	int fd = open("phase", O_RDONLY);
	char phase;
	bool was_read = read(fd, &phase, 1) == 1;

	close(fd);
	return was_read ? phase : 'e';
}

int main(int argc, char **argv)
{
	int rank, ranks;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	for (char phase = 'e'; phase != 'd';) {
		if (phase != 'w')
			relax(message, phase == 's' && rank == ranks - 1 ? 0 : 1);
		else if (rank == 0)
			write_results();
		phase = read_phase();
		MPI_Bcast(&phase, 1, MPI_CHAR, 0, MPI_COMM_WORLD);
		MPI_Barrier(MPI_COMM_WORLD);
	}
	MPI_Send(message, MESSAGE_DOUBLES, MPI_DOUBLE, (rank + 1) % ranks, 0, MPI_COMM_WORLD);
	MPI_Recv(message, MESSAGE_DOUBLES, MPI_DOUBLE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD,
		 MPI_STATUS_IGNORE);
	return MPI_Finalize();
}
