/* Reads the command line of MVAPICH2's mpirun_rsh. */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "config.h"
#include "launcher/plan.h"
#include "launcher/slurm.h"

struct request {
    int ranks;
    const char *config;
};

static _Noreturn void show_help(void)
{
    puts(
        "Usage: mpirun_rsh [OPTION...] -np N -hostfile FILE [NAME=VALUE...] PROGRAM [ARGUMENT...]\n"
        "       mpirun_rsh [OPTION...] -np N HOST1 ... HOSTN [NAME=VALUE...] PROGRAM ...\n"
        "       mpirun_rsh [OPTION...] -config FILE -hostfile FILE [NAME=VALUE...]\n"
        "Runs an MPI job, as mpiexec does.\n\n"
        "  -np N                 start N ranks\n"
        "  -hostfile FILE        lines of HOST[:SLOTS][:HCA[:PORT]]\n"
        "  -config FILE          lines of -n N : PROGRAM [ARGUMENT...]\n"
        "  -ppn N                put N ranks on each host in turn\n"
        "  -launcher NAME        reach hosts by ssh, rsh or srun; also -ssh, -rsh\n"
        "  -export, -export-all  pass on the environment, which is always done\n"
        "  -show                 print the command, and run nothing\n"
        "  -h, -help             show this help\n"
        "  -v, -version          show the version");
    exit(0);
}

static void set_launcher(struct plan *plan, const char *name)
{
    bool is_srun = strcmp(name, "srun") == 0;
    if (!is_srun && strcmp(name, "ssh") != 0 && strcmp(name, "rsh") != 0)
        refuse("-launcher is '%s', not ssh, rsh or srun", name);
    plan->hydra_options.count = 0;
    if (is_srun && slurm_node_count() > 0)
        return;
    words_add(&plan->hydra_options, "-launcher");
    words_add(&plan->hydra_options, is_srun ? "slurm" : name);
}

static bool is(const char *option, const char *name)
{
    return strcmp(option + (option[1] == '-' ? 2 : 1), name) == 0;
}

static const char *value_of(char **words)
{
    if (!words[1])
        refuse("%s needs a value", words[0]);
    return words[1];
}

/* Returns how many words it took. */
static int read_option(struct plan *plan, struct request *request, char **words)
{
    const char *option = words[0];
    if (is(option, "h") || is(option, "help"))
        show_help();
    if (is(option, "v") || is(option, "version")) {
        puts("mpirun_rsh (" PACKAGE_NAME ") " PACKAGE_VERSION);
        exit(0);
    }
    if (is(option, "export") || is(option, "export-all"))
        return 1;
    if (is(option, "show")) {
        plan->only_show = true;
        return 1;
    }
    if (is(option, "ssh") || is(option, "rsh")) {
        set_launcher(plan, option + strspn(option, "-"));
        return 1;
    }
    if (is(option, "np") || is(option, "n"))
        request->ranks = whole_number(option, value_of(words), 1, MOST_RANKS);
    else if (is(option, "ppn"))
        plan->ranks_per_host = whole_number(option, value_of(words), 1, MOST_RANKS);
    else if (is(option, "hostfile"))
        hosts_add_file(&plan->hosts, value_of(words), HOSTS_WITH_ADAPTERS);
    else if (is(option, "config"))
        request->config = value_of(words);
    else if (is(option, "launcher"))
        set_launcher(plan, value_of(words));
    else
        refuse("unknown option '%s'; -help lists the options", option);
    return 2;
}

/* There is one word for each rank, or none, and a program must follow. */
static char **read_hosts(struct plan *plan, int ranks, char **words)
{
    for (int rank = 0; rank < ranks; rank++)
        if (!words[rank] || !words[rank + 1] || strpbrk(words[rank], "/="))
            return words;
    for (int rank = 0; rank < ranks; rank++)
        hosts_add_word(&plan->hosts, words[rank], "the command line", HOSTS_WITH_ADAPTERS);
    return words + ranks;
}

static void find_default_hosts(struct plan *plan)
{
    const char *batch_file = getenv("PBS_NODEFILE"), *home = getenv("HOME");
    char *own_file = formatted("%s/.mpirun_hosts", home ? home : "");
    if (!batch_file && access(own_file, F_OK) != 0)
        refuse("no hosts are named; give -hostfile FILE, or one host for each rank before the "
               "program");
    hosts_add_file(&plan->hosts, batch_file ? batch_file : own_file, HOSTS_WITH_ADAPTERS);
    free(own_file);
}

static char **read_assignments(struct environment *environment, char **words)
{
    for (; *words; words++) {
        size_t length = strcspn(*words, "=/");
        if (length == 0 || (*words)[length] != '=')
            break;
        words_add(&environment->assignments, *words);
    }
    return words;
}

static void read_config_line(struct plan *plan, char *line, const char *where)
{
    char *command = line;
    struct words head = words_split(strsep(&command, ":"), " \t");
    if (head.count == 0 && !command)
        return;
    struct words tail = words_split(command, " \t");
    struct program *program = plan_add_program(plan);
    if (tail.count > 0)
        program->arguments = read_assignments(&program->environment, tail.items);
    if (head.count != 2 ||
        (strcmp(head.items[0], "-n") != 0 && strcmp(head.items[0], "-np") != 0) ||
        !program->arguments || !program->arguments[0])
        refuse("%s: a line is -n N : PROGRAM [ARGUMENT...]", where);
    char *name = formatted("%s: the number of ranks", where);
    program->ranks = whole_number(name, head.items[1], 1, MOST_RANKS);
    free(name);
    free(head.items);
}

static void read_config(struct plan *plan, const char *path)
{
    struct words lines = words_read_lines(path);
    for (int index = 0; index < lines.count; index++) {
        char *where = formatted("%s, line %d", path, index + 1);
        read_config_line(plan, lines.items[index], where);
        free(where);
    }
    free(lines.items);
    if (plan->program_count == 0)
        refuse("'%s' names no program", path);
}

void plan_from_rsh_command_line(struct plan *plan, char **words)
{
    struct request request = {0};
    while (*words && words[0][0] == '-')
        words += read_option(plan, &request, words);
    if (!request.config == !request.ranks)
        refuse("give either -np N or -config FILE; -help shows the usage");
    if (plan->hosts.count == 0)
        words = read_hosts(plan, request.ranks, words);
    if (plan->hosts.count == 0 && slurm_node_count() == 0)
        find_default_hosts(plan);
    words = read_assignments(&plan->environment, words);

    if (request.config && *words)
        refuse("'%s' is left over: with -config, the file names the programs", *words);
    if (!request.config && !*words)
        refuse("no program is named; -help shows the usage");
    if (request.config)
        read_config(plan, request.config);
    else
        *plan_add_program(plan) = (struct program){.ranks = request.ranks, .arguments = words};
}
