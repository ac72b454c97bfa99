/* mvdiag links */
#include "mvdiag/commands/command.h"
#include "mvdiag/load/load.h"
#include "mvdiag/view/json.h"
#include "mvdiag/view/link_report.h"

static int run(const struct invocation *invocation)
{
    struct job job;
    const char *failure = load_job(invocation->folder, &job);
    if (failure)
        return give_up(failure);
    if (option_value(invocation, "json"))
        json_print_links(&job);
    else
        link_report_print(&job);
    return 0;
}

const struct command links_command = {
    .name = "links",
    .summary = "list the ports, connections and queue pairs, trouble first",
    .options = {{"json", NULL, "print every port and link, for scripts"}},
    .examples = {"mvdiag links", "mvdiag links --json /scratch/mvtrace/4711"},
    .run = run,
};
