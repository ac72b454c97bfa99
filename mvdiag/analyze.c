/* mvdiag analyze */
#include "mvdiag/commands.h"
#include "mvdiag/load/load.h"
#include "mvdiag/view/json.h"
#include "mvdiag/view/report.h"

int command_analyze(const struct invocation *invocation)
{
    struct job job;
    const char *failure = load_job(invocation->folder, &job);
    if (failure)
        return give_up(failure);
    struct diagnosis diagnosis = diagnose(&job);
    if (invocation->json)
        json_print_diagnosis(&job, &diagnosis);
    else
        report_print(&job, &diagnosis);
    return diagnosis_has_error(&diagnosis) ? 1 : 0;
}
