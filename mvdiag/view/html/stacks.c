/* The merged stacks as nested lists, which go a level deeper only where ranks part. */
#include "mvdiag/model/stack_tree.h"
#include "mvdiag/view/html/html.h"

void html_print_stacks(const struct job *job)
{
    puts("<p class=\"faint\">Outermost frame first. Where ranks part, the fewest come first.</p>\n"
         "<ul class=\"stacks\">");
    VECTOR(stack_forest) levels = {0}; /* what is left to print of each open list */
    *vector_add(levels) = stack_tree_of(job);
    while (levels.count) {
        stack_forest *rest = &levels.items[levels.count - 1];
        if (rest->count == 0) {
            puts(--levels.count ? "</ul></li>" : "</ul>");
            continue;
        }
        const struct stack_node *node = rest->items++;
        rest->count--;
        printf("<li><b>%s</b><br/>%s", ranks_named(&node->ranks), html_text(node->label));
        while (node->children.count == 1) {
            node = node->children.items;
            printf("<br/>\n%s", html_text(node->label));
        }
        puts(node->children.count ? "<ul>" : "</li>");
        if (node->children.count)
            *vector_add(levels) = node->children;
    }
}
