/* Who has arrived at each open collective, and who is missing. */
#include "mvdiag/analysis/collective_progress.h"
#include "mvdiag/model/words.h"
#include "mvdiag/top/page.h"

enum { BAR_WIDTH = 24 };

static int64_t count_of(const rank_groups *groups)
{
    int64_t count = 0;
    vector_for_each (group, *groups)
        count += (int64_t)group->ranks.count;
    return count;
}

/* It rounds down, so it is full only when nobody is missing. */
static const char *bar_of(int64_t present, int64_t members)
{
    char bar[BAR_WIDTH + 1] = "";
    for (int index = 0; index < BAR_WIDTH; index++)
        bar[index] = index < present * BAR_WIDTH / members ? '#' : '.';
    return text("  [%s] %s of %s arrived", bar, text_number(present), text_number(members));
}

static void add_meeting(struct page *page, const struct meeting *meeting, int width)
{
    static const char *const leads[ATTENDANCES] = {
        [ATTENDANCE_MISSING] = "  missing  ",
        [ATTENDANCE_UNKNOWN] = "  unknown  ",
        [ATTENDANCE_ARRIVED] = "  arrived  ",
        [ATTENDANCE_PASSED] = "  passed   ",
    };
    page_add_title(page, text("Collective number %s of %s", text_number(meeting->number),
                              words_communicator(meeting->witness, meeting->context)));
    page_add(page, LOOK_PLAIN,
             bar_of(count_of(&meeting->groups[ATTENDANCE_ARRIVED]) +
                        count_of(&meeting->groups[ATTENDANCE_PASSED]),
                    meeting->members));
    for (int attendance = 0; attendance < ATTENDANCES; attendance++)
        vector_for_each (group, meeting->groups[attendance])
            page_wrap(page,
                      &(struct line){text("%s: %s", ranks_named(&group->ranks), group->label),
                                     attendance == ATTENDANCE_MISSING ? LOOK_WARNING : LOOK_PLAIN,
                                     group->ranks},
                      leads[attendance], width);
}

static void compose(struct page *page, const struct picture *picture, const struct request *request)
{
    meeting_list meetings = collective_progress(&picture->job);
    int64_t open = 0;
    vector_for_each (meeting, meetings) {
        add_meeting(page, meeting, request->width);
        open += meeting->is_open;
    }
    if (meetings.count == 0)
        page_say(page, "", "No collective has begun on any communicator that still exists.",
                 request->width);
    page->note = text_count(open, "open collective");
}

const struct view collectives_view = {
    "collectives", "Who has arrived at each collective, and who is missing", .compose = compose};
