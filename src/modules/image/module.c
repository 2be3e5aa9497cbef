#include "codecs.h"

#include "base/export.h"

LCL_EXPORT int luaopen_lunacl_image(lua_State *L) {
  static const luaL_Reg functions[] = {{"decode_png", lcl_decode_png},
                                       {"encode_png", lcl_encode_png},
                                       {"decode_jpeg", lcl_decode_jpeg},
                                       {"encode_jpeg", lcl_encode_jpeg},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
