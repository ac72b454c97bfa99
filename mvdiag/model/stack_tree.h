/* The stacks of a job's threads, merged from the outermost frame inward. */
#ifndef MVDIAG_MODEL_STACK_TREE_H
#define MVDIAG_MODEL_STACK_TREE_H

#include "mvdiag/model/job.h"

enum stack_node_kind {
    NODE_FRAME,
    NODE_UNKNOWN_CALLERS, /* stands for frames that the log does not hold */
    NODE_END,             /* the only kind of leaf: what the threads do there */
};

typedef VECTOR(struct stack_node) stack_forest; /* those of the fewest ranks come first */

struct stack_node {
    enum stack_node_kind kind;
    const struct site *site;  /* of a frame */
    const char *state, *call; /* of an end. The call is the current or latest one, or NULL. */
    const char *label;
    rank_list ranks; /* tidy; a rank with several threads may be under several children */
    int64_t threads;
    stack_forest children;
};

/* Leaves out threads of which nothing is known, unless the rank has no other. */
stack_forest stack_tree_of(const struct job *job);

#endif
