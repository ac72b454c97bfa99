/* Adapters for those of the application's callbacks that C would call in another way. */
#ifndef FORTRAN_CALLBACKS_H
#define FORTRAN_CALLBACKS_H

#include "libmpi/fortran/binding.h"

typedef void fortran_procedure(void);

/* What C's callbacks get as their state. */
struct closure {
    fortran_procedure *procedures[3];
    MPI_Aint *state;
    MPI_Aint copy;
};

/* With `is_copied` the callbacks get the state's value, and otherwise the variable itself. */
int closure_new(fortran_procedure *first, fortran_procedure *second, fortran_procedure *third,
                MPI_Aint *state, bool is_copied, struct closure **closure);

/* The procedures are query, free and cancel. Freeing also frees the closure. */
MPI_Grequest_query_function fortran_grequest_query;
MPI_Grequest_free_function fortran_grequest_free;
MPI_Grequest_cancel_function fortran_grequest_cancel;

/* The procedures are read, write and extent. */
MPI_Datarep_conversion_function fortran_read, fortran_write;
MPI_Datarep_conversion_function_c fortran_read_c, fortran_write_c;
MPI_Datarep_extent_function fortran_datarep_extent;

#define FORTRAN_ADAPTER(name, type)                                                                \
    _Generic((type *)0, __typeof__(&fortran_##name) : fortran_##name, default : fortran_##name##_c)

/* False for MPI_CONVERSION_FN_NULL. */
bool fortran_converts(fortran_procedure *procedure);

#endif
