/* Reads mpiexec's command line. The options are spelt as Hydra's, with one dash or two. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "config.h"
#include "launcher/plan.h"

enum { HELP_COLUMN = 24 };

struct parser {
    char **words; /* those still to read; ends with NULL */
    const char *option;
    struct plan *plan;
    struct program *program;
    struct environment *environment; /* the one that the option is about */
};

static char *take_value(struct parser *parser, const char *what)
{
    if (!*parser->words)
        refuse("%s needs %s", parser->option, what);
    return *parser->words++;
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
    if (!strchr(text, '='))
        text = formatted("%s=%s", text, take_value(parser, "a name and a value"));
    words_add(&parser->environment->assignments, text);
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

static void add_host_file(struct parser *parser)
{
    hosts_add_file(&parser->plan->hosts, take_value(parser, "a file"), HOSTS_PLAIN);
}

static void add_hosts(struct parser *parser)
{
    if (parser->plan->program_count > 1)
        refuse("%s is for the whole job, so it goes before the first program; ranks fill the hosts "
               "in order",
               parser->option);
    struct words names = words_split(allocated(strdup(take_value(parser, "hosts"))), ", ");
    if (names.count == 0)
        refuse("%s names no host", parser->option);
    for (int index = 0; index < names.count; index++)
        hosts_add_word(&parser->plan->hosts, names.items[index], parser->option, HOSTS_PLAIN);
    free(names.items);
}

static void set_ranks_per_host(struct parser *parser)
{
    const char *text = take_value(parser, "a number of ranks");
    parser->plan->ranks_per_host = whole_number(parser->option, text, 1, MOST_RANKS);
}

static void set_universe_size(struct parser *parser)
{
    const char *text = take_value(parser, "a number of processes");
    parser->plan->universe_size = whole_number(parser->option, text, 1, MOST_RANKS);
    words_add(&parser->plan->hydra_options, "-usize");
    words_add(&parser->plan->hydra_options, text);
}

static void only_show(struct parser *parser)
{
    parser->plan->only_show = true;
}

static void pass_flag(struct parser *parser)
{
    words_add(&parser->plan->hydra_options, parser->option + (parser->option[1] == '-'));
}

static void pass_value(struct parser *parser)
{
    pass_flag(parser);
    words_add(&parser->plan->hydra_options, take_value(parser, "a value"));
}

static void show_version(struct parser *parser)
{
    (void)parser;
    puts("mpiexec (" PACKAGE_NAME ") " PACKAGE_VERSION);
    exit(0);
}

static void show_help(struct parser *parser);

static const struct option {
    const char *names; /* joined by blanks */
    enum scope { ONE_PROGRAM, WHOLE_JOB, HYDRA_REMOTE, HYDRA_ALWAYS } scope;
    void (*apply)(struct parser *parser);
    const char *values, *help;
} options[] = {
    {"n np", ONE_PROGRAM, set_ranks, "N", "start N ranks (default: one for each slot)"},
    {"wdir", ONE_PROGRAM, set_folder, "FOLDER", "run in FOLDER"},
    {"env", ONE_PROGRAM, set_variable, "NAME VALUE", "set a variable; also NAME=VALUE"},
    {"envlist", ONE_PROGRAM, inherit_listed, "A,B", "inherit only these variables"},
    {"envnone", ONE_PROGRAM, inherit_none, "", "inherit no variables"},
    {"envall", ONE_PROGRAM, inherit_all, "", "inherit all variables"},
    {"genv", WHOLE_JOB, set_variable, "NAME VALUE", "set a variable; also NAME=VALUE"},
    {"genvlist", WHOLE_JOB, inherit_listed, "A,B", "inherit only these variables"},
    {"genvnone", WHOLE_JOB, inherit_none, "", "inherit no variables"},
    {"genvall", WHOLE_JOB, inherit_all, "", "inherit all variables (default)"},
    {"l prepend-rank", WHOLE_JOB, label_lines, "", "begin each line of output with [RANK]"},
    {"f hostfile machinefile", WHOLE_JOB, add_host_file, "FILE",
     "lines of HOST, HOST:N or HOST slots=N"},
    {"hosts host hostlist", WHOLE_JOB, add_hosts, "A,B:N", "run on these hosts"},
    {"ppn", WHOLE_JOB, set_ranks_per_host, "N", "put N ranks on each host in turn"},
    {"usize", WHOLE_JOB, set_universe_size, "N", "give N as MPI_UNIVERSE_SIZE"},
    {"show", WHOLE_JOB, only_show, "", "print the command, and run nothing"},
    {"h help", WHOLE_JOB, show_help, "", "show this help"},
    {"V version", WHOLE_JOB, show_version, "", "show the version"},
    {"launcher bootstrap", HYDRA_REMOTE, pass_value, "NAME", "reach hosts by ssh, rsh, slurm..."},
    {"launcher-exec bootstrap-exec", HYDRA_REMOTE, pass_value, "PROGRAM", "with this program"},
    {"iface", HYDRA_REMOTE, pass_value, "NAME", "the interface for Hydra's own traffic"},
    {"localhost", HYDRA_REMOTE, pass_value, "NAME", "how other hosts reach this one"},
    {"enable-x disable-x", HYDRA_REMOTE, pass_flag, "", "forward X11, or do not"},
    {"rmk", HYDRA_ALWAYS, pass_value, "NAME", "take the hosts from pbs, lsf, sge..."},
    {"bind-to binding map-by membind", HYDRA_ALWAYS, pass_value, "HOW", "pin ranks or memory"},
    {"prepend-pattern outfile-pattern errfile-pattern", HYDRA_ALWAYS, pass_value, "PATTERN",
     "label or redirect output"},
    {"print-all-exitcodes", HYDRA_ALWAYS, pass_flag, "", "list every rank's status"},
    {"disable-auto-cleanup", HYDRA_ALWAYS, pass_flag, "", "go on when a rank fails"},
    {"pmi-port", HYDRA_ALWAYS, pass_flag, "", "serve PMI on a port"},
    {"verbose", HYDRA_ALWAYS, pass_flag, "", "tell what Hydra does"},
};

static void list_options(const char *heading, enum scope scope)
{
    printf("\n%s\n", heading);
    for (const struct option *option = options; option < options + ARRAY_LENGTH(options);
         option++) {
        if (option->scope != scope)
            continue;
        int width = printf("  -");
        for (const char *next = option->names; *next; next++)
            width += *next == ' ' ? printf(", -") : printf("%c", *next);
        width += printf(" %s", option->values);
        if (width >= HELP_COLUMN)
            putchar('\n');
        printf("%*s%s\n", width < HELP_COLUMN ? HELP_COLUMN - width : HELP_COLUMN, "",
               option->help);
    }
}

static void show_help(struct parser *parser)
{
    (void)parser;
    printf("Usage: %s [OPTION...] PROGRAM [ARGUMENT...] [: [OPTION...] PROGRAM ...]\n"
           "Runs an MPI job: on this host by itself, on several through srun or Hydra.\n",
           program_invocation_short_name);
    list_options("Options for the program that follows:", ONE_PROGRAM);
    list_options("Options for the whole job:", WHOLE_JOB);
    list_options("Options for Hydra, if the job has other hosts:", HYDRA_REMOTE);
    list_options("Options for Hydra, which then runs the job even on this host:", HYDRA_ALWAYS);
    printf("\nMPIEXEC_TIMEOUT=SECONDS ends the job after that time.\n\n"
           "Example: MV2_TRACE=1 %s -n 4 ./solver input.dat\n",
           program_invocation_short_name);
    exit(0);
}

static bool is_among(const char *name, const char *names)
{
    for (size_t length; (length = strcspn(names, " ")); names += length + (names[length] == ' '))
        if (length == strlen(name) && strncmp(name, names, length) == 0)
            return true;
    return false;
}

static const struct option *find_option(const char *word)
{
    const char *name = word + (word[1] == '-' ? 2 : 1);
    for (const struct option *option = options; option < options + ARRAY_LENGTH(options); option++)
        if (is_among(name, option->names))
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
        parser->plan->needs_hydra |= option->scope == HYDRA_ALWAYS;
        option->apply(parser);
    }
}

/* Returns whether a colon, and so another program, follows. */
static bool read_program(struct parser *parser)
{
    struct plan *plan = parser->plan;
    parser->program = plan_add_program(plan);
    read_options(parser);

    parser->program->arguments = parser->words;
    while (*parser->words && strcmp(*parser->words, ":") != 0)
        parser->words++;
    if (parser->words == parser->program->arguments)
        refuse("no program is named%s; --help shows the usage",
               plan->program_count > 1 ? " after ':'" : "");

    if (!*parser->words)
        return false;
    *parser->words++ = NULL;
    return true;
}

void plan_from_command_line(struct plan *plan, char **words)
{
    struct parser parser = {.words = words, .plan = plan};
    while (read_program(&parser))
        continue;
}
