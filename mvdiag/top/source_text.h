/* The lines around a place in the user's source, read from where the program was compiled. */
#ifndef MVDIAG_TOP_SOURCE_TEXT_H
#define MVDIAG_TOP_SOURCE_TEXT_H

#include "mvdiag/top/page.h"

/* Adds them under a title, or says why it cannot. */
void source_text_add(struct page *page, const struct rank *rank, const struct site *site,
                     int width);

#endif
