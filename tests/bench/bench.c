/*
 * The benchmark: plain MPI, built unchanged against each library. Runs the rows named on the
 * command line, or all, between two ranks, checks what arrived, and prints each with its
 * microseconds.
 */
#include <mpi.h>
#include <stdint.h>

#include "tests/check.h"

enum { BATCHES = 9, WINDOW = 16, PAGE = 4096 };

struct row {
    const char *name;
    /* Does `repeats` rounds, and returns how many of the row's unit that was. */
    int (*run)(size_t words, int repeats);
    size_t size;
    int repeats;
};

static int rank, other;
static uint64_t *out, *in;
static uint64_t round_number;

/* Applications send what they have just computed, so the data starts in the sender's cache. */
static void write_message(uint64_t *words, size_t count, uint64_t value)
{
    for (size_t i = 0; i < count; i++)
        words[i] = value;
}

static void check_ends(const uint64_t *words, size_t count, uint64_t value)
{
    CHECK(words[0] == value && words[count / 2] == value && words[count - 1] == value);
}

static int ping_pong(size_t words, int repeats)
{
    for (int turn = 0; turn < 2 * repeats; turn++) {
        round_number++;
        if (turn % 2 == rank) {
            write_message(out, words, round_number);
            MPI_Send(out, (int)words, MPI_UINT64_T, other, 0, MPI_COMM_WORLD);
        } else {
            MPI_Recv(in, (int)words, MPI_UINT64_T, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
            check_ends(in, words, round_number);
        }
    }
    return 2 * repeats;
}

static int stream(size_t words, int repeats)
{
    MPI_Request requests[WINDOW];
    for (int round = 0; round < repeats; round++) {
        round_number++;
        for (size_t i = 0; i < WINDOW; i++) {
            if (rank == 0) {
                write_message(out + i * words, words, round_number);
                MPI_Isend(out + i * words, (int)words, MPI_UINT64_T, 1, 0, MPI_COMM_WORLD,
                          &requests[i]);
            } else {
                MPI_Irecv(in + i * words, (int)words, MPI_UINT64_T, 0, 0, MPI_COMM_WORLD,
                          &requests[i]);
            }
        }
        MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
        for (size_t i = 0; rank == 1 && i < WINDOW; i++)
            check_ends(in + i * words, words, round_number);
        MPI_Sendrecv(NULL, 0, MPI_BYTE, other, 1, NULL, 0, MPI_BYTE, other, 1, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    }
    return WINDOW * repeats;
}

static const struct row rows[] = {
    {"one-way-8B", ping_pong, 8, 5000},          {"one-way-4KiB", ping_pong, 4 << 10, 1000},
    {"one-way-64KiB", ping_pong, 64 << 10, 100}, {"one-way-1MiB", ping_pong, 1 << 20, 20},
    {"stream-1MiB", stream, 1 << 20, 3},
};

/* The speed of a copy depends on how its two ends are aligned, so that is not left to malloc. */
static uint64_t *new_buffer(size_t words)
{
    void *memory = NULL;
    CHECK_EQUAL(posix_memalign(&memory, PAGE, WINDOW * words * sizeof(uint64_t)), 0);
    write_message(memory, WINDOW * words, 0);
    return memory;
}

static void measure(const struct row *row)
{
    size_t words = row->size / sizeof(uint64_t);
    double total = 0;
    out = new_buffer(words);
    in = new_buffer(words);
    row->run(words, row->repeats);
    for (int batch = 0; batch < BATCHES; batch++) {
        MPI_Barrier(MPI_COMM_WORLD);
        double began = MPI_Wtime();
        int units = row->run(words, row->repeats);
        total += (MPI_Wtime() - began) / units;
    }
    /* The timed loop looks only at each message's ends; the last one is checked in full. */
    for (size_t i = 0; rank == 1 && i < words; i++)
        CHECK(in[i] == in[0] && in[0] + 1 >= round_number);
    if (rank == 0)
        printf("%s %zu %.4f\n", row->name, row->size, total / BATCHES * 1e6);
    free(out);
    free(in);
}

int main(int argc, char **argv)
{
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    CHECK_EQUAL(size, 2);
    other = 1 - rank;
    for (size_t i = 0; i < sizeof rows / sizeof rows[0]; i++) {
        int is_wanted = argc == 1;
        for (int word = 1; word < argc; word++)
            is_wanted |= strcmp(argv[word], rows[i].name) == 0;
        if (is_wanted)
            measure(&rows[i]);
    }
    return MPI_Finalize();
}
