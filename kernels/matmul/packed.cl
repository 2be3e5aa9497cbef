/* The layout of weights that are repacked for a CPU. See vectors.cl.
 *
 * The channels fall into vectors. If the last is not whole, it starts earlier and repeats some. The
 * vectors are shared out evenly among panels, and a panel has a row of its vectors for each depth.
 * So a kernel reads one run of memory, and multiplies no zeroes but those of a layer that has fewer
 * channels than lanes.
 *
 * DOTS  1 for so few channels that a vector has one of them, and LANES input channels. The job then
 *       counts its input channels in whole vectors, with the steps between those. */

/* The channels of a vector. */
#define SPAN (DOTS ? 1 : LANES)

typedef struct {
  INDEX first; /* vector */
  int width;
} Panel;

INLINE INDEX count_panels(INDEX channels, int vectors) {
  return CEIL_DIV(CEIL_DIV(channels, SPAN), vectors);
}

INLINE void find_panel(INDEX channels, int vectors, INDEX number, Panel *panel) {
  const INDEX all = CEIL_DIV(channels, SPAN), panels = count_panels(channels, vectors);
  panel->first = number * (all / panels) + min(number, all % panels);
  panel->width = all / panels + (number < all % panels);
}

INLINE INDEX first_channel_of(INDEX vector, INDEX channels) {
  return max(min(vector * SPAN, channels - SPAN), (INDEX)0);
}

/* The vector that starts at any element. */
#define REALS_AT(first)                                                                            \
  ((global struct __attribute__((packed, may_alias)) { VECTOR all; } *)(first))->all

/* A vector of elements as REALs. */
#define widen_bfloat16(bits) JOIN(as_float, LANES)(JOIN(convert_uint, LANES)(bits) << 16)
#ifdef HALVES
#define WIDENED(elements) JOIN(widen_, HALVES)(elements)
#define INPUTS_AT(first) READ_LANES(first)
#else
#define WIDENED(elements) (elements)
#define INPUTS_AT(first) REALS_AT(first)
#endif
