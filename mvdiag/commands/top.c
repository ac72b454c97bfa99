/* mvdiag top */
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "mvdiag/commands/command.h"
#include "mvdiag/load/load.h"
#include "mvdiag/view/rank_table.h"
#include "mvdiag/view/report.h"
#include "mvdiag/view/screen.h"

/* The view stays with the job that it opened, even if a newer one appears. */
static char job_folder[PATH_MAX];

static void renew(struct picture *picture)
{
    memory_release_all();
    picture->failure = load_job(job_folder, &picture->job);
    if (!picture->failure)
        picture->diagnosis = diagnose(&picture->job);
}

static void print_once(const struct job *job, const struct diagnosis *diagnosis)
{
    printf("%s\n%s\n", report_heading(job), report_verdict(job, diagnosis));
    vector_for_each (problem, job->problems)
        puts(*problem);
    text_list lines = rank_table(job, 0, job->size, report_width());
    vector_for_each (line, lines)
        puts(*line);
}

static int run(const struct invocation *invocation)
{
    struct picture picture = {0};
    const char *failure = load_job(invocation->folder, &picture.job);
    if (failure)
        return give_up(failure);
    picture.diagnosis = diagnose(&picture.job);
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO)) {
        print_once(&picture.job, &picture.diagnosis);
        return 0;
    }
    snprintf(job_folder, sizeof job_folder, "%s", picture.job.folder);
    failure = screen_run(&picture, renew);
    return failure ? give_up(failure) : 0;
}

const struct command top_command = {
    .name = "top",
    .summary = "watch the verdict and a row for each rank",
    .examples = {"mvdiag top", "mvdiag top | less                 # one plain snapshot"},
    .run = run,
};
