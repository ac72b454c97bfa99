#include "mvdiag/model/words.h"

#include <string.h>

enum { FRAMES_SHOWN = 4 };

const char *words_place(const struct site *site)
{
    if (site && site->file && site->line > 0)
        return text("%s:%" PRId64, basename(site->file), site->line);
    if (site && site->function)
        return site->function;
    if (site && site->module && site->offset != NONE)
        return text("%s+0x%" PRIx64, basename(site->module), (uint64_t)site->offset);
    return "an unknown place";
}

const char *words_call(const struct site *site)
{
    return site && site->call ? site->call : "an MPI call";
}

const char *words_site(const struct rank *rank, int64_t id)
{
    const struct site *site = rank_site(rank, id);
    return text("%s at %s", words_call(site), words_place(site));
}

const char *words_current_site(const struct rank *rank)
{
    const struct thread *thread = rank_main_thread(rank);
    return words_site(rank, thread ? thread->site : NONE);
}

const char *words_current_call(const struct rank *rank)
{
    const struct thread *thread = rank_main_thread(rank);
    return words_call(rank_site(rank, thread ? thread->site : NONE));
}

const char *words_stack(const struct rank *rank)
{
    const struct thread *thread = rank_main_thread(rank);
    const char *words = "";
    int shown = 0;
    vector_for_each (frame, rank->frames) {
        const struct site *site = rank_site(rank, frame->site);
        if (!thread || frame->thread != thread->id || !site || (!shown && site_is_in_libc(site)))
            continue;
        if (shown == FRAMES_SHOWN)
            return text("%s < ...", words);
        const char *place = words_place(site);
        if (site->function && place != site->function)
            place = text("%s (%s)", site->function, place);
        words = text("%s%s%s", words, shown++ ? " < " : "", place);
        if (site->function && strcmp(site->function, "main") == 0)
            break;
    }
    return words;
}

const char *words_peer(int64_t peer)
{
    return peer == NONE ? "any rank" : text("rank %" PRId64, peer);
}

const char *words_communicator(const struct rank *rank, int64_t context)
{
    const struct communicator *communicator = rank_communicator(rank, context);
    if (communicator && communicator->name && *communicator->name)
        return communicator->name;
    if (context_base(context) == WORLD_CONTEXT)
        return "MPI_COMM_WORLD";
    const struct site *origin = communicator ? rank_site(rank, communicator->created_site) : NULL;
    if (origin)
        return text("the %s from %s",
                    strstr(words_call(origin), "_Win_") ? "window" : "communicator",
                    words_site(rank, communicator->created_site));
    return text("communicator 0x%" PRIx64, (uint64_t)context_base(context));
}

const char *words_envelope(const struct rank *rank, int64_t tag, int64_t context)
{
    const char *communicator = words_communicator(rank, context);
    if (context_is_collective(context))
        return text("within a collective on %s", communicator);
    if (tag == NONE)
        return text("with any tag on %s", communicator);
    return text("with tag %" PRId64 " on %s", tag, communicator);
}
