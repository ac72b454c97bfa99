/*
 * Error codes. A function that can fail returns 0 or a code made by error_new, which carries a
 * class and a sentence. The front end adds the rank and the call, and runs the error handler.
 */
#ifndef BASE_ERROR_H
#define BASE_ERROR_H

#include "libmpi/base/compiler.h"

/* Numbered as in the MPICH ABI. */
enum error_class {
    ERR_BUFFER = 1,
    ERR_COUNT = 2,
    ERR_TYPE = 3,
    ERR_TAG = 4,
    ERR_COMM = 5,
    ERR_RANK = 6,
    ERR_ROOT = 7,
    ERR_GROUP = 8,
    ERR_OP = 9,
    ERR_TOPOLOGY = 10,
    ERR_DIMS = 11,
    ERR_ARG = 12,
    ERR_UNKNOWN = 13,
    ERR_TRUNCATE = 14,
    ERR_OTHER = 15,
    ERR_INTERN = 16,
    ERR_IN_STATUS = 17,
    ERR_PENDING = 18,
    ERR_REQUEST = 19,
    ERR_ACCESS = 20,
    ERR_AMODE = 21,
    ERR_BAD_FILE = 22,
    ERR_CONVERSION = 23,
    ERR_DUP_DATAREP = 24,
    ERR_FILE_EXISTS = 25,
    ERR_FILE_IN_USE = 26,
    ERR_FILE = 27,
    ERR_INFO = 28,
    ERR_INFO_KEY = 29,
    ERR_INFO_VALUE = 30,
    ERR_INFO_NOKEY = 31,
    ERR_IO = 32,
    ERR_NAME = 33,
    ERR_NO_MEM = 34,
    ERR_NOT_SAME = 35,
    ERR_NO_SPACE = 36,
    ERR_NO_SUCH_FILE = 37,
    ERR_PORT = 38,
    ERR_QUOTA = 39,
    ERR_READ_ONLY = 40,
    ERR_SERVICE = 41,
    ERR_SPAWN = 42,
    ERR_UNSUPPORTED_DATAREP = 43,
    ERR_UNSUPPORTED_OPERATION = 44,
    ERR_WIN = 45,
    ERR_BASE = 46,
    ERR_LOCKTYPE = 47,
    ERR_KEYVAL = 48,
    ERR_RMA_SYNC = 50,
    ERR_SIZE = 51,
    ERR_DISP = 52,
    ERR_ASSERT = 53,
    ERR_RMA_RANGE = 55,
    ERR_RMA_ATTACH = 56,
    ERR_RMA_SHARED = 57,
    ERR_RMA_FLAVOR = 58,
    ERR_SESSION = 75,
    ERR_VALUE_TOO_LARGE = 77,
};

enum { ERROR_CLASS_MASK = 0x7f, ERROR_TEXT_SIZE = 400 };

/* Never returns 0, and needs no memory. The sentence has no capital and no full stop. */
COLD PRINTF_LIKE(2, 3) int error_record(enum error_class class, const char *format, ...);

/* The low bits repeat what error_record returns, so that analysers see a code that is not 0. */
#define error_new(class, ...) (error_record(class, __VA_ARGS__) | (class))

/* Tells compilers and analysers that a function made to report an error has returned one. */
static inline int error_certain(int code)
{
    if (code == 0)
        __builtin_unreachable();
    return code;
}

static inline int error_no_memory(const char *purpose)
{
    return error_new(ERR_NO_MEM, "out of memory for %s", purpose);
}

static inline int error_class_of(int code)
{
    return code & ERROR_CLASS_MASK;
}

/* The code's sentence; NULL if it never had one, or many newer errors have displaced it. */
const char *error_text(int code);

/* Returns from the calling function with the error, if there is one. */
#define TRY(expression)                                                                            \
    do {                                                                                           \
        int try_error = (expression);                                                              \
        if (unlikely(try_error))                                                                   \
            return try_error;                                                                      \
    } while (0)

/* Ends the job, for a failure that no call can return. Runs error_fatal_hook, if set, to do so. */
COLD PRINTF_LIKE(1, 2) _Noreturn void error_fatal(const char *format, ...);
extern INTERNAL void (*error_fatal_hook)(const char *text);

#endif
