/* The names of functions and types, as their source spells them. */
#ifndef RECORDER_NAMES_H
#define RECORDER_NAMES_H

/* A C++ symbol or type, in memory of its own; or NULL. */
char *names_demangle(const char *name);

/* A function of C++ or of a Fortran module with its scope, in memory of its own; or NULL. */
char *names_qualified(const char *symbol);

#endif
