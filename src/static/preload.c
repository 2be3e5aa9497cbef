/* lunacl_preload: `require` with no files. */
#include "base/base.h"

#include "embedded.h"
#include "lunacl.h"

#include <string.h>

int luaopen_lunacl_system(lua_State *L);
int luaopen_lunacl_scrypt_host(lua_State *L);

/* lunacl.globals gives a third argument: the module's globals. */
static int load_module(lua_State *L) {
  const bool has_globals = lua_istable(L, 3);
  const EmbeddedFile *file = lua_touserdata(L, lua_upvalueindex(1));
  const char *chunk_name = lua_pushfstring(L, "@lunacl/%s", file->path);
  if (luaL_loadbufferx(L, file->text, strlen(file->text), chunk_name, "t") != LUA_OK)
    return lua_error(L);
  if (has_globals) {
    lua_pushvalue(L, 3);
    lua_setupvalue(L, -2, 1);
  }
  lua_call(L, 0, 1);
  return 1;
}

/* The module lunacl.embedded is this function, from a path to that file's text or nil. */
static int read_file(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  const EmbeddedFile *file = lcl_embedded_files;
  while (file->path && strcmp(file->path, path) != 0)
    file++;
  lua_pushstring(L, file->text);
  return 1;
}

static int open_embedded(lua_State *L) {
  lua_pushcfunction(L, read_file);
  return 1;
}

static void add_module(lua_State *L, const EmbeddedFile *file) {
  int preload = lua_gettop(L);
  const char *name = lua_pushfstring(L, "lunacl/%s", file->path);
  name = luaL_gsub(L, name, "/init.lua", "");
  name = luaL_gsub(L, name, ".lua", "");
  name = luaL_gsub(L, name, "/", ".");
  lua_pushlightuserdata(L, (void *)file);
  lua_pushcclosure(L, load_module, 1);
  lua_setfield(L, preload, name);
  lua_settop(L, preload);
}

void lunacl_preload(lua_State *L) {
  static const luaL_Reg modules[] = {{"lunacl.core", luaopen_lunacl_core},
                                     {"lunacl.system", luaopen_lunacl_system},
                                     {"lunacl.scrypt.host", luaopen_lunacl_scrypt_host},
                                     {"lunacl.embedded", open_embedded},
                                     {NULL, NULL}};
  luaL_checkstack(L, LUA_MINSTACK, "preloading lunacl");
  luaL_getsubtable(L, LUA_REGISTRYINDEX, LUA_PRELOAD_TABLE);
  luaL_setfuncs(L, modules, 0);
  for (const EmbeddedFile *file = lcl_embedded_files; file->path; file++)
    if (strstr(file->path, ".lua") && !strstr(file->path, "meta/"))
      add_module(L, file);
  lua_pop(L, 1);
}
