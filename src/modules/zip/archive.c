#include "archive.h"

#include "base/damage.h"

#include <errno.h>
#include <string.h>

static zip_int64_t fail(Archive *archive, int code) {
  zip_error_set(&archive->error, code, errno);
  return -1;
}

static zip_int64_t describe(Archive *archive, FILE *file, zip_stat_t *status) {
  off_t place = ftello(file), size = fseeko(file, 0, SEEK_END) == 0 ? ftello(file) : -1;
  if (size < 0 || fseeko(file, place, SEEK_SET) != 0)
    return fail(archive, ZIP_ER_SEEK);
  zip_stat_init(status);
  status->valid = ZIP_STAT_SIZE, status->size = (zip_uint64_t)size;
  return sizeof *status;
}

/* The file, as a source of libzip's. One that is written is new, so there is nothing to undo. */
static zip_int64_t serve(void *state, void *data, zip_uint64_t length, zip_source_cmd_t command) {
  Archive *archive = state;
  FILE *file = archive->stream->file;
  const zip_source_args_seek_t *seek = data;
  switch (command) {
  case ZIP_SOURCE_SUPPORTS:
    return ZIP_SOURCE_SUPPORTS_WRITABLE;
  case ZIP_SOURCE_ERROR:
    return zip_error_to_data(&archive->error, data, length);
  case ZIP_SOURCE_STAT:
    return file ? describe(archive, file, data) : fail(archive, ZIP_ER_ZIPCLOSED);
  case ZIP_SOURCE_READ:
    length = file ? fread(data, 1, length, file) : 0;
    return file && !ferror(file) ? (zip_int64_t)length : fail(archive, ZIP_ER_READ);
  case ZIP_SOURCE_WRITE:
    return file && fwrite(data, 1, length, file) == length ? (zip_int64_t)length
                                                           : fail(archive, ZIP_ER_WRITE);
  case ZIP_SOURCE_SEEK:
  case ZIP_SOURCE_SEEK_WRITE:
    return file && fseeko(file, seek->offset, seek->whence) == 0 ? 0 : fail(archive, ZIP_ER_SEEK);
  case ZIP_SOURCE_TELL:
  case ZIP_SOURCE_TELL_WRITE:
    return file ? ftello(file) : fail(archive, ZIP_ER_TELL);
  default:
    return 0;
  }
}

int lcl_raise_zip(lua_State *L, zip_error_t *error) {
  return lcl_raise_damage(L, "%s", zip_error_strerror(error));
}

Archive *lcl_push_archive(lua_State *L, int flags) {
  const Stream *stream = lcl_check_stream(L, 1);
  Archive *archive = memset(lua_newuserdatauv(L, sizeof *archive, 1), 0, sizeof *archive);
  archive->stream = stream;
  zip_error_init(&archive->error);
  luaL_setmetatable(L, LCL_ARCHIVE);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);

  zip_source_t *source = zip_source_function_create(serve, archive, &archive->error);
  archive->zip = source ? zip_open_from_source(source, flags, &archive->error) : NULL;
  if (!archive->zip) {
    zip_source_free(source);
    lcl_raise_zip(L, &archive->error);
  }
  return archive;
}

int lcl_close_archive(lua_State *L) {
  Archive *archive = luaL_checkudata(L, 1, LCL_ARCHIVE);
  if (archive->member)
    zip_fclose(archive->member);
  if (archive->zip)
    zip_discard(archive->zip);
  archive->member = NULL, archive->zip = NULL;
  zip_error_fini(&archive->error);
  return 0;
}
