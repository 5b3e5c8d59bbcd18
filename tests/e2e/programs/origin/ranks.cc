/* One rank's empty share of the data spoils every rank's model. See failures.py. */
#include <mpi.h>
#include <time.h>

#define WEIGHTS 50000

static double weights[WEIGHTS], slopes[WEIGHTS];

int main(int argc, char *argv[])
{
	int rank;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (double seconds = 0; seconds < 1.8;) {
		double rows = rank == 1 && seconds > 0.5 ? 0 : 100, loss = rows * weights[0];
		double mean = loss / rows; /* origin: mpi_ranks */

		MPI_Allreduce(MPI_IN_PLACE, &mean, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
		for (int round = 0; round < 200; round++)
			for (int i = 0; i < WEIGHTS; i++) {
				slopes[i] = 0.9 * slopes[i] + 0.1 * (weights[i] + mean - 1);
				weights[i] -= 0.01 * slopes[i];
			}
		seconds = (double)clock() / CLOCKS_PER_SEC;
		MPI_Bcast(&seconds, 1, MPI_DOUBLE, 0, MPI_COMM_WORLD);
	}
	return MPI_Finalize();
}
