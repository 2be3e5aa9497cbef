/* What a page's samples stand for, and turning them into grey or RGB with a plain alpha. */
#ifndef LCL_TIFF_SAMPLES_H
#define LCL_TIFF_SAMPLES_H

#include "file.h"

typedef struct {
  Picture kept;    /* the file's colours, and its alpha after them, each in whole bytes */
  Picture picture; /* what those become */
  unsigned photometric, bits;
  size_t count;    /* in each pixel of the file */
  size_t colours;  /* how many of those are */
  size_t alpha_at; /* which one is the alpha; 0 for none */
  bool is_premultiplied;
  const uint16_t *palette[3];
  unsigned palette_shift; /* that makes a sample of an entry */
} Samples;

/* Raises, naming the cause, unless the page is a picture that lunacl can give. */
Samples lcl_describe_samples(const TiffFile *file);

/* Returns the rows of the picture, given those that were kept. It may push a userdata. */
const unsigned char *lcl_convert_samples(lua_State *L, const Samples *samples,
                                         const unsigned char *rows);

#endif
