/*
 * Each rank sends to the next, and the last has none.
 *
 *   MV2_TRACE=1 mpiexec -n 4 ./bad_neighbour
 *   mvdiag analyze
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, previous;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    if (rank > 0)
        MPI_Recv(&previous, 1, MPI_INT, rank - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&rank, 1, MPI_INT, rank + 1, 0, MPI_COMM_WORLD);

    MPI_Finalize();
    return 0;
}
