#include "mvdiag/analysis/pool_curves.h"

#include <string.h>

#include "mvdiag/load/history.h"
#include "mvdiag/model/job_clock.h"
#include "mvdiag/support/progress.h"

/* How far one rank's pool has been drawn into its curve. */
struct pen {
    size_t curve;
    int64_t span, allocated;
    int64_t unstarved_from; /* so that a rank counts once in a span */
};

struct plotter {
    struct pool_curves result;
    struct job_clock clock;
    const struct rank *rank;
    struct pen *pens; /* by the rank's pools */
};

static int64_t span_of(const struct plotter *plotter, int64_t time)
{
    int64_t span_length = plotter->clock.length / CURVE_SPANS + 1;
    return smaller(job_clock_time(&plotter->clock, plotter->rank, time) / span_length,
                   CURVE_SPANS - 1);
}

static void draw_level(struct plotter *plotter, struct pen *pen, int64_t time, int64_t allocated,
                       int64_t in_use)
{
    struct pool_curve *curve = &plotter->result.curves.items[pen->curve];
    for (int64_t end = span_of(plotter, time); pen->span < end; pen->span++)
        curve->allocated[pen->span] = larger(curve->allocated[pen->span], pen->allocated);
    pen->allocated = allocated;
    curve->allocated[pen->span] = larger(curve->allocated[pen->span], allocated);
    curve->in_use[pen->span] = larger(curve->in_use[pen->span], in_use);
}

static void draw_starvation(struct plotter *plotter, struct pen *pen, int64_t begin, int64_t end)
{
    struct pool_curve *curve = &plotter->result.curves.items[pen->curve];
    pen->unstarved_from = larger(pen->unstarved_from, span_of(plotter, begin));
    for (int64_t last = span_of(plotter, end); pen->unstarved_from <= last; pen->unstarved_from++)
        curve->starved[pen->unstarved_from]++;
}

static void draw_event(const struct history_event *event, void *data)
{
    struct plotter *plotter = data;
    bool is_of_pool = strncmp(event->kind, "pool-", strlen("pool-")) == 0 && event->detail;
    const struct pool *pool = is_of_pool ? rank_pool(plotter->rank, event->detail) : NULL;
    if (!pool)
        return;
    struct pen *pen = &plotter->pens[pool - plotter->rank->pools.items];
    if (strcmp(event->kind, "pool-relieved") == 0)
        draw_starvation(plotter, pen, event->time - event->other_size, event->time);
    else
        draw_level(plotter, pen, event->time, event->size, event->other_size);
}

static size_t curve_for(struct pool_curves *result, const struct rank *rank,
                        const struct pool *pool)
{
    vector_for_each (curve, result->curves)
        if (strcmp(curve->pool->name, pool->name) == 0)
            return (size_t)(curve - result->curves.items);
    struct pool_curve *curve = vector_add(result->curves);
    *curve = (struct pool_curve){.pool = pool, .rank = rank->rank};
    for (size_t span = 0; span < CURVE_SPANS; span++)
        curve->in_use[span] = NONE;
    return result->curves.count - 1;
}

static void draw_last_state(struct plotter *plotter, struct pen *pen, const struct pool *pool)
{
    struct pool_curve *curve = &plotter->result.curves.items[pen->curve];
    int64_t end = rank_last_seen(plotter->rank), starved_time = pool->starved_time;
    draw_level(plotter, pen, end, pool->allocated, pool->in_use);
    if (pool->starved_since != NONE) {
        draw_starvation(plotter, pen, pool->starved_since, end);
        starved_time += larger(end - pool->starved_since, 0);
    }
    curve->longest_starved = larger(curve->longest_starved, starved_time);
    if (pool->starvations > 0)
        *vector_add(curve->starved_ranks) = plotter->rank->rank;
    if (pool->peak > curve->pool->peak) {
        curve->pool = pool;
        curve->rank = plotter->rank->rank;
    }
}

static int compare_curves(const void *first, const void *second)
{
    const struct pool_curve *a = first, *b = second;
    int order = compare_numbers(b->longest_starved, a->longest_starved);
    return order ? order : strcmp(a->pool->name, b->pool->name);
}

struct pool_curves pool_curves_of(struct job *job)
{
    struct plotter plotter = {.clock = job_clock_of(job)};
    progress_begin("Reading histories", job->logs.count);
    vector_for_each (log, job->logs) {
        const struct rank *rank = plotter.rank = *log;
        plotter.pens = allocate(rank->pools.count, sizeof *plotter.pens);
        for (size_t index = 0; index < rank->pools.count; index++)
            plotter.pens[index].curve = curve_for(&plotter.result, rank, &rank->pools.items[index]);
        history_visit(job, rank, RING_STATE, draw_event, &plotter);
        for (size_t index = 0; index < rank->pools.count; index++)
            draw_last_state(&plotter, &plotter.pens[index], &rank->pools.items[index]);
        progress_step();
    }
    progress_end();

    struct pool_curves used = {.length = plotter.clock.length};
    vector_for_each (curve, plotter.result.curves) {
        ranks_tidy(&curve->starved_ranks);
        if (curve->pool->peak > 0 || curve->starved_ranks.count)
            *vector_add(used.curves) = *curve;
    }
    vector_sort(used.curves, compare_curves);
    return used;
}
