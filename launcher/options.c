/* Reads mpiexec's command line. The options are spelt as Hydra's, with one dash or two. */
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config.h"
#include "launcher/plan.h"
#include "libmpi/base/say.h"

enum { MOST_RANKS = 1 << 24 };

struct parser {
    char **words; /* those still to read; ends with NULL */
    const char *option;
    struct plan *plan;
    struct program *program;
    struct environment *environment; /* the one that the option is about */
};

#define refuse(...) (say(__VA_ARGS__), exit(STATUS_USAGE))

static void *allocated(void *memory)
{
    if (!memory) {
        say("out of memory for the command line");
        exit(STATUS_FAILURE);
    }
    return memory;
}

static char *take_value(struct parser *parser, const char *what)
{
    if (!*parser->words)
        refuse("%s needs %s", parser->option, what);
    return *parser->words++;
}

static int whole_number(const char *name, const char *text, int least, int most)
{
    char *end;
    long long number = strtoll(text, &end, 10);
    if (end == text || *end || number < least || number > most)
        refuse("%s is '%s', not a whole number from %d to %d", name, text, least, most);
    return (int)number;
}

static void set_ranks(struct parser *parser)
{
    const char *text = take_value(parser, "a number of ranks");
    parser->program->ranks = whole_number(parser->option, text, 1, MOST_RANKS);
}

static void set_folder(struct parser *parser)
{
    const char *name = take_value(parser, "a folder");
    char *folder = realpath(name, NULL);
    struct stat file;
    if (folder && stat(folder, &file) == 0 && !S_ISDIR(file.st_mode))
        refuse("%s: '%s' is not a folder", parser->option, name);
    if (!folder || access(folder, X_OK) != 0)
        refuse("%s: cannot enter '%s': %s", parser->option, name, strerror(errno));
    free(parser->program->folder);
    parser->program->folder = folder;
}

static void set_variable(struct parser *parser)
{
    char *text = take_value(parser, "a name and a value");
    if (text[0] == '\0' || text[0] == '=' || text[0] == '-')
        refuse("%s: '%s' does not name a variable", parser->option, text);
    if (!strchr(text, '=')) {
        const char *name = text, *value = take_value(parser, "a name and a value");
        size_t size = strlen(name) + strlen(value) + sizeof "=";
        text = allocated(malloc(size));
        snprintf(text, size, "%s=%s", name, value);
    }
    struct environment *environment = parser->environment;
    environment->assignments = allocated(
        reallocarray(environment->assignments, environment->assignment_count + 1, sizeof text));
    environment->assignments[environment->assignment_count++] = text;
}

static void inherit_all(struct parser *parser)
{
    parser->environment->inherit = INHERIT_ALL;
}

static void inherit_none(struct parser *parser)
{
    parser->environment->inherit = INHERIT_NONE;
}

static void inherit_listed(struct parser *parser)
{
    parser->environment->inherit = INHERIT_LISTED;
    parser->environment->listed = take_value(parser, "names joined by commas");
}

static void label_lines(struct parser *parser)
{
    parser->plan->label_lines = true;
}

static void show_version(struct parser *parser)
{
    (void)parser;
    puts("mpiexec (" PACKAGE_NAME ") " PACKAGE_VERSION);
    exit(0);
}

static void show_help(struct parser *parser);

static const struct option {
    const char *name, *alias;
    enum scope { ONE_PROGRAM, WHOLE_JOB } scope;
    void (*apply)(struct parser *parser);
    const char *values, *help;
} options[] = {
    {"n", "np", ONE_PROGRAM, set_ranks, "N", "start N ranks (default 1)"},
    {"wdir", NULL, ONE_PROGRAM, set_folder, "FOLDER", "run in FOLDER"},
    {"env", NULL, ONE_PROGRAM, set_variable, "NAME VALUE", "set a variable; also NAME=VALUE"},
    {"envlist", NULL, ONE_PROGRAM, inherit_listed, "A,B", "inherit only these variables"},
    {"envnone", NULL, ONE_PROGRAM, inherit_none, "", "inherit no variables"},
    {"envall", NULL, ONE_PROGRAM, inherit_all, "", "inherit all variables"},
    {"genv", NULL, WHOLE_JOB, set_variable, "NAME VALUE", "set a variable; also NAME=VALUE"},
    {"genvlist", NULL, WHOLE_JOB, inherit_listed, "A,B", "inherit only these variables"},
    {"genvnone", NULL, WHOLE_JOB, inherit_none, "", "inherit no variables"},
    {"genvall", NULL, WHOLE_JOB, inherit_all, "", "inherit all variables (default)"},
    {"l", "prepend-rank", WHOLE_JOB, label_lines, "", "begin each line of output with [RANK]"},
    {"h", "help", WHOLE_JOB, show_help, "", "show this help"},
    {"V", "version", WHOLE_JOB, show_version, "", "show the version"},
};

static void list_options(const char *heading, enum scope scope)
{
    printf("\n%s\n", heading);
    for (const struct option *option = options; option < options + ARRAY_LENGTH(options);
         option++) {
        if (option->scope != scope)
            continue;
        int width = printf("  -%s", option->name);
        if (option->alias)
            width += printf(", -%s", option->alias);
        printf(" %-*s%s\n", 23 - width, option->values, option->help);
    }
}

static void show_help(struct parser *parser)
{
    (void)parser;
    printf("Usage: %s [OPTION...] PROGRAM [ARGUMENT...] [: [OPTION...] PROGRAM ...]\n"
           "Runs an MPI job on this host.\n",
           program_invocation_short_name);
    list_options("Options for the program that follows:", ONE_PROGRAM);
    list_options("Options for the whole job:", WHOLE_JOB);
    printf("\nMPIEXEC_TIMEOUT=SECONDS ends the job after that time.\n\n"
           "Example: MV2_TRACE=1 %s -n 4 ./solver input.dat\n",
           program_invocation_short_name);
    exit(0);
}

static const struct option *find_option(const char *word)
{
    const char *name = word + (word[1] == '-' ? 2 : 1);
    for (const struct option *option = options; option < options + ARRAY_LENGTH(options); option++)
        if (strcmp(name, option->name) == 0 || (option->alias && strcmp(name, option->alias) == 0))
            return option;
    refuse("unknown option '%s'; --help lists the options", word);
}

static void read_options(struct parser *parser)
{
    while (*parser->words && parser->words[0][0] == '-') {
        parser->option = *parser->words++;
        if (strcmp(parser->option, "--") == 0)
            return;
        const struct option *option = find_option(parser->option);
        parser->environment =
            option->scope == WHOLE_JOB ? &parser->plan->environment : &parser->program->environment;
        option->apply(parser);
    }
}

/* Returns whether a colon, and so another program, follows. */
static bool read_program(struct parser *parser)
{
    struct plan *plan = parser->plan;
    parser->program = &plan->programs[plan->program_count++];
    parser->program->ranks = 1;
    read_options(parser);

    parser->program->arguments = parser->words;
    while (*parser->words && strcmp(*parser->words, ":") != 0)
        parser->words++;
    if (parser->words == parser->program->arguments)
        refuse("no program is named%s; --help shows the usage",
               plan->program_count > 1 ? " after ':'" : "");

    plan->size += parser->program->ranks;
    if (plan->size > MOST_RANKS)
        refuse("the job has more than %d ranks", MOST_RANKS);
    if (!*parser->words)
        return false;
    *parser->words++ = NULL;
    return true;
}

void plan_from_command_line(struct plan *plan, int count, char **words)
{
    *plan = (struct plan){.programs = allocated(calloc(count, sizeof(struct program)))};
    struct parser parser = {.words = words + 1, .plan = plan};
    while (read_program(&parser))
        continue;

    const char *timeout = getenv("MPIEXEC_TIMEOUT");
    if (timeout && *timeout)
        plan->timeout_seconds = whole_number("MPIEXEC_TIMEOUT", timeout, 0, INT_MAX);
}
