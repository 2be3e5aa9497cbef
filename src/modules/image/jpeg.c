#include "codecs.h"

#include <jpeglib.h>

#include <jerror.h> /* after jpeglib.h, which it needs */

#include <stdlib.h>
#include <string.h>

/* A progressive file can ask for any number of passes over the whole picture. */
enum { MOST_SCANS = 500 };

typedef struct {
  union {
    struct jpeg_decompress_struct reader;
    struct jpeg_compress_struct writer;
  };
  struct jpeg_error_mgr errors;
  struct jpeg_progress_mgr progress;
  struct jpeg_destination_mgr destination;
  lua_State *L;
  FILE *source;
  luaL_Buffer *result;
  JOCTET *profile; /* from malloc */
} Codec;

static void fail(j_common_ptr jpeg) {
  char message[JMSG_LENGTH_MAX];
  jpeg->err->format_message(jpeg, message);
  lcl_raise_damage(((Codec *)jpeg)->L, "%s",
                   jpeg->err->msg_code == JWRN_JPEG_EOF ? "it is truncated" : message);
}

/* Whether the bytes that libjpeg has just skipped, up to a marker, are harmless. They are before
 * the first scan, and so are the zeroes with which some cameras pad one. Any others are what is
 * left of a scan whose damage made it end early. */
static bool skipped_only_padding(const Codec *codec) {
  if (codec->reader.input_scan_number == 0)
    return true;
  long read_to = ftell(codec->source), skipped = codec->errors.msg_parm.i[0];
  long marker = read_to - (long)codec->reader.src->bytes_in_buffer;
  bool padding = fseek(codec->source, marker - skipped, SEEK_SET) == 0;
  for (long i = 0; padding && i < skipped; i++)
    padding = getc(codec->source) % 0xFF == 0; /* a marker starts with any number of 0xFF */
  return fseek(codec->source, read_to, SEEK_SET) == 0 && padding;
}

/* libjpeg only warns of damage, and makes pixels up. These warnings alone cost none. */
static void heed_warning(j_common_ptr jpeg, int level) {
  int code = jpeg->err->msg_code;
  if (level < 0 && code != JWRN_JFIF_MAJOR && code != JWRN_ADOBE_XFORM &&
      code != JWRN_NOT_SEQUENTIAL && code != JWRN_BOGUS_ICC &&
      (code != JWRN_EXTRANEOUS_DATA || !skipped_only_padding((Codec *)jpeg)))
    fail(jpeg);
}

static void count_scans(j_common_ptr jpeg) {
  const Codec *codec = (Codec *)jpeg;
  if (codec->reader.input_scan_number > MOST_SCANS)
    lcl_raise_damage(codec->L, "it has more than %d scans", MOST_SCANS);
}

static int close_codec(lua_State *L) {
  Codec *codec = lua_touserdata(L, 1);
  free(codec->profile);
  jpeg_destroy((j_common_ptr)codec);
  return 0;
}

static Codec *push_codec(lua_State *L) {
  Codec *codec = lcl_push_closing(L, sizeof *codec, close_codec);
  codec->L = L;
  codec->reader.err = jpeg_std_error(&codec->errors); /* a field that the writer shares */
  codec->errors.error_exit = fail;
  codec->errors.emit_message = heed_warning;
  return codec;
}

/* Adobe's files, which are the ones in use, store ink inverted. */
static void from_inks(const unsigned char *inks, unsigned char *pixels, size_t width) {
  for (size_t i = 0; i < 3 * width; i++)
    pixels[i] = (unsigned char)((inks[i / 3 * 4 + i % 3] * inks[i / 3 * 4 + 3] + 127) / 255);
}

static const char *push_exif(lua_State *L, j_decompress_ptr jpeg) {
  static const char heading[6] = "Exif";
  for (jpeg_saved_marker_ptr marker = jpeg->marker_list; marker; marker = marker->next)
    if (marker->data_length > sizeof heading && memcmp(marker->data, heading, sizeof heading) == 0)
      return lua_pushlstring(L, (const char *)marker->data + sizeof heading,
                             marker->data_length - sizeof heading);
  return lua_pushliteral(L, "");
}

int lcl_decode_jpeg(lua_State *L) {
  FILE *file = lcl_check_source(L);
  Codec *codec = push_codec(L);
  j_decompress_ptr jpeg = &codec->reader;
  jpeg_create_decompress(jpeg);
  codec->progress.progress_monitor = count_scans;
  jpeg->progress = &codec->progress;
  codec->source = file;
  jpeg_stdio_src(jpeg, file);
  jpeg_save_markers(jpeg, JPEG_APP0 + 1, 0xFFFF);
  jpeg_save_markers(jpeg, JPEG_APP0 + 2, 0xFFFF);
  jpeg_read_header(jpeg, TRUE);
  unsigned profile_length = 0;
  jpeg_read_icc_profile(jpeg, &codec->profile, &profile_length);

  bool has_inks = jpeg->num_components == 4;
  jpeg->out_color_space = has_inks ? JCS_CMYK : jpeg->num_components == 1 ? JCS_GRAYSCALE : JCS_RGB;
  Picture picture = {jpeg->num_components == 1 ? 1 : 3, jpeg->image_height, jpeg->image_width, 1,
                     false};
  /* Huffman's codes take at least a bit for each block of 64 pixels. */
  lcl_check_claim(L, &picture,
                  jpeg->arith_code ? 0 : (double)picture.height * (double)picture.width / 64 / 8);
  push_exif(L, jpeg);
  int orientation = lcl_announce(L, &picture);
  unsigned char *rows = lua_newuserdatauv(L, picture.height * lcl_row_bytes(&picture), 0);
  unsigned char *inks = lua_newuserdatauv(L, 4 * picture.width, 0);
  jpeg_start_decompress(jpeg);
  for (size_t row = 0; row < picture.height; row++) {
    unsigned char *pixels = rows + row * lcl_row_bytes(&picture);
    lcl_give_way_to_interrupt(L);
    jpeg_read_scanlines(jpeg, has_inks ? &inks : &pixels, 1);
    if (has_inks)
      from_inks(inks, pixels, picture.width);
  }
  jpeg_finish_decompress(jpeg);
  lcl_push_planes(L, &picture, rows, orientation);
  if (codec->profile)
    lua_pushlstring(L, (const char *)codec->profile, profile_length);
  return codec->profile ? 2 : 1;
}

enum { PIECE_BYTES = 1 << 16, LONGEST_PROFILE = 255 * 65519 /* in that many markers */ };

static void start_piece(j_compress_ptr jpeg) {
  jpeg->dest->next_output_byte = (JOCTET *)luaL_prepbuffsize(((Codec *)jpeg)->result, PIECE_BYTES);
  jpeg->dest->free_in_buffer = PIECE_BYTES;
}

static boolean next_piece(j_compress_ptr jpeg) {
  luaL_addsize(((Codec *)jpeg)->result, PIECE_BYTES);
  start_piece(jpeg);
  return TRUE;
}

static void end_piece(j_compress_ptr jpeg) {
  luaL_addsize(((Codec *)jpeg)->result, PIECE_BYTES - jpeg->dest->free_in_buffer);
}

/* The setting is the quality. */
int lcl_encode_jpeg(lua_State *L) {
  Picture picture = lcl_check_planes(L);
  luaL_argcheck(L, picture.sample_size == 1, 5, "not uint8");
  int quality = (int)luaL_checkinteger(L, SETTING_AT);
  size_t profile_length = 0;
  const char *profile = luaL_optlstring(L, PROFILE_AT, NULL, &profile_length);
  if (profile_length > LONGEST_PROFILE)
    lcl_raise_damage(L, "its ICC profile is longer than a JPEG can hold");
  Codec *codec = push_codec(L);
  j_compress_ptr jpeg = &codec->writer;
  jpeg_create_compress(jpeg);
  unsigned char *pixels = lua_newuserdatauv(L, lcl_row_bytes(&picture), 0);
  luaL_Buffer result;
  luaL_buffinit(L, &result);
  codec->result = &result;
  codec->destination = (struct jpeg_destination_mgr){.init_destination = start_piece,
                                                     .empty_output_buffer = next_piece,
                                                     .term_destination = end_piece};
  jpeg->dest = &codec->destination;

  jpeg->image_width = (JDIMENSION)picture.width;
  jpeg->image_height = (JDIMENSION)picture.height;
  jpeg->input_components = (int)picture.channels;
  jpeg->in_color_space = picture.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(jpeg);
  jpeg_set_quality(jpeg, quality, TRUE);
  jpeg_start_compress(jpeg, TRUE);
  if (profile)
    jpeg_write_icc_profile(jpeg, (const JOCTET *)profile, (unsigned)profile_length);
  for (size_t row = 0; row < picture.height; row++) {
    lcl_interleave(L, &picture, row, pixels);
    jpeg_write_scanlines(jpeg, &pixels, 1);
  }
  jpeg_finish_compress(jpeg);
  luaL_pushresult(&result);
  return 1;
}
