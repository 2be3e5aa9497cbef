/* lunacl.zip: the members of a zip archive, a piece at a time, through libzip. It needs no OpenCL.
 *
 * The archive lies in an open file, which stays the caller's. A failure is an `io` error with
 * libzip's words, and whatever libzip allocated belongs to a to-be-closed userdata. */
#ifndef LCL_ARCHIVE_H
#define LCL_ARCHIVE_H

#include "base/stream.h"

#include <zip.h>

#define LCL_ARCHIVE "lunacl.Archive"

typedef struct {
  const Stream *stream;
  zip_error_t error;
  zip_t *zip;
  zip_file_t *member; /* that is being read */
} Archive;

/* Pushes the archive in the file that is argument 1. `flags` are those of zip_open. */
Archive *lcl_push_archive(lua_State *L, int flags);

int lcl_close_archive(lua_State *L);
int lcl_raise_zip(lua_State *L, zip_error_t *error);

extern const luaL_Reg lcl_archive_methods[];
int lcl_write_archive(lua_State *L);

#endif
