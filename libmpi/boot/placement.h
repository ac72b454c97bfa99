/* Which ranks share this host. */
#ifndef BOOT_PLACEMENT_H
#define BOOT_PLACEMENT_H

#define PLACEMENT_ONE_HOST "(vector,(0,1,1))"

/*
 * Reads a PMI_process_mapping, given boot.rank and boot.size. Sets boot.local_rank and
 * boot.local_size, and readies boot_local_rank_of and boot_rank_of_local.
 */
int placement_set(const char *mapping);

#endif
