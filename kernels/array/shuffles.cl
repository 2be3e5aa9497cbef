/* Trading values of any type within a warp. See warps.cl. */

/* Replaces a value by that of another lane. */
#define SHUFFLE(type, value, lane)                                                                 \
  {                                                                                                \
    union {                                                                                        \
      type whole;                                                                                  \
      uint words[CEIL_DIV(sizeof(type), 4)];                                                       \
    } shuffled = {value};                                                                          \
    UNROLLED(word, CEIL_DIV(sizeof(type), 4))                                                      \
      SHUFFLE_WORD(shuffled.words[word], lane)                                                     \
    value = shuffled.whole;                                                                        \
  }

/* Gives each of `team` neighbouring lanes, a power of two up to 32, what `merge` makes of all their
 * values. They get the same bits if it commutes. */
#define MERGE_WARP(type, value, merge, team)                                                       \
  UNROLLED(step, 5) {                                                                              \
    type other = value;                                                                            \
    SHUFFLE(type, other, get_local_id(0) ^ 1 << step)                                              \
    value = 1 << step < (team) ? merge(value, other) : value;                                      \
  }
