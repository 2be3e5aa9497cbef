/* Reading a page's pixels, which lie in blocks: strips or tiles, of all samples or of one. */
#ifndef LCL_TIFF_BLOCKS_H
#define LCL_TIFF_BLOCKS_H

#include "samples.h"

/* Before anything is allocated for them, raises unless the blocks are all in the file, can hold the
 * picture, and are within the decoder's limit. It also has libjpeg give RGB. */
void lcl_prepare_blocks(const TiffFile *file, const Samples *samples);

/* Pushes a userdata with the rows of `samples->kept`, and returns it. */
unsigned char *lcl_read_blocks(TiffFile *file, const Samples *samples);

#endif
