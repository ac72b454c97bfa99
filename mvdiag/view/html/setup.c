/* Where the job ran, and with which settings. */
#include <string.h>

#include "mvdiag/view/html/html.h"

enum { HOSTS_UNFOLDED = 8 };

static const char *networks_of(const struct rank *rank)
{
    const char *words = NULL;
    vector_for_each (port, rank->ports) {
        const char *one =
            text("%s (%s)", port->device, port->link_layer ? port->link_layer : "an unknown kind");
        words = words ? text("%s, %s", words, one) : one;
    }
    return words ? words : "none";
}

static int by_first_rank(const void *a, const void *b)
{
    return compare_numbers(((const struct rank_group *)a)->ranks.items[0],
                           ((const struct rank_group *)b)->ranks.items[0]);
}

static void print_hosts(const struct job *job)
{
    tally hosts = {0};
    vector_for_each (log, job->logs)
        tally_add(&hosts,
                  text("%s\n%s\n%s\n%s", (*log)->host, networks_of(*log), (*log)->version,
                       (*log)->program ? (*log)->program : ""),
                  (*log)->rank);
    rank_groups groups = tally_groups(&hosts);
    vector_sort(groups, by_first_rank);
    printf("<details%s><summary>Hosts</summary><table>\n",
           groups.count <= HOSTS_UNFOLDED ? " open=\"\"" : "");
    html_print_row("th", "Host", "Ranks", "Processors", "Network", "Library", "Program", NULL);
    vector_for_each (group, groups) {
        const struct rank *rank = job->ranks[group->ranks.items[0]];
        html_print_row("td", rank->host, ranks_as_ranges(&group->ranks),
                       rank->processors == NONE ? "" : text_number(rank->processors),
                       networks_of(rank), rank->version, rank->program ? rank->program : "", NULL);
    }
    puts("</table></details>");
}

static int by_label(const void *a, const void *b)
{
    return strcmp(((const struct rank_group *)a)->label, ((const struct rank_group *)b)->label);
}

static void print_settings(const struct job *job, bool defaults)
{
    tally settings = {0};
    vector_for_each (log, job->logs)
        vector_for_each (setting, (*log)->settings)
            if ((setting->is_default == 1) == defaults)
                tally_add(&settings, text("%s\n%s", setting->name, setting->value), (*log)->rank);
    rank_groups groups = tally_groups(&settings);
    if (groups.count == 0)
        return;
    vector_sort(groups, by_label);
    puts(defaults ? "<details><summary>Settings left at their defaults</summary><table>"
                  : "<details open=\"\"><summary>Settings that were given</summary><table>");
    html_print_row("th", "Setting", "Value", "Ranks", NULL);
    vector_for_each (group, groups) {
        int name_length = (int)strcspn(group->label, "\n");
        html_print_row(
            "td", text("%.*s", name_length, group->label), group->label + name_length + 1,
            (int64_t)group->ranks.count == job->size ? "all" : ranks_as_ranges(&group->ranks),
            NULL);
    }
    puts("</table></details>");
}

void html_print_setup(const struct job *job)
{
    print_hosts(job);
    print_settings(job, false);
    print_settings(job, true);
}
