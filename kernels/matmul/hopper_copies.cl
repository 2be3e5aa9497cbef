/* The roles of the four warps of hopper.cl that copy. See hopper_job.cl. One work-item has each of
 * the first three. */

INLINE void bring_patches(const Job *job, uint base, global const uchar *map) {
  const BoxAxis *axes = job->axes;
  Place place = {0, 0};
  EACH_TILE(tile, job) {
    int corner[4];
    find_tile(job, tile, corner);
    UNROLLED(a, 4) {
      corner[a] = corner[a] * axes[a].stride - axes[a].pad;
    }
    ROLLED(block, job->blocks) {
      ROLLED(k, axes[2].taps) {
        ROLLED(j, axes[1].taps) {
          ROLLED(i, axes[0].taps) {
            AWAIT_EMPTIED(job->patches, place);
            arrive_expecting(FILLED(job->patches, place), job->patch_bytes);
            UNROLLED(span, SPANS) {
              load_box(SLOT_OF(job->patches, place, SPANS * job->patch_span) +
                           span * job->patch_span,
                       map, (block * SPANS + span) * SPAN, corner[0] + i * axes[0].dilation,
                       corner[1] + j * axes[1].dilation, corner[2] + k * axes[2].dilation,
                       corner[3], FILLED(job->patches, place));
            }
            move_on(&job->patches, &place, true);
          }
        }
      }
    }
  }
}

INLINE void bring_weights(const Job *job, uint base, global const uchar *map) {
  Place place = {0, 0};
  EACH_TILE(tile, job) {
    int corner[4];
    const int channel = find_tile(job, tile, corner);
    ROLLED(block, job->blocks) {
      ROLLED(tap, job->taps) {
        AWAIT_EMPTIED(job->weights, place);
        arrive_expecting(FILLED(job->weights, place), WEIGHT_SLOT);
        UNROLLED(span, SPANS) {
          const int input = (block * SPANS + span) * SPAN;
          UNROLLED(i, TURNS_W ? TILE_C / 64 : 1) {
            load_box(SLOT_OF(job->weights, place, WEIGHT_SLOT) + span * WEIGHT_SPAN +
                         i * SPAN * 128,
                     map, TURNS_W ? channel + 64 * i : input, TURNS_W ? input : channel,
                     tap * PRODUCTS, corner[2] * job->axes[2].weights,
                     corner[3] * job->axes[3].weights, FILLED(job->weights, place));
          }
        }
        move_on(&job->weights, &place, true);
      }
    }
    if (job->keeps_weights)
      break;
  }
}

INLINE void send_panels(const Job *job, uint base, global const uchar *map) {
  Place place = {0, 0};
  prefetch_map(map);
  EACH_TILE(tile, job) {
    int corner[4];
    const int channel = find_tile(job, tile, corner);
    ROLLED(panel, TILE_C / PANEL_C) {
      AWAIT_FILLED(job->panels, place);
      PUBLISH_STORES;
      store_box(SLOT_OF(job->panels, place, PANEL_SLOT), map, channel + panel * PANEL_C, corner[0],
                corner[1], corner[2], corner[3]);
      arrive_if(EMPTIED(job->panels, place), true);
      move_on(&job->panels, &place, true);
    }
  }
}

/* The bias and the residual. The ring of residuals has the slots of the panels. */
INLINE void bring_addends(const Job *job, uint base, global const uchar *map,
                          global const INPUT *bias) {
  Place place = {0, 0}, bias_place = {0, 0};
  EACH_TILE(tile, job) {
    int corner[4];
    const int channel = find_tile(job, tile, corner);
    const int stack = corner[2] * job->axes[2].bias + corner[3] * job->axes[3].bias;
    float own[CEIL_DIV(TILE_C, 32)] = {0};
    if (job->has_bias) {
      UNROLLED(i, CEIL_DIV(TILE_C, 32)) {
        const int number = stack + min(channel + 32 * i + LANE, job->channels - 1);
        own[i] = READ(bias[number * job->bias_step]);
      }
    }
    AWAIT_EMPTIED(job->biases, bias_place);
    UNROLLED(i, CEIL_DIV(TILE_C, 32)) {
      if (32 * i + LANE < TILE_C)
        store_word(base + job->biases.start + 128 * i + 4 * LANE, as_uint(own[i]));
    }
    release(FILLED(job->biases, bias_place));
    bias_place.lap ^= 1;
    ROLLED(panel, job->has_residual && LANE == 0 ? TILE_C / PANEL_C : 0) {
      AWAIT_EMPTIED(job->panels, place);
      arrive_expecting(FILLED(job->residuals, place), job->panel_bytes);
      load_box(SLOT_OF(job->panels, place, PANEL_SLOT), map, channel + panel * PANEL_C, corner[0],
               corner[1], corner[2], corner[3], FILLED(job->residuals, place));
      move_on(&job->panels, &place, true);
    }
    SYNC_WARP;
  }
}
