/* The curses view of `top`. */
#ifndef MVDIAG_VIEW_SCREEN_H
#define MVDIAG_VIEW_SCREEN_H

#include "mvdiag/analysis/diagnosis.h"

struct picture {
    const char *failure; /* if not NULL, the rest is not to be used */
    struct job job;
    struct diagnosis diagnosis;
};

/*
 * Shows a picture until the user quits, calling `renew` on it about once a second. Gives NULL, or
 * a sentence saying why the terminal cannot be used.
 */
const char *screen_run(struct picture *picture, void (*renew)(struct picture *picture));

#endif
