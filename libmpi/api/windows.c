#include "libmpi/api/windows.h"

#include "libmpi/api/arguments.h"
#include "libmpi/api/keyval.h"
#include "libmpi/rma/epoch.h"

_Static_assert(FLAVOR_CREATE == MPI_WIN_FLAVOR_CREATE && FLAVOR_SHARED == MPI_WIN_FLAVOR_SHARED,
               "flavors need no translation");
_Static_assert(LOCK_EXCLUSIVE == MPI_LOCK_EXCLUSIVE && LOCK_SHARED == MPI_LOCK_SHARED,
               "lock types need no translation");
_Static_assert(MODE_NOCHECK == MPI_MODE_NOCHECK && MODE_NOSUCCEED == MPI_MODE_NOSUCCEED,
               "assertions need no translation");

int api_win_shared_query(struct window *window, int rank, int64_t *size, int *unit, void **base)
{
    int64_t wide_unit;
    TRY(window_shared_query(window, rank, size, &wide_unit, base));
    return narrow("disp_unit", wide_unit, unit);
}

void api_win_get_name(const struct window *window, char *name, int *length)
{
    *length = (int)(stpcpy(name, window ? window->comm.name : "MPI_WIN_NULL") - name);
}

int api_win_set_attr(struct window *window, int handle, void *value)
{
    struct keyval *keyval;
    TRY(keyval_from_handle(KEYVAL_WINDOW, handle, &keyval));
    return attribute_set(&window->comm.attributes, &window_channel(window)->object, keyval, value);
}

int api_win_get_attr(struct window *window, int handle, void **value, bool *found)
{
    static int model = MPI_WIN_UNIFIED;
    *found = true;
    switch (handle) {
    case MPI_WIN_BASE:
        *value = window_self(window)->base;
        return 0;
    case MPI_WIN_SIZE:
        *value = &window_self(window)->size;
        return 0;
    case MPI_WIN_DISP_UNIT:
        *value = &window->narrow_unit;
        return 0;
    case MPI_WIN_CREATE_FLAVOR:
        *value = &window->flavor;
        return 0;
    case MPI_WIN_MODEL:
        *value = &model;
        return 0;
    default:
        *found = false;
    }
    struct keyval *keyval;
    TRY(keyval_from_handle(KEYVAL_WINDOW, handle, &keyval));
    *found = attribute_get(&window->comm.attributes, keyval, value);
    return 0;
}

int api_win_delete_attr(struct window *window, int handle)
{
    struct keyval *keyval;
    TRY(keyval_from_handle(KEYVAL_WINDOW, handle, &keyval));
    return attribute_delete(&window->comm.attributes, &window_channel(window)->object, keyval);
}
