/* Threads that take none of the host's signals, and sleeping. */
#ifndef LCL_THREADS_H
#define LCL_THREADS_H

#include "base/base.h"

#include <pthread.h>

/* Returns whether it started. */
bool lcl_start_thread(pthread_t *thread, void *(*run)(void *), void *data);

/* Runs a function on a thread of its own, and waits for it for at most `seconds`. */
void lcl_run_detachable(void *(*run)(void *), void *data, double seconds);

/* Sleeps for less than a second. With 0 it only lets other threads run. */
void lcl_nap(double seconds);

#endif
