/*
 * Processes of other jobs. Each gets a peer number, from the world's size upward, when this one
 * first hears of it, and keeps it. They are reached over TCP.
 */
#ifndef NET_OUTSIDERS_H
#define NET_OUTSIDERS_H

#include "libmpi/boot/boot.h"

/* Names a process in the same way everywhere. */
struct identity {
    uint64_t job;
    int64_t rank;
};

struct outsider {
    struct identity identity;
    int number;
    /* Communicators shared with it that have not been disconnected. With none, it may just end. */
    int64_t bonds;
    char card[BOOT_VALUE_SIZE]; /* how to reach it; empty until it has been introduced */
};

extern INTERNAL int outsider_count;

static inline bool is_outsider(int peer)
{
    return peer >= boot.size;
}

struct outsider *outsider_of(int peer);

struct identity identity_of(int peer);
/* -1 if it has no number here. */
int identity_find(struct identity identity);
/* For peers_admit, which keeps the table of peers in step. */
int outsiders_add(struct identity identity, int *peer);

void outsiders_stop(void);

#endif
