/* A layer or a matrix product with channels last, on NVIDIA's Hopper. See hopper_job.cl.
 *
 * A work-group stays on its compute unit, and takes one tile after another. Each warp has a role,
 * and they meet only in the rings, so the loads for one tile overlap the stores of the last:
 *
 *   - Three warps have the copy engine bring patches, bring weights, and take panels away. It fills
 *     in the padding and drops what is past an edge, so no work-item computes an address.
 *   - A fourth brings the bias and the residual.
 *   - The others multiply. They take each tap's pixels from the patch into registers.
 *
 * BURST        slices that are multiplied at once. If they are fewer than a step's, the next are
 *              fetched meanwhile.
 * CARRY_EVERY  as in product.cl. It needs whole steps as bursts, and so do split floats. */

#define WARPS (4 * TEAMS)
#define OVERLAPS (BURST < SLICES)
#define WEIGHT_ROW (TURNED ? 128 : ROW)
#define FACTOR_TYPE (FORMAT == TF32 ? AS_TF32 : AS_BITS(INPUT))

#define BRING_PATCHES                                                                              \
  EACH_TILE(tile) {                                                                                \
    FIND_TILE(tile)                                                                                \
    UNROLLED(a, 4) {                                                                               \
      corner[a] = corner[a] * job.axes[a].stride - job.axes[a].pad;                                \
    }                                                                                              \
    ROLLED(block, job.blocks)                                                                      \
    ROLLED(k, job.axes[2].taps) ROLLED(j, job.axes[1].taps) ROLLED(i, job.axes[0].taps) {          \
      AWAIT_EMPTIED(patches, place);                                                               \
      arrive_expecting(FILLED(patches, place), job.patch_bytes);                                   \
      load_box(SLOT_OF(patches, place, job.patch_slot), map, block *STEP,                          \
               corner[0] + i * job.axes[0].dilation, corner[1] + j * job.axes[1].dilation,         \
               corner[2] + k * job.axes[2].dilation, corner[3], FILLED(patches, place));           \
      MOVE_ON(patches, place, 1)                                                                   \
    }                                                                                              \
  }

#define BRING_WEIGHTS                                                                              \
  EACH_TILE(tile) {                                                                                \
    FIND_TILE(tile)                                                                                \
    ROLLED(block, job.blocks) ROLLED(tap, job.taps) {                                              \
      AWAIT_EMPTIED(weights, place);                                                               \
      arrive_expecting(FILLED(weights, place), WEIGHT_SLOT);                                       \
      UNROLLED(i, TURNED ? TILE_C / 64 : 1) {                                                      \
        load_box(SLOT_OF(weights, place, WEIGHT_SLOT) + i * STEP * 128, map,                       \
                 TURNED ? channel + 64 * i : block * STEP, TURNED ? block * STEP : channel,        \
                 tap * PRODUCTS, corner[2] * job.axes[2].weights, corner[3] * job.axes[3].weights, \
                 FILLED(weights, place));                                                          \
      }                                                                                            \
      MOVE_ON(weights, place, 1)                                                                   \
    }                                                                                              \
    if (job.keeps_weights)                                                                         \
      break;                                                                                       \
  }

#define SEND_PANELS                                                                                \
  EACH_TILE(tile) {                                                                                \
    FIND_TILE(tile)                                                                                \
    ROLLED(panel, TILE_C / PANEL_C) {                                                              \
      AWAIT_FILLED(panels, place);                                                                 \
      store_box(SLOT_OF(panels, place, PANEL_SLOT), map, channel + panel * PANEL_C, corner[0],     \
                corner[1], corner[2], corner[3]);                                                  \
      arrive_if(EMPTIED(panels, place), true);                                                     \
      MOVE_ON(panels, place, 1)                                                                    \
    }                                                                                              \
  }

/* The ring of residuals has the slots of the panels. */
#define BRING_ADDENDS                                                                              \
  Place bias_place = {0, 0};                                                                       \
  EACH_TILE(tile) {                                                                                \
    FIND_TILE(tile)                                                                                \
    const int stack = corner[2] * job.axes[2].bias + corner[3] * job.axes[3].bias;                 \
    float own_bias[CEIL_DIV(TILE_C, 32)] = {0};                                                    \
    if (job.has_bias) {                                                                            \
      UNROLLED(i, CEIL_DIV(TILE_C, 32)) {                                                          \
        const int own = stack + min(channel + 32 * i + lane, job.channels - 1);                    \
        own_bias[i] = READ(bias[own * job.bias_step]);                                             \
      }                                                                                            \
    }                                                                                              \
    AWAIT_EMPTIED(biases, bias_place);                                                             \
    UNROLLED(i, CEIL_DIV(TILE_C, 32)) {                                                            \
      if (32 * i + lane < TILE_C)                                                                  \
        store_word(SLOT_OF(biases, bias_place, BIAS_SLOT) + 128 * i + 4 * lane,                    \
                   as_uint(own_bias[i]));                                                          \
    }                                                                                              \
    RELEASE(FILLED(biases, bias_place))                                                            \
    MOVE_ON(biases, bias_place, 1)                                                                 \
    ROLLED(panel, job.has_residual &&lane == 0 ? TILE_C / PANEL_C : 0) {                           \
      AWAIT_EMPTIED(panels, place);                                                                \
      arrive_expecting(FILLED(residuals, place), job.panel_bytes);                                 \
      load_box(SLOT_OF(panels, place, PANEL_SLOT), map, channel + panel * PANEL_C, corner[0],      \
               corner[1], corner[2], corner[3], FILLED(residuals, place));                         \
      MOVE_ON(panels, place, 1)                                                                    \
    }                                                                                              \
    SYNC_WARP;                                                                                     \
  }

/* Starts the products of some slices, given the row of each block that the work-item names. Tensor
 * cores round towards zero, so split floats start each step from zero, the small products first. */
INLINE void start_burst(float sums[BLOCKS][TILE_C / 2], uint operands[PRODUCTS][BLOCKS][BURST][4],
                        uint slot, int first_slice) {
  UNROLLED(i, PRODUCTS * BLOCKS * BURST * 4) {
    PIN("+r", operands[i / 4 / BURST / BLOCKS][i / 4 / BURST % BLOCKS][i / 4 % BURST][i % 4]);
  }
  BEGIN_PRODUCTS;
  UNROLLED(turn, BURST * PRODUCTS) {
    const int product = PRODUCTS - 1 - turn / BURST, slice = first_slice + turn % BURST;
    UNROLLED(block, BLOCKS) {
      UNROLLED(piece, TILE_C / PIECE) {
        const int offset = (product * TILE_C + piece * PIECE) * ROW + slice * (TURNED ? 2048 : 32);
        wgmma(sums[block] + piece * PIECE / 2, operands[product][block][turn % BURST],
              slot / 16 + offset / 16, WEIGHT_ROW, TURNED ? STEP * 128 : 16,
              product ? BFLOAT16 : FORMAT, !IS_SPLIT || turn > 0);
      }
    }
  }
  COMMIT_PRODUCTS;
}

INLINE void fetch_burst(uint operands[PRODUCTS][BLOCKS][BURST][4], const uint rows[BLOCKS],
                        int first_slice) {
  UNROLLED(i, BLOCKS * BURST) {
    load_rows(operands[0][i % BLOCKS][i / BLOCKS],
              rows[i % BLOCKS] ^ (first_slice + i / BLOCKS) * 32);
  }
  UNROLLED(i, IS_SPLIT ? BLOCKS * BURST * 4 : 0) {
    split_pixel(&operands[0][i / 4 / BURST][i / 4 % BURST][i % 4],
                &operands[PRODUCTS - 1][i / 4 / BURST][i / 4 % BURST][i % 4]);
  }
}

#define PIN_SUMS(sums)                                                                             \
  EACH_SUM(block, i)                                                                               \
  PIN("+f", sums[block][i])

#define ADD_STEPS                                                                                  \
  uint tap = 0, column = 0, tap_offset = 0, in_use = 0, uncarried = 0;                             \
  ROLLED(step, job.steps) {                                                                        \
    if (tap == 0)                                                                                  \
      AWAIT_FILLED(patches, patch_place);                                                          \
    uint rows[BLOCKS];                                                                             \
    UNROLLED(block, BLOCKS) {                                                                      \
      rows[block] = SLOT_OF(patches, patch_place, job.patch_slot) +                                \
                    SWIZZLED(own_rows[block] + tap_offset, ROW);                                   \
    }                                                                                              \
    float fresh[BLOCKS][TILE_C / 2];                                                               \
    UNROLLED(burst, SLICES / BURST) {                                                              \
      uint operands[PRODUCTS][BLOCKS][BURST][4];                                                   \
      fetch_burst(operands, rows, burst *BURST);                                                   \
      if (burst == 0)                                                                              \
        AWAIT_FILLED(weights, weight_place);                                                       \
      start_burst(IS_SPLIT ? fresh : sums, operands, SLOT_OF(weights, weight_place, WEIGHT_SLOT),  \
                  burst *BURST);                                                                   \
      if (burst < SLICES / BURST - 1)                                                              \
        AWAIT_PRODUCTS(1);                                                                         \
      if (OVERLAPS && burst == 0)                                                                  \
        arrive_if(in_use, lane == 0 && step > 0);                                                  \
    }                                                                                              \
    in_use = EMPTIED(weights, weight_place);                                                       \
    MOVE_ON(weights, weight_place, !job.keeps_weights)                                             \
    tap_offset += ++column == job.row_taps ? column = 0, job.row_bytes : job.tap_bytes;            \
    if (++tap == job.patch_taps) {                                                                 \
      arrive_if(EMPTIED(patches, patch_place), lane == 0);                                         \
      MOVE_ON(patches, patch_place, 1)                                                             \
      tap = tap_offset = 0;                                                                        \
    }                                                                                              \
    AWAIT_PRODUCTS(OVERLAPS);                                                                      \
    if (!OVERLAPS) {                                                                               \
      arrive_if(in_use, lane == 0);                                                                \
      PIN_SUMS((IS_SPLIT ? fresh : sums));                                                         \
      EACH_SUM(block, i) {                                                                         \
        sums[block][i] = IS_SPLIT ? fma(fresh[block][i], 2.0f, sums[block][i]) : sums[block][i];   \
      }                                                                                            \
      if (CARRY_EVERY && ++uncarried == CARRY_EVERY) {                                             \
        uncarried = 0;                                                                             \
        EACH_SUM(block, i) {                                                                       \
          carried[block][i] += sums[block][i], sums[block][i] = 0;                                 \
        }                                                                                          \
      }                                                                                            \
    }                                                                                              \
  }                                                                                                \
  if (OVERLAPS) {                                                                                  \
    AWAIT_PRODUCTS(0);                                                                             \
    arrive_if(in_use, lane == 0);                                                                  \
    PIN_SUMS(sums);                                                                                \
  }

#define MULTIPLY                                                                                   \
  uint own_rows[BLOCKS];                                                                           \
  UNROLLED(block, BLOCKS) {                                                                        \
    FIND_PIXEL(WARP_PIXEL + 16 * block + lane % 16)                                                \
    own_rows[block] = lane / 16 * 16;                                                              \
    UNROLLED(a, 4) {                                                                               \
      own_rows[block] += along[a] * job.axes[a].pitch * ROW;                                       \
    }                                                                                              \
  }                                                                                                \
  Place patch_place = {0, 0}, weight_place = {0, 0}, bias_place = {0, 0};                          \
  EACH_TILE(tile) {                                                                                \
    float sums[BLOCKS][TILE_C / 2];                                                                \
    volatile float carried[BLOCKS][TILE_C / 2]; /* in memory, since the registers are full */      \
    AWAIT_FILLED(biases, bias_place);                                                              \
    UNROLLED(i, TILE_C / 8) {                                                                      \
      const float2 pair =                                                                          \
          load_pair(SLOT_OF(biases, bias_place, BIAS_SLOT) + lane % 4 * 8 + 32 * i);               \
      UNROLLED(j, 2 * BLOCKS) {                                                                    \
        sums[j / 2][4 * i + j % 2 * 2] = pair.x, sums[j / 2][4 * i + j % 2 * 2 + 1] = pair.y;      \
      }                                                                                            \
    }                                                                                              \
    RELEASE(EMPTIED(biases, bias_place))                                                           \
    MOVE_ON(biases, bias_place, 1)                                                                 \
    EACH_SUM(block, i) {                                                                           \
      if (CARRY_EVERY)                                                                             \
        carried[block][i] = 0;                                                                     \
    }                                                                                              \
    PIN_SUMS(sums);                                                                                \
    ADD_STEPS                                                                                      \
    EACH_SUM(block, i) {                                                                           \
      if (CARRY_EVERY)                                                                             \
        sums[block][i] += carried[block][i];                                                       \
    }                                                                                              \
    FIND_OPERANDS                                                                                  \
    UNROLLED(panel, TILE_C / PANEL_C) {                                                            \
      await(job.has_residual ? FILLED(residuals, place) : EMPTIED(panels, place),                  \
            place.lap ^ !job.has_residual);                                                        \
      PUT_PANEL(SLOT_OF(panels, place, PANEL_SLOT), panel)                                         \
      PUBLISH_STORES;                                                                              \
      RELEASE(FILLED(panels, place))                                                               \
      MOVE_ON(panels, place, 1)                                                                    \
    }                                                                                              \
  }

KERNEL JOIN(OPERATION, _hopper)(Job job, global const INPUT *x, global const INPUT *w,
                                global const INPUT *bias, global const INPUT *extra,
                                global OUTPUT *y, global uchar *maps OPERANDS) {
  local uint4 room[ROOM / 16] ALIGNED_FOR_SWIZZLE;
  const uint base = LOCAL_ADDRESS(room), warp = own_warp();
  const int lane = get_local_id(0) % 32;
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
  /* Every warp that multiplies empties a slot, but fills a panel. */
  const uint id = get_local_id(0);
  if (id < 128)
    open_barrier(base + 8 * id,
                 id % 2 == (id / 2 < job.panels.barriers) && id / 2 < job.residuals.barriers ? WARPS
                                                                                             : 1);
  PUBLISH_STORES;
  barrier(CLK_LOCAL_MEM_FENCE);

  Place place = {0, 0};
  if (role < 0) {
    if (TEAMS > 1)
      CLAIM_REGISTERS;
    MULTIPLY
  } else {
    if (TEAMS > 1)
      SHED_REGISTERS;
    if (role < 3 || job.has_residual)
      acquire_map(map);
    if (role == 3) {
      BRING_ADDENDS
    } else if (lane == 0) {
      if (role == 0)
        BRING_PATCHES
      else if (role == 1)
        BRING_WEIGHTS
      else
        SEND_PANELS
    }
  }
}
