/*
 * A correct program: each rank exchanges a number with every other, in rank order. It hangs only
 * if messages vanish, which MV2_FAULT brings about.
 *
 *   MV2_TRACE=1 MV2_FAULT=drop:from=12,to=31-63,tag=77 mpiexec -n 64 ./lost_message &
 *   mvdiag analyze
 */
#include <mpi.h>
#include <stdio.h>

enum { EXCHANGE_TAG = 77 };

int main(int argc, char **argv)
{
    int rank, size, wrong = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);

    for (int peer = 0; peer < size; peer++) {
        int theirs = -1;
        if (peer == rank)
            continue;
        MPI_Sendrecv(&rank, 1, MPI_INT, peer, EXCHANGE_TAG, &theirs, 1, MPI_INT, peer, EXCHANGE_TAG,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        wrong += theirs != peer;
    }

    MPI_Finalize();
    if (wrong)
        fprintf(stderr, "rank %d received %d wrong numbers\n", rank, wrong);
    return wrong != 0;
}
