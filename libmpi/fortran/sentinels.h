/*
 * Fortran's special arguments, such as MPI_IN_PLACE, are variables known by their address: in
 * common blocks for mpif.h and `use mpi`, and in a module for mpi_f08. The names and layouts are
 * MPICH's. A program may hold its own copy of any, which the loader then gives this library too.
 */
#ifndef FORTRAN_SENTINELS_H
#define FORTRAN_SENTINELS_H

#include "libmpi/fortran/binding.h"

extern EXPORT struct first_block {
    int bottom, in_place;
    MPI_Status status_ignore;
} mpipriv1_;
extern EXPORT struct second_block {
    MPI_Status statuses_ignore;
    int errcodes_ignore;
} mpipriv2_;
extern EXPORT struct character_block {
    char argvs_null, argv_null;
} mpiprivc_;
extern EXPORT int mpifcmb5_, mpifcmb9_, mpifcmba_; /* unweighted, weights empty, automatic buffer */

extern EXPORT int MPIR_F08_MPI_BOTTOM, MPIR_F08_MPI_IN_PLACE;
extern EXPORT MPI_Status MPIR_F08_MPI_STATUS_IGNORE_OBJ, MPIR_F08_MPI_STATUSES_IGNORE_OBJ;

#define OF_MODULE(name) f08_##name __asm__("__mpi_f08_link_constants_MOD_mpi_" #name)
extern EXPORT int OF_MODULE(unweighted), OF_MODULE(weights_empty), OF_MODULE(errcodes_ignore),
    OF_MODULE(buffer_automatic);
extern EXPORT char OF_MODULE(argv_null), OF_MODULE(argvs_null);

/* Each of these gives C's special value for Fortran's, and anything else as it is. */

void *fortran_address(void *address);
MPI_Status *fortran_status(MPI_Status *status);
int *fortran_weights(int *weights);
int *fortran_error_codes(int *codes);
bool fortran_means_no_arguments(const char *arguments);

/* The other way, for mpi_f08. */
void *fortran_detached(void *buffer);

#endif
