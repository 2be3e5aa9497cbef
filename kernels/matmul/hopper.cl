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

/* Local memory starts with the barriers. After them there is room to draft one map. */
#define BARRIERS 112

KERNEL JOIN(OPERATION, _hopper)(Job job, global const INPUT *x, global const INPUT *w,
                                global const INPUT *bias, global const INPUT *extra,
                                global OUTPUT *y, global uchar *maps OPERANDS) {
  local uint4 room[ROOM / 16] ALIGNED_FOR_SWIZZLE;
  const uint base = LOCAL_ADDRESS(room), id = get_local_id(0), warp = own_warp();
  MOVE_TO_FIRST(x)
  MOVE_TO_FIRST(w)
  MOVE_TO_FIRST(bias)
  MOVE_TO_FIRST(extra)
  MOVE_TO_FIRST(y)
  MOVE_TO_FIRST(maps)
  EACH_ARRAY(MOVE_OPERAND)

  /* Every warp that multiplies empties the slots of the first rings, and fills those of the panels.
   */
  if (warp < WARPS) {
    const bool is_for_all =
        id % 2 == (id / 2 < job.panels.barriers) && id / 2 < job.residuals.barriers;
    if (id < BARRIERS)
      open_barrier(base + 8 * id, is_for_all ? WARPS : 1);
    PUBLISH_STORES;
  }
  barrier(CLK_LOCAL_MEM_FENCE);

  if (warp >= WARPS) {
    if (TEAMS > 1)
      SHED_REGISTERS;
    const uint role = warp - WARPS;
    global uchar *map = maps + (4 * GROUP_NUMBER + role) * 128;
    if (role == 0) {
      PUBLISH_MAP(map, job.x_map, x, FACTOR_TYPE, ROW, base + job.patches.start)
      if (LANE == 0)
        bring_patches(&job, base, map);
    } else if (role == 1) {
      PUBLISH_MAP(map, job.w_map, w, FACTOR_TYPE, WEIGHT_ROW, base + job.weights.start)
      if (LANE == 0)
        bring_weights(&job, base, map);
    } else if (role == 2) {
      PUBLISH_MAP(map, job.y_map, y, AS_BITS(OUTPUT), PANEL_ROW, base + 8 * BARRIERS)
      if (LANE == 0)
        send_panels(&job, base, map);
    } else {
      if (job.has_residual)
        PUBLISH_MAP(map, job.r_map, extra, AS_BITS(OUTPUT), PANEL_ROW, base + job.panels.start)
      bring_addends(&job, base, map, bias);
    }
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
