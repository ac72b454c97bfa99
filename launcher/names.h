/* PMI-1's directory of services. */
#ifndef LAUNCHER_NAMES_H
#define LAUNCHER_NAMES_H

#include <stddef.h>

/* Answers a publish_name, unpublish_name or lookup_name. */
void names_serve(const char *line, char *reply, size_t size);

#endif
