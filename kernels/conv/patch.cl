/* Making a pair's faint outputs by the definition, where they are so few that this is quicker than
 * another round. See faint.cl. It is for a CPU, and filters of two axes that are not skewed.
 *
 * A tile is TILE_ROWS cells of a column, and a work-group has a row of tiles.
 *
 * PATCHED_SIDES  the most that a filter's width and height add up to */

/* A tile's inputs are copied to the stack, where they are quick to load from any column. */
#define PATCH_SIDE ((PATCHED_SIDES + TILE_ROWS + 2 * LANES) / 2)

BLOCKS_KERNEL(conv_patch) {
  OPEN_BLOCKS
  UINDEX rest = GROUP_NUMBER;
  const int top = take(&rest, CEIL_DIV(step.y, TILE_ROWS)) * TILE_ROWS, part = take(&rest, 2);
  global const Note *note = NOTE_OF(first_pair + rest);
  if (AXES != 2 || note->faint_tiles == 0 || note->faint_tiles > most_tiles)
    return;
  const int width = job.axes[0].taps, height = job.axes[1].taps, skew = 0, plane = 0;
  global const uint *marks = MARKS_OF(rest) + MARK_ROW(FAINT, part, plane, top / 32);
  Pair pair;
  find_pair(&job, step, first_pair + rest + note->skipped, &pair);

  EACH_COLUMN(column, step.w) {
    const Words faint = {LOAD_WORD(marks + column) >> top % 32 & TILE_BITS};
    if (!ANY(faint.all != 0))
      continue;
    Run run;
    REAL inputs[PATCH_SIDE * PATCH_SIDE];
    const int pitch = CEIL_DIV(width + LANES - 1, LANES) * LANES;
    for (int j = 0; j < pitch; j += LANES) {
      find_inputs(&job, &pair, step, skew, part, column + j, plane, &run);
      for (int row = 0; row < height + TILE_ROWS - 1; row++)
        STORE(read_cell(&job, x, &pair, step, skew, part, column + j, top + row, plane, &run), 0,
              inputs + row * pitch + j);
    }

    Values totals[TILE_ROWS] = {0};
    for (int row = 0; row < height + TILE_ROWS - 1; row++) {
      CELL sums[TILE_ROWS] = {0};
#pragma unroll 1
      for (int j = 0; j < width; j++) {
        const CELL cell = LOAD(0, inputs + row * pitch + j);
        UNROLLED(n, TILE_ROWS) {
          sums[n] += cell * w[clamp(row - n, 0, height - 1) * job.axes[1].w + j * job.axes[0].w];
        }
      }
      UNROLLED(n, TILE_ROWS) {
        totals[n].all += WITHIN(row - n, height) ? sums[n] : (CELL)0;
      }
    }

    EACH_OF(n, TILE_ROWS) {
      EACH_LANE(i) {
        FIND_PLACES(places, part, column + i, top + n)
        if (faint.lane[i] >> n & 1 && is_within(&job, &pair, step, part, places, false))
          y[output_offset(&job, &pair, places)] = TO_OUTPUT(totals[n].lane[i]);
      }
    }
  }
}
