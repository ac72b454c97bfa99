/*
 * Each rank sends to the next and then receives from the one before. That works only while the
 * library buffers the messages, which it does up to the eager limit.
 *
 *   MV2_TRACE=1 mpiexec -n 4 ./latent_deadlock 100          # finishes, and draws a warning
 *   MV2_TRACE=strict mpiexec -n 4 ./latent_deadlock 100 &   # hangs
 *   MV2_TRACE=1 mpiexec -n 4 ./latent_deadlock 100000 &     # hangs
 *   mvdiag analyze
 */
#include <mpi.h>
#include <stdlib.h>

enum { HALO_TAG = 5, MOST_CELLS = 1000000 };

static double edge[MOST_CELLS], halo[MOST_CELLS];

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    long wanted = argc > 1 ? strtol(argv[1], NULL, 10) : 100;
    int cells = wanted < MOST_CELLS ? (int)wanted : MOST_CELLS;
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;

    MPI_Send(edge, cells, MPI_DOUBLE, next, HALO_TAG, MPI_COMM_WORLD);
    MPI_Recv(halo, cells, MPI_DOUBLE, previous, HALO_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);

    MPI_Finalize();
    return 0;
}
