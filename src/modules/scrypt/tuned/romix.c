#include "romix.h"

/* The scratch entries: X before an even step, X before an odd one, and a spare. */
enum { SPARE = 2, TABLE = ROMIX_SCRATCH_ENTRIES };

/* More of an entry than this is left to the processor's own prefetching. */
enum { PREFETCHED_BLOCKS = 32 };

static uint64_t stored_entries(const RomixCost *cost) {
  return (cost->n + cost->gap - 1) / cost->gap;
}

size_t lcl_romix_way_bytes(const RomixCost *cost) {
  uint64_t entries = TABLE + stored_entries(cost), most = SIZE_MAX / 256 / ROMIX_MOST_WAYS;
  return entries <= most / cost->r ? (size_t)entries * 128 * cost->r : 0;
}

size_t lcl_romix_touched_bytes(const Romix *romix) {
  return (size_t)(TABLE + romix->touched) * 128 * romix->cost.r;
}

static Block *entry_of(const Romix *romix, size_t way, uint64_t entry) {
  return romix->memory + (way * (TABLE + stored_entries(&romix->cost)) + entry) * 2 * romix->cost.r;
}

uint8_t *lcl_romix_bytes(const Romix *romix, size_t way) {
  return (uint8_t *)entry_of(romix, way, SPARE);
}

void lcl_romix_begin(Romix *romix, size_t ways) {
  romix->ways = ways, romix->step = 0;
  romix->touched += romix->touched == 0;
  for (size_t way = 0; way < ways; way++) {
    const uint8_t *bytes = lcl_romix_bytes(romix, way);
    Block *first = entry_of(romix, way, TABLE);
    for (size_t i = 0; i < 32 * romix->cost.r; i++) {
      const uint8_t *word =
          bytes + i / 16 * 64 + 4 * lcl_natural_word((int)(i % 16), romix->cost.is_chacha);
      first[i / 16].words[i % 16] =
          word[0] | (uint32_t)word[1] << 8 | (uint32_t)word[2] << 16 | (uint32_t)word[3] << 24;
    }
  }
}

static void end(const Romix *romix) {
  for (size_t way = 0; way < romix->ways; way++) {
    uint8_t *bytes = lcl_romix_bytes(romix, way);
    const Block *x = entry_of(romix, way, 0);
    for (size_t i = 0; i < 32 * romix->cost.r; i++) {
      uint8_t *word =
          bytes + i / 16 * 64 + 4 * lcl_natural_word((int)(i % 16), romix->cost.is_chacha);
      for (int byte = 0; byte < 4; byte++)
        word[byte] = (uint8_t)(x[i / 16].words[i % 16] >> 8 * byte);
    }
  }
}

/* The entry that holds X before a step. */
static uint64_t place_of_x(const RomixCost *cost, uint64_t step) {
  if (step >= cost->n)
    return step % 2;
  return cost->gap == 1 ? TABLE + step : step % cost->gap ? step % 2 : TABLE + step / cost->gap;
}

static uint64_t integerify(const RomixCost *cost, const Block *x) {
  return x[2 * cost->r - 1].words[0] & (cost->n - 1);
}

static BlockMix *function_of(const RomixCost *cost, const Mixer *mixer) {
  return cost->is_chacha ? mixer->chacha : mixer->salsa;
}

/* The step that reads a table with a gap. The entry is recomputed in the two scratch entries that X
 * leaves free, so that it ends up in the spare one. */
static void read_with_gap(const Romix *romix) {
  const RomixCost *cost = &romix->cost;
  BlockMix *mix = function_of(cost, cost->instructions->mixers[0]);
  const Block *x = entry_of(romix, 0, romix->step % 2);
  Block *next = entry_of(romix, 0, (romix->step + 1) % 2), *spare = entry_of(romix, 0, SPARE);
  uint64_t j = integerify(cost, x);
  const Block *entry = entry_of(romix, 0, TABLE + j / cost->gap);
  for (uint64_t missing = j % cost->gap; missing > 0; missing--) {
    Block *to = missing % 2 ? spare : next;
    mix(&to, &entry, NULL, cost->r);
    entry = to;
  }
  mix(&next, &x, &entry, cost->r);
}

/* One step for the ways from `first` on that one mixer takes. It then asks for the entries of their
 * next step, which arrive while the other ways take this one. */
static size_t step_some(const Romix *romix, Block *const *memories, size_t first) {
  const RomixCost *cost = &romix->cost;
  const Mixer *mixer = lcl_mixer_for(cost->instructions, romix->ways - first);
  const size_t blocks = 2 * cost->r, ways = (size_t)mixer->ways;
  const size_t before = place_of_x(cost, romix->step) * blocks;
  const size_t after = place_of_x(cost, romix->step + 1) * blocks;
  const bool reads = romix->step >= cost->n;
  const Block *from[MIXER_MOST_WAYS], *other[MIXER_MOST_WAYS];
  Block *to[MIXER_MOST_WAYS];
  for (size_t i = 0; i < ways; i++) {
    Block *memory = memories[first + i < romix->ways ? first + i : first];
    from[i] = memory + before, to[i] = memory + after;
    other[i] = reads ? memory + (TABLE + integerify(cost, from[i])) * blocks : NULL;
  }
  function_of(cost, mixer)(to, from, reads ? other : NULL, cost->r);
  for (size_t i = 0; reads && i < ways; i++) {
    const Block *entry = to[i] - after + (TABLE + integerify(cost, to[i])) * blocks;
    __builtin_prefetch(entry + blocks - 1);
    for (size_t block = 0; block < blocks - 1 && block < PREFETCHED_BLOCKS; block++)
      __builtin_prefetch(entry + block);
  }
  return ways;
}

bool lcl_romix_advance(Romix *romix, uint64_t steps) {
  const RomixCost *cost = &romix->cost;
  Block *memories[ROMIX_MOST_WAYS];
  for (size_t way = 0; way < romix->ways; way++)
    memories[way] = entry_of(romix, way, 0);
  for (; steps > 0 && romix->step < 2 * cost->n; steps--, romix->step++) {
    if (cost->gap > 1 && romix->step >= cost->n)
      read_with_gap(romix);
    else
      for (size_t way = 0; way < romix->ways;)
        way += step_some(romix, memories, way);
  }
  uint64_t filled = romix->step < cost->n ? romix->step / cost->gap + 1 : stored_entries(cost);
  romix->touched = filled > romix->touched ? filled : romix->touched;
  if (romix->step < 2 * cost->n)
    return false;
  end(romix);
  return true;
}
