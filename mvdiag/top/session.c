#include "mvdiag/top/session.h"

#include <stdio.h>

#include "libmpi/base/clock.h"

/* Work that ends as soon as this seems immediate, and the next key then acts on its result. */
#define PATIENCE (40 * MILLISECOND)

struct reading {
    const char *folder;
    const struct picture *previous;
    const char *failure;
    struct picture picture;
    int users; /* the session while it is the latest, and each page that is being made from it */
};

struct composition {
    const struct view *view;
    struct task *reading; /* may be NULL for the help */
    struct request request;
    int64_t readings, edition;
    struct page page;
};

static struct reading *reading_of(struct task *task)
{
    return task ? task_data(task) : NULL;
}

static struct composition *composition_of(struct task *task)
{
    return task ? task_data(task) : NULL;
}

static void read_job(void *data)
{
    struct reading *reading = data;
    /* The job keeps the folder's name, and the session's copy is written again. */
    reading->failure =
        picture_take(text("%s", reading->folder), reading->previous, &reading->picture);
}

static void compose(void *data)
{
    struct composition *work = data;
    work->page = page_compose(
        work->view, work->reading ? &reading_of(work->reading)->picture : NULL, &work->request);
}

static void let_go(struct task *reading)
{
    if (reading && --reading_of(reading)->users == 0)
        task_release(reading);
}

void session_open(struct session *session, const char *folder, enum view_number view)
{
    snprintf(session->folder, sizeof session->folder, "%s", folder);
    session->view = session->tab = view;
    for (int index = 0; index < VIEWS; index++)
        session->panes[index].anchor = NONE;
}

const struct picture *session_picture(const struct session *session)
{
    return session->reading ? &reading_of(session->reading)->picture : NULL;
}

const struct page *session_page(const struct session *session)
{
    const struct composition *shown = composition_of(session->panes[session->view].shown);
    bool is_of_other_rank =
        shown && session->view == VIEW_RANK && shown->request.rank != session->request.rank;
    return shown && !is_of_other_rank ? &shown->page : NULL;
}

static void take_reading(struct session *session)
{
    struct task *task = session->next_reading;
    const struct reading *reading = reading_of(task);
    bool has_ended = !reading->failure && reading->picture.job.state != JOB_RUNNING;
    session->next_reading = NULL;
    session->reading_due = task_due_again(task, has_ended ? 5 * SECOND : SECOND);
    snprintf(session->failure, sizeof session->failure, "%s",
             reading->failure ? reading->failure : "");
    if (reading->failure) {
        let_go(task);
        return;
    }
    /* The view stays with the job that it opened, even if a newer one appears. */
    snprintf(session->folder, sizeof session->folder, "%s", reading->picture.job.folder);
    let_go(session->reading);
    session->reading = task;
    session->readings++;
}

static bool advance_reading(struct session *session)
{
    if (session->is_paused && session->reading)
        return false;
    if (!session->next_reading && clock_now() >= session->reading_due) {
        struct reading reading = {session->folder, session_picture(session), .users = 1};
        session->next_reading = task_start(read_job, &reading, sizeof reading);
    }
    if (!session->next_reading || !task_is_done(session->next_reading, 0))
        return false;
    take_reading(session);
    return true;
}

static bool needs_new_page(const struct session *session, const struct pane *pane)
{
    const struct composition *shown = composition_of(pane->shown);
    if (pane->coming || (!session->reading && session->view != VIEW_HELP))
        return false;
    return !shown || shown->edition != session->edition ||
           (shown->readings != session->readings && clock_now() >= task_due_again(pane->shown, 0));
}

static void start_page(struct session *session, struct pane *pane)
{
    struct composition work = {.view = views[session->view],
                               .reading = session->reading,
                               .request = session->request,
                               .readings = session->readings,
                               .edition = session->edition};
    snprintf(work.request.filter, sizeof work.request.filter, "%s", pane->filter);
    if (work.reading)
        reading_of(work.reading)->users++;
    pane->coming = task_start(compose, &work, sizeof work);
    task_is_done(pane->coming, PATIENCE);
}

static void take_page(struct pane *pane)
{
    struct composition *work = composition_of(pane->coming);
    let_go(work->reading);
    task_release(pane->shown);
    pane->shown = pane->coming;
    pane->coming = NULL;
    vector_for_each (line, work->page.lines)
        if (work->page.columns.count && ranks_contain(&line->ranks, pane->anchor))
            pane->cursor = line - work->page.lines.items;
    pane->cursor = smaller(pane->cursor, (int64_t)work->page.lines.count - 1);
}

bool session_advance(struct session *session)
{
    bool has_news = advance_reading(session);
    if (needs_new_page(session, session_pane(session)))
        start_page(session, session_pane(session));
    for (struct pane *pane = session->panes; pane < session->panes + VIEWS; pane++) {
        if (pane->coming && task_is_done(pane->coming, 0)) {
            take_page(pane);
            has_news = true;
        }
    }
    return has_news;
}

bool session_is_busy(const struct session *session)
{
    const struct pane *pane = &session->panes[session->view];
    return pane->coming || needs_new_page(session, pane) ||
           (session->next_reading && !session->is_paused);
}
