/* Circular doubly linked lists whose links lie inside their items. */
#ifndef BASE_LIST_H
#define BASE_LIST_H

#include "libmpi/base/compiler.h"

struct list {
    struct list *next, *previous;
};

#define LIST_INITIALIZER(head)                                                                     \
    {                                                                                              \
        &(head), &(head)                                                                           \
    }

/* The body may remove `link`, but no other item. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `link` is a name being declared. */
#define list_for_each(link, head)                                                                  \
    for (struct list *link = (head)->next, *link##_next = (link)->next; (link) != (head);          \
         (link) = link##_next, link##_next = (link)->next)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void list_init(struct list *head)
{
    head->next = head->previous = head;
}

static inline bool list_is_empty(const struct list *head)
{
    return head->next == head;
}

static inline void list_append(struct list *head, struct list *link)
{
    link->next = head;
    link->previous = head->previous;
    head->previous->next = link;
    head->previous = link;
}

/* Leaves `link` an empty list, so removing it again is harmless. */
static inline void list_remove(struct list *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
    list_init(link);
}

/* Removes the first item of a list that is not empty. */
static inline struct list *list_take_first(struct list *head)
{
    struct list *link = head->next;
    head->next = link->next;
    head->next->previous = head;
    list_init(link);
    return link;
}

#endif
