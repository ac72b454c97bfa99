/*
 * mvdiag-trial LIBRARY: a rank of the trial job. It loads the library by its path, so that no
 * other MPI can stand in for it.
 */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 2) {
        fputs("mvdiag-trial: this program is for 'mvdiag doctor' to run\n", stderr);
        return 2;
    }
    void *library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
    int (*init)(int *, char ***) = library ? dlsym(library, "MPI_Init") : NULL;
    int (*finalize)(void) = init ? dlsym(library, "MPI_Finalize") : NULL;
    if (!finalize) {
        fprintf(stderr, "%s\n", dlerror());
        return 1;
    }
    return init(NULL, NULL) != 0 || finalize() != 0;
}
