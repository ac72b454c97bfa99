/* The datatype constructors' arguments as recipes, and recipes as MPI_Type_get_contents's. */
#ifndef API_TYPE_CONSTRUCTORS_H
#define API_TYPE_CONSTRUCTORS_H

#include "libmpi/api/mpi.h"
#include "libmpi/type/derived.h"

int api_type_dup(struct datatype *old, struct datatype **type);
int api_type_contiguous(int count, struct datatype *old, struct datatype **type);
int api_type_vector(int count, int length, int stride, struct datatype *old,
                    struct datatype **type);
int api_type_hvector(int count, int length, MPI_Aint stride, struct datatype *old,
                     struct datatype **type);
int api_type_indexed(int count, const int *lengths, const int *places, struct datatype *old,
                     struct datatype **type);
int api_type_hindexed(int count, const int *lengths, const MPI_Aint *places, struct datatype *old,
                      struct datatype **type);
int api_type_indexed_block(int count, int length, const int *places, struct datatype *old,
                           struct datatype **type);
int api_type_hindexed_block(int count, int length, const MPI_Aint *places, struct datatype *old,
                            struct datatype **type);
int api_type_struct(int count, const int *lengths, const MPI_Aint *places,
                    struct datatype **members, struct datatype **type);
int api_type_subarray(int dimensions, const int *sizes, const int *lengths, const int *starts,
                      int order, struct datatype *old, struct datatype **type);
int api_type_darray(int size, int rank, int dimensions, const int *sizes, const int *distributions,
                    const int *arguments, const int *grid, int order, struct datatype *old,
                    struct datatype **type);
int api_type_resized(struct datatype *old, MPI_Aint lower_bound, MPI_Aint extent,
                     struct datatype **type);

int api_type_get_envelope(const struct datatype *type, int *integers, int *addresses, int *types,
                          int *combiner);
int api_type_get_contents(const struct datatype *type, int max_integers, int max_addresses,
                          int max_types, int *integers, MPI_Aint *addresses, MPI_Datatype *types);

#endif
