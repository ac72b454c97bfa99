#include "mvdiag/view/rank_table.h"

#include <string.h>

#include "mvdiag/load/liveness.h"
#include "mvdiag/model/words.h"

struct row {
    const struct job *job;
    const struct rank *rank;
    const struct thread *thread; /* may be NULL */
};

static const char *state_cell(const struct row *row)
{
    static const char *const states[] = {
        [THREAD_ACTIVE] = "in MPI",
        [THREAD_OUTSIDE] = "outside",
        [THREAD_BLOCKED] = "blocked",
        [THREAD_POLLING] = "polling",
    };
    const struct rank *rank = row->rank;
    if (rank->stale)
        return "stale";
    if (rank->phase == PHASE_FINALIZED)
        return "done";
    if (rank_crashed(rank))
        return "aborted";
    if (rank->alive == 0 || row->job->state != JOB_RUNNING)
        return "gone";
    if (rank->stopped)
        return "stopped";
    return rank->phase == PHASE_STARTING || !row->thread ? "starting" : states[row->thread->state];
}

static const struct site *site_of(const struct row *row)
{
    return row->thread ? rank_site(row->rank, row->thread->site) : NULL;
}

static const char *call_cell(const struct row *row)
{
    return site_of(row) ? words_call(site_of(row)) : "-";
}

static const char *source_cell(const struct row *row)
{
    return site_of(row) ? words_place(site_of(row)) : "-";
}

static const char *peer_cell(const struct row *row)
{
    const struct operation *first = NULL;
    bool several = false;
    if (!row->thread || !thread_is_stalled(row->thread))
        return "-";
    vector_for_each (operation, row->rank->operations) {
        if (operation->thread != row->thread->id || operation->kind == OPERATION_COLLECTIVE ||
            operation->kind == OPERATION_LOCAL || operation->kind == OPERATION_PORT)
            continue;
        if (!first)
            first = operation;
        several |= operation->peer != first->peer;
    }
    if (!first)
        return "-";
    return text("%s%s", first->peer == NONE ? "any" : text("%" PRId64, first->peer),
                several ? "+" : "");
}

static const char *wait_cell(const struct row *row)
{
    const struct rank *rank = row->rank;
    if (!row->thread || !thread_is_stalled(row->thread) || row->thread->stalled_since == NONE)
        return "-";
    int64_t until = rank->ended_at != NONE ? rank->ended_at : rank->known_at;
    /* Between heartbeats, the wait is taken to go on. */
    if (row->job->state == JOB_RUNNING && rank->alive == 1)
        until = larger(until, smaller(liveness_now(rank), until + 3 * SECOND));
    int64_t seconds = larger(until - row->thread->stalled_since, 0) / SECOND;
    if (seconds < 3600)
        return text("%d:%02d", (int)(seconds / 60), (int)(seconds % 60));
    return text("%" PRId64 "h%02d", seconds / 3600, (int)(seconds / 60 % 60));
}

static const char *compact(double number)
{
    const char *unit = " kMGTPEZY";
    if (number < 100000)
        return text("%.0f", number);
    for (; number >= 10000 && unit[1]; unit++)
        number /= 1000;
    return text("%.0f%c", number, *unit);
}

static double ledger_total(const struct rank *rank, size_t field)
{
    double total = 0;
    vector_for_each (range, rank->ledger)
        total += (double)*(const int64_t *)((const char *)range + field) *
                 (double)(range->last_peer - range->first_peer + 1);
    return total;
}

static const char *sent_cell(const struct row *row)
{
    return compact(ledger_total(row->rank, offsetof(struct ledger, sent)));
}

static const char *received_cell(const struct row *row)
{
    return compact(ledger_total(row->rank, offsetof(struct ledger, matched)));
}

static const char *vbufs_cell(const struct row *row)
{
    double in_use = 0;
    vector_for_each (pool, row->rank->pools)
        if (strstr(pool->name, "vbufs"))
            in_use += (double)pool->in_use;
    return compact(in_use);
}

static const char *unexpected_cell(const struct row *row)
{
    const struct pool *pool = rank_pool(row->rank, "unexpected messages");
    return pool ? compact((double)pool->in_use) : "-";
}

static const char *rank_cell(const struct row *row)
{
    return text("%" PRId64, row->rank->rank);
}

enum fit {
    FIT_NUMBER,     /* to the right, and whole */
    FIT_WORD,       /* to the left, and whole */
    FIT_KEEP_START, /* may lose its end */
    FIT_KEEP_END,   /* may lose its start */
};

static const struct table_column {
    const char *title;
    const char *(*cell)(const struct row *row);
    enum fit fit;
} columns[] = {
    {"RANK", rank_cell, FIT_NUMBER},     {"STATE", state_cell, FIT_WORD},
    {"CALL", call_cell, FIT_KEEP_START}, {"SOURCE", source_cell, FIT_KEEP_END},
    {"PEER", peer_cell, FIT_NUMBER},     {"WAIT", wait_cell, FIT_NUMBER},
    {"SENT", sent_cell, FIT_NUMBER},     {"RECVD", received_cell, FIT_NUMBER},
    {"VBUFS", vbufs_cell, FIT_NUMBER},   {"UNEXP", unexpected_cell, FIT_NUMBER},
};

enum { COLUMNS = LENGTH_OF(columns), NARROWEST_TEXT = 8 };

struct cells {
    const char *of[COLUMNS];
};

static struct cells cells_of(const struct job *job, int64_t number)
{
    struct row row = {job, job->ranks[number], rank_main_thread(job->ranks[number])};
    struct cells cells;
    for (size_t index = 0; index < COLUMNS; index++)
        cells.of[index] = row.rank ? columns[index].cell(&row) : "-";
    if (!row.rank) {
        cells.of[0] = text("%" PRId64, number);
        cells.of[1] = "no log";
    }
    return cells;
}

/* Takes from the widest column that can give, until the table fits. */
static void narrow(int widths[COLUMNS], int width)
{
    int total = COLUMNS - 1;
    for (size_t index = 0; index < COLUMNS; index++)
        total += widths[index];
    for (; total > width; total--) {
        int *widest = NULL;
        for (size_t index = 0; index < COLUMNS; index++)
            if (columns[index].fit >= FIT_KEEP_START &&
                widths[index] > (widest ? *widest : NARROWEST_TEXT))
                widest = &widths[index];
        if (!widest)
            return;
        --*widest;
    }
}

static const char *fitted(const char *cell, enum fit fit, int width)
{
    int excess = text_width(cell) - width;
    if (excess > 0 && fit == FIT_KEEP_END)
        cell = text("~%s", cell + strlen(text_clipped(cell, excess + 1)));
    else if (excess > 0)
        cell = text("%s~", text_clipped(cell, width - 1));
    int padding = (int)larger(width - text_width(cell), 0);
    return fit == FIT_NUMBER ? text("%*s%s", padding, "", cell) : text("%s%*s", cell, padding, "");
}

text_list rank_table(const struct job *job, int64_t first, int64_t count, int width)
{
    VECTOR(struct cells) rows = {0};
    struct cells *heading = vector_add(rows);
    for (size_t index = 0; index < COLUMNS; index++)
        heading->of[index] = columns[index].title;
    for (int64_t number = first; number < smaller(first + count, job->size); number++)
        *vector_add(rows) = cells_of(job, number);

    int widths[COLUMNS] = {0};
    vector_for_each (row, rows)
        for (size_t index = 0; index < COLUMNS; index++)
            widths[index] = (int)larger(widths[index], text_width(row->of[index]));
    narrow(widths, width);

    text_list lines = {0};
    vector_for_each (row, rows) {
        const char *line = "";
        for (size_t index = 0; index < COLUMNS; index++)
            line = text("%s%s%s", line, index ? " " : "",
                        fitted(row->of[index], columns[index].fit, widths[index]));
        *vector_add(lines) = line;
    }
    return lines;
}
