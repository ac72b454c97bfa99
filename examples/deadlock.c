/*
 * Ranks 2 and 5 each receive before they send, and the others wait for them in a barrier.
 *
 *   MV2_TRACE=1 mpiexec -n 8 ./deadlock &
 *   mvdiag analyze
 */
#include <mpi.h>
#include <stdio.h>

enum { LEFT = 2, RIGHT = 5, HALO_TAG = 7 };

static double swap_halo(double mine, int partner)
{
    double theirs;
    MPI_Recv(&theirs, 1, MPI_DOUBLE, partner, HALO_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(&mine, 1, MPI_DOUBLE, partner, HALO_TAG, MPI_COMM_WORLD);
    return theirs;
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (size <= RIGHT) {
        if (rank == 0)
            fprintf(stderr, "deadlock needs at least %d ranks\n", RIGHT + 1);
        MPI_Finalize();
        return 2;
    }

    if (rank == LEFT || rank == RIGHT)
        printf("rank %d got %g\n", rank, swap_halo(rank, LEFT + RIGHT - rank));
    MPI_Barrier(MPI_COMM_WORLD);

    MPI_Finalize();
    return 0;
}
