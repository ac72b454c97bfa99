/*
 * A file has lines of "[export] NAME = VALUE [# comment]". The value may be in quotes; nothing in
 * it is expanded. What is read never enters the environment.
 */
#include "libmpi/base/settings_source.h"

#include <ctype.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "libmpi/base/error.h"
#include "libmpi/base/settings_table.h"

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { LONGEST_NAME = 104 };

struct file_line {
    struct assignment assignment;
    struct file_line *earlier;
    char text[];
};

static struct file_line *latest, *latest_override;

static char *skip_blanks(char *text)
{
    return text + strspn(text, BLANKS);
}

static char *skip_prefix(char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : text;
}

/* Cuts the value out of what follows the '='. Returns NULL, or what is wrong. */
static const char *parse_value(char *text, const char **value)
{
    char *start = skip_blanks(text), *end;
    if (*start == '"' || *start == '\'') {
        end = strchr(start + 1, *start);
        if (!end)
            return "a quote is not closed";
        char next = *skip_blanks(end + 1);
        if (next && next != '#')
            return "there is text after the closing quote";
        start++;
    } else {
        for (end = start; *end && !(*end == '#' && isblank((unsigned char)end[-1]));)
            end++;
    }
    *end = '\0';
    *value = start;
    return NULL;
}

static const char *parse_line(char *text, struct assignment *assignment)
{
    char *after_export = skip_prefix(text, "export");
    char *name = isblank((unsigned char)*after_export) ? skip_blanks(after_export) : text;
    char *end = name;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    char *sign = skip_blanks(end);
    if (end == name || *sign != '=')
        return "NAME=VALUE was expected";
    const char *fault = parse_value(sign + 1, &assignment->value);
    *end = '\0';
    assignment->name = name;
    return fault;
}

static int add_line(const char *path, int number, char *text)
{
    text = skip_blanks(skip_prefix(text, BYTE_ORDER_MARK));
    if (!*text || *text == '#')
        return 0;
    size_t size = strlen(text) + 1, origin_size = strlen(path) + sizeof ":2147483647: ";
    struct file_line *line = malloc(sizeof *line + size + origin_size);
    if (!line)
        return error_no_memory(path);
    snprintf(line->text + size, origin_size, "%s:%d: ", path, number);
    line->assignment.origin = line->text + size;
    const char *fault = parse_line(memcpy(line->text, text, size), &line->assignment);
    if (fault) {
        free(line);
        return error_new(ERR_ARG, "%s:%d: %s in \"%.100s\"", path, number, fault, text);
    }
    line->earlier = latest;
    latest = line;
    return 0;
}

static int add_lines(const char *path, char *text)
{
    for (int number = 1; *text; number++) {
        char *end = text + strcspn(text, "\r\n");
        char *next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        TRY(add_line(path, number, text));
        text = next;
    }
    return 0;
}

int settings_source_read(const char *path)
{
    FILE *file = fopen(path, "re");
    char *text = NULL;
    size_t room = 0;
    ssize_t size = file ? getdelim(&text, &room, '\0', file) : -1;
    int error = 0;
    if (size < 0 && !(file && feof(file)))
        error = error_new(ERR_ARG, "cannot read the settings in %s: %s", path, strerror(errno));
    else if (size > 0 && text[size - 1] == '\0')
        error = error_new(ERR_ARG, "%s has a zero byte; save it as plain text in UTF-8", path);
    else if (size > 0)
        error = add_lines(path, text);
    free(text);
    if (file)
        fclose(file);
    return error;
}

static void drop_first(struct file_line **lines)
{
    struct file_line *first = *lines;
    *lines = first->earlier;
    free(first);
}

void settings_source_forget_files(void)
{
    while (latest)
        drop_first(&latest);
}

int settings_source_override(const char *name, const char *value)
{
    size_t size = strlen(value) + 1;
    struct file_line *line = malloc(sizeof *line + size);
    if (!line)
        return error_no_memory(name);
    line->assignment = (struct assignment){name, memcpy(line->text, value, size), "MPI_T: "};
    line->earlier = latest_override;
    latest_override = line;
    return 0;
}

void settings_source_withdraw(void)
{
    drop_first(&latest_override);
}

struct assignment settings_source_find(const char *name)
{
    for (const struct file_line *line = latest_override; line; line = line->earlier)
        if (strcmp(line->assignment.name, name) == 0)
            return line->assignment;
    const char *value = getenv(name);
    for (const struct file_line *line = latest; line && !value; line = line->earlier)
        if (strcmp(line->assignment.name, name) == 0)
            return line->assignment;
    return (struct assignment){name, value, ""};
}

void settings_source_each(void (*visit)(const struct assignment *assignment, void *data),
                          void *data)
{
    for (char **entry = environ; entry && *entry; entry++) {
        const char *sign = strchr(*entry, '=');
        if (!sign || strncmp(*entry, SETTING_PREFIX, strlen(SETTING_PREFIX)) != 0)
            continue;
        char name[LONGEST_NAME + 1];
        snprintf(name, sizeof name, "%.*s", (int)(sign - *entry), *entry);
        visit(&(struct assignment){name, sign + 1, ""}, data);
    }
    for (const struct file_line *line = latest; line; line = line->earlier)
        if (settings_source_find(line->assignment.name).origin == line->assignment.origin)
            visit(&line->assignment, data);
}
