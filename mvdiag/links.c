/* mvdiag links */
#include "mvdiag/commands.h"
#include "mvdiag/load/load.h"
#include "mvdiag/view/json.h"
#include "mvdiag/view/link_report.h"

int command_links(const struct invocation *invocation)
{
    struct job job;
    const char *failure = load_job(invocation->folder, &job);
    if (failure)
        return give_up(failure);
    if (invocation->json)
        json_print_links(&job);
    else
        link_report_print(&job);
    return 0;
}
