/* A key-value cache on disk. It is only ever an optimisation, so nothing here raises for a
 * damaged, full or read-only disk. */
#ifndef LCL_DISK_CACHE_H
#define LCL_DISK_CACHE_H

#include "base/base.h"

typedef struct {
  const char *chars;
  size_t length;
} Bytes;

/* The room that reading a key's entry takes; 0 if there is none. */
size_t lcl_cache_entry_size(Bytes key);

/* The value, inside `room`; or no chars if the entry is missing or damaged. */
Bytes lcl_cache_read(Bytes key, char *room, size_t size);

/* Returns whether it was stored. Readers see all of it or nothing. */
bool lcl_cache_write(Bytes key, Bytes value);

/* Finds the folder, of at most LCL_PATH_SIZE, and makes it. Returns whether it can be written. */
bool lcl_cache_folder(char *folder);

#endif
