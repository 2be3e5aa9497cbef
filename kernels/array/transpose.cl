/* A formula of one array whose elements lie in another order than the result's. See walk.cl.
 *
 * The axes are split in two walks: `down` starts with the result's innermost, and `across` with the
 * operand's. A work-group takes a tile of them, reads it across and writes it down, so that
 * neighbouring work-items touch neighbouring elements both times. Tables hold the places of the
 * tile's rows and columns, so the axes may be any number and of any length.
 *
 * ITEMS  loads that a work-item has in flight
 * CELLS  1 if both arrays have the same short innermost axis, whose `cell` elements stay together
 * TILE   the most elements that a tile has
 * SIDES  and the most rows plus columns
 * NAME   of the kernel */

typedef struct {
  FIRST(results)
  EACH_ARRAY(OPERAND_FIRST)
  INDEX rows, columns, cell; /* of a tile */
  INDEX rows_reciprocal, columns_reciprocal, cell_reciprocal;
  INDEX pitch; /* of a row in local memory: an odd one spreads a column over the banks */
  INDEX tiles_down;
  Walk down, across;
} Job;

#define CELL (CELLS ? (uint)job.cell : 1)

/* Lays the work-group along one `side` of the tile, `step` times over. A work-item keeps its place
 * `own` on that side, and takes every `step`th line from `first` on. */
#define SPREAD(side, own)                                                                          \
  const uint cells = CELLS ? SMALL_QUOTIENT(id, job.cell_reciprocal) : id,                         \
             part = id - cells * CELL;                                                             \
  const uint step = SMALL_QUOTIENT(CELLS ? SMALL_QUOTIENT(GROUP, job.cell_reciprocal) : GROUP,     \
                                   job.side##_reciprocal);                                         \
  const uint first = SMALL_QUOTIENT(cells, job.side##_reciprocal),                                 \
             own = cells - first * (uint)job.side;                                                 \
  const bool has_work = first < step && own < side;

KERNEL NAME(Job job, global STORED *results OPERANDS) {
  MOVE_TO_FIRST(results)
  EACH_ARRAY(MOVE_OPERAND)
  const uint id = get_local_id(0);
  const UINDEX top = (UINDEX)GROUP_NUMBER % (UINDEX)job.tiles_down * job.rows;
  const UINDEX left = (UINDEX)GROUP_NUMBER / (UINDEX)job.tiles_down * job.columns;
  const uint rows = min((UINDEX)job.rows, job.down.count - top);
  const uint columns = min((UINDEX)job.columns, job.across.count - left);

  local INDEX sides[2][SIDES];
  for (uint i = id; i < rows + columns; i += GROUP) {
    INDEX places[ARRAYS] = {0};
    if (i < rows)
      LOCATE(job.down, top + i, places)
    else
      LOCATE(job.across, left + i - rows, places)
    sides[0][i] = places[0], sides[1][i] = places[1];
  }

#if GROUP == 1
#define PLACE(slot) (sides[slot][row] + sides[slot][rows + column] + (INDEX)part)
#define IN_TILE(slot, name) name[PLACE(slot)]
  for (uint column = 0; column < columns; column++)
    for (uint row = 0; row < rows; row++)
      for (uint part = 0; part < CELL; part++)
        results[PLACE(0)] = PACKED(VALUE(IN_TILE));
#else
  local STORED tile[TILE + SIDES + GROUP];
  const uint pitch = job.pitch;
  barrier(CLK_LOCAL_MEM_FENCE);
  {
    SPREAD(columns, column)
    for (uint row = first; has_work && row < rows; row += ITEMS * step) {
      const INDEX start = sides[1][rows + column] + (INDEX)part;
#define LOAD(slot, type, name)                                                                     \
  type loaded[ITEMS];                                                                              \
  UNROLLED(item, ITEMS)                                                                            \
    loaded[item] = name[start + sides[1][min(row + item * step, rows - 1)]];
      EACH_ARRAY(LOAD)
#define LOADED(slot, name) loaded[item]
      /* Past the end it stores to a spare place, since a store under a condition would take its
       * load along. */
      UNROLLED(item, ITEMS)
        tile[row + item * step < rows ? (row + item * step) * pitch + column * CELL + part
                                      : TILE + SIDES + id] = PACKED(VALUE(LOADED));
    }
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  SPREAD(rows, row)
  if (has_work) {
    const INDEX start = sides[0][row] + (INDEX)part;
#pragma unroll 4
    for (uint column = first; column < columns; column += step)
      results[start + sides[0][rows + column]] = tile[row * pitch + column * CELL + part];
  }
#endif
}
