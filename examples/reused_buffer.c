/*
 * Rank 0 changes a value that its put may not have read yet.
 *
 *   MV2_TRACE=full mpiexec -n 2 ./reused_buffer
 *   mvdiag analyze
 */
#include <mpi.h>

int main(int argc, char **argv)
{
    int rank, size, slots[2] = {0};
    MPI_Win win;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Win_create(slots, sizeof slots, sizeof *slots, MPI_INFO_NULL, MPI_COMM_WORLD, &win);

    if (rank == 0) {
        int slot;
        MPI_Win_lock(MPI_LOCK_EXCLUSIVE, size - 1, 0, win);
        for (slot = 0; slot < 2; slot++)
            MPI_Put(&slot, 1, MPI_INT, size - 1, slot, 1, MPI_INT, win);
        MPI_Win_unlock(size - 1, win);
    }

    MPI_Win_free(&win);
    MPI_Finalize();
    return 0;
}
