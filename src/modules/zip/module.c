#include "archive.h"

#include "base/export.h"

/* zip.open(file) returns its archive, which is to be closed first. */
static int open_archive(lua_State *L) {
  lcl_push_archive(L, ZIP_RDONLY);
  return 1;
}

LCL_EXPORT int luaopen_lunacl_zip(lua_State *L) {
  static const luaL_Reg closing[] = {
      {"__gc", lcl_close_archive}, {"__close", lcl_close_archive}, {NULL, NULL}};
  static const luaL_Reg functions[] = {
      {"open", open_archive}, {"write", lcl_write_archive}, {NULL, NULL}};
  luaL_newmetatable(L, LCL_ARCHIVE);
  luaL_setfuncs(L, closing, 0);
  lua_newtable(L);
  luaL_setfuncs(L, lcl_archive_methods, 0);
  lua_setfield(L, -2, "__index");
  luaL_newlib(L, functions);
  return 1;
}
