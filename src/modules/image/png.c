#include "codecs.h"

#include <png.h>

/* Deflate packs no tighter than this. */
static const double best_ratio = 1032;

typedef struct {
  png_structp png;
  png_infop info;
} Codec;

static void fail(png_structp png, png_const_charp message) {
  luaL_error(png_get_error_ptr(png), "%s", message);
}

static void keep_quiet(png_structp png, png_const_charp message) {
  (void)png, (void)message;
}

static void start(lua_State *L, Codec *codec, png_structp png) {
  codec->png = png;
  codec->info = png ? png_create_info_struct(png) : NULL;
  if (!codec->info)
    luaL_error(L, "libpng is out of memory");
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
                   png_get_bit_depth(png, info) == 16 ? 2 : 1};
}

int lcl_decode_png(lua_State *L) {
  FILE *file = lcl_check_source(L);
  Codec *codec = lcl_push_closing(L, sizeof *codec, close_reader);
  start(L, codec, png_create_read_struct(PNG_LIBPNG_VER_STRING, L, fail, keep_quiet));
  png_structp png = codec->png;
  png_set_read_fn(png, file, read_bytes);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, NULL, -1); /* all but the pixels' own */
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT, (png_const_bytep) "eXIf", 1);
  png_read_info(png, codec->info);

  Picture picture = expanded(png, codec->info);
  lcl_check_claim(L, &picture,
                  (double)png_get_rowbytes(png, codec->info) * (double)picture.height / best_ratio);
  png_bytep exif = NULL;
  png_uint_32 exif_length = 0;
  png_get_eXIf_1(png, codec->info, &exif_length, &exif);
  int orientation = lcl_announce(L, &picture, exif, exif_length);
  png_set_expand(png);
  png_set_swap(png);
  int passes = png_set_interlace_handling(png);
  png_read_update_info(png, codec->info);
  if (png_get_rowbytes(png, codec->info) != lcl_row_bytes(&picture))
    png_error(png, "its layout is not supported");

  unsigned char *rows = lua_newuserdatauv(L, picture.height * lcl_row_bytes(&picture), 0);
  for (int pass = 0; pass < passes; pass++)
    for (size_t row = 0; row < picture.height; row++)
      png_read_row(png, rows + row * lcl_row_bytes(&picture), NULL);
  /* The last row has checked the pixels' sums. Nothing after them matters, not even IEND. */
  return lcl_return_planes(L, &picture, rows, orientation);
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

/* The fifth argument is the sample size. */
int lcl_encode_png(lua_State *L) {
  static const int colours[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGBA};
  Picture picture = lcl_check_planes(L, luaL_checkinteger(L, 5) == 2 ? 2 : 1);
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
  png_write_info(png, codec->info);
  png_set_swap(png);
  for (size_t row = 0; row < picture.height; row++) {
    lcl_interleave(L, &picture, row, pixels);
    png_write_row(png, pixels);
  }
  png_write_end(png, NULL);
  luaL_pushresult(&result);
  return 1;
}
