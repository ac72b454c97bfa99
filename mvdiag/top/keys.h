/* What the keys and the mouse do. The help and the bar at the bottom are made from the bindings. */
#ifndef MVDIAG_TOP_KEYS_H
#define MVDIAG_TOP_KEYS_H

#include "mvdiag/top/session.h"

struct binding {
    void (*act)(struct session *session, int argument);
    int argument;
    int keys[3];       /* as getch gives them */
    const char *names; /* of the keys; this and `help` are NULL if the row before covers it */
    const char *help;
    const char *hint; /* for the bar; may be NULL */
};

/* Ends with one that has no action. */
extern const struct binding bindings[];

void keys_press(struct session *session, int key);

/* These are for the mouse. */
void keys_pick_line(struct session *session, int line);
void keys_pick_sort(struct session *session, int sort);
void keys_scroll(struct session *session, int lines);

#endif
