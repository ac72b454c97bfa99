#include "launcher/program.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libmpi/base/say.h"

static const char *assigned_path(const struct environment *environment, const char *otherwise)
{
    for (int index = environment->assignment_count - 1; index >= 0; index--)
        if (strncmp(environment->assignments[index], "PATH=", strlen("PATH=")) == 0)
            return environment->assignments[index] + strlen("PATH=");
    return otherwise;
}

/* Tries BASE/FOLDER/NAME, from its last absolute part on. `problem` keeps the most telling errno.
 */
static char *try_path(const char *base, const char *folder, int folder_length, const char *name,
                      int *problem)
{
    char *path;
    int length;
    if (name[0] == '/')
        length = asprintf(&path, "%s", name);
    else if (folder_length == 0)
        length = asprintf(&path, "%s/%s", base, name);
    else if (folder[0] == '/')
        length = asprintf(&path, "%.*s/%s", folder_length, folder, name);
    else
        length = asprintf(&path, "%s/%.*s/%s", base, folder_length, folder, name);
    if (length < 0) {
        *problem = ENOMEM;
        return NULL;
    }

    struct stat file;
    if (stat(path, &file) == 0) {
        if (S_ISREG(file.st_mode) && access(path, X_OK) == 0)
            return path;
        *problem = S_ISDIR(file.st_mode) ? EISDIR : EACCES;
    } else if (errno == EACCES && folder_length == 0) {
        *problem = EACCES;
    }
    free(path);
    return NULL;
}

int program_find(const struct plan *plan, struct program *program)
{
    char own_folder[PATH_MAX];
    const char *here = getcwd(own_folder, sizeof own_folder) ? own_folder : ".";
    const char *base = program->folder ? program->folder : here;
    const char *name = program->arguments[0];
    const char *folders =
        assigned_path(&program->environment, assigned_path(&plan->environment, getenv("PATH")));
    if (!folders)
        folders = "/usr/local/bin:/usr/bin:/bin";

    int problem = ENOENT;
    while (!strchr(name, '/') && *folders && !program->path) {
        int length = (int)strcspn(folders, ":");
        program->path = try_path(base, folders, length, name, &problem);
        folders += length + (folders[length] == ':');
    }
    if (!program->path)
        program->path = try_path(base, "", 0, name, &problem);
    if (!program->path)
        program->path = try_path(here, "", 0, name, &problem);
    if (program->path)
        return 0;
    say("cannot run '%s': %s", name, strerror(problem));
    return problem == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_RUN;
}

static bool is_listed(const char *assignment, const char *list)
{
    size_t wanted = strcspn(assignment, "=");
    while (*(list += strspn(list, ", "))) {
        size_t length = strcspn(list, ", ");
        if (length == wanted && strncmp(list, assignment, length) == 0)
            return true;
        list += length;
    }
    return false;
}

static bool inherit(const struct environment *environment)
{
    if (environment->inherit == INHERIT_UNSAID || environment->inherit == INHERIT_ALL)
        return true;
    static char *nothing[] = {NULL};
    char **inherited = environ;
    environ = nothing;
    for (; environment->inherit == INHERIT_LISTED && *inherited; inherited++)
        if (is_listed(*inherited, environment->listed) && putenv(*inherited) != 0)
            return false;
    return true;
}

static bool assign(const struct environment *environment)
{
    for (int index = 0; index < environment->assignment_count; index++)
        if (putenv(environment->assignments[index]) != 0)
            return false;
    return true;
}

static bool describe_rank(int rank, int size, int pmi_socket)
{
    const struct {
        const char *name;
        int value;
    } variables[] = {
        {"PMI_FD", pmi_socket},
        {"PMI_RANK", rank},
        {"PMI_SIZE", size},
        {"MV2_COMM_WORLD_RANK", rank},
        {"MV2_COMM_WORLD_SIZE", size},
        {"MV2_COMM_WORLD_LOCAL_RANK", rank},
        {"MV2_COMM_WORLD_LOCAL_SIZE", size},
        {"MPI_LOCALRANKID", rank},
        {"MPI_LOCALNRANKS", size},
    };
    for (size_t index = 0; index < ARRAY_LENGTH(variables); index++) {
        char text[16];
        snprintf(text, sizeof text, "%d", variables[index].value);
        if (setenv(variables[index].name, text, true) != 0)
            return false;
    }
    return true;
}

void program_execute(const struct plan *plan, const struct program *program, int rank,
                     int pmi_socket)
{
    const struct environment *own = &program->environment;
    if (!inherit(own->inherit == INHERIT_UNSAID ? &plan->environment : own))
        return;
    if (program->folder && (chdir(program->folder) != 0 || setenv("PWD", program->folder, true)))
        return;
    /* Unlike execv, execvp hands a script with no #! line to the shell. */
    if (assign(&plan->environment) && assign(own) && describe_rank(rank, plan->size, pmi_socket))
        execvp(program->path, program->arguments);
}
