/* BlockMix for several hashes side by side, in each set of vector instructions. Nothing here is
 * shared with the plain ROMix that checks the devices. */
#ifndef LCL_MIXER_H
#define LCL_MIXER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* 64 bytes as four rows. Row i holds operand i of the four quarter-rounds of an even round. */
typedef struct {
  _Alignas(64) uint32_t words[16];
} Block;

/* The word of a block's natural order that is at `place` in a Block. */
static inline int lcl_natural_word(int place, bool is_chacha) {
  return is_chacha ? place : (5 * (place % 4) + 4 * (place / 4)) % 16;
}

enum { MIXER_MOST_WAYS = 8 };

/* to[w] = BlockMix(from[w] xor other[w]) for each way w, with 2r blocks each. `other` may be NULL.
 * No output overlaps an input, but two ways may be the same in all three. */
typedef void BlockMix(Block *const *to, const Block *const *from, const Block *const *other,
                      size_t r);

typedef struct {
  int ways;
  BlockMix *salsa, *chacha;
} Mixer;

/* Its mixers have more and more ways, and end with NULL. */
typedef struct {
  const char *name;
  const Mixer *mixers[5];
} InstructionSet;

/* The `index`-th of those that this processor has, from the quickest; NULL after the last. */
const InstructionSet *lcl_instruction_set(int index);

/* The narrowest mixer that has `ways`, or else the widest. */
const Mixer *lcl_mixer_for(const InstructionSet *set, size_t ways);

#endif
