/* Reporting a crash, without changing whether or how the process dies. */
#ifndef RUNTIME_FATAL_SIGNALS_H
#define RUNTIME_FATAL_SIGNALS_H

/* Needs the board. Also applies MV2_DEBUG_CORESIZE. */
void fatal_signals_start(void);
/* Puts back the earlier handlers, except where the application has since set its own. */
void fatal_signals_stop(void);

#endif
