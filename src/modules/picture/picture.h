/* What lunacl.image and lunacl.tiff share: files to and from planes of samples, with no OpenCL.
 *
 * A failure or Ctrl-C raises a Lua error, so whatever a library allocates belongs to a to-be-closed
 * userdata. */
#ifndef LCL_PICTURE_H
#define LCL_PICTURE_H

#include "base/damage.h"
#include "base/interrupt.h"

#include <stdbool.h>
#include <stdio.h>

typedef struct {
  size_t channels, height, width;
  size_t sample_size; /* 1, 2 or 4 bytes */
  bool is_float;
} Picture;

static inline size_t lcl_row_bytes(const Picture *picture) {
  return picture->width * picture->channels * picture->sample_size;
}

static inline const char *lcl_sample_dtype(const Picture *picture) {
  if (picture->is_float)
    return picture->sample_size == 2 ? "float16" : "float32";
  return picture->sample_size == 2 ? "uint16" : "uint8";
}

/* Deflate packs no tighter than this. */
enum { BEST_DEFLATE_RATIO = 1032 };

/* Pushes a zeroed userdata that `close` is given when the function ends, in whatever way. */
void *lcl_push_closing(lua_State *L, size_t size, lua_CFunction close);

/* A decoder's arguments are the file, its size, the most bytes to decode, and a function.
 * It returns the planes, and the ICC profile or nil. */
FILE *lcl_check_source(lua_State *L);

/* Raises if the picture is past the limit, or if the file has fewer than `least_file_bytes`. */
void lcl_check_claim(lua_State *L, const Picture *picture, double least_file_bytes);

/* Before any pixel is decoded, calls that function with the channels, height, width and dtype, and
 * a value that it pops: EXIF data, or the orientation itself. It may raise. Returns its result: the
 * orientation to undo, from 1 to 8. */
int lcl_announce(lua_State *L, const Picture *picture);

/* Pushes the planes, from rows of whole pixels. */
void lcl_push_planes(lua_State *L, const Picture *picture, const unsigned char *rows,
                     int orientation);

/* An encoder's arguments are the planes, channels, height, width and dtype, an ICC profile or nil,
 * and a setting of its own. */
enum { PROFILE_AT = 6, SETTING_AT };
Picture lcl_check_planes(lua_State *L);

/* One row of whole pixels from those planes. It raises on Ctrl-C. */
void lcl_interleave(lua_State *L, const Picture *picture, size_t row, unsigned char *pixels);

#endif
