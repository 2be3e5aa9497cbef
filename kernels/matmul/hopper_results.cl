/* How a warp of hopper.cl puts its sums into a panel, with the residual that lies there and the
 * ReLU, or as a formula of each. See hopper_sums.cl.
 *
 * SPLATS, UNITS  as in epilogue.cl. A pixel's channels lie along the walk's first axis.
 * ALIKE          has bit `slot` set if that operand is the same for all pixels of a tile
 * STAGED         the slot of an operand that comes as a residual would, or 0 */

#define IN_HALVES (sizeof(OUTPUT) == 2)
#define RUN_C (IN_HALVES ? 16 : 8)

typedef union {
  OUTPUT element;
  uint bits;
} Result;

/* A work-item's words of a block's run of 32 bytes. */
INLINE void load_run(uint words[4], uint at) {
  if (IN_HALVES)
    load_rows(words, at);
  UNROLLED(i, IN_HALVES ? 0 : 2) {
    const float2 pair = load_pair(at + i * 8 * PANEL_ROW);
    words[2 * i] = as_uint(pair.x), words[2 * i + 1] = as_uint(pair.y);
  }
}

INLINE OUTPUT element_of(const uint words[4], int i) {
  const Result own = {.bits = words[i % 4]};
  return IN_HALVES ? (OUTPUT)(words[i / 2] >> i % 2 * 16) : own.element;
}

#if EPILOGUE
/* Declares where the operands are for channel 0 of each own pixel. One that is no output takes
 * another's. */
#define FIND_OPERANDS                                                                              \
  int corner[4], along[4];                                                                         \
  const int channel = find_tile(&job, tile, corner);                                               \
  INDEX operand_places[2 * BLOCKS][ARRAYS] = {{0}};                                                \
  UNROLLED(own, 2 * BLOCKS) {                                                                      \
    find_pixel(&job, WARP_PIXEL + 8 * own + LANE / 4, along);                                      \
    INDEX number = 0;                                                                              \
    UNROLLED(a, 4) {                                                                               \
      number += min(corner[a] + along[a], job.axes[a].outputs - 1) * (INDEX)job.numbers[a];        \
    }                                                                                              \
    LOCATE(job.walk, (INDEX)job.start + number, operand_places[own])                               \
  }

#define OWN_STEP(slot) (SPLATS >> slot & 1 ? 0 : UNITS >> slot & 1 ? 1 : job.walk.stride[slot][0])
#define OWN_PLACE(slot) operand_places[ALIKE >> slot & 1 ? 0 : 2 * block + i / 2 % 2][slot]
#define OF_RESULT(slot, name)                                                                      \
  __builtin_choose_expr(slot == STAGED, element_of(residuals, i),                                  \
                        (name + OWN_PLACE(slot))[result_channel * OWN_STEP(slot)])

INLINE uint bits_of(OUTPUT element) {
  const Result own = {element};
  return IN_HALVES ? (ushort)element : own.bits;
}

/* The bits of result i, from the channel `first` of the tile on. */
#define FINISH(bits, first, i)                                                                     \
  {                                                                                                \
    const INDEX result_channel =                                                                   \
        min(channel + (first) + (i) / 4 * 8 + LANE % 4 * 2, job.channels - 2) + (i) % 2;           \
    const float held[] = {own[i]};                                                                 \
    bits = bits_of(PACKED(VALUE(OF_RESULT)));                                                      \
  }
#define PAIR_OF(results, i) pair_halves(results[i], results[i + 1])
#else
#define FIND_OPERANDS const float least = job.has_relu ? 0 : -INFINITY;
#define FINISH(bits, first, i) bits = as_uint(at_least(own[i], least));
#define PAIR_OF(results, i) to_halves(as_float(results[i]), as_float(results[i + 1]))
#define STAGED 0
#endif

/* Declares the sums of a block's run of 32 bytes, and where the work-item's part of that is: for
 * halves the row that it names, and for floats its first pixel's pair. */
#define FIND_RUN                                                                                   \
  const int block = run % BLOCKS, first = panel * PANEL_C + run / BLOCKS * RUN_C;                  \
  float *own = sums[block] + first / 2;                                                            \
  uint residuals[4];                                                                               \
  const uint at = (own_panel ^ run / BLOCKS * 32) + block * 16 * PANEL_ROW;

#define PUT_PANEL(slot, panel)                                                                     \
  {                                                                                                \
    const uint own_panel =                                                                         \
        (slot) + SWIZZLED(IN_HALVES ? (WARP_PIXEL + LANE % 16) * PANEL_ROW + LANE / 16 * 16        \
                                    : (WARP_PIXEL + LANE / 4) * PANEL_ROW + LANE % 4 * 8,          \
                          PANEL_ROW);                                                              \
    if (!EPILOGUE && job.has_residual) {                                                           \
      UNROLLED(run, PANEL_ROW / 32 * BLOCKS) {                                                     \
        FIND_RUN                                                                                   \
        load_run(residuals, at);                                                                   \
        UNROLLED(i, RUN_C / 2)                                                                     \
          own[i] += READ(element_of(residuals, i));                                                \
      }                                                                                            \
    }                                                                                              \
    UNROLLED(run, PANEL_ROW / 32 * BLOCKS) {                                                       \
      FIND_RUN                                                                                     \
      if (STAGED)                                                                                  \
        load_run(residuals, at);                                                                   \
      uint results[8];                                                                             \
      UNROLLED(i, RUN_C / 2)                                                                       \
        FINISH(results[i], first, i)                                                               \
      if (IN_HALVES) {                                                                             \
        const uint pairs[] = {PAIR_OF(results, 0), PAIR_OF(results, 2), PAIR_OF(results, 4),       \
                              PAIR_OF(results, 6)};                                                \
        store_rows(at, pairs);                                                                     \
      } else {                                                                                     \
        store_pair(at, results[0], results[1]);                                                    \
        store_pair(at + 8 * PANEL_ROW, results[2], results[3]);                                    \
      }                                                                                            \
    }                                                                                              \
  }
