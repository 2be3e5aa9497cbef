/* Small things that Lua code cannot do by itself. */
#include "binding/parts.h"

#include "base/error.h"
#include "binding/pending.h"
#include "platform/files.h"
#include "platform/process.h"
#include "runtime/limit.h"
#include "runtime/reclaim.h"
#include "runtime/wait.h"

#include <lualib.h>

static int core_now(lua_State *L) {
  lua_pushnumber(L, lcl_now());
  return 1;
}

/* core.pause(waited) is how long to ask the host application to sleep. */
static int core_pause(lua_State *L) {
  lua_pushnumber(L, lcl_pause(luaL_checknumber(L, 1)));
  return 1;
}

/* core.host_limit(ask_system) is the bytes that work on the host may take. */
static int core_host_limit(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)lcl_min(lcl_host_limit(L, lua_toboolean(L, 1)), SIZE_MAX / 2));
  return 1;
}

/* core.room(device) returns the bytes that its limit leaves free, and the limit. */
static int core_room(lua_State *L) {
  Device *device = luaL_checkudata(L, 1, LCL_DEVICE);
  const size_t limit = lcl_limit(L, device);
  lua_pushinteger(L, (lua_Integer)(limit - lcl_min(limit, lcl_used(device))));
  lua_pushinteger(L, (lua_Integer)limit);
  return 2;
}

/* core.release_cached(device) hands the cached blocks back, and keeps the plans. */
static int core_release_cached(lua_State *L) {
  lcl_release_cached(L, luaL_checkudata(L, 1, LCL_DEVICE));
  return 0;
}

/* core.at_once(work, ...) calls it with no operation recorded, also in a compiled function. */
static int core_at_once(lua_State *L) {
  lcl_call_paused(L, lua_gettop(L) - 1, LUA_MULTRET);
  return lua_gettop(L);
}

/* core.show(value) describes a value for an error message. */
static int core_show(lua_State *L) {
  lua_pushstring(L, lcl_show_value(L, 1).chars);
  return 1;
}

static int core_show_size(lua_State *L) {
  lua_pushstring(L, lcl_show_size((size_t)luaL_checkinteger(L, 1)).chars);
  return 1;
}

/* core.parameters(f) returns the names of a Lua function's parameters, or nil if it takes any
 * number. Hosts that sandbox their scripts leave `debug` out. */
static int core_parameters(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  lua_Debug function;
  lua_pushvalue(L, 1);
  if (!lua_getinfo(L, ">u", &function) || function.isvararg)
    return 0;
  lua_createtable(L, function.nparams, 0);
  lua_pushvalue(L, 1);
  for (int i = 1; i <= function.nparams; i++) {
    const char *name = lua_getlocal(L, NULL, i);
    lua_pushstring(L, name ? name : "?");
    lua_rawseti(L, -3, i);
  }
  lua_pop(L, 1);
  return 1;
}

/* core.upvalues(f) returns a list of their values, which is empty for one of lunacl's own. */
static int core_upvalues(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  const char *library = lcl_state(L)->library;
  lua_Debug function;
  lua_pushvalue(L, 1);
  lua_getinfo(L, ">S", &function);
  const bool is_own = *function.what == 'C' ||
                      (*library && strncmp(function.source, library, strlen(library)) == 0);
  lua_newtable(L);
  for (int i = 1; !is_own && lua_getupvalue(L, 1, i); i++)
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  return 1;
}

/* core.temporary_folder() returns the one that the environment names, or nil. */
static int core_temporary_folder(lua_State *L) {
  char value[LCL_PATH_SIZE];
  const char *folder = lcl_getenv("TMPDIR", value);
  lua_pushstring(L, folder && *folder ? folder : lcl_getenv("TEMP", value));
  return 1;
}

/* Hosts that sandbox their scripts leave `os` out, and the settings should hold there too. */
static int core_getenv(lua_State *L) {
  const char *name = luaL_checkstring(L, 1);
  luaL_argcheck(L,
                strncmp(name, "LUNACL_", 7) == 0 || strncmp(name, "OCL_ICD_", 8) == 0 ||
                    strncmp(name, "POCL_", 5) == 0,
                1, "not one of lunacl's variables, nor of the loader's or PoCL's");
  char value[LCL_PATH_SIZE];
  lua_pushstring(L, lcl_getenv(name, value));
  return 1;
}

/* core.raise(kind, message) */
static int core_raise(lua_State *L) {
  const char *kind = luaL_checkstring(L, 1);
  luaL_checkstring(L, 2);
  lua_settop(L, 2);
  lcl_raise_top(L, kind);
}

/* core.mark_library(): takes the caller's folder as lunacl's own, so that errors point past its
 * files to the user's. Returns that folder's path, or nil if it is not on disk. */
static int core_mark_library(lua_State *L) {
  State *state = lcl_state(L);
  lua_Debug frame;
  if (!lua_getstack(L, 1, &frame) || !lua_getinfo(L, "S", &frame) || frame.source[0] != '@')
    return 0;
  const char *slash = NULL;
  for (const char *next = frame.source; (next = strpbrk(next, LCL_SEPARATORS)); next++)
    slash = next;
  if (!slash)
    return 0;
  snprintf(state->library, sizeof state->library, "%.*s", (int)(slash + 1 - frame.source),
           frame.source);
  char path[LCL_PATH_SIZE];
  lua_pushstring(L, lcl_real_path(state->library + 1, path) ? path : NULL);
  return 1;
}

/* core.standard_libraries(metatable) returns new copies of the libraries that reach nothing outside
 * Lua, and debug.getinfo. Strings keep their metatable, or get that one if they have none. */
static int core_standard_libraries(lua_State *L) {
  static const luaL_Reg libraries[] = {{"coroutine", luaopen_coroutine}, {"debug", luaopen_debug},
                                       {"math", luaopen_math},           {"string", luaopen_string},
                                       {"table", luaopen_table},         {"utf8", luaopen_utf8}};
  enum { METATABLE = 1, ANY_STRING, RESULT };
  const char *own = lcl_state(L)->library;
  lua_Debug caller;
  if (!lua_getstack(L, 1, &caller) || !lua_getinfo(L, "S", &caller) ||
      strncmp(caller.source, own, strlen(own)) != 0)
    lcl_invalid(L, "these libraries are for lunacl's own files");
  luaL_checktype(L, METATABLE, LUA_TTABLE);
  lua_settop(L, METATABLE);
  lua_pushliteral(L, "");
  if (lua_getmetatable(L, ANY_STRING))
    lua_replace(L, METATABLE);
  lua_newtable(L);
  for (size_t i = 0; i < LCL_COUNT(libraries); i++) {
    lua_pushcfunction(L, libraries[i].func);
    lua_call(L, 0, 1);
    lua_pushvalue(L, METATABLE);
    lua_setmetatable(L, ANY_STRING);
    lua_setfield(L, RESULT, libraries[i].name);
  }
  lua_newtable(L);
  lua_getfield(L, RESULT, "debug");
  lua_getfield(L, -1, "getinfo");
  lua_setfield(L, -3, "getinfo");
  lua_pop(L, 1);
  lua_setfield(L, RESULT, "debug");
  return 1;
}

/* core.set_globals(chunk, globals) does nothing to a function that is not a whole chunk. */
static int core_set_globals(lua_State *L) {
  luaL_checktype(L, 1, LUA_TFUNCTION);
  luaL_checktype(L, 2, LUA_TTABLE);
  lua_settop(L, 2);
  lua_Debug chunk;
  lua_pushvalue(L, 1);
  lua_getinfo(L, ">S", &chunk);
  if (strcmp(chunk.what, "main") == 0)
    lua_setupvalue(L, 1, 1);
  return 0;
}

const luaL_Reg lcl_support_functions[] = {{"standard_libraries", core_standard_libraries},
                                          {"set_globals", core_set_globals},
                                          {"now", core_now},
                                          {"room", core_room},
                                          {"release_cached", core_release_cached},
                                          {"upvalues", core_upvalues},
                                          {"temporary_folder", core_temporary_folder},
                                          {"at_once", core_at_once},
                                          {"pause", core_pause},
                                          {"host_limit", core_host_limit},
                                          {"show", core_show},
                                          {"show_size", core_show_size},
                                          {"parameters", core_parameters},
                                          {"getenv", core_getenv},
                                          {"raise", core_raise},
                                          {"mark_library", core_mark_library},
                                          {NULL, NULL}};
