/*
 * Every rank puts its number in the same place between two fences, so any of them may win.
 *
 *   MV2_TRACE=full mpiexec -n 4 ./racing_puts
 *   mvdiag analyze
 */
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank, winner = -1;
    MPI_Win win;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_create(&winner, sizeof winner, sizeof winner, MPI_INFO_NULL, MPI_COMM_WORLD, &win);

    MPI_Win_fence(MPI_MODE_NOPRECEDE, win);
    MPI_Put(&rank, 1, MPI_INT, 0, 0, 1, MPI_INT, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    if (rank == 0)
        printf("rank %d won\n", winner);

    MPI_Win_free(&win);
    MPI_Finalize();
    return 0;
}
