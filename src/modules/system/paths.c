/* The names of files and folders. */
#include "system.h"

#include "platform/files.h"

/* system.status(path) returns "file", "folder" or "other", the permissions, the real path and the
 * size. */
static int system_status(lua_State *L) {
  static const char *const kinds[] = {"file", "folder", "other"};
  const char *path = luaL_checkstring(L, 1);
  FileStatus status;
  char real[LCL_PATH_SIZE];
  if (!lcl_path_status(path, &status) || !lcl_real_path(path, real))
    return lcl_failure(L);
  lua_pushstring(L, kinds[status.kind]);
  lua_pushinteger(L, status.permissions);
  lua_pushstring(L, real);
  lua_pushinteger(L, (lua_Integer)status.bytes);
  return 4;
}

/* system.read_link(path) returns what a symbolic link holds. */
static int system_read_link(lua_State *L) {
  char target[LCL_PATH_SIZE];
  if (!lcl_read_link(luaL_checkstring(L, 1), target))
    return lcl_failure(L);
  lua_pushstring(L, target);
  return 1;
}

static int push_names(lua_State *L) {
  lua_newtable(L);
  for (const char *name = NULL; (name = lcl_next_name(lua_touserdata(L, 1)));) {
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
      continue;
    lua_pushstring(L, name);
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  }
  return 1;
}

/* system.list(folder) returns the names in it. */
static int system_list(lua_State *L) {
  Listing *listing = lcl_open_listing(luaL_checkstring(L, 1));
  if (!listing)
    return lcl_failure(L);
  lua_pushcfunction(L, push_names);
  lua_pushlightuserdata(L, listing);
  int status = lua_pcall(L, 1, 1, 0);
  lcl_close_listing(listing);
  return status == LUA_OK ? 1 : lua_error(L);
}

/* system.make_folder(path, permissions) */
static int system_make_folder(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  return lcl_outcome(L, lcl_make_folder(path, (int)luaL_checkinteger(L, 2)));
}

/* system.remove(path) */
static int system_remove(lua_State *L) {
  return lcl_outcome(L, lcl_remove(luaL_checkstring(L, 1)));
}

/* system.rename(from, to) replaces any file that is there. */
static int system_rename(lua_State *L) {
  const char *from = luaL_checkstring(L, 1), *to = luaL_checkstring(L, 2);
  return lcl_outcome(L, lcl_rename(from, to));
}

/* system.sync_folder(path) makes its names durable, where the file system can. */
static int system_sync_folder(lua_State *L) {
  lcl_sync_folder(luaL_checkstring(L, 1));
  return 0;
}

void lcl_open_paths(lua_State *L) {
  static const luaL_Reg functions[] = {{"status", system_status},
                                       {"read_link", system_read_link},
                                       {"list", system_list},
                                       {"make_folder", system_make_folder},
                                       {"remove", system_remove},
                                       {"rename", system_rename},
                                       {"sync_folder", system_sync_folder},
                                       {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
