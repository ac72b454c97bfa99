/* ncurses itself restores the terminal on SIGINT, SIGTERM and SIGTSTP, and reports resizing. */
#include "mvdiag/view/screen.h"

#define NCURSES_NOMACROS
#include <curses.h>
#include <poll.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "mvdiag/view/rank_table.h"
#include "mvdiag/view/report.h"

enum { VERDICT_LINES = 3 };

struct view {
    const struct picture *picture;
    int64_t first; /* the rank in the top row */
    int64_t page;  /* how many rows there is room for */
};

enum look { LOOK_PLAIN, LOOK_BAR, LOOK_ERROR, LOOK_WARNING, LOOK_NOTE, LOOK_HEALTHY };

static const struct {
    short colour; /* -1 for the terminal's own */
    int attributes;
} looks[] = {
    [LOOK_PLAIN] = {-1, A_NORMAL},      [LOOK_BAR] = {-1, A_REVERSE},
    [LOOK_ERROR] = {COLOR_RED, A_BOLD}, [LOOK_WARNING] = {COLOR_YELLOW, A_BOLD},
    [LOOK_NOTE] = {COLOR_CYAN, A_BOLD}, [LOOK_HEALTHY] = {COLOR_GREEN, A_NORMAL},
};

static const enum look severity_looks[] = {
    [SEVERITY_ERROR] = LOOK_ERROR,
    [SEVERITY_WARNING] = LOOK_WARNING,
    [SEVERITY_NOTE] = LOOK_NOTE,
};

enum reaction { REDRAW, QUIT };

static enum reaction quit(struct view *view, int direction)
{
    (void)view, (void)direction;
    return QUIT;
}

static enum reaction move_by_row(struct view *view, int direction)
{
    view->first += direction;
    return REDRAW;
}

static enum reaction move_by_page(struct view *view, int direction)
{
    view->first += direction * view->page;
    return REDRAW;
}

static enum reaction move_to_end(struct view *view, int direction)
{
    view->first = direction * NUMBER_MAX;
    return REDRAW;
}

static const struct binding {
    enum reaction (*act)(struct view *view, int direction);
    int direction;
    int keys[2];
    const char *help; /* NULL if the row before covers it */
} bindings[] = {
    {quit, 0, {'q', 'Q'}, "q quit"},
    {move_by_row, -1, {KEY_UP, 'k'}, "Up/Down row"},
    {move_by_row, 1, {KEY_DOWN, 'j'}, NULL},
    {move_by_page, -1, {KEY_PPAGE, 'b'}, "PgUp/PgDn page"},
    {move_by_page, 1, {KEY_NPAGE, ' '}, NULL},
    {move_to_end, -1, {KEY_HOME, 'g'}, "Home/End"},
    {move_to_end, 1, {KEY_END, 'G'}, NULL},
};

static enum reaction react(struct view *view, int key)
{
    for (size_t index = 0; index < LENGTH_OF(bindings); index++)
        if (key == bindings[index].keys[0] || key == bindings[index].keys[1])
            return bindings[index].act(view, bindings[index].direction);
    return REDRAW;
}

static void draw_line(int y, enum look look, const char *words)
{
    words = text_clipped(words, COLS);
    attrset(looks[look].attributes | (has_colors() ? COLOR_PAIR(look) : 0));
    mvaddstr(y, 0, text("%s%*s", words, COLS - text_width(words), ""));
}

/* Gives the line after the paragraph. */
static int draw_paragraph(int y, enum look look, const char *words)
{
    text_list lines = {0};
    text_wrap(&lines, "", words, COLS);
    for (size_t index = 0; index < lines.count && index < VERDICT_LINES; index++)
        draw_line(y++, look, lines.items[index]);
    return y;
}

static int draw_verdict(const struct job *job, const struct diagnosis *diagnosis)
{
    size_t count = diagnosis->findings.count;
    draw_line(0, LOOK_PLAIN, report_heading(job));
    int y = draw_paragraph(
        1, count ? severity_looks[diagnosis->findings.items[0]->severity] : LOOK_HEALTHY,
        report_verdict(job, diagnosis));
    if (count > 1)
        draw_line(y++, LOOK_PLAIN,
                  text("mvdiag analyze has %s.", text_count((int64_t)count - 1, "more finding")));
    if (job->problems.count)
        draw_line(y++, LOOK_WARNING, job->problems.items[0]);
    return y;
}

static enum look look_of_rank(const struct diagnosis *diagnosis, int64_t rank)
{
    vector_for_each (finding, diagnosis->findings)
        if (ranks_contain(&(*finding)->ranks, rank))
            return severity_looks[(*finding)->severity];
    return LOOK_PLAIN;
}

/* Gives the words that say which rows are showing. */
static const char *draw_job(struct view *view)
{
    const struct job *job = &view->picture->job;
    const struct diagnosis *diagnosis = &view->picture->diagnosis;
    int y = draw_verdict(job, diagnosis);
    view->page = larger(LINES - y - 2, 1);
    view->first = larger(smaller(view->first, job->size - view->page), 0);
    text_list lines = rank_table(job, view->first, view->page, COLS);
    int64_t rank = view->first - 1;
    vector_for_each (line, lines) {
        draw_line(y++, line == lines.items ? LOOK_BAR : look_of_rank(diagnosis, rank), *line);
        rank++;
    }
    return text("ranks %" PRId64 "-%" PRId64 " of %" PRId64, view->first, rank - 1, job->size);
}

static void draw(struct view *view)
{
    const char *footer = "", *position = "";
    erase();
    if (view->picture->failure)
        draw_paragraph(0, LOOK_ERROR, view->picture->failure);
    else
        position = draw_job(view);
    for (size_t index = 0; index < LENGTH_OF(bindings); index++)
        if (bindings[index].help)
            footer = text("%s%s   ", footer, bindings[index].help);
    draw_line(LINES - 1, LOOK_BAR, text("%s%s", footer, position));
    refresh();
}

static void restore_terminal(void)
{
    if (!isendwin())
        endwin();
}

static void prepare_terminal(void)
{
    atexit(restore_terminal);
    cbreak();
    noecho();
    keypad(stdscr, true);
    curs_set(0);
    if (!has_colors())
        return;
    start_color();
    use_default_colors();
    for (short look = LOOK_PLAIN + 1; look < (short)LENGTH_OF(looks); look++)
        init_pair(look, looks[look].colour, -1);
}

static int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * SECOND + time.tv_nsec;
}

static bool terminal_is_gone(void)
{
    struct pollfd input = {.fd = STDIN_FILENO};
    return poll(&input, 1, 0) > 0;
}

const char *screen_run(struct picture *picture, void (*renew)(struct picture *picture))
{
    /* A large job is read less often, so that most of the time is left for the keys. */
    enum { REST_PER_WORK = 4 };
    if (!newterm(NULL, stdout, stdin)) {
        const char *type = getenv("TERM");
        return text("cannot use a terminal of type TERM='%s'", text_made_safe(type ? type : ""));
    }
    prepare_terminal();
    struct view view = {.picture = picture};
    int64_t due = now() + SECOND;
    do {
        int64_t began = now();
        if (began >= due) {
            renew(picture);
            due = now() + larger(SECOND, REST_PER_WORK * (now() - began));
        }
        draw(&view);
        timeout((int)(larger(due - now(), 0) / MILLISECOND) + 1);
    } while (react(&view, getch()) != QUIT && !terminal_is_gone());
    restore_terminal();
    return NULL;
}
