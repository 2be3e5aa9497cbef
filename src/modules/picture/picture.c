#include "picture.h"

#include "base/stream.h"

#include <string.h>

void *lcl_push_closing(lua_State *L, size_t size, lua_CFunction close) {
  void *state = memset(lua_newuserdatauv(L, size, 0), 0, size);
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, close);
  lua_setfield(L, -2, "__close");
  lua_setmetatable(L, -2);
  lua_toclose(L, -1);
  return state;
}

FILE *lcl_check_source(lua_State *L) {
  const Stream *stream = lcl_check_stream(L, 1);
  luaL_checkinteger(L, 2);
  luaL_checkinteger(L, 3);
  luaL_checktype(L, 4, LUA_TFUNCTION);
  return stream->file;
}

void lcl_check_claim(lua_State *L, const Picture *picture, double least_file_bytes) {
  lua_Integer width = (lua_Integer)picture->width, height = (lua_Integer)picture->height;
  if ((double)lcl_row_bytes(picture) * (double)height > lua_tonumber(L, 3))
    lcl_raise_damage(L, "its header claims %I x %I pixels, which is past the limit max_bytes = %I",
                     width, height, lua_tointeger(L, 3));
  if (least_file_bytes > lua_tonumber(L, 2))
    lcl_raise_damage(
        L, "it is truncated: its header claims %I x %I pixels, more than %I bytes can hold", width,
        height, lua_tointeger(L, 2));
}

int lcl_announce(lua_State *L, const Picture *picture) {
  lua_pushvalue(L, 4);
  lua_pushinteger(L, (lua_Integer)picture->channels);
  lua_pushinteger(L, (lua_Integer)picture->height);
  lua_pushinteger(L, (lua_Integer)picture->width);
  lua_pushstring(L, lcl_sample_dtype(picture));
  lua_rotate(L, -6, -1);
  lua_call(L, 5, 1);
  int orientation = (int)lua_tointeger(L, -1);
  lua_pop(L, 1);
  return orientation;
}

static void copy_samples(unsigned char *to, ptrdiff_t to_step, const unsigned char *from,
                         ptrdiff_t from_step, size_t count, size_t size) {
  for (size_t byte = 0; byte < size; byte++)
    for (ptrdiff_t i = 0; i < (ptrdiff_t)count; i++)
      (to + byte)[i * to_step * (ptrdiff_t)size] = (from + byte)[i * from_step * (ptrdiff_t)size];
}

void lcl_push_planes(lua_State *L, const Picture *picture, const unsigned char *rows,
                     int orientation) {
  size_t height = picture->height, width = picture->width, size = picture->sample_size;
  /* Where a stored row and a stored column go: from 5 on, rows become columns. */
  bool turned = orientation >= 5;
  bool rows_back = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  bool columns_back = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  size_t row_step = turned ? 1 : width, column_step = turned ? height : 1;

  size_t bytes = height * lcl_row_bytes(picture);
  luaL_Buffer result;
  unsigned char *planes = (unsigned char *)luaL_buffinitsize(L, &result, bytes);
  for (size_t row = 0; row < height; row++) {
    size_t first = (rows_back ? height - 1 - row : row) * row_step +
                   (columns_back ? width - 1 : 0) * column_step;
    for (size_t channel = 0; channel < picture->channels; channel++)
      copy_samples(planes + (channel * height * width + first) * size,
                   columns_back ? -(ptrdiff_t)column_step : (ptrdiff_t)column_step,
                   rows + row * lcl_row_bytes(picture) + channel * size,
                   (ptrdiff_t)picture->channels, width, size);
  }
  luaL_pushresultsize(&result, bytes);
}

static size_t check_extent(lua_State *L, int index, lua_Integer most) {
  lua_Integer extent = luaL_checkinteger(L, index);
  if (extent < 1 || extent > most)
    lcl_raise_damage(L, "a picture cannot have an extent of %I", extent);
  return (size_t)extent;
}

Picture lcl_check_planes(lua_State *L) {
  static const char *const dtypes[] = {"uint8", "uint16", "float16", "float32", NULL};
  static const size_t sizes[] = {1, 2, 2, 4};
  int dtype = luaL_checkoption(L, 5, NULL, dtypes);
  size_t length = 0;
  luaL_checklstring(L, 1, &length);
  Picture picture = {check_extent(L, 2, 4), check_extent(L, 3, 1 << 30),
                     check_extent(L, 4, 1 << 30), sizes[dtype], dtype >= 2};
  luaL_argcheck(L, length == picture.height * lcl_row_bytes(&picture), 1, "of the wrong length");
  return picture;
}

void lcl_interleave(lua_State *L, const Picture *picture, size_t row, unsigned char *pixels) {
  const unsigned char *planes = (const unsigned char *)lua_tostring(L, 1);
  size_t size = picture->sample_size;
  lcl_give_way_to_interrupt(L);
  for (size_t channel = 0; channel < picture->channels; channel++)
    copy_samples(pixels + channel * size, (ptrdiff_t)picture->channels,
                 planes + (channel * picture->height + row) * picture->width * size, 1,
                 picture->width, size);
}
