/* channelwise.cl on a GPU, for a filter of two axes that is one chunk and stays in registers. See
 * channelwise_loads.cl.
 *
 * A work-item goes down a strip of `height` tiles, which have one row each. A turn takes the rows
 * of x that end one tile's window, and adds them to that tile and to the later ones that they
 * reach. So the strip reads each row once, and does so some turns before it needs it.
 *
 * AHEAD  those turns */

/* The tiles after a turn's own that it reaches, and so the turns before a strip's first tile. */
#define LATER ((CHUNK_Y - 1) / STRIDE_Y)

/* A turn's row in x, from the first that the strip needs to the last. */
#define ROW_AT(turn, row)                                                                          \
  (first_row + clamp((turn)*STRIDE_Y + CHUNK_Y - STRIDE_Y + (row), 0, last_row) * DOWN.dilation)

#define FETCH(slot, turn)                                                                          \
  UNROLLED(row, STRIDE_Y) {                                                                        \
    const INDEX place = ROW_AT(turn, row);                                                         \
    row_masks[slot][row] = -WITHIN(place, DOWN.size);                                              \
    UNROLLED(column, COLUMNS)                                                                      \
      fetched[slot][row][column] =                                                                 \
          LOAD_WORDS(x, place * DOWN.x & row_masks[slot][row], columns[column]);                   \
  }

KERNEL conv_channelwise(PRODUCT_PARAMETERS, int pitch, int height) {
  OPEN_JOB
  FIND_TILE(height)
  FIND_PLACES(columns, column_masks, COLUMNS, ACROSS, left * ACROSS.stride - ACROSS.pad, true)
  const INDEX first_row = top * DOWN.stride - DOWN.pad;
  const int last_row = (height - 1) * STRIDE_Y + CHUNK_Y - 1;
  WORDS fetched[AHEAD][STRIDE_Y][COLUMNS];
  int row_masks[AHEAD][STRIDE_Y];
  UNROLLED(slot, AHEAD)
    FETCH(slot, slot - LATER)

  VECTOR filter[CHUNK_Y][INPUTS][CHUNK_X], open[LATER + 1][ITEM_X];
  UNROLLED(i, CHUNK_Y * INPUTS * CHUNK_X)
    filter[i / CHUNK_X / INPUTS][i / CHUNK_X % INPUTS][i % CHUNK_X] =
        ALIGNED_VECTOR((global const REAL *)w + channel + i * pitch);
  UNROLLED(i, (LATER + 1) * ITEM_X)
    open[i / ITEM_X][i % ITEM_X] = biases;

#pragma unroll 1
  for (int first = -LATER; first < height && top < DOWN.outputs; first += AHEAD) {
    UNROLLED(slot, AHEAD) {
      WORDS words[STRIDE_Y][COLUMNS];
      UNROLLED(row, STRIDE_Y)
        UNROLLED(column, COLUMNS)
          words[row][column] =
              MASKED(fetched[slot][row][column], row_masks[slot][row] & column_masks[column]);
      FETCH(slot, first + slot + AHEAD)

      UNROLLED(row, STRIDE_Y) {
        UNROLLED(input, INPUTS) {
          Values values[COLUMNS];
          UNROLLED(column, COLUMNS) {
            const Loaded loaded = elements_of(words[row][column]);
            SPREAD_INPUT(values[column], loaded)
          }
          UNROLLED(tile, LATER + 1) {
            const int tap = CHUNK_Y - (tile + 1) * STRIDE_Y + row;
            UNROLLED(j, CHUNK_X)
              UNROLLED(i, ITEM_X)
                if (tap >= 0)
                  open[tile][i] += values[i * STRIDE_X + j].all * filter[tap][input][j];
          }
        }
      }
      VECTOR sums[ITEM_X], carried[ITEM_X];
      UNROLLED(i, ITEM_X) {
        sums[i] = open[0][i];
        UNROLLED(tile, LATER + 1)
          open[tile][i] = tile < LATER ? open[tile + 1][i] : biases;
      }
      if (WITHIN(first + slot, height)) {
        STORE_SUMS
        top += DOWN.dilation;
      }
    }
  }
}
