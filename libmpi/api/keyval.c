#include "libmpi/api/keyval.h"

#include "libmpi/api/call.h"
#include "libmpi/api/error_codes.h"
#include "libmpi/api/handle.h"
#include "libmpi/base/constants.h"
#include "libmpi/boot/boot.h"

static const struct {
    enum handle_kind owner;
    const char *owners;
} kinds[] = {
    [KEYVAL_COMM] = {HANDLE_COMM, "communicators"},
    [KEYVAL_DATATYPE] = {HANDLE_DATATYPE, "datatypes"},
    [KEYVAL_WINDOW] = {HANDLE_WIN, "windows"},
};

/* Every communicator has these. One whose value is unknown is not set. */
static const struct predefined {
    const char *name;
    int *value;
    int handle;
    bool negative_is_unknown;
} predefined[] = {
    {"MPI_TAG_UB", &(int){TAG_LIMIT}, MPI_TAG_UB, false},
    {"MPI_HOST", &(int){MPI_PROC_NULL}, MPI_HOST, false},
    {"MPI_IO", &(int){MPI_ANY_SOURCE}, MPI_IO, false},
    {"MPI_WTIME_IS_GLOBAL", &(int){0}, MPI_WTIME_IS_GLOBAL, false},
    {"MPI_UNIVERSE_SIZE", &boot.universe_size, MPI_UNIVERSE_SIZE, true},
    {"MPI_LASTUSEDCODE", &error_last_used_code, MPI_LASTUSEDCODE, false},
    {"MPI_APPNUM", &boot.application, MPI_APPNUM, true},
};

static const struct predefined *find_predefined(int handle)
{
    for (size_t i = 0; i < ARRAY_LENGTH(predefined); i++)
        if (predefined[i].handle == handle)
            return &predefined[i];
    return NULL;
}

/* Keeps the class of a callback's code, and a code of the application's own as it is. */
static int callback_result(const struct keyval *keyval, const char *callback, int code)
{
    int class = error_code_class(code);
    if (code == MPI_SUCCESS || class > ERROR_CLASS_MASK)
        return code;
    return error_new(class ? class : ERR_OTHER, "the %s callback of keyval %#x returned %d",
                     callback, keyval->object.handle, code);
}

/* The owner may have no handle: it may be a duplicate that has failed. */
static int lend_handle(const struct keyval *keyval, struct object *owner, int *handle)
{
    object_hold(owner);
    return handle_lend(kinds[keyval->kind].owner, owner, handle);
}

static int call_copy(struct keyval *keyval, struct object *owner, void *value, void **copy,
                     bool *keep)
{
    int handle, flag = 0;
    TRY(lend_handle(keyval, owner, &handle));
    bool lent = call_lend_lock();
    int code = ((MPI_Copy_function *)keyval->callbacks.copy)(
        handle, keyval->object.handle, keyval->callbacks.extra_state, value, copy, &flag);
    call_reclaim_lock(lent);
    *keep = flag != 0;
    TRY(handle_end_loan(kinds[keyval->kind].owner, &handle));
    return callback_result(keyval, "copy", code);
}

static int call_delete(struct keyval *keyval, struct object *owner, void *value)
{
    int handle;
    TRY(lend_handle(keyval, owner, &handle));
    bool lent = call_lend_lock();
    int code = ((MPI_Delete_function *)keyval->callbacks.erase)(
        handle, keyval->object.handle, value, keyval->callbacks.extra_state);
    call_reclaim_lock(lent);
    TRY(handle_end_loan(kinds[keyval->kind].owner, &handle));
    return callback_result(keyval, "delete", code);
}

static void forget(struct keyval *keyval)
{
    if (keyval->object.handle)
        handle_take_back(HANDLE_KEYVAL, keyval->object.handle);
}

int api_create_keyval(enum keyval_kind kind, MPI_Copy_function *copy, MPI_Delete_function *erase,
                      int *handle, void *extra_state)
{
    static const struct keyval_trampolines trampolines = {call_copy, call_delete, forget};
    struct keyval_callbacks callbacks = {&trampolines, (void (*)(void))copy, (void (*)(void))erase,
                                         extra_state};
    struct keyval *keyval;
    TRY(keyval_create(kind, callbacks, &keyval));
    return handle_give(HANDLE_KEYVAL, &keyval->object, handle);
}

int keyval_from_handle(enum keyval_kind kind, int handle, struct keyval **keyval)
{
    const struct predefined *fixed = find_predefined(handle);
    if (fixed)
        return error_new(ERR_KEYVAL, "keyval is %s, which can only be read, from a communicator",
                         fixed->name);
    struct object *object;
    TRY(handle_get(HANDLE_KEYVAL, "keyval", handle, &object));
    *keyval = container_of(object, struct keyval, object);
    if ((*keyval)->kind != kind)
        return error_new(ERR_KEYVAL, "keyval %#x was made for %s, but must be one for %s", handle,
                         kinds[(*keyval)->kind].owners, kinds[kind].owners);
    return 0;
}

/* Freeing it again is harmless, as a delete callback that frees its own keyval needs. */
int api_free_keyval(enum keyval_kind kind, int *handle)
{
    struct keyval *keyval;
    TRY(keyval_from_handle(kind, *handle, &keyval));
    *handle = MPI_KEYVAL_INVALID;
    if (!keyval->is_freed) {
        keyval->is_freed = true;
        handle_uncount_use(HANDLE_KEYVAL, keyval->object.handle);
        object_release(&keyval->object);
    }
    return 0;
}

int api_comm_set_attr(struct comm *comm, int handle, void *value)
{
    struct keyval *keyval;
    TRY(keyval_from_handle(KEYVAL_COMM, handle, &keyval));
    return attribute_set(&comm->attributes, &comm->channel.object, keyval, value);
}

int api_comm_get_attr(struct comm *comm, int handle, void **value, bool *found)
{
    const struct predefined *fixed = find_predefined(handle);
    if (fixed) {
        *found = !fixed->negative_is_unknown || *fixed->value >= 0;
        if (*found)
            *value = fixed->value;
        return 0;
    }
    struct keyval *keyval;
    TRY(keyval_from_handle(KEYVAL_COMM, handle, &keyval));
    *found = attribute_get(&comm->attributes, keyval, value);
    return 0;
}

int api_comm_delete_attr(struct comm *comm, int handle)
{
    struct keyval *keyval;
    TRY(keyval_from_handle(KEYVAL_COMM, handle, &keyval));
    return attribute_delete(&comm->attributes, &comm->channel.object, keyval);
}
