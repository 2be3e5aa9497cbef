#include "blocks.h"

#include <string.h>

/* A larger strip is read by rows, so that it takes no memory and Ctrl-C need not wait for it. */
enum { LARGEST_STRIP = 16 << 20 };

/* Tiles reach past a picture's edges, so even the smallest may decode to so much. */
static const double spare_bytes = 64 << 20;

static unsigned compression_of(const TiffFile *file) {
  return lcl_tiff_short(file, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
}

static bool is_planar(const TiffFile *file) {
  return lcl_tiff_short(file, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG) == PLANARCONFIG_SEPARATE;
}

static bool libjpeg_gives_rgb(const TiffFile *file) {
  return compression_of(file) == COMPRESSION_JPEG && !is_planar(file);
}

/* The compressions that are taken, each with the fewest bytes that may stand for one, or 0 if there
 * is no bound. Of the rare others, JBIG decodes to any size that its own header claims. */
static const struct {
  unsigned code;
  double tightest;
} compressions[] = {
    {COMPRESSION_NONE, 1},
    {COMPRESSION_PACKBITS, 2.0 / 128},
    {COMPRESSION_LZW, 1.0 / 4096}, /* a code has over 8 bits, for a string of under 4096 bytes */
    {COMPRESSION_DEFLATE, 1.0 / BEST_DEFLATE_RATIO},
    {COMPRESSION_ADOBE_DEFLATE, 1.0 / BEST_DEFLATE_RATIO},
    {COMPRESSION_CCITTRLE, 0},
    {COMPRESSION_CCITTFAX3, 0},
    {COMPRESSION_CCITTFAX4, 0},
    {COMPRESSION_OJPEG, 0},
    {COMPRESSION_JPEG, 0},
    {COMPRESSION_LZMA, 0},
    {COMPRESSION_ZSTD, 0},
    {COMPRESSION_WEBP, 0},
};

static double check_compression(const TiffFile *file) {
  uint16_t code = (uint16_t)compression_of(file);
  for (size_t i = 0; i < sizeof compressions / sizeof *compressions; i++)
    if (compressions[i].code == code && TIFFIsCODECConfigured(code))
      return compressions[i].tightest;
  const TIFFCodec *codec = TIFFFindCODEC(code);
  return lcl_raise_damage(file->L, "its compression is %s (%d); save it with LZW or Deflate",
                          codec ? codec->name : "unknown", (int)code);
}

void lcl_prepare_blocks(const TiffFile *file, const Samples *samples) {
  lua_State *L = file->L;
  TIFF *tiff = file->tiff;
  double tightest = check_compression(file);
  bool is_ycbcr = samples->photometric == PHOTOMETRIC_YCBCR, is_tiled = TIFFIsTiled(tiff);
  if (is_ycbcr && libjpeg_gives_rgb(file))
    TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
  double pixel_bits = (double)(samples->bits * (is_ycbcr ? 1 : samples->count));
  double bytes = (double)samples->kept.height * (double)samples->kept.width * pixel_bits / 8;
  lcl_check_claim(L, &samples->picture, bytes * tightest);

  uint32_t count = is_tiled ? TIFFNumberOfTiles(tiff) : TIFFNumberOfStrips(tiff);
  double decoded = count * (double)(is_tiled ? TIFFTileSize64(tiff) : TIFFStripSize64(tiff));
  const char *name = is_tiled ? "tile" : "strip";
  if (decoded > 4 * lua_tonumber(L, 3) + spare_bytes)
    lcl_raise_damage(L,
                     "its %ss are far larger than its picture, and past the limit max_bytes = %I",
                     name, lua_tointeger(L, 3));
  double size = lua_tonumber(L, 2), stored = 0;
  for (uint32_t i = 0; i < count; i++) {
    double first = (double)TIFFGetStrileOffset(tiff, i);
    double length = (double)TIFFGetStrileByteCount(tiff, i);
    if (first == 0 || length == 0 || first + length > size)
      lcl_raise_damage(L, "it is truncated: %s %I of %I is not all there", name, (lua_Integer)i + 1,
                       (lua_Integer)count);
    stored += length;
  }
  if (stored > size + decoded) /* equal blocks may share their bytes, but these would take hours */
    lcl_raise_damage(L, "its %ss overlap", name);
  lcl_check_tiff(file, decoded > 0);
}

/* Samples that are not whole bytes lie with their highest bit first, in either byte order. */
static uint16_t unpack(const unsigned char *row, size_t index, unsigned bits) {
  size_t first = index * bits, end = first + bits;
  uint32_t window = 0;
  for (size_t byte = first / 8; byte * 8 < end; byte++)
    window = window << 8 | row[byte];
  return (uint16_t)(window >> (8 - end % 8) % 8 & ((1U << bits) - 1));
}

/* Copies one sample of each of `width` pixels. In `row` it is the one at `at` of `count`. */
static void copy_channel(const Samples *samples, unsigned char *to, const unsigned char *row,
                         size_t at, size_t count, size_t width) {
  size_t size = samples->kept.sample_size, step = samples->kept.channels * size;
  for (size_t i = 0; i < width; i++, at += count, to += step)
    if (samples->bits % 8 == 0)
      memcpy(to, row + at * size, size);
    else if (size == 1)
      *to = (unsigned char)unpack(row, at, samples->bits);
    else
      memcpy(to, &(uint16_t){unpack(row, at, samples->bits)}, size);
}

typedef struct {
  enum { TILES, STRIPS, ROWS } kind;
  uint32_t height, width;
  size_t row_bytes;
  unsigned char *bytes;
} Block;

static Block push_block(const TiffFile *file, const Picture *kept) {
  TIFF *tiff = file->tiff;
  Block block = {ROWS, 1, (uint32_t)kept->width, (size_t)TIFFScanlineSize(tiff), NULL};
  if (TIFFIsTiled(tiff)) {
    block.kind = TILES, block.row_bytes = (size_t)TIFFTileRowSize(tiff);
    TIFFGetField(tiff, TIFFTAG_TILELENGTH, &block.height);
    TIFFGetField(tiff, TIFFTAG_TILEWIDTH, &block.width);
  } else if (TIFFStripSize(tiff) <= LARGEST_STRIP) {
    TIFFGetFieldDefaulted(tiff, TIFFTAG_ROWSPERSTRIP, &block.height);
    block.kind = STRIPS;
    block.height = block.height < kept->height ? block.height : (uint32_t)kept->height;
  }
  lcl_check_tiff(file, block.height > 0 && block.width > 0 && block.row_bytes > 0);
  block.bytes = lua_newuserdatauv(file->L, block.height * block.row_bytes, 0);
  return block;
}

/* `needed` is how many of its rows are in the picture. */
static void read_block(const TiffFile *file, const Block *block, uint32_t top, uint32_t left,
                       uint16_t plane, size_t needed) {
  TIFF *tiff = file->tiff;
  tmsize_t size = (tmsize_t)(block->height * block->row_bytes), got = 0;
  if (block->kind == TILES)
    got = TIFFReadEncodedTile(tiff, TIFFComputeTile(tiff, left, top, 0, plane), block->bytes, size);
  else if (block->kind == STRIPS)
    got = TIFFReadEncodedStrip(tiff, TIFFComputeStrip(tiff, top, plane), block->bytes, size);
  else if (TIFFReadScanline(tiff, block->bytes, top, plane) > 0)
    got = size;
  lcl_check_tiff(file, got >= (tmsize_t)(needed * block->row_bytes));
}

static size_t at_most(size_t value, size_t most) {
  return value < most ? value : most;
}

/* Which sample of a pixel in the file is that channel of those that are kept. */
static size_t sample_of(const Samples *samples, size_t channel) {
  return channel < samples->colours ? channel : samples->alpha_at;
}

static void copy_pixels(const Samples *samples, unsigned char *to, const unsigned char *row,
                        size_t width) {
  size_t size = samples->kept.sample_size;
  if (samples->bits % 8 == 0 && samples->count == samples->kept.channels) {
    memcpy(to, row, width * samples->count * size);
    return;
  }
  for (size_t channel = 0; channel < samples->kept.channels; channel++)
    copy_channel(samples, to + channel * size, row, sample_of(samples, channel), samples->count,
                 width);
}

static void read_samples(const TiffFile *file, const Samples *samples, unsigned char *rows) {
  const Picture *kept = &samples->kept;
  Block block = push_block(file, kept);
  size_t planes = is_planar(file) ? kept->channels : 1;
  for (size_t plane = 0; plane < planes; plane++)
    for (size_t top = 0; top < kept->height; top += block.height)
      for (size_t left = 0; left < kept->width; left += block.width) {
        size_t height = at_most(block.height, kept->height - top);
        size_t width = at_most(block.width, kept->width - left);
        read_block(file, &block, (uint32_t)top, (uint32_t)left, (uint16_t)sample_of(samples, plane),
                   height);
        for (size_t row = 0; row < height; row++) {
          size_t first = ((top + row) * kept->width + left) * kept->channels + plane;
          const unsigned char *from = block.bytes + row * block.row_bytes;
          if (is_planar(file))
            copy_channel(samples, rows + first * kept->sample_size, from, 0, 1, width);
          else
            copy_pixels(samples, rows + first * kept->sample_size, from, width);
        }
      }
}

/* libtiff undoes the subsampling. Asked for the page's own orientation, it turns nothing. */
static void read_ycbcr(const TiffFile *file, const Picture *kept, unsigned char *rows) {
  size_t count = kept->height * kept->width;
  uint32_t *pixels = lua_newuserdatauv(file->L, count * sizeof *pixels, 0);
  int orientation = (int)lcl_tiff_short(file, TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT);
  lcl_check_tiff(file,
                 TIFFReadRGBAImageOriented(file->tiff, (uint32_t)kept->width,
                                           (uint32_t)kept->height, pixels, orientation, true));
  for (size_t i = 0; i < 3 * count; i++)
    rows[i] = (unsigned char)(pixels[i / 3] >> 8 * (i % 3));
}

unsigned char *lcl_read_blocks(TiffFile *file, const Samples *samples) {
  const Picture *kept = &samples->kept;
  unsigned char *rows = lua_newuserdatauv(file->L, kept->height * lcl_row_bytes(kept), 0);
  file->is_decoding = true;
  if (samples->photometric == PHOTOMETRIC_YCBCR && !libjpeg_gives_rgb(file))
    read_ycbcr(file, kept, rows);
  else
    read_samples(file, samples, rows);
  file->is_decoding = false;
  lua_pop(file->L, 1); /* what those read into */
  return rows;
}
