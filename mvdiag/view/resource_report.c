#include "mvdiag/view/resource_report.h"

#include <string.h>

#include "mvdiag/analysis/pressure.h"
#include "mvdiag/load/tables.h"
#include "mvdiag/model/network_words.h"
#include "mvdiag/model/words.h"
#include "mvdiag/view/grid.h"
#include "mvdiag/view/pool_chart.h"
#include "mvdiag/view/sheet.h"

enum { HANDLE_SITES_SHOWN = 10 };

static void add_heading(struct sheet *sheet, const char *words)
{
    if (sheet->lines.count)
        *vector_add(sheet->lines) = "";
    sheet_add(sheet, "", words);
}

/* The highest of the ranks' values, and those who have it. Ranks are offered in rising order. */
struct record {
    int64_t value;
    rank_list holders;
};

static void offer(struct record *record, int64_t value, int64_t rank)
{
    if (value > record->value)
        *record = (struct record){.value = value};
    if (value == record->value)
        *vector_add(record->holders) = rank;
}

/* Pools of one name. Ranks that give it different limits are summed up apart. */
struct pool_summary {
    const char *name;
    const struct pool *example;
    struct record in_use, peak, starved_time, growth;
    rank_list starved_ever, starved_now, growing;
    int64_t most_starvations;
};

static const struct pool *pool_of(const struct sheet *sheet, int64_t rank, const char *name)
{
    return rank_pool(sheet->job->ranks[rank], name);
}

static struct pool_summary summarise(const struct sheet *sheet, const rank_list *ranks,
                                     const char *name)
{
    struct pool_summary summary = {.name = name, .example = pool_of(sheet, ranks->items[0], name)};
    vector_for_each (rank, *ranks) {
        const struct pool *pool = pool_of(sheet, *rank, name);
        offer(&summary.in_use, larger(pool->in_use, 0), *rank);
        offer(&summary.peak, larger(pool->peak, 0), *rank);
        if (pool->starvations > 0) {
            int64_t lasting = pool_starved_for(sheet->job->ranks[*rank], pool);
            offer(&summary.starved_time, larger(pool->starved_time + lasting, 0), *rank);
            summary.most_starvations = larger(summary.most_starvations, pool->starvations);
            *vector_add(summary.starved_ever) = *rank;
        }
        if (pool->starved_since != NONE)
            *vector_add(summary.starved_now) = *rank;
        if (pool_grows(pool)) {
            offer(&summary.growth, pool->growth, *rank);
            *vector_add(summary.growing) = *rank;
        }
    }
    return summary;
}

typedef VECTOR(struct pool_summary) summary_list;

static int compare_summaries(const void *first, const void *second)
{
    const struct pool_summary *a = first, *b = second;
    int order = strcmp(a->name, b->name);
    return order ? order : compare_numbers(a->example->size_limit, b->example->size_limit);
}

static summary_list summarise_pools(const struct sheet *sheet)
{
    tally kinds = {0};
    vector_for_each (log, sheet->job->logs)
        vector_for_each (pool, (*log)->pools)
            tally_add(&kinds, text("%" PRId64 " %s", pool->size_limit, pool->name), (*log)->rank);
    summary_list summaries = {0};
    rank_groups groups = tally_groups(&kinds);
    vector_for_each (group, groups)
        *vector_add(summaries) = summarise(sheet, &group->ranks, strchr(group->label, ' ') + 1);
    vector_sort(summaries, compare_summaries);
    return summaries;
}

static void add_pool_table(struct sheet *sheet, summary_list summaries)
{
    static const char *const titles[] = {"POOL", "IN USE", "PEAK", "LIMIT", "PEAK ON RANKS"};
    static const bool is_numeric[] = {false, true, true, true, false};
    struct grid grid = {.columns = LENGTH_OF(titles), .is_numeric = is_numeric};
    for (size_t column = 0; column < grid.columns; column++)
        *vector_add(grid.cells) = titles[column];
    vector_for_each (summary, summaries) {
        const struct pool *pool = summary->example;
        *vector_add(grid.cells) = summary->name;
        *vector_add(grid.cells) = pool_amount(pool, summary->in_use.value);
        *vector_add(grid.cells) = pool_amount(pool, summary->peak.value);
        *vector_add(grid.cells) =
            pool->size_limit == NONE ? "none" : pool_amount(pool, pool->size_limit);
        *vector_add(grid.cells) = ranks_as_ranges(&summary->peak.holders);
    }
    add_heading(sheet, "Pools: the most on any one rank");
    grid_lay_out(&grid, "  ", &sheet->lines);
}

static void add_starvation(struct sheet *sheet, const struct pool_summary *summary)
{
    const struct rank *worst = sheet->job->ranks[summary->starved_time.holders.items[0]];
    const struct pool *pool = rank_pool(worst, summary->name);
    const char *times = text_count(summary->most_starvations, "time");
    if (summary->starved_ever.count > 1)
        times = text("up to %s; rank %" PRId64 " longest", times, worst->rank);
    sheet_add(
        sheet, "  ",
        text("%s starved %s, for %s in all, last in %s%s.",
             ranks_doing(&summary->starved_ever, "has been", "have been"), times,
             text_duration(summary->starved_time.value), words_site(worst, pool->starved_site),
             pool->starved_peer == NONE ? "" : text(" with %s", words_peer(pool->starved_peer))));
    if (summary->starved_now.count)
        sheet_add(sheet, "  ",
                  text("%s still starved.", ranks_doing(&summary->starved_now, "is", "are")));
    if (pool->setting && pool->size_limit != NONE)
        sheet_add(sheet, "  ",
                  text("%s sets the limit%s.", pool->setting,
                       pool->peer_limit == NONE ? ""
                                                : text(", of which one peer may hold %s",
                                                       pool_amount(pool, pool->peer_limit))));
}

/* Only one rank's history is read for a pool, however large the job. */
static void add_pool_story(struct sheet *sheet, const struct pool_summary *summary)
{
    const struct record *worst = summary->starved_ever.count ? &summary->starved_time
                                 : summary->growing.count    ? &summary->growth
                                                             : &summary->peak;
    const struct rank *rank = sheet->job->ranks[worst->holders.items[0]];
    text_list chart = pool_chart(sheet->job, rank, rank_pool(rank, summary->name), sheet->width);
    if (worst == &summary->peak && !chart.count)
        return;
    add_heading(sheet, summary->name);
    if (summary->starved_ever.count)
        add_starvation(sheet, summary);
    if (summary->growing.count) {
        int64_t most = summary->growth.holders.items[0];
        const struct pool *pool = pool_of(sheet, most, summary->name);
        sheet_add(sheet, "  ",
                  text("It keeps growing on %s; on rank %" PRId64 " by %s in %s.",
                       ranks_named(&summary->growing), most, pool_amount(pool, pool->growth),
                       text_duration(pool->growth_time)));
    }
    if (chart.count)
        sheet_add(sheet, "  ",
                  text("Allocated on rank %" PRId64 " over time%s:", rank->rank,
                       summary->starved_ever.count ? ", with ! where starved" : ""));
    vector_for_each (line, chart)
        *vector_add(sheet->lines) = *line;
}

struct holding {
    const struct rank *rank;
    const struct handle *handle;
};

struct handle_summary {
    const char *label;
    int64_t total;
    struct record most;
    rank_list ranks, growing;
};

static int compare_handles(const void *first, const void *second)
{
    const struct handle_summary *a = first, *b = second;
    int order = compare_numbers(b->total, a->total);
    return order ? order : strcmp(a->label, b->label);
}

static struct handle_summary summarise_handles(const struct holding *holdings,
                                               const struct rank_group *group)
{
    struct handle_summary summary = {.label = group->label};
    vector_for_each (index, group->ranks) {
        const struct holding *holding = &holdings[*index];
        summary.total += holding->handle->count;
        offer(&summary.most, holding->handle->count, holding->rank->rank);
        *vector_add(summary.ranks) = holding->rank->rank;
        if (holding->handle->growth > 0)
            *vector_add(summary.growing) = holding->rank->rank;
    }
    ranks_tidy(&summary.ranks);
    ranks_tidy(&summary.growing);
    return summary;
}

static const char *describe_handles(const struct handle_summary *summary)
{
    const char *words = text("%s: %s on %s", summary->label, text_number(summary->total),
                             ranks_named(&summary->ranks));
    if (summary->most.holders.count < summary->ranks.count)
        words = text("%s, most on rank %" PRId64 " (%s)", words, summary->most.holders.items[0],
                     text_number(summary->most.value));
    else if (summary->ranks.count > 1)
        words = text("%s (%s each)", words, text_number(summary->most.value));
    return summary->growing.count ? text("%s; growing on %s", words, ranks_named(&summary->growing))
                                  : words;
}

static void add_handles(struct sheet *sheet)
{
    VECTOR(struct holding) holdings = {0};
    tally origins = {0};
    vector_for_each (log, sheet->job->logs) {
        vector_for_each (handle, (*log)->handles) {
            tally_add(
                &origins,
                text("%s from %s", handle_kind_name(handle->kind), words_site(*log, handle->site)),
                (int64_t)holdings.count);
            *vector_add(holdings) = (struct holding){*log, handle};
        }
    }
    if (!holdings.items) {
        add_heading(sheet, "No handle is recorded as not freed.");
        return;
    }
    VECTOR(struct handle_summary) summaries = {0};
    rank_groups groups = tally_groups(&origins);
    vector_for_each (group, groups)
        *vector_add(summaries) = summarise_handles(holdings.items, group);
    vector_sort(summaries, compare_handles);
    add_heading(sheet, "Handles not freed, by where they were made");
    for (size_t index = 0; index < summaries.count && index < HANDLE_SITES_SHOWN; index++)
        sheet_add(sheet, "  ", describe_handles(&summaries.items[index]));
    if (summaries.count > HANDLE_SITES_SHOWN)
        sheet_add(sheet, "  ",
                  text("mvdiag resources --json lists %s.",
                       text_count((int64_t)summaries.count - HANDLE_SITES_SHOWN, "more site")));
}

static void add_memory(struct sheet *sheet)
{
    const struct rank *most = NULL, *least = NULL, *tightest = NULL;
    int64_t total = 0;
    vector_for_each (log, sheet->job->logs) {
        const struct rank *rank = *log;
        if (rank->headroom.count &&
            (!tightest || rank->headroom.items->bytes < tightest->headroom.items->bytes))
            tightest = rank;
        if (rank->resident_bytes == NONE)
            continue;
        total = smaller(total + rank->resident_bytes, NUMBER_MAX);
        if (!most || rank->resident_bytes > most->resident_bytes)
            most = rank;
        if (!least || rank->resident_bytes < least->resident_bytes)
            least = rank;
    }
    if (!most)
        return;
    add_heading(sheet, "Resident memory, with shared pages counted for each rank");
    const char *words = text("%s on %s", words_memory(most->resident_bytes),
                             words_rank_on_host(sheet->job, most->rank));
    if (least != most)
        words = text("most: %s; least: %s on rank %" PRId64, words,
                     words_memory(least->resident_bytes), least->rank);
    if (total > most->resident_bytes)
        words = text("%s in all; %s", words_memory(total), words);
    sheet_add(sheet, "  ", words);
    if (tightest)
        sheet_add(sheet, "  ",
                  text("The %s of rank %" PRId64 " has %s left.", tightest->headroom.items->bound,
                       tightest->rank, words_memory(tightest->headroom.items->bytes)));
}

text_list resource_report(const struct job *job, int width)
{
    struct sheet sheet = {.job = job, .width = width};
    summary_list summaries = summarise_pools(&sheet);
    add_pool_table(&sheet, summaries);
    vector_for_each (summary, summaries)
        add_pool_story(&sheet, summary);
    add_handles(&sheet);
    add_memory(&sheet);
    return sheet.lines;
}
