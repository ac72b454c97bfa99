/* The views that show what a command of the same name prints. */
#include "mvdiag/top/page.h"
#include "mvdiag/view/link_report.h"
#include "mvdiag/view/resource_report.h"
#include "mvdiag/view/stack_report.h"

static void add_report(struct page *page, text_list lines)
{
    vector_for_each (words, lines)
        page_add(page, LOOK_PLAIN, *words);
}

static void compose_stacks(struct page *page, const struct picture *picture,
                           const struct request *request)
{
    add_report(page, stack_report(&picture->job, request->width));
}

static void compose_resources(struct page *page, const struct picture *picture,
                              const struct request *request)
{
    add_report(page, resource_report(&picture->job, request->width));
}

static void compose_links(struct page *page, const struct picture *picture,
                          const struct request *request)
{
    add_report(page, link_report(&picture->job, request->width));
}

const struct view stacks_view = {"stacks", "All ranks' stacks, merged into one tree",
                                 .compose = compose_stacks};
const struct view resources_view = {"resources", "Vbufs and other pools, now and over time",
                                    .compose = compose_resources};
const struct view links_view = {"links", "Ports, connections and queue pairs",
                                .compose = compose_links};
