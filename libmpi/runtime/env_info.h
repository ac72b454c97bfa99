/* MV2_SHOW_ENV_INFO: the job's host, ports and settings, on standard error. */
#ifndef RUNTIME_ENV_INFO_H
#define RUNTIME_ENV_INFO_H

/* Call once the transports have put their ports on the board. */
void env_info_show(void);

#endif
