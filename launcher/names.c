/* Services are in the store under keys with a blank, which no rank can put. Empty means gone. */
#include "launcher/names.h"

#include <stdio.h>

#include "launcher/store.h"
#include "libmpi/base/pmi_line.h"

void names_serve(const char *line, char *reply, size_t size)
{
    char key[PMI_VALUE_SIZE + 1] = " ", port[PMI_VALUE_SIZE];
    bool is_named = pmi_line_text(line, "service", key + 1, sizeof key - 1);
    const char *known = is_named ? store_get(key) : NULL;
    bool is_known = known && *known;
    if (pmi_line_has(line, "cmd", "publish_name")) {
        bool is_done = is_named && !is_known && pmi_line_text(line, "port", port, sizeof port) &&
                       store_put(key, port);
        snprintf(reply, size, "cmd=publish_result rc=%d", !is_done);
    } else if (pmi_line_has(line, "cmd", "unpublish_name")) {
        snprintf(reply, size, "cmd=unpublish_result rc=%d", !(is_known && store_put(key, "")));
    } else if (is_known) {
        snprintf(reply, size, "cmd=lookup_result rc=0 port=%s", known);
    } else {
        snprintf(reply, size, "cmd=lookup_result rc=1 msg=service_not_found");
    }
}
