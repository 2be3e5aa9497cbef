#include "blocks.h"

#include "base/export.h"
#include "base/stream.h"

/* So many previews and masks may lie between two pages. */
enum { MOST_EXTRAS = 64 };

/* What libtiff may allocate at once, beside the file's size and the decoder's limit. */
static const double codec_bytes = 128 << 20;

static bool next_directory(TiffFile *file) {
  file->has_undeclared_samples = false;
  return TIFFReadDirectory(file->tiff);
}

/* Goes on from this directory until one is a page. Returns whether there is one. */
static bool skip_extras(TiffFile *file) {
  for (int skipped = 0; skipped <= MOST_EXTRAS; skipped++) {
    uint32_t kind = 0;
    TIFFGetField(file->tiff, TIFFTAG_SUBFILETYPE, &kind);
    if (!(kind & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)))
      return true;
    if (!next_directory(file))
      break;
  }
  return false;
}

static bool next_page(TiffFile *file) {
  return next_directory(file) && skip_extras(file);
}

static void find_page(TiffFile *file, lua_Integer wanted) {
  lua_Integer page = skip_extras(file);
  while (page > 0 && page < wanted && next_page(file))
    page++;
  if (page < wanted) {
    lcl_check_tiff(file, true);
    if (page == 0)
      lcl_raise_damage(file->L, "it has only a preview, as a camera's raw file does");
    lcl_raise_damage(file->L, "page is %I, but its last is %I", wanted, page);
  }
  if (file->is_cut)
    lcl_raise_damage(file->L, "it is truncated");
  file->problem[0] = '\0'; /* with tags that libtiff could do without */
}

/* The fifth argument is the page, from 1. A fourth result says whether another one follows. */
static int decode_tiff(lua_State *L) {
  FILE *source = lcl_check_source(L);
  lua_Integer page = luaL_optinteger(L, 5, 1);
  double most_bytes = lua_tonumber(L, 2) + 4 * lua_tonumber(L, 3) + codec_bytes;
  TiffFile *file = lcl_push_tiff(L, source, "r", most_bytes);
  find_page(file, page);
  Samples samples = lcl_describe_samples(file);
  lcl_prepare_blocks(file, &samples);
  lua_pushinteger(L, lcl_tiff_short(file, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT));
  int orientation = lcl_announce(L, &samples.picture);
  const unsigned char *rows = lcl_convert_samples(L, &samples, lcl_read_blocks(file, &samples));
  lcl_push_planes(L, &samples.picture, rows, orientation);

  uint32_t length = 0;
  const char *profile = NULL;
  if (TIFFGetField(file->tiff, TIFFTAG_ICCPROFILE, &length, &profile))
    lua_pushlstring(L, profile, length);
  else
    lua_pushnil(L);
  lua_pushnil(L);
  lua_pushboolean(L, next_page(file));
  return 4;
}

enum { STRIP_BYTES = 256 << 10 };

/* Plain TIFF ends at 4 GiB, and Deflate makes noise a little longer. */
static const double most_plain_bytes = 4.2e9;

/* Floats get no predictor, since many readers lack theirs. */
static bool set_tags(TIFF *tiff, const Picture *picture, size_t strip_rows) {
  bool deflates = TIFFIsCODECConfigured(COMPRESSION_ADOBE_DEFLATE);
  const struct {
    uint32_t tag, value;
  } tags[] = {
      {TIFFTAG_IMAGEWIDTH, (uint32_t)picture->width},
      {TIFFTAG_IMAGELENGTH, (uint32_t)picture->height},
      {TIFFTAG_SAMPLESPERPIXEL, (uint32_t)picture->channels},
      {TIFFTAG_BITSPERSAMPLE, (uint32_t)picture->sample_size * 8},
      {TIFFTAG_SAMPLEFORMAT, picture->is_float ? SAMPLEFORMAT_IEEEFP : SAMPLEFORMAT_UINT},
      {TIFFTAG_PHOTOMETRIC, picture->channels < 3 ? PHOTOMETRIC_MINISBLACK : PHOTOMETRIC_RGB},
      {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG},
      {TIFFTAG_ROWSPERSTRIP, (uint32_t)strip_rows},
      {TIFFTAG_COMPRESSION, deflates ? COMPRESSION_ADOBE_DEFLATE : COMPRESSION_NONE},
  };
  for (size_t i = 0; i < sizeof tags / sizeof *tags; i++)
    if (!TIFFSetField(tiff, tags[i].tag, tags[i].value))
      return false;
  return (!deflates || picture->is_float ||
          TIFFSetField(tiff, TIFFTAG_PREDICTOR, PREDICTOR_HORIZONTAL)) &&
         (picture->channels % 2 == 1 ||
          TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &(uint16_t){EXTRASAMPLE_UNASSALPHA}));
}

/* The setting is the new file, which it writes. */
static int encode_tiff(lua_State *L) {
  Picture picture = lcl_check_planes(L);
  size_t profile_length = 0, row_bytes = lcl_row_bytes(&picture);
  const char *profile = luaL_optlstring(L, PROFILE_AT, NULL, &profile_length);
  bool is_big = (double)(lua_rawlen(L, 1) + profile_length) > most_plain_bytes;
  TiffFile *file = lcl_push_tiff(L, lcl_check_stream(L, SETTING_AT)->file, is_big ? "w8" : "w", 0);
  size_t strip_rows = 1 + STRIP_BYTES / row_bytes;
  lcl_check_tiff(file, set_tags(file->tiff, &picture, strip_rows));
  if (profile)
    lcl_check_tiff(file,
                   TIFFSetField(file->tiff, TIFFTAG_ICCPROFILE, (uint32_t)profile_length, profile));
  unsigned char *strip = lua_newuserdatauv(L, strip_rows * row_bytes, 0);
  for (size_t top = 0, index = 0; top < picture.height; top += strip_rows, index++) {
    size_t rows = 0;
    for (; rows < strip_rows && top + rows < picture.height; rows++)
      lcl_interleave(L, &picture, top + rows, strip + rows * row_bytes);
    lcl_check_tiff(file, TIFFWriteEncodedStrip(file->tiff, (uint32_t)index, strip,
                                               (tmsize_t)(rows * row_bytes)) > 0);
  }
  lcl_check_tiff(file, TIFFWriteDirectory(file->tiff));
  return 0;
}

LCL_EXPORT int luaopen_lunacl_tiff(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"decode_tiff", decode_tiff}, {"encode_tiff", encode_tiff}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
