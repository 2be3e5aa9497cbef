/* Errors are strings: "FILE:LINE: lunacl: KIND: MESSAGE". */
#ifndef LCL_ERROR_H
#define LCL_ERROR_H

#include "text.h"

_Noreturn void lcl_raise(lua_State *L, const char *kind, const char *format, ...) LCL_PRINTF(3);

#define lcl_invalid(L, ...) lcl_raise(L, "invalid", __VA_ARGS__)

/* "FILE:LINE" of the innermost Lua function outside lunacl, or "" if there is none. */
Phrase lcl_caller(lua_State *L);

/* "CL_OUT_OF_RESOURCES (-5)", or "OpenCL error -9999" for a code with no name. */
Phrase lcl_show_status(cl_int status);

/* Adds raise and mark_library to the table on top. */
void lcl_open_error(lua_State *L);

#endif
