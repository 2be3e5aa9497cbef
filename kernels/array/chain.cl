/* The sum of all that comes before a work-group's tile, within one launch. See tickets.cl and
 * total.cl.
 *
 * A group notes the sums of one tile, and then scans the tile that lies `lag` behind. That is still
 * in the cache, and the notes before it are long there, so hardly any group waits. Halfway between,
 * every 32 notes get one more with their sum, and so on for LEVELS. A tile then needs fewer than 32
 * notes of each level, and the order of the additions depends only on its number.
 *
 * `notes` has the counter in its first NOTE_WORDS, and then [row][level][note][NOTE_WORDS]. A last
 * level has a note for each warp. A word has 32 bits of a total, and above them a 1. */

#define LEVELS 4
#define NOTE_WORDS (sizeof(Total) / 4)
#define TOTAL_PLUS(a, b) plus(a, b, false)

typedef struct {
  FIRST(results)
  FIRST(packed)
  FIRST(notes)
  EACH_ARRAY(OPERAND_FIRST)
  INDEX tiles, lag;       /* of a row, and at most as many as all rows have */
  INDEX pitch, levels[5]; /* a row's notes, and where each level starts among them */
  INDEX words;            /* of `notes` */
  Walk kept, along;
  Walk packed;
} Job;

#define CHAIN_PARAMETERS                                                                           \
  Job job, global STORED *results, global STORED *packed, global ulong *notes,                     \
      ulong packed_count OPERANDS

KERNEL array_clear_notes(CHAIN_PARAMETERS) {
  MOVE_TO_FIRST(notes)
  if (ITEM_NUMBER < job.words)
    notes[ITEM_NUMBER] = 0;
}

typedef union {
  Total total;
  uint words[NOTE_WORDS];
} Note;

INLINE void write_note(global ulong *to, Total total) {
  const Note note = {total};
  UNROLLED(word, NOTE_WORDS)
    post(to + word, upsample(1u, note.words[word]));
}

INLINE Total await_note(global ulong *from) {
  Note note;
  for (int looks = 0;; looks++) {
    uint is_there = 1;
    UNROLLED(word, NOTE_WORDS) {
      const ulong seen = peek(from + word);
      note.words[word] = seen, is_there &= seen >> 32;
    }
    if (is_there)
      return note.total;
    BE_PATIENT(looks)
  }
}

/* Declares a tile's row, its number there, and whether there is such a tile. */
#define FIND_TILE(name, number)                                                                    \
  const uint name##_row = (uint)(number) / (uint)job.tiles;                                        \
  const uint name##_tile = (uint)(number)-name##_row * (uint)job.tiles;                            \
  const bool has_##name = (uint)(number) < (uint)(job.tiles * job.kept.count);
#define NOTE_AT(name, level_start, number)                                                         \
  (notes + NOTE_WORDS * (1 + name##_row * job.pitch + (level_start) + (number)))

/* The group sums the tile `ahead`, and scans its `own`. */
#define OPEN_CHAIN                                                                                 \
  MOVE_TO_FIRST(results)                                                                           \
  MOVE_TO_FIRST(packed)                                                                            \
  MOVE_TO_FIRST(notes)                                                                             \
  EACH_ARRAY(MOVE_OPERAND)                                                                         \
  WARP_ROOM                                                                                        \
  TAKE_TICKET(number, (global uint *)notes)                                                        \
  const uint id = get_local_id(0), lane = id % 32, warp = id / 32;                                 \
  FIND_TILE(ahead, number)                                                                         \
  FIND_TILE(own, number - job.lag)

/* Each work-item brings the sum of its terms in the tile ahead. It gets that of all that comes
 * before its warp's terms in its own, or returns if it has none. Each of the first warps reads one
 * level. */
#define CHAIN(sum, before)                                                                         \
  local Total ahead_sums[WARPS], own_sums[WARPS], level_sums[LEVELS];                              \
  SUM_WARP(Total, sum, TOTAL_PLUS)                                                                 \
  if (has_ahead && lane == 0) {                                                                    \
    ahead_sums[warp] = sum;                                                                        \
    write_note(NOTE_AT(ahead, job.levels[LEVELS], ahead_tile *WARPS + warp), sum);                 \
  }                                                                                                \
  Total part = total_of(0);                                                                        \
  uint first_note = job.levels[LEVELS] + own_tile * WARPS, wanted = warp == LEVELS ? WARPS : 0;    \
  UNROLLED(level, LEVELS)                                                                          \
    if (warp == level)                                                                             \
      wanted = (own_tile >> 5 * level) % 32,                                                       \
      first_note = job.levels[level] + (own_tile >> 5 * level) - wanted;                           \
  if (has_own && lane < wanted)                                                                    \
    part = await_note(NOTE_AT(own, first_note, lane));                                             \
  if (warp == LEVELS && lane < WARPS)                                                              \
    own_sums[lane] = part;                                                                         \
  SUM_WARP(Total, part, TOTAL_PLUS)                                                                \
  if (warp < LEVELS && lane == 0)                                                                  \
    level_sums[warp] = part;                                                                       \
  barrier(CLK_LOCAL_MEM_FENCE);                                                                    \
  if (has_ahead && id == 0) {                                                                      \
    UNROLLED(other, WARPS - 1)                                                                     \
      ADD(sum, ahead_sums[other + 1]);                                                             \
    write_note(NOTE_AT(ahead, job.levels[0], ahead_tile), sum);                                    \
  }                                                                                                \
  SUM_NOTES                                                                                        \
  if (!has_own)                                                                                    \
    return;                                                                                        \
  Total before = level_sums[LEVELS - 1];                                                           \
  UNROLLED(level, LEVELS - 1)                                                                      \
    ADD(before, level_sums[LEVELS - 2 - level]);                                                   \
  UNROLLED(other, WARPS - 1)                                                                       \
    before = other < warp ? TOTAL_PLUS(before, own_sums[other]) : before;

/* For each level whose 32 notes end at the tile halfway. */
#define SUM_NOTES                                                                                  \
  FIND_TILE(halfway, number - job.lag / 2)                                                         \
  UNROLLED(level, LEVELS - 1)                                                                      \
    if (has_halfway && (halfway_tile + 1) % (32 << 5 * level) == 0) {                              \
      const uint last = halfway_tile >> 5 * level;                                                 \
      SYNC_WARP                                                                                    \
      part =                                                                                       \
          warp == 0 ? await_note(NOTE_AT(halfway, job.levels[level], last - lane)) : total_of(0);  \
      SUM_WARP(Total, part, TOTAL_PLUS)                                                            \
      if (id == 0)                                                                                 \
        write_note(NOTE_AT(halfway, job.levels[level + 1], last / 32), part);                      \
    }
