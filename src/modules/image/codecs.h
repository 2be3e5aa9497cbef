/* lunacl.image: PNG and JPEG files. Their libraries report a failure through a callback that must
 * not return, and ours raises a Lua error. */
#ifndef LCL_CODECS_H
#define LCL_CODECS_H

#include "modules/picture/picture.h"

int lcl_decode_png(lua_State *L);
int lcl_encode_png(lua_State *L);
int lcl_decode_jpeg(lua_State *L);
int lcl_encode_jpeg(lua_State *L);

#endif
