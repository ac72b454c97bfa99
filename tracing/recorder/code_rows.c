#include "tracing/recorder/code_rows.h"

#include <stdlib.h>
#include <string.h>

static void add_site(struct database *database, int64_t id, const char *call,
                     const struct place *place)
{
    INSERT(database, "site", integer(id), text(call), text(place->function), text(place->file),
           unless_zero(place->line), text(place->module), unless_empty(place->build_id),
           unless_negative(place->offset));
}

/* The rank may have loaded a library, or one in the place of another. */
static bool may_have_new_code(const struct rank *rank, const struct view *view)
{
    struct thread thread;
    for (size_t cursor = 0; view_next_thread(view, &rank->process, &cursor, &thread);)
        for (uint32_t depth = 0; depth < thread.frame_count; depth++)
            if (!address_space_find(&rank->space, thread.frames[depth] - 1))
                return true;
    return view->copy->site_count > rank->site_count;
}

static void resolve_new_sites(struct rank *rank, const struct board *copy)
{
    uint32_t count = copy->site_count;
    if (count <= rank->site_count)
        return;
    const struct place **places = reallocarray(rank->site_places, count, sizeof *places);
    if (!places)
        return;
    for (uint32_t id = rank->site_count; id < count; id++)
        places[id] = address_space_call(&rank->space, copy->sites[id].address);
    rank->site_places = places;
    rank->site_count = count;
}

/* Each frame gets a site of its own. What lies outside `main` is only the program's start. */
static void add_stack(struct database *database, const struct rank *rank, const struct view *view,
                      const struct thread *thread, int64_t *next_id)
{
    const struct mapping *library = address_space_find(&rank->space, view->copy->library_address);
    int64_t first_id = *next_id;
    bool reached_main = false;
    for (uint32_t index = 0; index < thread->frame_count && !reached_main; index++) {
        uint64_t address = thread->frames[index];
        const struct mapping *mapping = address_space_find(&rank->space, address - 1);
        if (mapping && library && mapping->module == library->module)
            continue;
        for (const struct place *place = address_space_call(&rank->space, address); place;
             place = place->caller) {
            add_site(database, (*next_id)++, NULL, place);
            reached_main = place->function && strcmp(place->function, "main") == 0;
        }
    }
    for (int64_t id = first_id; id < *next_id; id++)
        INSERT(database, "frame", integer(thread->id), integer(id - first_id), integer(id));
}

void code_rows_add(struct database *database, struct rank *rank, const struct view *view)
{
    if (may_have_new_code(rank, view))
        address_space_refresh(&rank->space, &rank->process);
    resolve_new_sites(rank, view->copy);
    for (uint32_t id = 1; id < min64(rank->site_count, view->copy->site_count); id++)
        add_site(database, id, view->copy->sites[id].call, rank->site_places[id]);

    int64_t next_id = BOARD_SITES;
    struct thread thread;
    for (size_t cursor = 0; view_next_thread(view, &rank->process, &cursor, &thread);)
        if (thread.frame_count)
            add_stack(database, rank, view, &thread, &next_id);
}
