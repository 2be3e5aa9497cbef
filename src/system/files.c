/* Files that are Lua's own handles, with permissions, locks and durability. */
#include "system.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>

static FILE *check_file(lua_State *L) {
  luaL_Stream *stream = luaL_checkudata(L, 1, LUA_FILEHANDLE);
  luaL_argcheck(L, stream->closef, 1, "closed");
  return stream->f;
}

static int close_file(lua_State *L) {
  const luaL_Stream *stream = lua_touserdata(L, 1);
  return luaL_fileresult(L, fclose(stream->f) == 0, NULL);
}

/* system.open(path, "read" or "update" or "create", permissions). "update" makes a missing file;
 * "create" refuses one that exists. Only a regular file opens, so a pipe cannot block the call. */
static int system_open(lua_State *L) {
  static const char *const ways[] = {"read", "update", "create", NULL};
  static const int flags[] = {O_RDONLY, O_RDWR | O_CREAT, O_RDWR | O_CREAT | O_EXCL};
  const char *path = luaL_checkstring(L, 1);
  int way = luaL_checkoption(L, 2, NULL, ways);
  mode_t permissions = (mode_t)luaL_optinteger(L, 3, 0666);
  luaL_Stream *stream = lua_newuserdatauv(L, sizeof *stream, 0);
  stream->closef = NULL;
  luaL_setmetatable(L, LUA_FILEHANDLE);

  int descriptor = open(path, flags[way] | O_CLOEXEC | O_NONBLOCK, permissions);
  if (descriptor < 0)
    return luaL_fileresult(L, 0, NULL);
  struct stat status;
  bool known = fstat(descriptor, &status) == 0;
  if (known && !S_ISREG(status.st_mode))
    errno = S_ISDIR(status.st_mode) ? EISDIR : ESPIPE;
  else if (known && (stream->f = fdopen(descriptor, way == 0 ? "rb" : "r+b")))
    stream->closef = close_file;
  if (stream->closef)
    return 1;
  int cause = errno;
  close(descriptor);
  errno = cause;
  return luaL_fileresult(L, 0, NULL);
}

/* system.status(path) returns "file", "folder" or "other", the permissions, and the real path. */
static int system_status(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  struct stat status;
  char real[PATH_MAX];
  if (stat(path, &status) != 0 || !realpath(path, real))
    return luaL_fileresult(L, 0, NULL);
  lua_pushstring(L, S_ISREG(status.st_mode)   ? "file"
                    : S_ISDIR(status.st_mode) ? "folder"
                                              : "other");
  lua_pushinteger(L, status.st_mode & 0777);
  lua_pushstring(L, real);
  return 3;
}

/* system.set_permissions(file, permissions) */
static int system_set_permissions(lua_State *L) {
  return luaL_fileresult(L, fchmod(fileno(check_file(L)), (mode_t)luaL_checkinteger(L, 2)) == 0,
                         NULL);
}

/* system.make_folder(path, permissions) */
static int system_make_folder(lua_State *L) {
  return luaL_fileresult(L, mkdir(luaL_checkstring(L, 1), (mode_t)luaL_checkinteger(L, 2)) == 0,
                         NULL);
}

/* system.sync(file) returns once what was written is on the disk. */
static int system_sync(lua_State *L) {
  FILE *file = check_file(L);
  return luaL_fileresult(L, fflush(file) == 0 && fsync(fileno(file)) == 0, NULL);
}

/* system.start_sync(file) has the disk begin on that, so that a later sync has little left. */
static int system_start_sync(lua_State *L) {
#ifdef SYNC_FILE_RANGE_WRITE
  sync_file_range(fileno(check_file(L)), 0, 0, SYNC_FILE_RANGE_WRITE);
#else
  check_file(L);
#endif
  return 0;
}

/* system.sync_folder(path) makes its names durable, where the file system can. */
static int system_sync_folder(lua_State *L) {
  int descriptor = open(luaL_checkstring(L, 1), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor >= 0) {
    fsync(descriptor);
    close(descriptor);
  }
  return 0;
}

/* system.truncate(file, bytes) */
static int system_truncate(lua_State *L) {
  FILE *file = check_file(L);
  return luaL_fileresult(
      L, fflush(file) == 0 && ftruncate(fileno(file), (off_t)luaL_checkinteger(L, 2)) == 0, NULL);
}

/* system.lock(file) returns false if another holds the lock. It ends with the file or the process.
 */
static int system_lock(lua_State *L) {
  bool locked = flock(fileno(check_file(L)), LOCK_EX | LOCK_NB) == 0;
  if (!locked && errno != EWOULDBLOCK)
    return luaL_fileresult(L, 0, NULL);
  lua_pushboolean(L, locked);
  return 1;
}

/* system.terminal(file) returns its columns and rows, or nothing if it is not a terminal. */
static int system_terminal(lua_State *L) {
  int descriptor = fileno(check_file(L));
  struct winsize size = {0};
  if (!isatty(descriptor))
    return 0;
  bool known = ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 && size.ws_row > 0;
  lua_pushinteger(L, known ? size.ws_col : 80);
  lua_pushinteger(L, known ? size.ws_row : 24);
  return 2;
}

void lcl_open_files(lua_State *L) {
  static const luaL_Reg functions[] = {{"open", system_open},
                                       {"status", system_status},
                                       {"set_permissions", system_set_permissions},
                                       {"make_folder", system_make_folder},
                                       {"sync", system_sync},
                                       {"start_sync", system_start_sync},
                                       {"sync_folder", system_sync_folder},
                                       {"truncate", system_truncate},
                                       {"lock", system_lock},
                                       {"terminal", system_terminal},
                                       {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
