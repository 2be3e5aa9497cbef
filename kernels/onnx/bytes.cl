/* The exact product of bytes on a CPU: y[row][column] = sum over k of
 * a[row][k] * (b[k][column] - zero[column]). `a` has whole floats from -255 to 255, and y is
 * contiguous. An instruction multiplies pairs of shorts and adds each pair, which is twice the work
 * of one on floats.
 *
 * onnx_pack_bytes lays b out as signed bytes, [tile of columns][pair of depths][column][2], with
 * zeroes past its ends. `flip` is 128 if its bytes are unsigned, and moves them and their zero
 * alike.
 *
 * WIDTH    the ints of a vector: 8 or 16
 * VECTORS  of columns in a tile
 * ROWS     of a tile
 * DEEPEST  the most depths, which is even
 * NATIVE   1 to use x86's instructions where the compiler has them */

typedef struct {
  FIRST(results)
  FIRST(source)
  FIRST(packed)
  FIRST(zero)
  INDEX rows, depth, columns, span; /* the last in tiles, for each work-item */
  INDEX source_step[2], zero_step, flip;
} Job;

#define PARAMETERS                                                                                 \
  Job job, global char *results, global const char *source, global const char *packed,             \
      global const char *zero

#define TILE (VECTORS * WIDTH)
#define INTS JOIN(int, WIDTH)
#define AT(type, qualifier, address)                                                               \
  ((qualifier struct __attribute__((packed, may_alias)) { type all; } *)(address))->all

#if NATIVE && defined __clang__ &&                                                                 \
    (WIDTH == 16 && defined __AVX512BW__ || WIDTH == 8 && defined __AVX2__)
typedef char Bytes __attribute__((ext_vector_type(2 * WIDTH)));
typedef short Pairs __attribute__((ext_vector_type(2 * WIDTH)));
#define READ_PAIRS(address) __builtin_convertvector(AT(Bytes, global const, address), Pairs)
#if WIDTH == 16
#define DOTS(pairs, pair) __builtin_ia32_pmaddwd512(pairs, __builtin_astype((INTS)(pair), Pairs))
#else
#define DOTS(pairs, pair) __builtin_ia32_pmaddwd256(pairs, __builtin_astype((INTS)(pair), Pairs))
#endif
#define OWN_REGISTERS __attribute__((noinline, min_vector_width(512)))
#else
typedef INTS Pairs; /* each lane has two bytes */
#define READ_PAIRS(address) JOIN(convert_, INTS)(AT(JOIN(short, WIDTH), global const, address))
#define DOTS(pairs, pair)                                                                          \
  (((((pairs)&255) ^ 128) - 128) * (short)(pair) + ((pairs) >> 8) * ((pair) >> 16))
#define OWN_REGISTERS
#endif

/* A work-item has one pair of depths. */
KERNEL onnx_pack_bytes(PARAMETERS) {
  MOVE_TO_FIRST(results)
  MOVE_TO_FIRST(source)
  const INDEX pair = ITEM_NUMBER, pairs = CEIL_DIV(job.depth, 2);
  for (INDEX column = 0; column < CEIL_DIV(job.columns, TILE) * TILE; column++) {
    global char *to = results + ((column / TILE * pairs + pair) * TILE + column % TILE) * 2;
    for (INDEX k = 2 * pair; k < 2 * pair + 2; k++)
      *to++ = k < job.depth && column < job.columns
                  ? source[k * job.source_step[0] + column * job.source_step[1]] ^ job.flip
                  : 0;
  }
}

/* Makes shorts of a row, and returns its sum. */
INLINE int narrow_row(short *to, global const float *from, INDEX step, INDEX depth) {
  int total = 0;
  if (step == 1) {
    for (INDEX k = 0; k < depth; k++)
      total += to[k] = (int)from[k];
  } else {
    for (INDEX k = 0; k < depth; k++)
      total += to[k] = (int)from[k * step];
  }
  to[depth] = 0;
  return total;
}

/* Of a row of `shorts`. A power of two would put all the rows in one set of the cache. */
#define ROW_LENGTH (DEEPEST + 32)

static OWN_REGISTERS void multiply_tile(int *tile, const short *shorts, global const char *packed,
                                        INDEX pairs) {
  INTS sums[ROWS][VECTORS];
  UNROLLED(i, ROWS * VECTORS)
    sums[i / VECTORS][i % VECTORS] = 0;
  _Pragma("unroll 1") for (; pairs > 0; pairs--, shorts += 2, packed += 2 * TILE) {
    Pairs columns[VECTORS];
    UNROLLED(v, VECTORS)
      columns[v] = READ_PAIRS(packed + 2 * WIDTH * v);
    UNROLLED(row, ROWS) {
      const int pair = AT(int, private const, shorts + row * ROW_LENGTH);
      UNROLLED(v, VECTORS)
        sums[row][v] += DOTS(columns[v], pair);
    }
  }
  UNROLLED(i, ROWS * VECTORS)
    AT(INTS, private, tile + i * WIDTH) = sums[i / VECTORS][i % VECTORS];
}

KERNEL onnx_multiply_bytes(PARAMETERS) {
  MOVE_TO_FIRST(results)
  MOVE_TO_FIRST(source)
  MOVE_TO_FIRST(packed)
  MOVE_TO_FIRST(zero)
  const INDEX bands = CEIL_DIV(job.rows, ROWS), pairs = CEIL_DIV(job.depth, 2);
  const INDEX top = ITEM_NUMBER % bands * ROWS, first = ITEM_NUMBER / bands * job.span * TILE;
  const INDEX end = min(first + job.span * TILE, job.columns);
  short shorts[ROWS * ROW_LENGTH];
  int totals[ROWS], zeroes[TILE], tile[ROWS * TILE];
  for (INDEX row = 0; row < ROWS; row++) {
    const INDEX start = min(top + row, job.rows - 1) * job.source_step[0];
    totals[row] = narrow_row(shorts + row * ROW_LENGTH, (global const float *)source + start,
                             job.source_step[1], job.depth);
  }
  for (INDEX left = first; left < end; left += TILE) {
    const INDEX count = min((INDEX)TILE, end - left);
    multiply_tile(tile, shorts, packed + left * pairs * 2, pairs);
    for (INDEX i = 0; i < count; i++)
      zeroes[i] = (char)(zero[(left + i) * job.zero_step] ^ job.flip);
    for (INDEX row = 0; row < ROWS && top + row < job.rows; row++) {
      global int *to = (global int *)results + (top + row) * job.columns + left;
      if (count == TILE) {
        UNROLLED(v, VECTORS)
          AT(INTS, global, to + v * WIDTH) = AT(INTS, private, tile + row * TILE + v * WIDTH) -
                                             AT(INTS, private, zeroes + v * WIDTH) * totals[row];
      } else {
        for (INDEX i = 0; i < count; i++)
          to[i] = tile[row * TILE + i] - zeroes[i] * totals[row];
      }
    }
  }
}
