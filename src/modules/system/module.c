#include "system.h"

#include "base/export.h"
#include "platform/process.h"
#include "platform/threads.h"

/* system.random(count) returns bytes that are fit for salts and keys. */
static int system_random(lua_State *L) {
  lua_Integer count = luaL_checkinteger(L, 1);
  luaL_argcheck(L, count >= 0, 1, "negative");
  luaL_Buffer result;
  if (!lcl_random_bytes(luaL_buffinitsize(L, &result, (size_t)count), (size_t)count))
    return lcl_failure(L);
  luaL_pushresultsize(&result, (size_t)count);
  return 1;
}

/* system.sleep(seconds) may end early, as on Ctrl-C. */
static int system_sleep(lua_State *L) {
  double seconds = luaL_checknumber(L, 1);
  luaL_argcheck(L, seconds >= 0 && seconds < 1e9, 1, "out of range");
  lcl_nap(seconds);
  return 0;
}

typedef struct {
  lua_State *L;
  int status;
} Call;

static void call(void *data) {
  Call *own = data;
  own->status = lua_pcall(own->L, 0, LUA_MULTRET, 0);
}

/* system.abruptly(work) calls it with Ctrl-C ending the process at once, unless that is ignored.
 * It is for the command, around a call that may never come back to Lua. */
static int system_abruptly(lua_State *L) {
  Call own = {L, LUA_OK};
  lua_settop(L, 1);
  lcl_run_abruptly(call, &own);
  return own.status == LUA_OK ? lua_gettop(L) : lua_error(L);
}

/* system.terminal("stdout" or "stderr") returns its columns and rows, or nothing if it is not a
 * terminal. */
static int system_terminal(lua_State *L) {
  static const char *const names[] = {"stdout", "stderr", NULL};
  int columns = 0, rows = 0;
  if (!lcl_terminal_size(luaL_checkoption(L, 1, NULL, names) == 1, &columns, &rows))
    return 0;
  lua_pushinteger(L, columns);
  lua_pushinteger(L, rows);
  return 2;
}

/* system.argument(from_end) returns that word of the command line, where `arg` may not have all of
 * its letters; else nil. */
static int system_argument(lua_State *L) {
  char word[LCL_PATH_SIZE];
  lua_pushstring(L, lcl_unicode_argument((int)luaL_checkinteger(L, 1), word) ? word : NULL);
  return 1;
}

/* system.home() returns the user's folder, or nil. */
static int system_home(lua_State *L) {
  char folder[LCL_PATH_SIZE];
  bool is_known = lcl_getenv("HOME", folder) || lcl_getenv("USERPROFILE", folder);
  lua_pushstring(L, is_known ? folder : NULL);
  return 1;
}

LCL_EXPORT int luaopen_lunacl_system(lua_State *L) {
  static const luaL_Reg functions[] = {{"random", system_random},
                                       {"sleep", system_sleep},
                                       {"abruptly", system_abruptly},
                                       {"terminal", system_terminal},
                                       {"argument", system_argument},
                                       {"home", system_home},
                                       {NULL, NULL}};
  luaL_newlib(L, functions);
  lcl_open_streams(L);
  lcl_open_files(L);
  lcl_open_paths(L);
  lcl_open_children(L);
  lcl_open_strings(L);
  return 1;
}
