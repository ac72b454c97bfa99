#include "libmpi/base/lock.h"

bool library_is_threaded;
pthread_mutex_t library_mutex = PTHREAD_MUTEX_INITIALIZER;
