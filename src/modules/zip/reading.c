/* The methods of an archive that is read. Members count from 1. */
#include "archive.h"

static Archive *check_archive(lua_State *L) {
  Archive *archive = luaL_checkudata(L, 1, LCL_ARCHIVE);
  luaL_argcheck(L, archive->zip, 1, "closed");
  return archive;
}

static void start(lua_State *L, Archive *archive, zip_flags_t flags) {
  zip_uint64_t index = (zip_uint64_t)luaL_checkinteger(L, 2) - 1;
  if (archive->member)
    zip_fclose(archive->member);
  archive->member = zip_fopen_index(archive->zip, index, flags);
  if (!archive->member)
    lcl_raise_zip(L, zip_get_error(archive->zip));
}

static size_t read_member(lua_State *L, Archive *archive, char *bytes, size_t count) {
  zip_int64_t got = zip_fread(archive->member, bytes, count);
  if (got < 0)
    lcl_raise_zip(L, zip_file_get_error(archive->member));
  return (size_t)got;
}

/* archive:count() */
static int archive_count(lua_State *L) {
  lua_pushinteger(L, zip_get_num_entries(check_archive(L)->zip, 0));
  return 1;
}

/* archive:describe(index) returns a member's name, its size, its size in the file, its method of
 * compression, and whether it is encrypted. */
static int archive_describe(lua_State *L) {
  Archive *archive = check_archive(L);
  zip_stat_t status;
  if (zip_stat_index(archive->zip, (zip_uint64_t)luaL_checkinteger(L, 2) - 1, 0, &status) != 0)
    return lcl_raise_zip(L, zip_get_error(archive->zip));
  lua_pushstring(L, status.name);
  lua_pushinteger(L, (lua_Integer)status.size);
  lua_pushinteger(L, (lua_Integer)status.comp_size);
  lua_pushinteger(L, status.comp_method);
  lua_pushboolean(L, status.encryption_method != ZIP_EM_NONE);
  return 5;
}

/* archive:locate(index) returns where a member's bytes start in the file. libzip does not say, but
 * the file does once the first has been read. */
static int archive_locate(lua_State *L) {
  Archive *archive = check_archive(L);
  char first = 0;
  start(L, archive, ZIP_FL_COMPRESSED);
  size_t got = read_member(L, archive, &first, 1);
  lua_pushinteger(L, ftello(archive->stream->file) - (lua_Integer)got);
  return 1;
}

/* archive:start(index) makes that the member to read. */
static int archive_start(lua_State *L) {
  start(L, check_archive(L), 0);
  return 0;
}

/* archive:read(count) returns fewer bytes at the member's end. A read that finds none left checks
 * its CRC. */
static int archive_read(lua_State *L) {
  Archive *archive = check_archive(L);
  lua_Integer count = luaL_checkinteger(L, 2);
  luaL_argcheck(L, archive->member && count >= 0, 2, "negative, or no member was started");
  luaL_Buffer result;
  char *bytes = luaL_buffinitsize(L, &result, (size_t)count);
  luaL_pushresultsize(&result, read_member(L, archive, bytes, (size_t)count));
  return 1;
}

const luaL_Reg lcl_archive_methods[] = {{"count", archive_count},   {"describe", archive_describe},
                                        {"locate", archive_locate}, {"start", archive_start},
                                        {"read", archive_read},     {NULL, NULL}};
