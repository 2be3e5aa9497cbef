/* For passwords and keys. */
#ifndef LCL_WIPE_H
#define LCL_WIPE_H

#include <string.h>

/* Zeroes memory, even if it is never read again. */
static inline void lcl_wipe(void *memory, size_t bytes) {
  static void *(*const volatile set)(void *, int, size_t) = memset;
  set(memory, 0, bytes);
}

#endif
