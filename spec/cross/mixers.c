/* Compares the tuned ROMix with the plain one, in each instruction set that the processor has, and
 * prints their names. It needs no Lua, so that it can run on an emulated processor. */
#include "modules/scrypt/hashes.h"
#include "modules/scrypt/tuned/romix.h"

#include <stdio.h>
#include <stdlib.h>

static bool agrees(RomixCost cost, size_t ways) {
  enum { MOST_BYTES = 3 * 128 };
  uint8_t expected[ROMIX_MOST_WAYS][MOST_BYTES];
  Romix romix = {.cost = cost, .memory = aligned_alloc(64, ways * lcl_romix_way_bytes(&cost))};
  if (!romix.memory)
    return false;
  Digest sha256 = lcl_sha256();
  lcl_pbkdf2(&sha256, (Span){"any", 3}, (Span){"bytes", 5}, expected[0], sizeof expected);
  for (size_t way = 0; way < ways; way++)
    memcpy(lcl_romix_bytes(&romix, way), expected[way], 128 * cost.r);
  lcl_romix_begin(&romix, ways);
  bool same = lcl_romix_advance(&romix, 2 * cost.n);
  for (size_t way = 0; way < ways; way++)
    same = same && lcl_romix(expected[way], cost.n, cost.r, cost.is_chacha) &&
           memcmp(expected[way], lcl_romix_bytes(&romix, way), 128 * cost.r) == 0;
  free(romix.memory);
  return same;
}

int main(void) {
  const InstructionSet *set = NULL;
  for (int i = 0; (set = lcl_instruction_set(i)); i++) {
    for (size_t ways = 1; ways <= ROMIX_MOST_WAYS; ways++) {
      if (!agrees((RomixCost){set, true, 16, 1, 1}, ways) ||
          !agrees((RomixCost){set, false, 16, 1, 3}, ways)) {
        fprintf(stderr, "%s is wrong with %zu ways\n", set->name, ways);
        return 1;
      }
    }
    printf("%s%s", i ? " " : "", set->name);
  }
  return 0;
}
