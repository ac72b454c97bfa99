#include "mvdiag/watch/news.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mvdiag/model/words.h"
#include "mvdiag/view/report.h"
#include "mvdiag/watch/helper.h"
#include "mvdiag/watch/remark.h"

/* What is told as an error is not told again as something milder. */
static bool is_new(struct word_set *told, const struct finding *finding, const char *detail)
{
    bool added = word_set_add(told, text("%d %d %s", finding->kind, finding->severity, detail));
    for (int milder = (int)finding->severity + 1; milder <= SEVERITY_NOTE; milder++)
        word_set_add(told, text("%d %d %s", finding->kind, milder, detail));
    return added;
}

/* A straggler's places move as it works. */
static bool take(struct word_set *told, const struct finding *finding)
{
    bool is_news = false;
    vector_for_each (rank, finding->ranks)
        is_news |= is_new(told, finding, text("rank %" PRId64, *rank));
    if (finding->kind != FINDING_STRAGGLER)
        vector_for_each (citation, finding->sites)
            is_news |= is_new(told, finding, text("at %s", words_place(citation->site)));
    return is_news;
}

struct diagnosis news_take(struct word_set *told, const struct diagnosis *diagnosis,
                           enum severity least)
{
    struct diagnosis news = *diagnosis;
    news.findings.items = NULL;
    news.findings.count = 0;
    vector_for_each (finding, diagnosis->findings)
        if ((*finding)->severity <= least && take(told, *finding))
            *vector_add(news.findings) = *finding;
    return news;
}

/* A file, unlike a pipe, cannot fill while a hook does not read it. */
void news_notify(const char *command, const struct job *job, const struct diagnosis *news)
{
    int file = memfd_create("diagnosis", MFD_CLOEXEC);
    FILE *stream = file < 0 ? NULL : fdopen(file, "w");
    if (stream)
        report_write(stream, job, news);
    if (stream && fflush(stream) == 0 && lseek(file, 0, SEEK_SET) == 0)
        helper_start("the --notify command", (const char *[]){"/bin/sh", "-c", command, NULL},
                     file);
    else
        remark("cannot keep the diagnosis for the --notify command: %s", strerror(errno));
    if (stream)
        fclose(stream);
    else if (file >= 0)
        close(file);
}
