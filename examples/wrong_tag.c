/*
 * Rank 0 sends a task with one tag, and rank 1 waits for it with another.
 *
 *   MV2_TRACE=1 mpiexec -n 2 ./wrong_tag &
 *   mvdiag analyze
 */
#include <mpi.h>

enum { TASK_TAG = 10, RESULT_TAG = 11 };

int main(int argc, char **argv)
{
    int rank, task = 6, result;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    if (rank == 0) {
        MPI_Send(&task, 1, MPI_INT, 1, TASK_TAG, MPI_COMM_WORLD);
        MPI_Recv(&result, 1, MPI_INT, 1, RESULT_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    } else if (rank == 1) {
        MPI_Recv(&task, 1, MPI_INT, 0, RESULT_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        result = task * task;
        MPI_Send(&result, 1, MPI_INT, 0, RESULT_TAG, MPI_COMM_WORLD);
    }

    MPI_Finalize();
    return 0;
}
