/* A layer or a matrix product with channels last, on NVIDIA's Hopper. See hopper_job.cl.
 *
 * A work-group stays on its compute unit, and takes one tile after another. Each warp has a role,
 * and they meet only in the rings, so the loads for one tile overlap the stores of the last:
 *
 *   - Three warps have the copy engine bring patches, bring weights, and take panels away. It fills
 *     in the padding and drops what is past an edge, so no work-item computes an address.
 *   - A fourth brings the bias and the residual.
 *   - The others multiply. */

#define WARPS (4 * TEAMS)
#define FACTOR_TYPE (FORMAT == TF32 ? AS_TF32 : AS_BITS(INPUT))

/* Local memory starts with the barriers of 64 slots. Every warp that multiplies fills the first
 * MOST_PANELS of those, and empties the others. A warp opens one barrier at a time, and quickly
 * only if its count is a constant. */
INLINE void open_barriers(uint base, uint warp) {
  UNROLLED(i, 64 / 4) {
    const bool is_panel = i < MOST_PANELS / 4;
    open_barrier(base + 64 * i + 16 * warp, is_panel ? WARPS : 1);
    open_barrier(base + 64 * i + 16 * warp + 8, is_panel ? 1 : WARPS);
  }
  PUBLISH_STORES;
}

KERNEL JOIN(OPERATION, _hopper)(Job job, global const INPUT *x, global const INPUT *w,
                                global const INPUT *bias, global const INPUT *extra,
                                global OUTPUT *y, global uchar *maps OPERANDS) {
  local uint4 room[ROOM / 16] ALIGNED_FOR_SWIZZLE;
  const uint base = LOCAL_ADDRESS(room), warp = own_warp();
  MOVE_TO_FIRST(x)
  MOVE_TO_FIRST(w)
  MOVE_TO_FIRST(bias)
  MOVE_TO_FIRST(extra)
  MOVE_TO_FIRST(y)
  MOVE_TO_FIRST(maps)
  EACH_ARRAY(MOVE_OPERAND)

  const int role = warp - WARPS;
  const uint draft = base + job.patches.start + 128 * role;
  global uchar *map = maps + (4 * GROUP_NUMBER + role) * 128;
  if (role == 0)
    PUBLISH_MAP(map, job.x_map, x, FACTOR_TYPE, ROW)
  else if (role == 1)
    PUBLISH_MAP(map, job.w_map, w, FACTOR_TYPE, WEIGHT_ROW)
  else if (role == 2)
    PUBLISH_MAP(map, job.y_map, y, AS_BITS(OUTPUT), PANEL_ROW)
  else if (role == 3 && job.has_residual)
    PUBLISH_MAP(map, job.r_map, extra, AS_BITS(OUTPUT), PANEL_ROW)
  else if (warp < 4 && LANE == 0)
    open_barriers(base, warp);
  barrier(CLK_LOCAL_MEM_FENCE);

  if (role >= 0) {
    if (TEAMS > 1)
      SHED_REGISTERS;
    if (role == 3)
      bring_addends(&job, base, map, bias);
    else if (role == 2 && LANE == 0)
      send_panels(&job, base, map);
    else if (role == 1 && LANE == 0)
      bring_weights(&job, base, map);
    else if (LANE == 0)
      bring_patches(&job, base, map);
  } else {
    if (TEAMS > 1)
      CLAIM_REGISTERS;
    Reader reader;
    Place place = {0, 0};
    open_reader(&job, warp, &reader);
    EACH_TILE(tile, &job) {
      float sums[BLOCKS][TILE_C / 2];
      make_sums(&job, base, &reader, sums);
      FIND_OPERANDS
      UNROLLED(panel, TILE_C / PANEL_C) {
        await(job.has_residual ? FILLED(job.residuals, place) : EMPTIED(job.panels, place),
              place.lap ^ !job.has_residual);
        PUT_PANEL(SLOT_OF(job.panels, place, PANEL_SLOT), panel)
        release(FILLED(job.panels, place));
        move_on(&job.panels, &place, true);
      }
    }
  }
}
