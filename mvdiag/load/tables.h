/* Which columns of the log fill which fields of the model. */
#ifndef MVDIAG_LOAD_TABLES_H
#define MVDIAG_LOAD_TABLES_H

#include "mvdiag/load/database.h"

extern const struct table process_table, site_table, thread_table, frame_table, operation_table,
    ledger_table, communicator_table, member_table, pool_table, incident_table, heartbeat_table,
    setting_table, port_table, link_table, unquiet_link_table;
extern const struct table handle_table, headroom_table;

/* As the logs spell it. */
const char *handle_kind_name(enum handle_kind kind);

/* Its parameter is the kind of event. */
extern const struct table event_table;
/* Its parameter is the number of the first event that is wanted. */
extern const struct table passage_table;
/* Its parameter is the ring. */
extern const struct table history_table;
extern const struct table caller_table, ending_table;

#endif
