/* The softmax of tensor.cl, on a work-item's scores.
 *
 * A share is 2^((score - peak) * unit), where the unit is positive. With TRIES_PEAKS a step first
 * tries the peaks that it has, and looks for its greatest scores only if the shares then come out
 * large, which is rare. With `mma.sync` that branch costs more than it saves. */

#define MOST_TOTAL 512.0f

/* The quick form of a share rounds peak * unit, and so serves only up to this. */
#define MOST_OFFSET (IS_SPLIT ? 64.0f : 4096.0f)

/* What a work-item knows of its two queries of a block. A total is that of its own keys. */
typedef struct {
  float sums[WIDTH / 2], peaks[2], totals[2];
} State;

#define OF_NEIGHBOUR(value, bits) as_float(of_lane(as_uint(value), LANE ^ bits))

INLINE float greatest_of_four(float value) {
  value = fmax(value, OF_NEIGHBOUR(value, 1));
  return fmax(value, OF_NEIGHBOUR(value, 2));
}

INLINE float sum_of_four(float value) {
  value += OF_NEIGHBOUR(value, 1);
  return value + OF_NEIGHBOUR(value, 2);
}

INLINE void raise_peak(State *state, int side, float peak, float unit) {
  peak = fmax(peak, state->peaks[side]);
  const float decay = power_of_2((state->peaks[side] - peak) * unit);
  state->peaks[side] = peak, state->totals[side] *= decay;
  UNROLLED(j, WIDTH / 4) {
    state->sums[ON_SIDE(side, j)] *= CLEARED(decay);
  }
}

/* The shares as the second product takes them, and their totals. */
INLINE void share_out(uint shares[SHARE_WORDS], float totals[2], const float scores[KEYS / 2],
                      const float *peaks, float unit, bool is_quick) {
  UNROLLED(pair, KEYS / 4) {
    const int side = pair % 2;
    float two[2];
    UNROLLED(i, 2) {
      const float score = scores[2 * pair + i];
      two[i] = power_of_2(is_quick ? fma(score, unit, -peaks[side] * unit)
                                   : (score - peaks[side]) * unit);
    }
    totals[side] = pair < 2 ? two[0] + two[1] : totals[side] + (two[0] + two[1]);
    if (IS_HALF_FORMAT)
      shares[pair] = to_halves(CLEARED(two[0]), CLEARED(two[1]));
    UNROLLED(i, IS_HALF_FORMAT ? 0 : 2) {
      shares[2 * pair + i] = as_uint(CLEARED(two[i]));
    }
  }
}

INLINE void soften(State *state, uint shares[SHARE_WORDS], const float scores[KEYS / 2],
                   float unit) {
  float totals[2];
  const float offset = fmax(fabs(state->peaks[0]), fabs(state->peaks[1])) * unit;
  bool is_redone = !TRIES_PEAKS || in_any_lane(!(offset < MOST_OFFSET));
  if (!is_redone) {
    share_out(shares, totals, scores, state->peaks, unit, true);
    is_redone = in_any_lane(!(totals[0] + totals[1] < MOST_TOTAL));
  }
  if (is_redone) {
    UNROLLED(side, 2) {
      float even = scores[2 * side], odd = scores[2 * side + 1];
      UNROLLED(i, KEYS / 8 - 1) {
        even = fmax(even, scores[4 * i + 4 + 2 * side]),
        odd = fmax(odd, scores[4 * i + 5 + 2 * side]);
      }
      raise_peak(state, side, greatest_of_four(fmax(even, odd)), unit);
    }
    share_out(shares, totals, scores, state->peaks, unit, false);
  }
  state->totals[0] += totals[0], state->totals[1] += totals[1];
}

/* The floats that a work-item hands to the first team, for each block. */
#define HANDED (WIDTH / 2 + 4)
#define TEAM_ITEMS (32 * WARPS)
#define HANDED_AT(team, i) own[((team)*BLOCKS * HANDED + (i)) * TEAM_ITEMS]

/* Adds the other teams' states to the first one's. */
INLINE void join_teams(State states[BLOCKS], local float *room, float unit) {
  const int team = (uint)get_local_id(0) / TEAM_ITEMS;
  barrier(CLK_LOCAL_MEM_FENCE);
  EACH(block, i, HANDED) {
    local float *own = room + (uint)get_local_id(0) % TEAM_ITEMS + block * HANDED * TEAM_ITEMS;
    const State *state = states + block;
    if (team > 0)
      HANDED_AT(team - 1, i) = i < 2   ? state->peaks[i % 2]
                               : i < 4 ? state->totals[i % 2]
                                       : state->sums[max(i - 4, 0)];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (team > 0)
    return;
  EACH(block, side, 2) {
    local const float *own = room + get_local_id(0) + block * HANDED * TEAM_ITEMS;
    State *state = states + block;
    float peak = FIRST_PEAK;
    UNROLLED(other, TEAMS - 1) {
      peak = fmax(peak, HANDED_AT(other, side));
    }
    raise_peak(state, side, peak, unit);
    UNROLLED(other, TEAMS - 1) {
      const float decay = power_of_2((HANDED_AT(other, side) - state->peaks[side]) * unit);
      state->totals[side] += decay * HANDED_AT(other, 2 + side);
      UNROLLED(j, WIDTH / 4) {
        state->sums[ON_SIDE(side, j)] += CLEARED(decay) * HANDED_AT(other, 4 + ON_SIDE(side, j));
      }
    }
  }
}
