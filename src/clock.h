/* The time, for the core and for the modules that need no OpenCL. */
#ifndef LCL_CLOCK_H
#define LCL_CLOCK_H

#include <time.h>

/* Seconds on a clock that never goes back. */
static inline double lcl_now(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif
