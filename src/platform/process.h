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

/* Copies a variable to `value`, which holds LCL_PATH_SIZE, and returns that; or NULL. */
const char *lcl_getenv(const char *name, char *value);

/* On Windows `main` is given only what the system's code page can spell. There this copies a word
 * of the command line in UTF-8, counting from 1 at its end, to LCL_PATH_SIZE bytes. */
bool lcl_unicode_argument(int from_end, char *word);

/* Bytes that are fit for salts and keys. A failure sets errno. */
bool lcl_random_bytes(char *bytes, size_t count);

/* Whether the standard output, or that of errors, is a terminal that takes ANSI's escapes. */
bool lcl_terminal_size(bool of_errors, int *columns, int *rows);

/* Runs `work` with Ctrl-C ending the process at once, unless that is ignored. */
void lcl_run_abruptly(void (*work)(void *data), void *data);

#define LCL_FORK_MESSAGE                                                                           \
  "this process was forked after OpenCL was started, and drivers do not work in such a child; "    \
  "fork before the first use of a device, or exec a new process"

#define LCL_NO_THREADS_MESSAGE                                                                     \
  "this process may not start threads, which OpenCL's drivers need; raise its limit of "           \
  "processes, or in HAProxy set insecure-fork-wanted"

#endif
