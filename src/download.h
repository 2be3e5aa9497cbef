/* Getting data out of buffers. Data is handed over only after every command before it is known to
 * have succeeded. */
#ifndef LCL_DOWNLOAD_H
#define LCL_DOWNLOAD_H

#include "buffer.h"

/* Adds read, start_read and totable to the buffer class. */
void lcl_open_download(lua_State *L);

#endif
