/* Between lunacl's strings and errors and those of Windows. */
#ifndef LCL_WINDOWS_UNICODE_H
#define LCL_WINDOWS_UNICODE_H

#include "base/base.h"

#define WIN32_LEAN_AND_MEAN
#undef _WIN32_WINNT
#define _WIN32_WINNT 0x0A00
#include <windows.h>

#include <errno.h>
#include <io.h>

/* From UTF-8, or else from the system's code page, to `room` units. Each of these three fails, and
 * sets errno, if the result does not fit. */
bool lcl_widen(const char *text, wchar_t *wide, size_t room);

/* The same for a path, to LCL_PATH_SIZE units, in a form that may be longer than MAX_PATH. */
bool lcl_widen_path(const char *path, wchar_t *wide);

/* To UTF-8. */
bool lcl_narrow(const wchar_t *wide, char *text, size_t room);

/* Returns `succeeded`. If that is false, it sets errno from GetLastError. */
bool lcl_with_errno(bool succeeded);

static inline HANDLE lcl_handle_of(FILE *file) {
  return (HANDLE)_get_osfhandle(_fileno(file)); /* NOLINT(performance-no-int-to-ptr) */
}

#endif
