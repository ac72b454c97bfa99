/* Drawing a session with curses, and knowing what was drawn where. */
#ifndef MVDIAG_TOP_SCREEN_H
#define MVDIAG_TOP_SCREEN_H

#include "mvdiag/top/session.h"

void screen_prepare(bool with_colour);
/* Also tells the session how much room its page has. */
void screen_draw(struct session *session);
void screen_click(struct session *session, int y, int x);

#endif
