/* Writing an archive. libzip asks for each member's bytes as it goes, and Lua gives them. */
#include "archive.h"

#include <stdbool.h>
#include <string.h>

/* The arguments, and then the piece that is being handed over, or the error that came instead. */
enum { FILE_AT = 1, NAMES_AT, SIZES_AT, DEFLATES_AT, PIECE_OF_AT, PIECE_AT };

typedef struct {
  lua_State *L;
  bool *has_raised;
  lua_Integer index, size, position;
  const char *rest; /* of the piece */
  size_t left;
} Member;

/* A Lua error must not jump through libzip, so it waits on the stack. */
static bool fetch(Member *member) {
  lua_State *L = member->L;
  lua_pushvalue(L, PIECE_OF_AT);
  lua_pushinteger(L, member->index);
  lua_pushinteger(L, member->position);
  *member->has_raised = lua_pcall(L, 2, 1, 0) != LUA_OK;
  lua_replace(L, PIECE_AT);
  if (!*member->has_raised && lua_type(L, PIECE_AT) == LUA_TSTRING)
    member->rest = lua_tolstring(L, PIECE_AT, &member->left);
  return member->left > 0;
}

static zip_int64_t serve(void *state, void *data, zip_uint64_t length, zip_source_cmd_t command) {
  Member *member = state;
  zip_stat_t *status = data;
  switch (command) {
  case ZIP_SOURCE_SUPPORTS:
    return ZIP_SOURCE_SUPPORTS_READABLE;
  case ZIP_SOURCE_ERROR:
    return zip_error_to_data(&(zip_error_t){.zip_err = ZIP_ER_INTERNAL}, data, length);
  case ZIP_SOURCE_STAT:
    zip_stat_init(status);
    status->valid = ZIP_STAT_SIZE | ZIP_STAT_MTIME;
    status->size = (zip_uint64_t)member->size;
    status->mtime = 315662400; /* early in 1980, where zip's time starts: equal data, equal files */
    return sizeof *status;
  case ZIP_SOURCE_READ:
    if (member->position >= member->size)
      return 0;
    if (member->left == 0 && !fetch(member))
      return -1;
    length = length < member->left ? length : member->left;
    memcpy(data, member->rest, length);
    member->rest += length, member->left -= length, member->position += (lua_Integer)length;
    return (zip_int64_t)length;
  default:
    return 0;
  }
}

static void add_member(lua_State *L, zip_t *zip, Member *member) {
  lua_geti(L, NAMES_AT, member->index);
  lua_geti(L, SIZES_AT, member->index);
  const char *name = luaL_checkstring(L, -2);
  member->size = luaL_checkinteger(L, -1);
  zip_source_t *source = zip_source_function(zip, serve, member);
  zip_int64_t index = source ? zip_file_add(zip, name, source, ZIP_FL_ENC_UTF_8) : -1;
  if (index < 0)
    zip_source_free(source);
  enum { ZLIB_DEFAULT_LEVEL = 6 };
  zip_int32_t method = lua_toboolean(L, DEFLATES_AT) ? ZIP_CM_DEFLATE : ZIP_CM_STORE;
  if (index < 0 || zip_set_file_compression(zip, (zip_uint64_t)index, method, ZLIB_DEFAULT_LEVEL))
    lcl_raise_zip(L, zip_get_error(zip));
  lua_pop(L, 2);
}

/* zip.write(file, names, sizes, deflates, piece_of) fills an empty file. piece_of(index, position)
 * returns some bytes of that member, from that position on. */
int lcl_write_archive(lua_State *L) {
  luaL_checktype(L, NAMES_AT, LUA_TTABLE);
  luaL_checktype(L, SIZES_AT, LUA_TTABLE);
  luaL_checktype(L, PIECE_OF_AT, LUA_TFUNCTION);
  lua_settop(L, PIECE_AT);
  size_t count = lua_rawlen(L, NAMES_AT);
  Member *members = lua_newuserdatauv(L, count * sizeof *members, 0);
  Archive *archive = lcl_push_archive(L, ZIP_CREATE | ZIP_TRUNCATE);
  lua_toclose(L, -1);
  bool has_raised = false;
  for (size_t i = 0; i < count; i++) {
    members[i] = (Member){.L = L, .has_raised = &has_raised, .index = (lua_Integer)i + 1};
    add_member(L, archive->zip, members + i);
  }
  if (zip_close(archive->zip) == 0) {
    archive->zip = NULL;
    return 0;
  }
  lua_pushvalue(L, PIECE_AT);
  return has_raised ? lua_error(L) : lcl_raise_zip(L, zip_get_error(archive->zip));
}
