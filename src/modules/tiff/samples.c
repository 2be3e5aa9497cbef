#include "samples.h"

#include "base/dtype.h"

#include <string.h>

static const char *name_of_colours(unsigned photometric) {
  switch (photometric) {
  case PHOTOMETRIC_CIELAB:
  case PHOTOMETRIC_ICCLAB:
  case PHOTOMETRIC_ITULAB:
    return "Lab";
  case PHOTOMETRIC_LOGL:
  case PHOTOMETRIC_LOGLUV:
    return "LogLuv";
  case PHOTOMETRIC_CFA:
  case 34892: /* DNG's LinearRaw */
    return "a camera's raw data";
  case PHOTOMETRIC_SEPARATED:
    return "other inks than CMYK";
  default:
    return "of no known kind";
  }
}

static size_t count_colours(const TiffFile *file, unsigned photometric) {
  if (photometric <= PHOTOMETRIC_MINISBLACK || photometric == PHOTOMETRIC_PALETTE)
    return 1;
  if (photometric == PHOTOMETRIC_RGB || photometric == PHOTOMETRIC_YCBCR)
    return 3;
  if (photometric != PHOTOMETRIC_SEPARATED ||
      lcl_tiff_short(file, TIFFTAG_INKSET, INKSET_CMYK) != INKSET_CMYK)
    lcl_raise_damage(file->L, "its colours are %s; save it as RGB or grey",
                     name_of_colours(photometric));
  return 4;
}

/* Returns whether they are floats. */
static bool check_numbers(const TiffFile *file, const Samples *samples) {
  unsigned format = lcl_tiff_short(file, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT);
  bool is_float = format == SAMPLEFORMAT_IEEEFP;
  bool is_unsigned = format == SAMPLEFORMAT_UINT || format == SAMPLEFORMAT_VOID;
  if (is_float ? samples->bits != 16 && samples->bits != 32
               : !is_unsigned || samples->bits < 1 || samples->bits > 16)
    lcl_raise_damage(file->L,
                     "its samples are %d-bit %s; save it with unsigned integers of up to 16 "
                     "bits, or floats of 16 or 32",
                     (int)samples->bits,
                     is_float                     ? "floats"
                     : is_unsigned                ? "integers"
                     : format == SAMPLEFORMAT_INT ? "signed integers"
                                                  : "complex numbers");
  if (is_float && samples->photometric != PHOTOMETRIC_MINISBLACK &&
      samples->photometric != PHOTOMETRIC_RGB)
    lcl_raise_damage(file->L, "its samples are floats, but neither RGB nor grey with black at 0");
  return is_float;
}

/* Other samples beside colours are such as Photoshop's saved selections, which no viewer shows.
 * Beside grey they are bands of equal rank. Some writers do not declare their alpha. */
static void find_alpha(const TiffFile *file, Samples *samples) {
  uint16_t extras = 0;
  const uint16_t *kinds = NULL;
  TIFFGetField(file->tiff, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  if (samples->count < samples->colours + extras)
    lcl_raise_damage(file->L, "it has too few samples in a pixel for its colours");
  for (size_t i = 0; i < extras && !samples->alpha_at; i++)
    if (kinds[i] != EXTRASAMPLE_UNSPECIFIED) {
      samples->alpha_at = samples->count - extras + i;
      samples->is_premultiplied = kinds[i] == EXTRASAMPLE_ASSOCALPHA;
    }
  if (file->has_undeclared_samples && samples->count == samples->colours + 1)
    samples->alpha_at = samples->colours;
  if (samples->colours == 1 && samples->count > 1 + (samples->alpha_at > 0))
    lcl_raise_damage(file->L, "it has %d bands, which are neither RGB nor grey with alpha",
                     (int)samples->count);
  if (samples->photometric == PHOTOMETRIC_YCBCR && (samples->count != 3 || samples->bits != 8))
    lcl_raise_damage(file->L, "its colours are YCbCr, but not three samples of 8 bits");
}

/* Entries have 16 bits, but some writers fill only the lower 8. */
static void find_palette(const TiffFile *file, Samples *samples) {
  const uint16_t **palette = samples->palette;
  if (!TIFFGetField(file->tiff, TIFFTAG_COLORMAP, palette, palette + 1, palette + 2))
    lcl_raise_damage(file->L, "its palette is missing");
  for (size_t i = 0; samples->bits <= 8 && i < (size_t)1 << samples->bits; i++)
    if ((palette[0][i] | palette[1][i] | palette[2][i]) > UINT8_MAX)
      samples->palette_shift = 8;
}

Samples lcl_describe_samples(const TiffFile *file) {
  uint32_t width = 0, height = 0, depth = 1;
  TIFFGetField(file->tiff, TIFFTAG_IMAGEWIDTH, &width);
  TIFFGetField(file->tiff, TIFFTAG_IMAGELENGTH, &height);
  TIFFGetField(file->tiff, TIFFTAG_IMAGEDEPTH, &depth);
  if (width == 0 || height == 0 || depth != 1)
    lcl_raise_damage(file->L, "%s",
                     depth > 1 ? "it is a volume, not a picture" : "it has no pixels");
  Samples samples = {.photometric = lcl_tiff_short(file, TIFFTAG_PHOTOMETRIC, UINT16_MAX),
                     .bits = lcl_tiff_short(file, TIFFTAG_BITSPERSAMPLE, 1),
                     .count = lcl_tiff_short(file, TIFFTAG_SAMPLESPERPIXEL, 1)};
  samples.colours = count_colours(file, samples.photometric);
  bool is_float = check_numbers(file, &samples);
  find_alpha(file, &samples);
  if (samples.photometric == PHOTOMETRIC_PALETTE)
    find_palette(file, &samples);
  size_t alphas = samples.alpha_at > 0;
  samples.kept =
      (Picture){samples.colours + alphas, height, width, (samples.bits + 7) / 8, is_float};
  samples.picture = samples.kept;
  samples.picture.channels = (samples.photometric <= PHOTOMETRIC_MINISBLACK ? 1 : 3) + alphas;
  return samples;
}

static uint64_t scaled(uint64_t value, uint64_t to, uint64_t from) {
  return (value * to + from / 2) / from;
}

static void convert_integers(const Samples *samples, const Dtype *dtype, const unsigned char *from,
                             unsigned char *to) {
  uint64_t full = (uint64_t)dtype->highest, stored_full = ((uint64_t)1 << samples->bits) - 1;
  uint64_t values[5] = {0}, index = lcl_load_integer(dtype, from);
  for (size_t i = 0; i < samples->kept.channels; i++)
    values[i] = scaled(lcl_load_integer(dtype, from + i * dtype->size), full, stored_full);
  uint64_t alpha = values[samples->colours];
  for (size_t i = 0; samples->is_premultiplied && alpha > 0 && i < samples->colours; i++)
    values[i] = values[i] < alpha ? scaled(values[i], full, alpha) : full;

  for (size_t i = 0; i < samples->picture.channels; i++) {
    uint64_t value = values[i];
    if (samples->alpha_at && i + 1 == samples->picture.channels)
      value = alpha;
    else if (samples->photometric == PHOTOMETRIC_MINISWHITE)
      value = full - value;
    else if (samples->photometric == PHOTOMETRIC_PALETTE)
      value = samples->palette[i][index] >> samples->palette_shift;
    else if (samples->photometric == PHOTOMETRIC_SEPARATED)
      value = scaled(full - value, full - values[3], full);
    lcl_store_integer(dtype, value, to + i * dtype->size);
  }
}

static void unpremultiply_floats(const Samples *samples, const Dtype *dtype,
                                 const unsigned char *from, unsigned char *to) {
  double alpha = lcl_load_float(dtype, from + samples->colours * dtype->size);
  memcpy(to, from, samples->kept.channels * dtype->size);
  for (size_t i = 0; alpha > 0 && i < samples->colours; i++)
    lcl_store_float(dtype, lcl_load_float(dtype, from + i * dtype->size) / alpha,
                    to + i * dtype->size);
}

const unsigned char *lcl_convert_samples(lua_State *L, const Samples *samples,
                                         const unsigned char *rows) {
  const Picture *picture = &samples->picture;
  bool is_plain = samples->photometric == PHOTOMETRIC_MINISBLACK || samples->colours == 3;
  if (is_plain && samples->bits % 8 == 0 && !samples->is_premultiplied)
    return rows;
  const Dtype *dtype = lcl_dtype_named(lcl_sample_dtype(picture));
  unsigned char *converted = lua_newuserdatauv(L, picture->height * lcl_row_bytes(picture), 0);
  for (size_t row = 0, pixel = 0; row < picture->height; row++) {
    lcl_give_way_to_interrupt(L);
    for (size_t column = 0; column < picture->width; column++, pixel++)
      (picture->is_float ? unpremultiply_floats : convert_integers)(
          samples, dtype, rows + pixel * samples->kept.channels * dtype->size,
          converted + pixel * picture->channels * dtype->size);
  }
  return converted;
}
