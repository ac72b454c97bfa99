/* Reading one log file, which may hold anything at all. Nothing is written and no lock is taken. */
#ifndef MVDIAG_LOAD_DATABASE_H
#define MVDIAG_LOAD_DATABASE_H

#include "mvdiag/model/job.h"

struct database {
    struct sqlite3 *handle;
    struct reader *reader; /* which owns the handle, or NULL */
    int64_t job_size;      /* peers must be below it */
    bool has_outsiders; /* or are of another job: such a row is left out, but see COLUMN_ANY_PEER */
    bool row_has_outsider;
    const char *problem; /* the first failure, to follow the file's name; later reads do nothing */
    bool too_new;
};

enum column_type {
    COLUMN_NUMBER,   /* int64_t; NULL and negative values become NONE */
    COLUMN_PEER,     /* the same, and below job_size */
    COLUMN_ANY_PEER, /* the same, but the row of an outsider stays, for outsiders_remove */
    COLUMN_RAW,      /* int64_t of any value; NULL becomes 0 */
    COLUMN_WIDE,     /* the same, but NULL becomes NONE */
    COLUMN_TEXT,     /* const char *, made safe */
    COLUMN_NAME,     /* the same, and never NULL */
    COLUMN_WORD,     /* an enum: the index in `words`, or 0 */
};

struct column {
    const char *name;
    enum column_type type;
    size_t offset;
    const char *const *words;
    size_t word_count;
};

struct table {
    const char *source; /* what follows FROM; it may hold one parameter */
    size_t row_size;
    const struct column *columns; /* up to one without a name */
};

/* Close it afterwards, even if it has a problem. */
void database_open(struct database *database, const char *path);
void database_close(struct database *database);

/* Appends a table's rows to a vector. `parameter` may be NULL. */
#define database_read(database, table, parameter, vector)                                          \
    ((vector).items = database_rows(database, table, parameter, (vector).items, &(vector).count))

void *database_rows(struct database *database, const struct table *table, const char *parameter,
                    void *items, size_t *count);

#endif
