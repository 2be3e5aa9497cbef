/* The little that belongs to the process, not to a lua_State: drivers are loaded once, change
 * signal handlers, and do not survive a fork. */
#ifndef LCL_PROCESS_H
#define LCL_PROCESS_H

#include "base/base.h"

/* Runs `load`, which may initialise drivers and must not call Lua, one thread at a time, and
 * then gives the host its signal handlers back. */
void lcl_process_load_drivers(void (*load)(void *data), void *data);

/* False if no driver is loaded yet and no thread can start. PoCL would abort the process. */
bool lcl_process_can_load_drivers(void);

/* Whether this is a child of a process that had loaded drivers. No OpenCL call is safe then. */
bool lcl_process_forked(void);

long lcl_process_id(void);

/* Resolves links and dots into `real`, which holds PATH_MAX. Returns that, or NULL. */
const char *lcl_real_path(const char *path, char *real);

#define LCL_FORK_MESSAGE                                                                           \
  "this process was forked after OpenCL was started, and drivers do not work in such a child; "    \
  "fork before the first use of a device, or exec a new process"

#define LCL_NO_THREADS_MESSAGE                                                                     \
  "this process may not start threads, which OpenCL's drivers need; raise its limit of "           \
  "processes, or in HAProxy set insecure-fork-wanted"

#endif
