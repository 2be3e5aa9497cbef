/* How a warp of hopper.cl makes a tile's sums. See hopper_job.cl.
 *
 * It takes each tap's pixels from the patch into registers, a burst of slices at a time, while the
 * tensor cores work on the last burst. Those round towards zero, which would add up over a long
 * depth. So split floats start each step from zero, the small products first, and wait for it.
 *
 * Of a block's 16 pixels a work-item has two, 8 apart, and of each 8 channels two neighbours. Sums
 * 4 * i to 4 * i + 3 are those of the i-th 8 channels: first one pixel's, then the other's.
 *
 * BURST        slices: those of a row, or half as many. Split floats need a whole step.
 * CARRY_EVERY  0, or after how many steps a long sum is carried */

#define WARP_PIXEL (warp * 16 * BLOCKS)
#define PIN_SUMS(sums)                                                                             \
  EACH_SUM(block, i)                                                                               \
  PIN("+f", sums[block][i])

#define BURSTS (SPANS * SLICES / BURST)

/* Two bursts that overlap need registers of their own, so a turn of the loop has both. */
#define STEPS_A_TURN (BURSTS == 1 && !IS_SPLIT ? 2 : 1)

typedef struct {
  Place patch, weights, bias;
  uint rows[BLOCKS];            /* that the work-item names, under a patch's first tap */
  uint tap, column, tap_offset; /* in the patch */
  uint in_use;                  /* the barrier of the weights that the last step reads, or 0 */
} Reader;

INLINE void open_reader(const Job *job, uint warp, Reader *reader) {
  *reader = (Reader){{0}};
  UNROLLED(block, BLOCKS) {
    int along[4];
    find_pixel(job, WARP_PIXEL + 16 * block + LANE % 16, along);
    reader->rows[block] = LANE / 16 * 16;
    UNROLLED(a, 4) {
      reader->rows[block] += along[a] * job->axes[a].pitch * ROW;
    }
  }
}

INLINE void fetch_burst(uint operands[PRODUCTS][BLOCKS][BURST][4], const uint rows[BLOCKS],
                        uint offset, int first_slice) {
  UNROLLED(i, BLOCKS * BURST) {
    load_rows(operands[0][i % BLOCKS][i / BLOCKS],
              (rows[i % BLOCKS] ^ (first_slice + i / BLOCKS) * 32) + offset);
  }
  UNROLLED(i, IS_SPLIT ? BLOCKS * BURST * 4 : 0) {
    split_pixel(&operands[0][i / 4 / BURST][i / 4 % BURST][i % 4],
                &operands[PRODUCTS - 1][i / 4 / BURST][i / 4 % BURST][i % 4]);
  }
}

INLINE void start_burst(float sums[BLOCKS][TILE_C / 2], uint operands[PRODUCTS][BLOCKS][BURST][4],
                        uint slot, int first_slice) {
  UNROLLED(i, PRODUCTS * BLOCKS * BURST * 4) {
    PIN("+r", operands[i / 4 / BURST / BLOCKS][i / 4 / BURST % BLOCKS][i / 4 % BURST][i % 4]);
  }
  BEGIN_PRODUCTS;
  UNROLLED(turn, BURST * PRODUCTS) {
    const int product = PRODUCTS - 1 - turn / BURST, slice = first_slice + turn % BURST;
    UNROLLED(block, BLOCKS) {
      UNROLLED(piece, TILE_C / PIECE) {
        const int offset = (product * TILE_C + piece * PIECE) * ROW + slice * (TURNS_W ? 2048 : 32);
        wgmma(sums[block] + piece * PIECE / 2, operands[product][block][turn % BURST],
              slot / 16 + offset / 16, WEIGHT_ROW, TURNS_W ? SPAN * 128 : 16,
              product ? BFLOAT16 : FORMAT, !IS_SPLIT || turn > 0);
      }
    }
  }
  COMMIT_PRODUCTS;
}

INLINE void release_weights(Reader *reader) {
  arrive_if(reader->in_use, LANE == 0 && reader->in_use != 0);
  reader->in_use = 0;
}

INLINE void move_to_next_tap(const Job *job, uint base, Reader *reader) {
  const bool ends_row = ++reader->column == job->row_taps;
  reader->tap_offset += ends_row ? job->row_bytes : job->tap_bytes;
  reader->column = ends_row ? 0 : reader->column;
  if (++reader->tap == job->patch_taps) {
    arrive_if(EMPTIED(job->patches, reader->patch), LANE == 0);
    move_on(&job->patches, &reader->patch, true);
    reader->tap = reader->tap_offset = 0;
  }
}

INLINE void add_step(const Job *job, uint base, Reader *reader, float sums[BLOCKS][TILE_C / 2]) {
  if (reader->tap == 0)
    AWAIT_FILLED(job->patches, reader->patch);
  uint rows[BLOCKS];
  UNROLLED(block, BLOCKS) {
    rows[block] = SLOT_OF(job->patches, reader->patch, SPANS * job->patch_span) +
                  SWIZZLED(reader->rows[block] + reader->tap_offset, ROW);
  }
  const uint slot = SLOT_OF(job->weights, reader->weights, WEIGHT_SLOT);
  const uint emptied = EMPTIED(job->weights, reader->weights);
  float fresh[BLOCKS][TILE_C / 2];
  UNROLLED(burst, BURSTS) {
    const int span = burst * BURST / SLICES, slice = burst * BURST % SLICES;
    uint operands[PRODUCTS][BLOCKS][BURST][4];
    fetch_burst(operands, rows, span * job->patch_span, slice);
    if (burst == 0)
      AWAIT_FILLED(job->weights, reader->weights);
    start_burst(IS_SPLIT ? fresh : sums, operands, slot + span * WEIGHT_SPAN, slice);
    if (burst == BURSTS - 1) {
      move_on(&job->weights, &reader->weights, !job->keeps_weights);
      move_to_next_tap(job, base, reader);
    }
    AWAIT_PRODUCTS(!IS_SPLIT);
    if (burst == 0 && !IS_SPLIT)
      release_weights(reader);
  }
  reader->in_use = emptied;
  if (IS_SPLIT) {
    release_weights(reader);
    PIN_SUMS(fresh);
    EACH_SUM(block, i) {
      sums[block][i] = fma(fresh[block][i], 2.0f, sums[block][i]);
    }
  }
}

INLINE void add_steps(const Job *job, uint base, Reader *reader, float sums[BLOCKS][TILE_C / 2],
                      int count) {
  PIN_SUMS(sums);
  ROLLED(turn, count / STEPS_A_TURN) {
    UNROLLED(step, STEPS_A_TURN) {
      add_step(job, base, reader, sums);
    }
  }
  if (count % STEPS_A_TURN)
    add_step(job, base, reader, sums);
  AWAIT_PRODUCTS(0);
  release_weights(reader);
  PIN_SUMS(sums);
}

/* The next tile's sums, with their bias. */
INLINE void make_sums(const Job *job, uint base, Reader *reader, float sums[BLOCKS][TILE_C / 2]) {
  AWAIT_FILLED(job->biases, reader->bias);
  UNROLLED(i, TILE_C / 8) {
    const float2 pair = load_pair(base + job->biases.start + LANE % 4 * 8 + 32 * i);
    UNROLLED(own, 2 * BLOCKS) {
      sums[own / 2][4 * i + own % 2 * 2] = pair.x, sums[own / 2][4 * i + own % 2 * 2 + 1] = pair.y;
    }
  }
  release(EMPTIED(job->biases, reader->bias));
  reader->bias.lap ^= 1;
#if CARRY_EVERY
  volatile float carried[BLOCKS][TILE_C / 2]; /* in memory, since the registers are full */
#pragma unroll 1
  for (int first = 0; first < job->steps; first += CARRY_EVERY) {
    EACH_SUM(block, i) {
      carried[block][i] = sums[block][i], sums[block][i] = 0;
    }
    add_steps(job, base, reader, sums, min(job->steps - first, CARRY_EVERY));
    EACH_SUM(block, i) {
      sums[block][i] += carried[block][i];
    }
  }
#else
  add_steps(job, base, reader, sums, job->steps);
#endif
}
