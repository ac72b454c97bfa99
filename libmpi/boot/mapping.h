/* Which ranks share this host. */
#ifndef BOOT_MAPPING_H
#define BOOT_MAPPING_H

#define MAPPING_ONE_HOST "(vector,(0,1,1))"

/*
 * Reads a PMI_process_mapping, given boot.rank and boot.size. Sets boot.local_rank and
 * boot.local_size, and readies boot_local_rank_of and boot_rank_of_local.
 */
int mapping_read(const char *mapping);

/* Likewise, from this host's ranks joined by commas. */
int mapping_read_list(const char *ranks);

#endif
