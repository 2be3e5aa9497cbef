/* The time, for the core and for the modules that need no OpenCL. */
#ifndef LCL_CLOCK_H
#define LCL_CLOCK_H

#include <time.h>

static inline double lcl_read_clock(clockid_t clock) {
  struct timespec now;
  clock_gettime(clock, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

/* Seconds on a clock that never goes back. */
static inline double lcl_now(void) {
  return lcl_read_clock(CLOCK_MONOTONIC);
}

/* Seconds for which this thread has run. Other work on the machine does not add to them. */
static inline double lcl_thread_seconds(void) {
  return lcl_read_clock(CLOCK_THREAD_CPUTIME_ID);
}

#endif
