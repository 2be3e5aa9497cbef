/* Open files: their identity, permissions, locks and durability. platform/files.h tells more. */
#include "system.h"

#include "base/stream.h"
#include "platform/files.h"

static FILE *check_file(lua_State *L, int index) {
  return lcl_check_stream(L, index)->file;
}

static uint64_t check_size(lua_State *L, int index) {
  return (uint64_t)luaL_checkinteger(L, index);
}

/* system.identity(file or path) returns a string that is the same for all names of one file, and
 * how many names it has. */
static int system_identity(lua_State *L) {
  FileStatus status;
  if (!(lua_isstring(L, 1) ? lcl_path_status(lua_tostring(L, 1), &status)
                           : lcl_file_status(check_file(L, 1), &status)))
    return lcl_failure(L);
  lua_pushfstring(L, "%I:%I", (lua_Integer)status.volume, (lua_Integer)status.number);
  lua_pushinteger(L, (lua_Integer)status.names);
  return 2;
}

/* system.imitate(file, model) returns whether the same people may now use both. */
static int system_imitate(lua_State *L) {
  lua_pushboolean(L, lcl_imitate(check_file(L, 1), check_file(L, 2)));
  return 1;
}

/* system.copy(to, from, position, bytes) returns how many the system copied, which may be none. */
static int system_copy(lua_State *L) {
  FILE *to = check_file(L, 1), *from = check_file(L, 2);
  uint64_t position = check_size(L, 3), bytes = check_size(L, 4);
  bool is_flushed = fflush(to) == 0 && fflush(from) == 0;
  lua_pushinteger(L, is_flushed ? (lua_Integer)lcl_copy_range(to, from, position, bytes) : 0);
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
  size_t count = 0;
  const char *indices = luaL_checklstring(L, 2, &count);
  const uint64_t first = (uint64_t)luaL_checkinteger(L, 3);
  const size_t size = (size_t)luaL_checkinteger(L, 4);
  luaL_argcheck(L, size >= 1 && size <= LONGEST_GAP, 4, "out of range");
  count /= 8;
  char *span = lua_newuserdatauv(L, LONGEST_READ, 0);
  luaL_Buffer result;
  char *records = luaL_buffinitsize(L, &result, count * size);
  FILE *file = check_file(L, 1);
  for (size_t i = 0, end = 1; i < count; end++) {
    const uint64_t start = index_at(indices, i), last = index_at(indices, end - 1);
    if (end < count && index_at(indices, end) - last <= LONGEST_GAP / size &&
        index_at(indices, end) - start < LONGEST_READ / size)
      continue;
    const size_t bytes = (size_t)(last - start + 1) * size;
    for (size_t done = 0; done < bytes;) {
      ptrdiff_t got = lcl_read_at(file, span + done, bytes - done, (start - first) * size + done);
      if (got < 0)
        return lcl_failure(L);
      if (got == 0) {
        lua_pushnil(L);
        lua_pushliteral(L, "it ends too early");
        return 2;
      }
      done += (size_t)got;
    }
    for (; i < end; i++)
      memcpy(records + i * size, span + (index_at(indices, i) - start) * size, size);
  }
  luaL_pushresultsize(&result, count * size);
  return 1;
}

/* system.sync(file) returns once what was written is on the disk. */
static int system_sync(lua_State *L) {
  FILE *file = check_file(L, 1);
  return lcl_outcome(L, fflush(file) == 0 && lcl_sync(file));
}

/* system.start_sync(file) has the disk begin on that. */
static int system_start_sync(lua_State *L) {
  lcl_start_sync(check_file(L, 1));
  return 0;
}

/* system.truncate(file, bytes) */
static int system_truncate(lua_State *L) {
  FILE *file = check_file(L, 1);
  return lcl_outcome(L, fflush(file) == 0 && lcl_truncate(file, check_size(L, 2)));
}

/* system.lock(file) returns false if another holds the lock. */
static int system_lock(lua_State *L) {
  int outcome = lcl_lock_file(check_file(L, 1));
  if (outcome < 0)
    return lcl_failure(L);
  lua_pushboolean(L, outcome);
  return 1;
}

void lcl_open_files(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"identity", system_identity}, {"imitate", system_imitate}, {"copy", system_copy},
      {"pick", system_pick},         {"sync", system_sync},       {"start_sync", system_start_sync},
      {"truncate", system_truncate}, {"lock", system_lock},       {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
