/* lunacl.image: PNG and JPEG files to and from planes of samples. It needs no OpenCL.
 *
 * The libraries report a failure through a callback that must not return, and ours raises a Lua
 * error. So whatever they allocate belongs to a to-be-closed userdata. */
#ifndef LCL_IMAGE_H
#define LCL_IMAGE_H

#include "base/damage.h"
#include "base/interrupt.h"

#include <stdbool.h>
#include <stdio.h>

typedef struct {
  size_t channels, height, width;
  size_t sample_size; /* 1 or 2 bytes */
} Picture;

static inline size_t lcl_row_bytes(const Picture *picture) {
  return picture->width * picture->channels * picture->sample_size;
}

/* Pushes a zeroed userdata that `close` is given when the function ends, in whatever way. */
void *lcl_push_closing(lua_State *L, size_t size, lua_CFunction close);

/* A decoder's arguments are the file, its size, the most bytes to decode, and a function.
 * It returns the planes, and the ICC profile or nil. */
FILE *lcl_check_source(lua_State *L);

/* Raises if the picture is past the limit, or if the file has fewer than `least_file_bytes`. */
void lcl_check_claim(lua_State *L, const Picture *picture, double least_file_bytes);

/* Before any pixel is decoded, calls that function with the channels, height, width, sample size
 * and EXIF data. It may raise. Returns its result: the EXIF orientation to undo, from 1 to 8. */
int lcl_announce(lua_State *L, const Picture *picture, const void *exif, size_t exif_length);

/* Pushes the planes, from rows of whole pixels. */
void lcl_push_planes(lua_State *L, const Picture *picture, const unsigned char *rows,
                     int orientation);

/* An encoder's arguments are the planes, channels, height and width, a setting of its own,
 * and an ICC profile or nil. */
Picture lcl_check_planes(lua_State *L, size_t sample_size);

/* One row of whole pixels from those planes. It raises on Ctrl-C. */
void lcl_interleave(lua_State *L, const Picture *picture, size_t row, unsigned char *pixels);

#endif
