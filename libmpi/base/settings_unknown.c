/* Telling a misspelt MV2_ variable from a real one. */
#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#include "libmpi/base/say.h"
#include "libmpi/base/settings_mvapich2.h"
#include "libmpi/base/settings_table.h"

enum { PREFIX_LENGTH = sizeof SETTING_PREFIX - 1, LONGEST_COMPARED = 100 };

/* A name without the prefix, and with no terminator. */
struct name {
    const char *text;
    int length;
};

struct search {
    struct name given, nearest;
    int distance;
    bool is_real, nearest_is_ours;
};

/* The insertions, deletions and replacements between two names, whatever their case. */
static int edit_distance(struct name given, struct name real)
{
    int row[LONGEST_COMPARED + 1];
    for (int i = 0; i <= LONGEST_COMPARED; i++)
        row[i] = i;
    for (int j = 0; j < real.length; j++) {
        int diagonal = row[0]++;
        for (int i = 0; i < given.length; i++) {
            bool differs =
                toupper((unsigned char)given.text[i]) != toupper((unsigned char)real.text[j]);
            int best = (int)min64(diagonal + differs, min64(row[i], row[i + 1]) + 1);
            diagonal = row[i + 1];
            row[i + 1] = best;
        }
    }
    return row[given.length];
}

static void match_exactly(struct search *search, struct name real, bool is_ours)
{
    (void)is_ours;
    if (real.length == search->given.length &&
        memcmp(real.text, search->given.text, (size_t)real.length) == 0)
        search->is_real = true;
}

static void match_nearly(struct search *search, struct name real, bool is_ours)
{
    int distance = edit_distance(search->given, real);
    if (distance < search->distance) {
        search->distance = distance;
        search->nearest = real;
        search->nearest_is_ours = is_ours;
    }
}

/* Ours come first, and so win a tie. */
static void each_real_name(struct search *search,
                           void (*match)(struct search *, struct name real, bool is_ours))
{
    for (const struct setting *setting = settings_table; setting->name; setting++) {
        const char *text = setting->name + PREFIX_LENGTH;
        match(search, (struct name){text, (int)strlen(text)}, true);
    }
    for (const char *text = mvapich2_names; *text;) {
        int length = (int)strcspn(text, " ");
        match(search, (struct name){text, length}, false);
        text += length + 1;
    }
}

static void check_name(struct name given)
{
    struct search search = {.given = given, .distance = INT_MAX};
    each_real_name(&search, match_exactly);
    if (search.is_real)
        return;
    each_real_name(&search, match_nearly);
    say("warning: " SETTING_PREFIX "%.*s is not a setting and is ignored; the nearest name "
        "is " SETTING_PREFIX "%.*s%s",
        given.length, given.text, search.nearest.length, search.nearest.text,
        search.nearest_is_ours ? "" : ", which has no effect in this library");
}

void settings_warn_of_unknown(void)
{
    for (char **entry = environ; entry && *entry; entry++) {
        if (strncmp(*entry, SETTING_PREFIX, PREFIX_LENGTH) != 0)
            continue;
        const char *text = *entry + PREFIX_LENGTH;
        check_name((struct name){text, (int)min64((int64_t)strcspn(text, "="), LONGEST_COMPARED)});
    }
}
