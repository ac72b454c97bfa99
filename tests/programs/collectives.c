/*
 * Every collective against a serial result. Usage: collectives all|few CASE...
 * Each case runs once for every trial; "few" is for jobs of many ranks.
 */
#include <math.h>
#include <unistd.h>

#include "tests/programs/collectives.h"

enum { MOST_RANKS = 128, EVERYONE = -1, LARGE = 4200 /* units: more than an eager message */ };

static int rank, size;

static struct trial {
    const char *name;
    int units, variant, root;
    bool in_place;
} trial;

static MPI_Op composition, addition;

static void verify(struct buffer *buffer, const char *which)
{
    if (buffer_finish(buffer))
        return;
    fprintf(stderr, "%s: wrong %s buffer on rank %d of %d: %d units, variant %d, root %d%s\n",
            trial.name, which, rank, size, trial.units, trial.variant, trial.root,
            trial.in_place ? ", in place" : "");
    exit(1);
}

static void verify_both(struct buffer *send, struct buffer *receive)
{
    verify(send, "send");
    verify(receive, "receive");
}

/* In variant 0 everything is plain. In the others, layouts differ between ranks and sides. */
static const struct layout *send_layout(void)
{
    return &layouts[trial.variant ? (trial.variant + rank) % LAYOUT_COUNT : PLAIN];
}

static const struct layout *receive_layout(void)
{
    return &layouts[trial.variant ? (trial.variant + 2 * rank + 1) % LAYOUT_COUNT : PLAIN];
}

/* For calls with one buffer, which algorithms divide among the ranks. */
static int whole_units(void)
{
    return trial.units == LARGE ? LARGE * size + 1 : trial.units;
}

/* Where the blocks of a buffer lie. Uneven ones are in reverse order, with gaps, and some empty. */
struct blocks {
    int units[MOST_RANKS], first[MOST_RANKS], total;
    int counts[MOST_RANKS], displacements[MOST_RANKS];
};

static int uneven_units(int key)
{
    return (key + trial.variant) % 3 == 2 ? 0 : trial.units + (trial.units ? key % 4 : 0);
}

/* An uneven block's length comes from `offset + weight * its rank`. */
static struct blocks blocks_new(const struct layout *layout, bool uneven, int offset, int weight)
{
    struct blocks blocks = {.total = 0};
    for (int index = 0; index < size; index++) {
        int peer = uneven ? size - 1 - index : index;
        blocks.units[peer] = uneven ? uneven_units(offset + weight * peer) : trial.units;
        blocks.first[peer] = blocks.total;
        blocks.total += blocks.units[peer] + uneven;
        blocks.counts[peer] = blocks.units[peer] * layout->items;
        blocks.displacements[peer] = blocks.first[peer] * layout->items;
    }
    return blocks;
}

/* One rank at a time is late, and leaves a file that every other must find after the barrier. */
static void barrier(void)
{
    static int round;
    char name[32];
    snprintf(name, sizeof name, "barrier-%d", round);
    if (rank == round++ % size) {
        usleep(500);
        FILE *file = fopen(name, "wx");
        CHECK(file && fclose(file) == 0);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    CHECK(access(name, F_OK) == 0);
}

static void bcast(void)
{
    int units = whole_units();
    struct buffer buffer = buffer_new(send_layout(), units);
    (rank == trial.root ? buffer_fill : buffer_expect)(&buffer, 0, units, trial.root, EVERYONE);
    MPI_Bcast(buffer.base, units * buffer.layout->items, buffer.layout->type, trial.root,
              MPI_COMM_WORLD);
    verify(&buffer, "only");
}

/* A call's arguments for one side. Those that MPI must ignore are made illegal. */
struct side {
    void *base;
    int count;
    const int *counts, *displacements;
    MPI_Datatype type;
};

static const struct side ignored = {NULL, -1, NULL, NULL, MPI_DATATYPE_NULL};
static const struct side in_place = {MPI_IN_PLACE, -1, NULL, NULL, MPI_DATATYPE_NULL};

static struct side single_side(const struct buffer *buffer, int units)
{
    return (struct side){buffer->base, units * buffer->layout->items, NULL, NULL,
                         buffer->layout->type};
}

static struct side blocks_side(const struct buffer *buffer, const struct blocks *blocks)
{
    return (struct side){buffer->base, blocks->counts[0], blocks->counts, blocks->displacements,
                         buffer->layout->type};
}

static void gather_blocks(bool uneven, bool to_all)
{
    bool receives = to_all || rank == trial.root;
    struct blocks blocks = blocks_new(receive_layout(), uneven, 0, 1);
    struct buffer send = buffer_new(send_layout(), blocks.units[rank]);
    struct buffer receive = buffer_new(receive_layout(), receives ? blocks.total : 0);
    buffer_fill(&send, 0, blocks.units[rank], rank, EVERYONE);
    for (int peer = 0; receives && peer < size; peer++)
        (trial.in_place && peer == rank ? buffer_fill : buffer_expect)(
            &receive, blocks.first[peer], blocks.units[peer], peer, EVERYONE);

    struct side s = receives && trial.in_place ? in_place : single_side(&send, blocks.units[rank]);
    struct side r = receives ? blocks_side(&receive, &blocks) : ignored;
    if (to_all && uneven)
        MPI_Allgatherv(s.base, s.count, s.type, r.base, r.counts, r.displacements, r.type,
                       MPI_COMM_WORLD);
    else if (to_all)
        MPI_Allgather(s.base, s.count, s.type, r.base, r.count, r.type, MPI_COMM_WORLD);
    else if (uneven)
        MPI_Gatherv(s.base, s.count, s.type, r.base, r.counts, r.displacements, r.type, trial.root,
                    MPI_COMM_WORLD);
    else
        MPI_Gather(s.base, s.count, s.type, r.base, r.count, r.type, trial.root, MPI_COMM_WORLD);
    verify_both(&send, &receive);
}

static void gather(void)
{
    gather_blocks(false, false);
}

static void gatherv(void)
{
    gather_blocks(true, false);
}

static void allgather(void)
{
    gather_blocks(false, true);
}

static void allgatherv(void)
{
    gather_blocks(true, true);
}

static void scatter_blocks(bool uneven)
{
    bool is_root = rank == trial.root, stays = is_root && trial.in_place;
    struct blocks blocks = blocks_new(send_layout(), uneven, 0, 1);
    struct buffer send = buffer_new(send_layout(), is_root ? blocks.total : 0);
    struct buffer receive = buffer_new(receive_layout(), blocks.units[rank]);
    for (int peer = 0; is_root && peer < size; peer++)
        buffer_fill(&send, blocks.first[peer], blocks.units[peer], rank, peer);
    if (!stays)
        buffer_expect(&receive, 0, blocks.units[rank], trial.root, rank);

    struct side s = is_root ? blocks_side(&send, &blocks) : ignored;
    struct side r = stays ? in_place : single_side(&receive, blocks.units[rank]);
    if (uneven)
        MPI_Scatterv(s.base, s.counts, s.displacements, s.type, r.base, r.count, r.type, trial.root,
                     MPI_COMM_WORLD);
    else
        MPI_Scatter(s.base, s.count, s.type, r.base, r.count, r.type, trial.root, MPI_COMM_WORLD);
    verify_both(&send, &receive);
}

static void scatter(void)
{
    scatter_blocks(false);
}

static void scatterv(void)
{
    scatter_blocks(true);
}

/* In place, a pair of ranks must trade equal amounts; otherwise they do not. */
static void exchange_blocks(bool uneven)
{
    int weight = trial.in_place ? 1 : 2;
    struct blocks out = blocks_new(send_layout(), uneven, rank, weight);
    struct blocks in = blocks_new(receive_layout(), uneven, weight * rank, 1);
    struct buffer send = buffer_new(send_layout(), out.total);
    struct buffer receive = buffer_new(receive_layout(), in.total);
    for (int peer = 0; peer < size; peer++) {
        if (trial.in_place)
            buffer_fill(&receive, in.first[peer], in.units[peer], rank, peer);
        else
            buffer_fill(&send, out.first[peer], out.units[peer], rank, peer);
        buffer_expect(&receive, in.first[peer], in.units[peer], peer, rank);
    }

    struct side s = trial.in_place ? in_place : blocks_side(&send, &out);
    struct side r = blocks_side(&receive, &in);
    if (uneven)
        MPI_Alltoallv(s.base, s.counts, s.displacements, s.type, r.base, r.counts, r.displacements,
                      r.type, MPI_COMM_WORLD);
    else
        MPI_Alltoall(s.base, s.count, s.type, r.base, r.count, r.type, MPI_COMM_WORLD);
    verify_both(&send, &receive);
}

static void alltoall(void)
{
    exchange_blocks(false);
}

static void alltoallv(void)
{
    exchange_blocks(true);
}

/* A buffer whose blocks each have a layout of their own. */
struct mixture {
    struct buffer whole, parts[MOST_RANKS];
    int counts[MOST_RANKS], displacements[MOST_RANKS];
    MPI_Datatype types[MOST_RANKS];
};

static void mixture_init(struct mixture *mixture, int shift, int offset, int weight)
{
    int room = layouts[GAPPED].extent * (trial.units + 4) + 2 * MARGIN;
    mixture->whole = buffer_new(&layouts[PLAIN], room * size / 2 + 1);
    for (int peer = 0; peer < size; peer++) {
        const struct layout *layout = &layouts[(trial.variant + peer + shift) % LAYOUT_COUNT];
        int origin = peer * room + (layout->extent < 0 ? room - MARGIN : MARGIN);
        mixture->parts[peer] = (struct buffer){.layout = layout,
                                               .base = mixture->whole.base + origin,
                                               .expected = mixture->whole.expected + origin};
        mixture->counts[peer] = uneven_units(offset + weight * peer) * layout->items;
        mixture->displacements[peer] = origin * (int)sizeof(unsigned);
        mixture->types[peer] = layout->type;
    }
}

static void alltoallw(void)
{
    int weight = trial.in_place ? 1 : 2;
    static struct mixture out, in;
    mixture_init(&out, 0, rank, weight);
    mixture_init(&in, 2, weight * rank, 1);
    for (int peer = 0; peer < size; peer++) {
        buffer_fill(trial.in_place ? &in.parts[peer] : &out.parts[peer], 0,
                    uneven_units(rank + weight * peer), rank, peer);
        buffer_expect(&in.parts[peer], 0, uneven_units(weight * rank + peer), peer, rank);
    }
    if (trial.in_place)
        MPI_Alltoallw(MPI_IN_PLACE, NULL, NULL, NULL, in.whole.base, in.counts, in.displacements,
                      in.types, MPI_COMM_WORLD);
    else
        MPI_Alltoallw(out.whole.base, out.counts, out.displacements, out.types, in.whole.base,
                      in.counts, in.displacements, in.types, MPI_COMM_WORLD);
    verify_both(&out.whole, &in.whole);
}

/* A unit as the function x -> first * x + second. Composing these does not commute. */
static struct unit compose(struct unit left, struct unit right)
{
    return (struct unit){left.first * right.first, left.first * right.second + left.second};
}

static struct unit add(struct unit left, struct unit right)
{
    return (struct unit){left.first + right.first, left.second + right.second};
}

static struct reduction {
    const struct layout *layout;
    MPI_Op op;
    struct unit (*combine)(struct unit left, struct unit right);
} reduction;

static void apply(void *in, void *inout, int *count, MPI_Datatype *type)
{
    const struct layout *layout = reduction.layout;
    CHECK(*type == layout->type);
    for (int index = 0; index < *count; index++)
        unit_put(layout, inout, index,
                 reduction.combine(unit_get(layout, in, index), unit_get(layout, inout, index)));
}

/* Runs a reduction with an operation that commutes and, if the type allows, one that does not. */
static void with_each_operation(void (*run)(void))
{
    const struct layout *layout = &layouts[trial.variant];
    reduction = (struct reduction){layout, trial.variant == PLAIN ? MPI_SUM : addition, add};
    run();
    if (trial.variant != PLAIN) {
        reduction = (struct reduction){layout, composition, compose};
        run();
    }
}

struct operands {
    struct buffer send, receive;
    const void *send_base;
    int count;
};

static struct operands operands_new(int units, bool is_in_place)
{
    struct operands operands = {buffer_new(reduction.layout, units),
                                buffer_new(reduction.layout, units),
                                .count = units * reduction.layout->items};
    buffer_fill(is_in_place ? &operands.receive : &operands.send, 0, units, rank, EVERYONE);
    operands.send_base = is_in_place ? MPI_IN_PLACE : operands.send.base;
    return operands;
}

/* The result is of the lowest `ranks` ranks' units from `first` on. */
static void verify_reduction(struct operands *operands, int ranks, int first, int units)
{
    for (int index = 0; ranks > 0 && index < units; index++) {
        struct unit result = unit_from(0, EVERYONE, first + index);
        for (int peer = 1; peer < ranks; peer++)
            result = reduction.combine(result, unit_from(peer, EVERYONE, first + index));
        unit_put(reduction.layout, operands->receive.expected, index, result);
    }
    verify_both(&operands->send, &operands->receive);
}

static void reduce_once(void)
{
    bool is_root = rank == trial.root;
    struct operands o = operands_new(whole_units(), trial.in_place && is_root);
    MPI_Reduce(o.send_base, is_root ? o.receive.base : NULL, o.count, reduction.layout->type,
               reduction.op, trial.root, MPI_COMM_WORLD);
    verify_reduction(&o, is_root ? size : 0, 0, whole_units());
}

static void allreduce_once(void)
{
    struct operands o = operands_new(whole_units(), trial.in_place);
    MPI_Allreduce(o.send_base, o.receive.base, o.count, reduction.layout->type, reduction.op,
                  MPI_COMM_WORLD);
    verify_reduction(&o, size, 0, whole_units());
}

static void scan_once(void)
{
    struct operands o = operands_new(whole_units(), trial.in_place);
    MPI_Scan(o.send_base, o.receive.base, o.count, reduction.layout->type, reduction.op,
             MPI_COMM_WORLD);
    verify_reduction(&o, rank + 1, 0, whole_units());
}

static void exscan_once(void)
{
    struct operands o = operands_new(whole_units(), trial.in_place);
    MPI_Exscan(o.send_base, rank > 0 || trial.in_place ? o.receive.base : NULL, o.count,
               reduction.layout->type, reduction.op, MPI_COMM_WORLD);
    verify_reduction(&o, rank, 0, whole_units());
}

static void reduce_scatter_once(void)
{
    struct blocks blocks = blocks_new(reduction.layout, true, 0, 1);
    int first = 0, total = 0;
    for (int peer = 0; peer < size; total += blocks.units[peer++])
        if (peer == rank)
            first = total;
    struct operands o = operands_new(total, trial.in_place);
    MPI_Reduce_scatter(o.send_base, o.receive.base, blocks.counts, reduction.layout->type,
                       reduction.op, MPI_COMM_WORLD);
    verify_reduction(&o, size, first, blocks.units[rank]);
}

static void reduce_scatter_block_once(void)
{
    struct operands o = operands_new(trial.units * size, trial.in_place);
    MPI_Reduce_scatter_block(o.send_base, o.receive.base, o.count / size, reduction.layout->type,
                             reduction.op, MPI_COMM_WORLD);
    verify_reduction(&o, size, rank * trial.units, trial.units);
}

static void reduce(void)
{
    with_each_operation(reduce_once);
}

static void allreduce(void)
{
    with_each_operation(allreduce_once);
}

static void scan(void)
{
    with_each_operation(scan_once);
}

static void exscan(void)
{
    with_each_operation(exscan_once);
}

static void reduce_scatter(void)
{
    with_each_operation(reduce_scatter_once);
}

static void reduce_scatter_block(void)
{
    with_each_operation(reduce_scatter_block_once);
}

/* Rounding shows the grouping of a sum, and zeros of either sign show the order of a maximum. */
static void allreduce_is_bit_identical(void)
{
    int count = whole_units();
    bool sums = trial.variant == PLAIN;
    double *mine = check_allocate(count, sizeof *mine);
    double *result = check_allocate(count, sizeof *result);
    for (int index = 0; index < count; index++) {
        struct unit unit = unit_from(rank, EVERYONE, index);
        double magnitude = sums ? ldexp(1.0 / unit.first, (int)(unit.second % 40)) : 0.0;
        mine[index] = result[index] = (rank + index) % 2 ? -magnitude : magnitude;
    }
    MPI_Allreduce(trial.in_place ? MPI_IN_PLACE : mine, result, count, MPI_DOUBLE,
                  sums ? MPI_SUM : MPI_MAX, MPI_COMM_WORLD);
    MPI_Bcast(rank == 0 ? result : mine, count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    CHECK(rank == 0 || memcmp((char *)mine, (char *)result, count * sizeof *mine) == 0);
    free(mine);
    free(result);
}

static const struct test_case cases[] = {
    CASE(barrier),
    CASE(bcast),
    CASE(gather),
    CASE(gatherv),
    CASE(scatter),
    CASE(scatterv),
    CASE(allgather),
    CASE(allgatherv),
    CASE(alltoall),
    CASE(alltoallv),
    CASE(alltoallw),
    CASE(reduce),
    CASE(allreduce),
    CASE(scan),
    CASE(exscan),
    CASE(reduce_scatter),
    CASE(reduce_scatter_block),
    CASE(allreduce_is_bit_identical),
};

/* The root moves on with every trial. */
static void run_trials(const char *name, int units, int variant)
{
    for (int mode = 0; mode < 2; mode++) {
        trial = (struct trial){name, units, variant, (trial.root + 1) % size, mode == 1};
        RUN_CASE(cases, name);
    }
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    CHECK(argc > 2 && size <= MOST_RANKS);
    commit_layouts();
    MPI_Op_create(apply, 0, &composition);
    MPI_Op_create(apply, 1, &addition);

    for (char **name = &argv[2]; *name; name++) {
        run_trials(*name, 3, GAPPED);
        if (strcmp(argv[1], "few") == 0)
            continue;
        run_trials(*name, 0, PAIR);
        for (int variant = 0; variant < LAYOUT_COUNT; variant++) {
            run_trials(*name, 1, variant);
            run_trials(*name, 19, variant);
        }
        run_trials(*name, LARGE, PLAIN);
        run_trials(*name, LARGE, GAPPED);
    }
    MPI_Finalize();
    return 0;
}
