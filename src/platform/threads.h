/* Threads that take none of the host's signals, and sleeping. On Windows they are MinGW's. */
#ifndef LCL_THREADS_H
#define LCL_THREADS_H

#include "base/base.h"

#include <pthread.h>

/* Returns whether it started. */
bool lcl_start_thread(pthread_t *thread, void *(*run)(void *), void *data);

/* Runs a function on a thread of its own, and waits for it for at most `seconds`. */
void lcl_run_detachable(void *(*run)(void *), void *data, double seconds);

/* pthread_cond_wait, for at most about `seconds`. */
void lcl_await_signal(pthread_cond_t *condition, pthread_mutex_t *lock, double seconds);

/* The cores that this thread may run on, and on Linux no more than the CPU quota of its cgroups. */
int lcl_core_count(void);

/* Sleeps, though a signal may end that early. With 0 it only lets other threads run. */
void lcl_nap(double seconds);

#endif
