/* Files that are Lua's own handles, with permissions, locks and durability. */
#include "system.h"

#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/xattr.h>

static FILE *check_file(lua_State *L, int index) {
  luaL_Stream *stream = luaL_checkudata(L, index, LUA_FILEHANDLE);
  luaL_argcheck(L, stream->closef, index, "closed");
  return stream->f;
}

static int close_file(lua_State *L) {
  const luaL_Stream *stream = lua_touserdata(L, 1);
  return luaL_fileresult(L, fclose(stream->f) == 0, NULL);
}

/* system.open(path, "read" or "write" or "update" or "create", permissions). "write" needs a file
 * and keeps its contents; "update" makes a missing one; "create" refuses one that exists. Only a
 * regular file opens, so a pipe cannot block the call. */
static int system_open(lua_State *L) {
  static const char *const ways[] = {"read", "write", "update", "create", NULL};
  static const char *const modes[] = {"rb", "wb", "r+b", "r+b"};
  static const int flags[] = {O_RDONLY, O_WRONLY, O_RDWR | O_CREAT, O_RDWR | O_CREAT | O_EXCL};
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
  else if (known && (stream->f = fdopen(descriptor, modes[way])))
    stream->closef = close_file;
  if (stream->closef)
    return 1;
  int cause = errno;
  close(descriptor);
  errno = cause;
  if (cause != ESPIPE)
    return luaL_fileresult(L, 0, NULL);
  lua_pushnil(L);
  lua_pushliteral(L, "it is not a regular file");
  return 2;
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

/* system.identity(file or path) returns a string that is the same for all names of one file, and
 * how many names it has. */
static int system_identity(lua_State *L) {
  struct stat status;
  if ((lua_isstring(L, 1) ? stat(lua_tostring(L, 1), &status)
                          : fstat(fileno(check_file(L, 1)), &status)) != 0)
    return luaL_fileresult(L, 0, NULL);
  lua_pushfstring(L, "%I:%I", (lua_Integer)status.st_dev, (lua_Integer)status.st_ino);
  lua_pushinteger(L, (lua_Integer)status.st_nlink);
  return 2;
}

/* system.read_link(path) returns what a symbolic link holds. */
static int system_read_link(lua_State *L) {
  char target[PATH_MAX];
  ssize_t length = readlink(luaL_checkstring(L, 1), target, sizeof target);
  if (length < 0)
    return luaL_fileresult(L, 0, NULL);
  lua_pushlstring(L, target, (size_t)length);
  return 1;
}

static bool copy_attributes(int to, int from) {
  char names[4096], value[4096];
  ssize_t length = flistxattr(from, names, sizeof names);
  for (const char *name = names; name - names < length; name += strlen(name) + 1) {
    ssize_t size = fgetxattr(from, name, value, sizeof value);
    if (size < 0 || fsetxattr(to, name, value, (size_t)size, 0) != 0)
      return false;
  }
  return length >= 0 || errno == ENOTSUP;
}

/* system.imitate(file, model) gives it the model's permissions, owner, group and extended
 * attributes, which hold its access list. Returns whether it could give them all. */
static int system_imitate(lua_State *L) {
  int file = fileno(check_file(L, 1)), model = fileno(check_file(L, 2));
  struct stat status;
  bool known = fstat(model, &status) == 0;
  bool owned = known && fchown(file, status.st_uid, status.st_gid) == 0;
  lua_pushboolean(L, known && fchmod(file, status.st_mode & 0777) == 0 && owned &&
                         copy_attributes(file, model));
  return 1;
}

/* system.reserve(file, bytes) fails if the disk has no room for that size. The size stays. */
static int system_reserve(lua_State *L) {
  off_t bytes = (off_t)luaL_checkinteger(L, 2);
  bool lacking = fallocate(fileno(check_file(L, 1)), FALLOC_FL_KEEP_SIZE, 0, bytes) != 0 &&
                 (errno == ENOSPC || errno == EDQUOT || errno == EFBIG);
  return luaL_fileresult(L, !lacking, NULL);
}

/* system.copy(to, from, position, bytes) has the system copy that range to the same place, which
 * on Btrfs and XFS takes no room. Returns how many bytes it did copy, which may be none. */
static int system_copy(lua_State *L) {
  FILE *to = check_file(L, 1), *from = check_file(L, 2);
  off64_t read_at = luaL_checkinteger(L, 3), write_at = read_at;
  size_t bytes = (size_t)luaL_checkinteger(L, 4);
  ssize_t copied = fflush(to) == 0 && fflush(from) == 0
                       ? copy_file_range(fileno(from), &read_at, fileno(to), &write_at, bytes, 0)
                       : 0;
  lua_pushinteger(L, copied > 0 ? copied : 0);
  return 1;
}

static uint64_t index_at(const char *indices, size_t i) {
  uint64_t index = 0;
  for (size_t byte = 8; byte-- > 0;)
    index = index << 8 | (unsigned char)indices[8 * i + byte];
  return index;
}

/* system.pick(file, indices, first, size) returns the records of that size with those indices, of 8
 * little-endian bytes each, where the file starts with record `first`. It reads through short gaps,
 * since a disk takes far longer over many small reads. */
static int system_pick(lua_State *L) {
  enum { LONGEST_GAP = 32 << 10, LONGEST_READ = 256 << 10 };
  int descriptor = fileno(check_file(L, 1));
  size_t count = 0;
  const char *indices = luaL_checklstring(L, 2, &count);
  const uint64_t first = (uint64_t)luaL_checkinteger(L, 3);
  const size_t size = (size_t)luaL_checkinteger(L, 4);
  luaL_argcheck(L, size >= 1 && size <= LONGEST_GAP, 4, "out of range");
  count /= 8;
  char *span = lua_newuserdatauv(L, LONGEST_READ, 0);
  luaL_Buffer result;
  char *records = luaL_buffinitsize(L, &result, count * size);
  for (size_t i = 0, end = 1; i < count; end++) {
    const uint64_t start = index_at(indices, i), last = index_at(indices, end - 1);
    if (end < count && index_at(indices, end) - last <= LONGEST_GAP / size &&
        index_at(indices, end) - start < LONGEST_READ / size)
      continue;
    const size_t bytes = (size_t)(last - start + 1) * size;
    for (size_t done = 0; done < bytes;) {
      ssize_t got =
          pread(descriptor, span + done, bytes - done, (off_t)((start - first) * size + done));
      if (got < 0 && errno != EINTR)
        return luaL_fileresult(L, 0, NULL);
      if (got == 0) {
        lua_pushnil(L);
        lua_pushliteral(L, "it ends too early");
        return 2;
      }
      done += got > 0 ? (size_t)got : 0;
    }
    for (; i < end; i++)
      memcpy(records + i * size, span + (index_at(indices, i) - start) * size, size);
  }
  luaL_pushresultsize(&result, count * size);
  return 1;
}

/* system.make_folder(path, permissions) */
static int system_make_folder(lua_State *L) {
  return luaL_fileresult(L, mkdir(luaL_checkstring(L, 1), (mode_t)luaL_checkinteger(L, 2)) == 0,
                         NULL);
}

/* system.sync(file) returns once what was written is on the disk. */
static int system_sync(lua_State *L) {
  FILE *file = check_file(L, 1);
  return luaL_fileresult(L, fflush(file) == 0 && fsync(fileno(file)) == 0, NULL);
}

/* system.start_sync(file) has the disk begin on that, so that a later sync has little left. */
static int system_start_sync(lua_State *L) {
#ifdef SYNC_FILE_RANGE_WRITE
  sync_file_range(fileno(check_file(L, 1)), 0, 0, SYNC_FILE_RANGE_WRITE);
#else
  check_file(L, 1);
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
  FILE *file = check_file(L, 1);
  return luaL_fileresult(
      L, fflush(file) == 0 && ftruncate(fileno(file), (off_t)luaL_checkinteger(L, 2)) == 0, NULL);
}

/* system.lock(file) returns false if another holds the lock. It ends with the file
 * or the process. */
static int system_lock(lua_State *L) {
  bool locked = flock(fileno(check_file(L, 1)), LOCK_EX | LOCK_NB) == 0;
  if (!locked && errno != EWOULDBLOCK)
    return luaL_fileresult(L, 0, NULL);
  lua_pushboolean(L, locked);
  return 1;
}

/* system.terminal(file) returns its columns and rows, or nothing if it is not a terminal. */
static int system_terminal(lua_State *L) {
  int descriptor = fileno(check_file(L, 1));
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
                                       {"identity", system_identity},
                                       {"read_link", system_read_link},
                                       {"imitate", system_imitate},
                                       {"reserve", system_reserve},
                                       {"copy", system_copy},
                                       {"pick", system_pick},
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
