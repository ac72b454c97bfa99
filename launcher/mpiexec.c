/* mpiexec: reads the command line into a plan, and gives that to the engine that runs it. */
#include <fcntl.h>
#include <unistd.h>

#include "launcher/local_job.h"
#include "launcher/plan.h"
#include "launcher/program.h"

/* Otherwise the first descriptors that we open would be taken for the standard streams. */
static void fill_closed_streams(void)
{
    int descriptor;
    while ((descriptor = open("/dev/null", O_RDWR)) >= 0 && descriptor <= STDERR_FILENO)
        continue;
    if (descriptor >= 0)
        close(descriptor);
}

static int run_on_this_host(struct plan *plan)
{
    for (int index = 0; index < plan->program_count; index++) {
        int status = program_find(plan, &plan->programs[index]);
        if (status != 0)
            return status;
    }
    return local_job_run(plan);
}

int main(int count, char **words)
{
    static struct plan plan;
    fill_closed_streams();
    plan_from_command_line(&plan, count, words);
    return run_on_this_host(&plan);
}
