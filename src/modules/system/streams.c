/* Opening files, and the methods that those share with Lua's own handles. */
#include "system.h"

#include "base/stream.h"
#include "platform/files.h"

static Stream *push_stream(lua_State *L) {
  Stream *stream = lua_newuserdatauv(L, sizeof *stream, 0);
  *stream = (Stream){0};
  luaL_setmetatable(L, LCL_STREAM);
  return stream;
}

/* system.open(path, "read" or "write" or "update" or "create" or "drain", permissions): see
 * OpenWay. */
static int system_open(lua_State *L) {
  static const char *const ways[] = {"read", "write", "update", "create", "drain", NULL};
  const char *path = luaL_checkstring(L, 1);
  OpenWay way = (OpenWay)luaL_checkoption(L, 2, NULL, ways);
  int permissions = (int)luaL_optinteger(L, 3, 0666);
  Stream *stream = push_stream(L);
  if ((stream->file = lcl_open_file(path, way, permissions)))
    return 1;
  if (errno != ESPIPE)
    return lcl_failure(L);
  lua_pushnil(L);
  lua_pushliteral(L, "it is not a regular file");
  return 2;
}

/* system.lock_folder(path) returns the lock, to be closed; or false if another holds it. */
static int system_lock_folder(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  int outcome = lcl_lock_folder(path, &push_stream(L)->file);
  if (outcome == 0)
    lua_pushboolean(L, false);
  return outcome < 0 ? lcl_failure(L) : 1;
}

/* C wants a seek between reading and writing. */
static FILE *ready_to(lua_State *L, bool write) {
  Stream *stream = lcl_check_stream(L, 1);
  if (stream->was_written != write)
    fseeko(stream->file, 0, SEEK_CUR);
  stream->was_written = write;
  return stream->file;
}

/* stream:read(count) returns fewer bytes at the end. */
static int stream_read(lua_State *L) {
  lua_Integer count = luaL_checkinteger(L, 2);
  luaL_argcheck(L, count >= 0, 2, "negative");
  luaL_Buffer result;
  char *bytes = luaL_buffinitsize(L, &result, (size_t)count);
  FILE *file = ready_to(L, false);
  clearerr(file);
  size_t got = fread(bytes, 1, (size_t)count, file);
  if (ferror(file))
    return lcl_failure(L);
  luaL_pushresultsize(&result, got);
  return 1;
}

static int stream_write(lua_State *L) {
  size_t length = 0;
  const char *bytes = luaL_checklstring(L, 2, &length);
  return lcl_outcome(L, fwrite(bytes, 1, length, ready_to(L, true)) == length);
}

/* stream:seek("set" or "end", offset) returns the position. */
static int stream_seek(lua_State *L) {
  static const char *const origins[] = {"set", "end", NULL};
  FILE *file = lcl_check_stream(L, 1)->file;
  int origin = luaL_checkoption(L, 2, NULL, origins) == 0 ? SEEK_SET : SEEK_END;
  if (fseeko(file, (off_t)luaL_optinteger(L, 3, 0), origin) != 0)
    return lcl_failure(L);
  lua_pushinteger(L, (lua_Integer)ftello(file));
  return 1;
}

/* stream:unbuffer() has each write go to the system at once. */
static int stream_unbuffer(lua_State *L) {
  setvbuf(lcl_check_stream(L, 1)->file, NULL, _IONBF, 0);
  return 0;
}

/* Twice is harmless. */
static int stream_close(lua_State *L) {
  Stream *stream = luaL_checkudata(L, 1, LCL_STREAM);
  FILE *file = stream->file;
  stream->file = NULL;
  return lcl_outcome(L, !file || fclose(file) == 0);
}

void lcl_open_streams(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"open", system_open}, {"lock_folder", system_lock_folder}, {NULL, NULL}};
  static const luaL_Reg methods[] = {{"read", stream_read},   {"write", stream_write},
                                     {"seek", stream_seek},   {"unbuffer", stream_unbuffer},
                                     {"close", stream_close}, {"__close", stream_close},
                                     {"__gc", stream_close},  {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
  luaL_newmetatable(L, LCL_STREAM);
  luaL_setfuncs(L, methods, 0);
  lua_setfield(L, -1, "__index");
}
