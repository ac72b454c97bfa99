#include "launcher/words.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void *allocated(void *memory)
{
    if (!memory) {
        say("out of memory for the command line");
        exit(STATUS_FAILURE);
    }
    return memory;
}

char *formatted(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return allocated(length < 0 ? NULL : text);
}

void words_add(struct words *words, const char *word)
{
    words->items = allocated(reallocarray(words->items, words->count + 2, sizeof word));
    words->items[words->count++] = (char *)word;
    words->items[words->count] = NULL;
}

struct words words_split(char *text, const char *separators)
{
    struct words words = {0};
    for (const char *word; (word = strsep(&text, separators));)
        if (*word)
            words_add(&words, word);
    return words;
}

struct words words_read_lines(const char *path)
{
    char *text = NULL;
    size_t capacity = 0;
    FILE *file = fopen(path, "re");
    ssize_t length = file ? getdelim(&text, &capacity, '\0', file) : -1;
    if (!file || ferror(file))
        refuse("cannot read '%s': %s", path, strerror(errno));
    fclose(file);
    if (length > 0 && text[length - 1] == '\0')
        refuse("'%s' is not plain text; if it is UTF-16, save it as UTF-8", path);

    struct words lines = {0};
    for (char *line = text; length > 0 && *line;) {
        char *end = line + strcspn(line, "\r\n");
        char *next = end + (after_prefix(end, "\r\n") ? 2 : *end != '\0');
        *end = '\0';
        *strchrnul(line, '#') = '\0';
        /* Files that were joined have byte order marks on later lines too. */
        const char *unmarked = after_prefix(line, "\xef\xbb\xbf");
        words_add(&lines, unmarked ? unmarked : line);
        line = next;
    }
    return lines;
}

int whole_number(const char *name, const char *text, int least, int most)
{
    char *end;
    long long number = strtoll(text, &end, 10);
    if (end == text || *end || number < least || number > most)
        refuse("%s is '%s', not a whole number from %d to %d", name, text, least, most);
    return (int)number;
}

char *after_prefix(const char *text, const char *prefix)
{
    size_t length = strlen(prefix);
    return strncmp(text, prefix, length) == 0 ? (char *)text + length : NULL;
}
