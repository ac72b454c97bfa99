#include "tracing/recorder/database.h"

#include <stdio.h>
#include <string.h>

#include "tracing/recorder/schema_text.h"
#include "tracing/schema.h"

enum { PAGE_BYTES = 1024 }; /* every table takes a page, and most hold a few rows */

/* The bytes of an empty log. */
static unsigned char *blank;
static sqlite3_int64 blank_size;

static bool check(struct database *database, int status)
{
    if (!database->status && status != SQLITE_ROW && status != SQLITE_DONE)
        database->status = status;
    return !database->status;
}

static void run(struct database *database, const char *statements)
{
    if (!database->status)
        check(database, sqlite3_exec(database->handle, statements, NULL, NULL, NULL));
}

static void create_schema(struct database *database)
{
    char header[128];
    snprintf(header, sizeof header,
             "PRAGMA page_size = %d; PRAGMA application_id = %d; PRAGMA user_version = %d",
             PAGE_BYTES, LOG_APPLICATION_ID, LOG_FORMAT);
    run(database, header);
    run(database, schema_text);
    if (!database->status)
        blank = sqlite3_serialize(database->handle, "main", &blank_size, 0);
}

static void copy_blank(struct database *database)
{
    unsigned char *copy = sqlite3_malloc64(blank_size);
    if (!copy) {
        check(database, SQLITE_NOMEM);
        return;
    }
    memcpy(copy, blank, blank_size);
    check(database,
          sqlite3_deserialize(database->handle, "main", copy, blank_size, blank_size,
                              SQLITE_DESERIALIZE_FREEONCLOSE | SQLITE_DESERIALIZE_RESIZEABLE));
}

void database_open(struct database *database)
{
    *database = (struct database){0};
    int flags = SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX;
    if (!check(database, sqlite3_open_v2(":memory:", &database->handle, flags, NULL)))
        return;
    if (blank)
        copy_blank(database);
    else
        create_schema(database);
    run(database, "PRAGMA journal_mode = OFF; BEGIN");
}

void database_close(struct database *database)
{
    sqlite3_finalize(database->insert);
    sqlite3_close(database->handle);
}

static void prepare_insert(struct database *database, const char *table, size_t count)
{
    sqlite3_finalize(database->insert);
    database->insert = NULL;
    database->insert_table = table;

    /* A board may repeat a key, and that must not cost the log. */
    sqlite3_str *builder = sqlite3_str_new(database->handle);
    sqlite3_str_appendf(builder, "INSERT OR REPLACE INTO %s VALUES (?", table);
    while (--count)
        sqlite3_str_appendall(builder, ",?");
    sqlite3_str_appendall(builder, ")");
    char *statement = sqlite3_str_finish(builder);
    check(database, statement
                        ? sqlite3_prepare_v2(database->handle, statement, -1, &database->insert, 0)
                        : SQLITE_NOMEM);
    sqlite3_free(statement);
}

void database_insert(struct database *database, const char *table, const struct value *values,
                     size_t count)
{
    if (!database->status && database->insert_table != table)
        prepare_insert(database, table, count);
    if (database->status)
        return;
    for (int column = 1; column <= (int)count; column++, values++) {
        if (values->type == VALUE_INTEGER)
            sqlite3_bind_int64(database->insert, column, values->integer);
        else if (values->type == VALUE_TEXT)
            sqlite3_bind_text(database->insert, column, values->text, -1, SQLITE_STATIC);
        else
            sqlite3_bind_null(database->insert, column);
    }
    check(database, sqlite3_step(database->insert));
    sqlite3_reset(database->insert);
}

void database_update(struct database *database, const char *statement, int64_t parameter)
{
    sqlite3_stmt *update;
    if (database->status ||
        !check(database, sqlite3_prepare_v2(database->handle, statement, -1, &update, NULL)))
        return;
    sqlite3_bind_int64(update, 1, parameter);
    check(database, sqlite3_step(update));
    sqlite3_finalize(update);
}

static void commit(struct database *database)
{
    if (!database->status && !sqlite3_get_autocommit(database->handle))
        run(database, "COMMIT");
}

int64_t database_size(struct database *database)
{
    commit(database);
    sqlite3_int64 size = 0;
    if (!database->status)
        sqlite3_serialize(database->handle, "main", &size, SQLITE_SERIALIZE_NOCOPY);
    return max64(size, 0);
}

const char *database_save(struct database *database, const struct folder *folder, const char *name)
{
    commit(database);
    if (database->status)
        return sqlite3_errstr(database->status);
    sqlite3_int64 size;
    unsigned char *bytes = sqlite3_serialize(database->handle, "main", &size, 0);
    if (!bytes)
        return sqlite3_errstr(SQLITE_NOMEM);
    int error = folder_replace(folder, name, bytes, (size_t)size);
    sqlite3_free(bytes);
    return error ? strerror(error) : NULL;
}
