/* The functions of lunacl.image. */
#ifndef LCL_CODECS_H
#define LCL_CODECS_H

#include "image.h"

int lcl_decode_png(lua_State *L);
int lcl_encode_png(lua_State *L);
int lcl_decode_jpeg(lua_State *L);
int lcl_encode_jpeg(lua_State *L);

#endif
