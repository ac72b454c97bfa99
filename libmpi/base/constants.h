/* Special values that the core understands. A front end translates its own ABI's to these. */
#ifndef BASE_CONSTANTS_H
#define BASE_CONSTANTS_H

enum {
    RANK_NULL = -1,
    RANK_ANY = -2,
    RANK_ROOT = -3,
    TAG_ANY = -1,
    TAG_LIMIT = 0x7fffffff, /* the largest legal tag */
    UNDEFINED = -32766,
};

#define IN_PLACE ((void *)-1)

enum thread_level { THREAD_SINGLE, THREAD_FUNNELED, THREAD_SERIALIZED, THREAD_MULTIPLE };

#endif
