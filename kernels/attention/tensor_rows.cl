/* How tensor.cl loads and stores the rows of its arrays. */

#define OWN_COLUMN(i)                                                                              \
  (IS_HALF_FORMAT ? KEY_OF(i) + LANE % 4 * 2                                                       \
                  : (i) / 16 * 32 + (LANE % 4 * 2 + (i) % 2) * 4 + (i) / 4 % 4)

/* Starts to copy a work-item's chunk of each panel, in some rows that lie 8 or more apart. */
#define COPY_CHUNKS(is_wanted)                                                                     \
  for (int row = 0; row < STEP; row += apart, from += (INDEX)apart * steps.row) {                  \
    UNROLLED(p, padded / PER_CHUNK / panel) {                                                      \
      if (STEP % apart == 0 || row + own_row < STEP)                                               \
        start_copy((local INPUT *)(to + (p * STEP + row) * panel), from + p * panel * PER_CHUNK,   \
                   PER_CHUNK, is_wanted);                                                          \
    }                                                                                              \
  }

/* Starts to copy a step's rows to a tile, with zeroes past the last row and the last column. */
INLINE void copy_tile(local uint4 *tile, int padded, global const INPUT *from, Steps steps,
                      INDEX rows, int columns) {
  if (IN_CHUNKS) {
    const int panel = PANEL(padded), apart = GROUP / panel;
    const int own_row = (uint)get_local_id(0) / panel, own_chunk = (uint)get_local_id(0) % panel;
    local uint4 *to = tile + CHUNK_AT(padded, (uint)own_row, (uint)own_chunk);
    from += own_row * steps.row + own_chunk * PER_CHUNK;
    if (rows >= STEP && columns == padded) {
#pragma unroll
      COPY_CHUNKS(true)
    } else if (rows > 0) {
#pragma unroll 1
      COPY_CHUNKS(row + own_row < rows && (own_chunk + p * panel) * PER_CHUNK < columns)
    }
  } else if (rows > 0) {
#pragma unroll 8
    for (uint i = get_local_id(0); i < STEP * padded; i += GROUP) {
      const int row = i / padded, column = i % padded;
      const INPUT element =
          from[min((INDEX)row, rows - 1) * steps.row + min(column, columns - 1) * steps.column];
      ((local INPUT *)(tile + CHUNK_AT(padded, row, column / PER_CHUNK)))[column % PER_CHUNK] =
          row < rows && column < columns ? element : 0;
    }
  }
}

/* The instructions give each of four neighbours one word of a chunk, but whole chunks are quicker
 * to load and to store. This turns either way of holding four chunks into the other. */
INLINE void swap_words(uint *words) {
  UNROLLED(i, 4) {
    const int bit = i / 2 + 1, low = i < 2 ? 2 * i : i - 2;
    const uint first = words[low], second = words[low + bit];
    const uint given = of_lane(LANE & bit ? first : second, LANE ^ bit);
    words[low] = LANE & bit ? given : first, words[low + bit] = LANE & bit ? second : given;
  }
}

/* A work-item's word of each chunk of a query; or if IS_DENSE, every fourth chunk for swap_words.
 */
INLINE void fetch_query(uint words[2 * SLICES], global const INPUT *query, const Job *job) {
  UNROLLED(i, IS_DENSE ? SLICES / 2 : 0) {
    const int column = (4 * i + LANE % 4) * PER_CHUNK;
    fetch_chunk(words + 4 * i, query + column, column < job->depth);
  }
  UNROLLED(i, IS_DENSE ? 0 : 2 * SLICES) {
    words[i] = 0;
    UNROLLED(j, PER_WORD) {
      const int column = i * PER_CHUNK + LANE % 4 * PER_WORD + j;
      words[i] |= fetch_element(query + column * job->q.column, column < job->depth) << 16 * j;
    }
  }
}

/* Stores a work-item's columns of one query, up to a width. `sums` starts with the first. */
INLINE void store_query(global INPUT *to, INDEX step, int width, const float *sums, float inverse) {
  UNROLLED(j, IS_DENSE && IS_HALF_FORMAT ? 0 : WIDTH / 4) {
    const int i = ON_SIDE(0, j), column = OWN_COLUMN(i);
    if (column < width && !IS_DENSE)
      to[column * step] = TO_INPUT(sums[i] * inverse);
    else if (column < width && i % 16 < 2)
      *(global float4 *)(to + column) =
          (float4)(sums[i], sums[i + 4], sums[i + 8], sums[i + 12]) * inverse;
  }
  UNROLLED(j, IS_DENSE && IS_HALF_FORMAT ? WIDTH / 32 : 0) {
    const int column = 32 * j + LANE % 4 * 8;
    uint words[4];
    UNROLLED(i, 4) {
      words[i] = to_halves(sums[16 * j + 4 * i] * inverse, sums[16 * j + 4 * i + 1] * inverse);
    }
    swap_words(words);
    if (column < width)
      *(global uint4 *)(to + column) = (uint4)(words[0], words[1], words[2], words[3]);
  }
}

/* A work-item's elements in a row of the mask, from its first key on. */
INLINE void fetch_mask(MASK elements[KEYS / 4], global const MASK *row, INDEX key, bool is_full,
                       const Job *job) {
  const INDEX step = IS_DENSE ? 1 : job->mask.column;
  if (is_full) {
    UNROLLED(j, KEYS / 4) {
      elements[j] = (row + key * step)[KEY_OF(ON_SIDE(0, j)) * step];
    }
  } else {
    UNROLLED(j, KEYS / 4) {
      elements[j] = row[min(key + KEY_OF(ON_SIDE(0, j)), job->keys - 1) * step];
    }
  }
}
