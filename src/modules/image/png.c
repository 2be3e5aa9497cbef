#include "codecs.h"

#include <png.h>

/* What a PNG may say of its colours besides an ICC profile. These are copied without being read. */
enum { NAME_BYTES = 4 };
static const png_byte colour_chunks[][NAME_BYTES + 1] = {"cHRM", "cICP", "gAMA", "sRGB"};

typedef struct {
  png_structp png;
  png_infop info;
} Codec;

static void fail(png_structp png, png_const_charp message) {
  lcl_raise_damage(png_get_error_ptr(png), "%s", message);
}

static void keep_quiet(png_structp png, png_const_charp message) {
  (void)png, (void)message;
}

static void start(lua_State *L, Codec *codec, png_structp png) {
  codec->png = png;
  codec->info = png ? png_create_info_struct(png) : NULL;
  if (!codec->info)
    lcl_raise_damage(L, "libpng is out of memory");
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
}

static int close_reader(lua_State *L) {
  Codec *codec = lua_touserdata(L, 1);
  png_destroy_read_struct(&codec->png, &codec->info, NULL);
  return 0;
}

static void read_bytes(png_structp png, png_bytep bytes, size_t length) {
  FILE *file = png_get_io_ptr(png);
  if (fread(bytes, 1, length, file) != length)
    png_error(png, ferror(file) ? "a read failed" : "it is truncated");
}

/* What the picture is once palettes, small depths and transparent colours are expanded. */
static Picture expanded(png_structp png, png_infop info) {
  png_byte colour = png_get_color_type(png, info);
  bool has_alpha = (colour & PNG_COLOR_MASK_ALPHA) || png_get_valid(png, info, PNG_INFO_tRNS);
  return (Picture){(colour & PNG_COLOR_MASK_COLOR ? 3 : 1) + has_alpha,
                   png_get_image_height(png, info), png_get_image_width(png, info),
                   png_get_bit_depth(png, info) == 16 ? 2 : 1, false};
}

static void push_profile(lua_State *L, const Codec *codec) {
  png_bytep profile = NULL;
  png_uint_32 length = 0;
  if (png_get_iCCP(codec->png, codec->info, &(png_charp){NULL}, &(int){0}, &profile, &length))
    lua_pushlstring(L, (const char *)profile, length);
  else
    lua_pushnil(L);
}

static void push_chunks(lua_State *L, const Codec *codec) {
  png_unknown_chunkp chunks = NULL;
  int count = png_get_unknown_chunks(codec->png, codec->info, &chunks);
  lua_createtable(L, count, 0);
  for (int i = 0; i < count; i++) {
    lua_pushlstring(L, (const char *)chunks[i].name, NAME_BYTES);
    lua_pushlstring(L, (const char *)chunks[i].data, chunks[i].size);
    lua_concat(L, 2);
    lua_rawseti(L, -2, i + 1);
  }
}

/* A third result lists the colour chunks, each as its name and its data. */
int lcl_decode_png(lua_State *L) {
  FILE *file = lcl_check_source(L);
  Codec *codec = lcl_push_closing(L, sizeof *codec, close_reader);
  start(L, codec, png_create_read_struct(PNG_LIBPNG_VER_STRING, L, fail, keep_quiet));
  png_structp png = codec->png;
  png_set_read_fn(png, file, read_bytes);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* all but the pixels' own */
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf\0iCCP", 2);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_ALWAYS, (png_const_bytep)colour_chunks,
                              sizeof colour_chunks / sizeof *colour_chunks);
  png_read_info(png, codec->info);

  Picture picture = expanded(png, codec->info);
  lcl_check_claim(L, &picture,
                  (double)png_get_rowbytes(png, codec->info) * (double)picture.height /
                      BEST_DEFLATE_RATIO);
  png_bytep exif = NULL;
  png_uint_32 exif_length = 0;
  png_get_eXIf_1(png, codec->info, &exif_length, &exif);
  lua_pushlstring(L, (const char *)exif, exif_length);
  int orientation = lcl_announce(L, &picture);
  png_set_expand(png);
  png_set_swap(png);
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, codec->info);
  if (png_get_rowbytes(png, codec->info) != lcl_row_bytes(&picture))
    png_error(png, "its layout is not supported");

  unsigned char *rows = lua_newuserdatauv(L, picture.height * lcl_row_bytes(&picture), 0);
  for (int pass = 0; pass < passes; pass++)
    for (size_t row = 0; row < picture.height; row++) {
      lcl_give_way_to_interrupt(L);
      png_read_row(png, rows + row * lcl_row_bytes(&picture), NULL);
    }
  /* The last row has checked the pixels' sums. Nothing after them matters, not even IEND. */
  lcl_push_planes(L, &picture, rows, orientation);
  push_profile(L, codec);
  push_chunks(L, codec);
  return 3;
}

static int close_writer(lua_State *L) {
  Codec *codec = lua_touserdata(L, 1);
  png_destroy_write_struct(&codec->png, &codec->info);
  return 0;
}

static void write_bytes(png_structp png, png_bytep bytes, size_t length) {
  luaL_addlstring(png_get_io_ptr(png), (const char *)bytes, length);
}

static void flush_nothing(png_structp png) {
  (void)png;
}

/* Many photos have a profile with a small flaw, which libpng reads but by default will not write.
 */
static void set_profile(const Codec *codec, const char *profile, size_t length) {
  png_set_option(codec->png, PNG_SKIP_sRGB_CHECK_PROFILE, PNG_OPTION_ON);
  png_set_benign_errors(codec->png, true);
  png_set_iCCP(codec->png, codec->info, "ICC profile", PNG_COMPRESSION_TYPE_BASE,
               (png_const_bytep)profile, (png_uint_32)length);
  if (!png_get_valid(codec->png, codec->info, PNG_INFO_iCCP))
    png_error(codec->png, "the ICC profile is too damaged for a PNG; a JPEG takes it as it is");
}

/* The result's buffer is on top of the stack whenever libpng writes. The list keeps its strings. */
static void write_chunks(lua_State *L, png_structp png) {
  for (size_t i = 1; lua_istable(L, SETTING_AT) && i <= lua_rawlen(L, SETTING_AT); i++) {
    size_t length = 0;
    bool is_string = lua_rawgeti(L, SETTING_AT, (lua_Integer)i) == LUA_TSTRING;
    png_const_bytep chunk = (png_const_bytep)lua_tolstring(L, -1, &length);
    lua_pop(L, 1);
    luaL_argcheck(L, is_string && length >= NAME_BYTES, SETTING_AT, "not a list of chunks");
    png_write_chunk(png, chunk, chunk + NAME_BYTES, length - NAME_BYTES);
  }
}

/* The setting is the colour chunks, or nil. */
int lcl_encode_png(lua_State *L) {
  static const int colours[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGBA};
  Picture picture = lcl_check_planes(L);
  luaL_argcheck(L, !picture.is_float, 5, "a float");
  size_t profile_length = 0;
  const char *profile = luaL_optlstring(L, PROFILE_AT, NULL, &profile_length);
  lua_settop(L, SETTING_AT);
  Codec *codec = lcl_push_closing(L, sizeof *codec, close_writer);
  start(L, codec, png_create_write_struct(PNG_LIBPNG_VER_STRING, L, fail, keep_quiet));
  png_structp png = codec->png;
  unsigned char *pixels = lua_newuserdatauv(L, lcl_row_bytes(&picture), 0);
  luaL_Buffer result;
  luaL_buffinit(L, &result);
  png_set_write_fn(png, &result, write_bytes, flush_nothing);

  png_set_IHDR(png, codec->info, (png_uint_32)picture.width, (png_uint_32)picture.height,
               8 * (int)picture.sample_size, colours[picture.channels - 1], PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  if (profile)
    set_profile(codec, profile, profile_length);
  png_write_info(png, codec->info);
  write_chunks(L, png);
  png_set_swap(png);
  for (size_t row = 0; row < picture.height; row++) {
    lcl_interleave(L, &picture, row, pixels);
    png_write_row(png, pixels);
  }
  png_write_end(png, NULL);
  luaL_pushresult(&result);
  return 1;
}
