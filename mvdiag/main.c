/* The command line of mvdiag. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"
#include "mvdiag/commands.h"
#include "mvdiag/support/text.h"
#include "tracing/schema.h"

static const struct command {
    const char *name;
    int (*run)(const struct invocation *invocation);
    bool takes_json;
    const char *help;
} commands[] = {
    {"analyze", command_analyze, true, "say what is wrong with the job, root cause first"},
    {"links", command_links, true, "list the ports, connections and queue pairs, trouble first"},
    {"top", command_top, false, "watch the verdict and a row for each rank"},
};

int give_up(const char *why)
{
    fprintf(stderr, "mvdiag: %s\n", why);
    return EXIT_TROUBLE;
}

static const char *synopsis_of(const struct command *command)
{
    return text("%s%s [DIR]", command->name, command->takes_json ? " [--json]" : "");
}

static int show_help(void)
{
    puts("Usage: mvdiag COMMAND [DIR]\n"
         "Explains an MPI job, running or dead, from the logs that it writes with MV2_TRACE=1.\n");
    for (size_t index = 0; index < LENGTH_OF(commands); index++)
        printf("  %-24s%s\n", synopsis_of(&commands[index]), commands[index].help);
    puts("\nDIR is a job's folder, or a folder of jobs, of which the newest is taken.\n"
         "The default is $MV2_TRACE_DIR, then " LOG_DEFAULT_FOLDER ".\n"
         "analyze exits with 0 if it finds no error, 1 if it does, 2 if it cannot analyse.");
    return 0;
}

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0;
}

static int misused(const struct command *command, const char *what, const char *word)
{
    return give_up(
        text("%s '%s'; usage: mvdiag %s", what, text_made_safe(word), synopsis_of(command)));
}

static int run_command(const struct command *command, char **words)
{
    struct invocation invocation = {0};
    bool options_ended = false;
    for (; *words; words++) {
        if (options_ended || **words != '-') {
            if (invocation.folder)
                return misused(command, "a second folder,", *words);
            invocation.folder = *words;
        } else if (strcmp(*words, "--") == 0) {
            options_ended = true;
        } else if (command->takes_json && strcmp(*words, "--json") == 0) {
            invocation.json = true;
        } else {
            return asks_for_help(*words) ? show_help() : misused(command, "unknown option", *words);
        }
    }
    if (!invocation.folder) {
        const char *chosen = getenv("MV2_TRACE_DIR");
        invocation.folder = chosen && *chosen ? chosen : LOG_DEFAULT_FOLDER;
    }
    return command->run(&invocation);
}

static int dispatch(char **words)
{
    if (!*words)
        return give_up("no command given; try 'mvdiag analyze', or 'mvdiag --help'");
    if (asks_for_help(*words))
        return show_help();
    if (strcmp(*words, "--version") == 0) {
        puts(PACKAGE_STRING);
        return 0;
    }
    for (size_t index = 0; index < LENGTH_OF(commands); index++)
        if (strcmp(*words, commands[index].name) == 0)
            return run_command(&commands[index], words + 1);
    return give_up(text("unknown %s '%s'; 'mvdiag --help' lists the commands",
                        **words == '-' ? "option" : "command", text_made_safe(*words)));
}

int main(int argc, char **argv)
{
    /* Logs and JSON are UTF-8, whatever the reader's locale. */
    setlocale(LC_CTYPE, "C.UTF-8");
    int status = dispatch(argv + (argc > 0));
    if (fflush(stdout) != 0 || ferror(stdout))
        return give_up(text("cannot write the output: %s", strerror(errno)));
    return status;
}
