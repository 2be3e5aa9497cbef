/* lunacl.tiff: TIFF files, through libtiff. This is an open one, with handlers of its own, so that
 * libtiff prints nothing and the host's handlers stay as they are. */
#ifndef LCL_TIFF_FILE_H
#define LCL_TIFF_FILE_H

#include "modules/picture/picture.h"

#include <tiffio.h>

typedef struct {
  TIFF *tiff;
  lua_State *L;
  FILE *file;
  bool is_decoding; /* pixels, so that a warning means that libtiff makes some up */
  bool is_cut;      /* a tag's value lies past the end */
  bool has_undeclared_samples;
  char problem[256]; /* the first one, or empty */
} TiffFile;

/* Pushes it, to be closed. The mode is TIFFOpen's. libtiff takes no block past `most_bytes`, unless
 * that is 0. */
TiffFile *lcl_push_tiff(lua_State *L, FILE *stream, const char *mode, double most_bytes);

/* Raises after Ctrl-C, if a call of libtiff's did not succeed, or if it has met a problem. */
void lcl_check_tiff(const TiffFile *file, bool succeeded);

/* A tag of one 16-bit number, with TIFF's default if it has one, or else `otherwise`. */
unsigned lcl_tiff_short(const TiffFile *file, uint32_t tag, uint16_t otherwise);

#endif
