/* channelwise.cl on a GPU, for any filter. A work-item has one tile. See channelwise_loads.cl. */

KERNEL conv_channelwise(PRODUCT_PARAMETERS, int pitch) {
  OPEN_JOB
  FIND_TILE(ITEM_Y)
  START_SUMS(biases)
  for (INDEX tap_x = 0; tap_x < ACROSS.taps; tap_x += CHUNK_X) {
    FIND_PLACES(columns, column_masks, COLUMNS, ACROSS,
                left * ACROSS.stride + tap_x * ACROSS.dilation - ACROSS.pad, true)
#pragma unroll 1
    for (INDEX first_input = 0, tap_y = 0, tap_z = 0; tap_z < LAYERS.taps;) {
      const INDEX z = AXES > 2 ? layer * LAYERS.stride + tap_z * LAYERS.dilation - LAYERS.pad : 0;
      const bool is_inside = AXES < 3 || WITHIN(z, LAYERS.size);
      FIND_PLACES(rows, row_masks, ROWS, DOWN, top * DOWN.stride + tap_y * DOWN.dilation - DOWN.pad,
                  is_inside)
      const INDEX plane = first_input * job.inputs.x + (is_inside ? z * LAYERS.x : 0);
      ADD_CHUNK(elements_of(MASKED(LOAD_WORDS(x, plane + rows[row], columns[column]),
                                   row_masks[row] & column_masks[column])),
                ALIGNED_VECTOR)
      first_input += INPUTS;
      if (LANE_GROUPS > 1 || first_input == job.inputs.count)
        first_input = 0, tap_y += CHUNK_Y;
      if (tap_y == DOWN.taps)
        tap_y = 0, tap_z++;
    }
  }
  STORE_SUMS
}
