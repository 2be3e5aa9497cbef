/* The cache on disk and the loader's ICD files, for Lua. */
#include "binding/parts.h"

#include "platform/disk_cache.h"
#include "platform/icd.h"

static Bytes check_bytes(lua_State *L, int index) {
  Bytes bytes;
  bytes.chars = luaL_checklstring(L, index, &bytes.length);
  return bytes;
}

/* core.cache_read(key) returns the value or nil. */
static int core_cache_read(lua_State *L) {
  Bytes key = check_bytes(L, 1);
  size_t size = lcl_cache_entry_size(key);
  Bytes value = lcl_cache_read(key, lua_newuserdatauv(L, size, 0), size);
  if (!value.chars)
    return 0;
  lua_pushlstring(L, value.chars, value.length);
  return 1;
}

/* core.cache_write(key, value) returns whether it was stored. */
static int core_cache_write(lua_State *L) {
  Bytes key = check_bytes(L, 1), value = check_bytes(L, 2);
  lua_pushboolean(L, lcl_cache_write(key, value));
  return 1;
}

/* core.cache_folder() returns the folder, made if need be, or nil if it cannot be written. */
static int core_cache_folder(lua_State *L) {
  char folder[LCL_PATH_SIZE];
  lua_pushstring(L, lcl_cache_folder(folder) ? folder : NULL);
  return 1;
}

/* core.icd_files() returns the paths, where the loader looks, and whether that is a folder. */
static int core_icd_files(lua_State *L) {
  IcdFiles files;
  lcl_list_icd_files(&files);
  lua_createtable(L, files.count, 0);
  for (int i = 0; i < files.count; i++) {
    lua_pushfstring(L, "%s%s%s", files.folder ? files.folder : "", files.folder ? "/" : "",
                    files.names[i]);
    lua_rawseti(L, -2, i + 1);
  }
  lua_pushstring(L, files.place);
  lua_pushboolean(L, files.is_folder);
  return 3;
}

/* core.icd_check(path) returns the library that an ICD file names, and a problem or nil. */
static int core_icd_check(lua_State *L) {
  IcdCheck check;
  lcl_check_icd(luaL_checkstring(L, 1), &check);
  lua_pushlstring(L, check.library, strcspn(check.library, "\r"));
  lua_pushstring(L, check.problem.length ? check.problem.chars : NULL);
  return 2;
}

const luaL_Reg lcl_disk_functions[] = {
    {"cache_folder", core_cache_folder}, {"cache_read", core_cache_read},
    {"cache_write", core_cache_write},   {"icd_files", core_icd_files},
    {"icd_check", core_icd_check},       {NULL, NULL}};
