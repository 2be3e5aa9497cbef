/* Getting data out of contiguous arrays. Data is handed over only after every command before it is
 * known to have succeeded. An event holds the chunks meanwhile, so that an error
 * cannot leak them. */
#ifndef LCL_DOWNLOAD_H
#define LCL_DOWNLOAD_H

#include "runtime/array.h"

typedef struct {
  const Array *array;
  Handle *event;    /* that stands for nothing yet */
  size_t next, end; /* the bytes that are yet to be enqueued */
} Download;

/* Waits for the bytes, at most `seconds` for each chunk. */
void lcl_download(lua_State *L, Download *download, char *destination, double seconds);

/* The same for bytes that fit in one chunk, and are more than none. They stay in that, with the
 * event, and the pointer is valid until Lua code next runs. */
const char *lcl_download_chunk(lua_State *L, Download *download, double seconds);

/* Leaves them with the event, as its result. */
void lcl_download_start(lua_State *L, Download *download);

#endif
