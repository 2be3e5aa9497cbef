/* A CPU's copy of an array whose innermost axis is not the result's. See walk.cl.
 *
 * A block is LANES rows of the operand, each one vector, and is transposed in registers. The last
 * block along an axis is moved back, so that it is whole. A work-item takes a tile of blocks. The
 * last tile along an axis takes what is left over too, so no two write the same element.
 *
 * LANES  4, 8 or 16; both axes have at least as many places
 * NAME   of the kernel */

typedef struct {
  FIRST(results)
  EACH_ARRAY(OPERAND_FIRST)
  INDEX rows, row_step;       /* the result's innermost axis, and its stride in the operand */
  INDEX columns, column_step; /* the operand's, and its stride in the result */
  INDEX height, width;        /* of a tile */
  Walk walk;                  /* over the other axes */
} Job;

#define VECTOR JOIN(STORED, LANES)

typedef struct __attribute__((packed, aligned(sizeof(STORED)))) {
  VECTOR all;
} Unaligned;

/* Otherwise clang would halve the vectors of AVX-512. */
#if defined __clang__ && defined __x86_64__ && __clang_major__ >= 7
__attribute__((min_vector_width(512)))
#endif
KERNEL
NAME(Job job, global STORED *results OPERANDS) {
  MOVE_TO_FIRST(results)
  EACH_ARRAY(MOVE_OPERAND)
  const UINDEX down = job.rows / job.height, across = job.columns / job.width, tile = GROUP_NUMBER;
  const INDEX top = tile % down * job.height, left = tile / down % across * job.width;
  const INDEX bottom = job.rows - top < 2 * job.height ? job.rows : top + job.height;
  const INDEX right = job.columns - left < 2 * job.width ? job.columns : left + job.width;
  INDEX places[ARRAYS] = {0};
  LOCATE(job.walk, tile / down / across, places)

  for (INDEX next_column = left; next_column < right; next_column += LANES)
    for (INDEX next_row = top; next_row < bottom; next_row += LANES) {
      const INDEX row = min(next_row, bottom - LANES), column = min(next_column, right - LANES);
      VECTOR block[LANES];
#define LOAD(slot, type, name)                                                                     \
  UNROLLED(i, LANES)                                                                               \
    block[i] =                                                                                     \
        ((global const Unaligned *)(name + places[slot] + column + (row + i) * job.row_step))      \
            ->all;
      EACH_ARRAY(LOAD)
      /* Each round moves one bit of an element's column into its row. */
      UNROLLED(round, LANES == 16 ? 4 : LANES == 8 ? 3 : 2) {
        VECTOR dealt[LANES];
        UNROLLED(i, LANES / 2) {
          dealt[i] = (VECTOR)(block[2 * i].even, block[2 * i + 1].even);
          dealt[i + LANES / 2] = (VECTOR)(block[2 * i].odd, block[2 * i + 1].odd);
        }
        UNROLLED(i, LANES)
          block[i] = dealt[i];
      }
      UNROLLED(i, LANES)
        ((global Unaligned *)(results + places[0] + row + (column + i) * job.column_step))->all =
            block[i];
    }
}
