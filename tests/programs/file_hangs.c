/* Jobs that wait in file calls, for mvdiag to judge. */
#include "tests/programs/file_cases.h"

static MPI_File file;

static void skipped_write(void)
{
    if (rank != 2)
        MPI_File_write_all(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE); /* the skipped call */
}

static void slow_writer(void)
{
    while (rank == 2 && access("release", F_OK) != 0)
        usleep(20000);
    MPI_File_write_ordered(file, &rank, 1, MPI_INT, MPI_STATUS_IGNORE);
}

/* The test holds a lock on the file. */
static void locked_out(void)
{
    MPI_File_set_atomicity(file, 1);
    if (rank == 1)
        MPI_File_write(file, "done", 4, MPI_CHAR, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    static const struct test_case cases[] = {CASE(skipped_write), CASE(slow_writer),
                                             CASE(locked_out)};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    OK(MPI_File_open(MPI_COMM_WORLD, NAME, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
    RUN_CASE(cases, argv[1]);
    OK(MPI_File_close(&file)); /* the close */
    return MPI_Finalize();
}
