/* A formula of one array whose elements lie in another order than the result's. See walk.cl.
 *
 * The axes are split in two walks: `down` starts with the result's innermost, and `across` with the
 * operand's. A work-group takes a tile of them, reads it across and writes it down, so that
 * neighbouring work-items touch neighbouring elements both times. Tables hold the places of the
 * tile's rows and columns, so the axes may be any number and of any length.
 *
 * ITEMS  elements of a work-item
 * CELLS  1 if both arrays have the same short innermost axis, whose `cell` elements stay together
 * SIDES  the most rows plus columns that a tile has
 * NAME   of the kernel */

typedef struct {
  FIRST(results)
  EACH_ARRAY(OPERAND_FIRST)
  INDEX rows, columns, cell;                   /* of a tile */
  INDEX rows_magic, columns_magic, cell_magic; /* 2^32 divided by those, rounded up */
  INDEX gap; /* after each row in local memory, 1 or 0: an odd pitch spreads it over the banks */
  INDEX tiles_across;
  Walk down, across;
} Job;

#define CELL (CELLS ? (uint)job.cell : 1)

/* Splits an element's number in the tile: `fast` counts to the tile's `side`, `slow` beyond it. */
#define SPLIT(number, side, fast, slow)                                                            \
  const uint cells = CELLS ? mul_hi(number, (uint)job.cell_magic) : number;                        \
  const uint part = number - cells * CELL;                                                         \
  const uint any_##slow = mul_hi(cells, (uint)job.side##_magic);                                   \
  const uint any_##fast = cells - any_##slow * (uint)job.side;                                     \
  const uint row = min(any_row, rows - 1), column = min(any_column, columns - 1);                  \
  const bool exists = any_row < rows && any_column < columns;

KERNEL NAME(Job job, global STORED *results OPERANDS) {
  MOVE_TO_FIRST(results)
  EACH_ARRAY(MOVE_OPERAND)
  const uint id = get_local_id(0);
  const UINDEX top = (UINDEX)get_group_id(0) / (UINDEX)job.tiles_across * job.rows;
  const UINDEX left = (UINDEX)get_group_id(0) % (UINDEX)job.tiles_across * job.columns;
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
#define PLACE(slot) (sides[slot][row] + sides[slot][rows + column] + (INDEX)part)
#define IN_TILE(slot, name) name[PLACE(slot)]

#if GROUP == 1
  for (uint column = 0; column < columns; column++)
    for (uint row = 0; row < rows; row++)
      for (uint part = 0; part < CELL; part++)
        results[PLACE(0)] = PACKED(VALUE(IN_TILE));
#else
  local STORED tile[GROUP * ITEMS + SIDES];
  barrier(CLK_LOCAL_MEM_FENCE);
#define LOAD(slot, type, name)                                                                     \
  type loaded[ITEMS];                                                                              \
  UNROLLED(item, ITEMS) {                                                                          \
    SPLIT((id + item * GROUP), columns, column, row)                                               \
    loaded[item] = IN_TILE(slot, name);                                                            \
  }
  EACH_ARRAY(LOAD)
#define LOADED(slot, name) loaded[item]
  UNROLLED(item, ITEMS) {
    SPLIT((id + item * GROUP), columns, column, row)
    tile[id + item * GROUP + any_row * (uint)job.gap] = PACKED(VALUE(LOADED));
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  UNROLLED(item, ITEMS) {
    SPLIT((id + item * GROUP), rows, row, column)
    const STORED value =
        tile[(row * (uint)job.columns + column) * CELL + part + row * (uint)job.gap];
    const INDEX place = PLACE(0);
    if (exists)
      results[place] = value;
  }
#endif
}
