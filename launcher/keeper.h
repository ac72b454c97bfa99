/*
 * The keeper is mpiexec's one child and the parent of all ranks. It is a process of its own so that
 * it can end the job when mpiexec is killed outright, and so that each rank is forked from a
 * process with a handful of descriptors, not three for every earlier rank.
 *
 * It leads a session, and that session is the job: whatever is in it is killed at the end. A
 * descendant that has started its own session, as the trace recorder does, is only waited for.
 */
#ifndef LAUNCHER_KEEPER_H
#define LAUNCHER_KEEPER_H

#include <signal.h>

#include "launcher/plan.h"

/* A rank's standard streams, by their numbers, and then its PMI socket. */
enum { RANK_PMI_SOCKET = 3, RANK_DESCRIPTORS };

struct keeper_event {
    enum {
        RANK_FORKED,     /* answers each keeper_start_rank; `value` is 0 or an errno */
        RANK_CANNOT_RUN, /* `value` is an errno; RANK_ENDED follows */
        RANK_ENDED,      /* `value` is a wait status */
        JOB_GONE,        /* answers keeper_finish */
    } kind;
    int rank, value;
};

/*
 * Call it before starting threads, with every signal that is passed on blocked. Ranks get
 * `rank_mask`, and the limits of now. Returns a socket that is readable when there are events, or
 * -1 with errno set.
 */
int keeper_start(const struct plan *plan, const sigset_t *rank_mask);

/*
 * The descriptors stay the caller's. False, with errno set, on failure. A rank from the job's size
 * upward is the mpiexec of a spawned job.
 */
bool keeper_start_rank(int rank, int application, const int descriptors[RANK_DESCRIPTORS]);

/* Signals the process group of every rank that is still there. */
void keeper_signal_ranks(int number);

/* Once no rank is left: has what remains of the job killed. */
void keeper_finish(void);

/* Returns 1 with an event, 0 if there is none now, and -1 if the keeper is no more. */
int keeper_next_event(struct keeper_event *event);

/* Waits for the keeper, and so for the recorder. If it was killed, ends the job in its place. */
void keeper_wait(void);

#endif
