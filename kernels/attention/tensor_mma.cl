/* tensor.cl's two products with `mma.sync`, on NVIDIA's cards from Ampere on. */

#define MEET barrier(CLK_LOCAL_MEM_FENCE)
#define MAY_REST WARPS_PART

/* These products end before they return. */
#define await_products(states, scores)

/* Rounds floats to TF32, and packs their rests as matmul/tensor.cl describes. */
INLINE void split(uint *leading, uint *rests, const uint *words, int count, bool is_first) {
  UNROLLED(i, count) {
    const float whole = as_float(words[i]), bounded = IS_SPLIT ? bound(whole) : whole;
    leading[i] = IS_HALF_FORMAT ? words[i] : to_tf32(as_uint(bounded));
    const float rest = whole - as_float(leading[i]);
    rests[i] = is_first ? to_bfloat16s(bounded, rest) : to_bfloat16s(rest, bounded);
  }
}

/* d += a * b for 16 queries, a slice and 8 keys or columns. The compiler splits each word once. */
INLINE void multiply(float *d, const uint *a, const uint *b) {
  uint a_leading[4], a_rests[4], b_leading[2], b_rests[2];
  split(a_leading, a_rests, a, 4, true);
  split(b_leading, b_rests, b, 2, false);
  if (IS_SPLIT)
    mma(d, a_rests, b_rests, BFLOAT16);
  mma(d, a_leading, b_leading, FORMAT);
}

#define KEY_ROW(lane)                                                                              \
  (tile + 8 * eight * PANEL(DEPTH) + CHUNK_AT(DEPTH, (uint)(lane) % 8, 4 * pair + (uint)(lane) / 8))

INLINE void score(float scores[BLOCKS][KEYS / 2], uint queries[BLOCKS][SLICES][4],
                  local const uint4 *tile) {
  EACH(block, i, KEYS / 2) {
    scores[block][i] = 0;
  }
  UNROLLED(pair, SLICES / 2) {
    UNROLLED(eight, KEYS / 8) {
      uint b[4];
      LOAD_MATRICES(b, KEY_ROW);
      EACH(block, slice, 2) {
        multiply(scores[block] + 4 * eight, queries[block][2 * pair + slice], b + 2 * slice);
      }
    }
  }
}

#if IS_HALF_FORMAT

#define VALUE_ROW(lane)                                                                            \
  (tile + 16 * slice * PANEL(WIDTH) +                                                              \
   CHUNK_AT(WIDTH, (uint)(lane) % 16, 2 * pair + (uint)(lane) / 16))

INLINE void weigh(State states[BLOCKS], uint shares[BLOCKS][SHARE_WORDS], local const uint4 *tile) {
  UNROLLED(slice, KEYS / 16) {
    UNROLLED(pair, WIDTH / 16) {
      uint b[4];
      LOAD_TURNED_MATRICES(b, VALUE_ROW);
      EACH(block, i, 2) {
        multiply(states[block].sums + 8 * pair + 4 * i, shares[block] + 4 * slice, b + 2 * i);
      }
    }
  }
}

#else

/* A slice takes its keys in the order in which a work-item has their shares. Four instructions take
 * every fourth of 32 columns each, so that a work-item loads a whole chunk. Tensor cores round
 * towards zero, which would add up over many keys. So split floats start each step from zero. */
INLINE void weigh(State states[BLOCKS], uint shares[BLOCKS][SHARE_WORDS], local const uint4 *tile) {
  UNROLLED(panel, WIDTH / 32) {
    float fresh[BLOCKS][16] = {{0}};
    UNROLLED(slice, KEYS / 8) {
      local const uint4 *rows = tile + 8 * slice * 8;
      const uint4 even = rows[CHUNK_AT(WIDTH, LANE % 4 * 2, 8 * panel + LANE / 4)];
      const uint4 odd = rows[CHUNK_AT(WIDTH, LANE % 4 * 2 + 1, 8 * panel + LANE / 4)];
      const uint b[4][2] = {{even.x, odd.x}, {even.y, odd.y}, {even.z, odd.z}, {even.w, odd.w}};
      EACH(block, i, 4) {
        const uint *own = shares[block] + 4 * slice;
        const uint a[] = {own[0], own[2], own[1], own[3]};
        multiply((IS_SPLIT ? fresh[block] : states[block].sums + 16 * panel) + 4 * i, a, b[i]);
      }
    }
    EACH(block, i, IS_SPLIT ? 16 : 0) {
      states[block].sums[16 * panel + i] += fresh[block][i];
    }
  }
}

#endif
