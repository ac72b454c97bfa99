/*
 * A panel of a matrix is sent whole to a rank that has worked out half its size. The first panel,
 * which is smaller than its receive, is legal.
 *
 *     MV2_TRACE=1 mpiexec -n 2 ./rendezvous_sizes; mvdiag analyze
 */
#include <mpi.h>

enum { ROWS = 432, COLUMNS = 64, PANEL_TAG = 9976 };

static double panel[ROWS * COLUMNS];

static void pass_panel(int rank, int rows_sent, int rows_expected)
{
    if (rank == 0)
        MPI_Send(panel, rows_sent * COLUMNS, MPI_DOUBLE, 1, PANEL_TAG, MPI_COMM_WORLD);
    else if (rank == 1)
        MPI_Recv(panel, rows_expected * COLUMNS, MPI_DOUBLE, 0, PANEL_TAG, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    pass_panel(rank, ROWS / 2, ROWS);
    pass_panel(rank, ROWS, ROWS / 2);
    return MPI_Finalize();
}
