/* ROMix for several hashes side by side, in steps that can be spread over time. */
#ifndef LCL_TUNED_ROMIX_H
#define LCL_TUNED_ROMIX_H

#include "mixer.h"

enum { ROMIX_MOST_WAYS = 16, ROMIX_SCRATCH_ENTRIES = 3 };

typedef struct {
  const InstructionSet *instructions;
  bool is_chacha;
  uint64_t n;
  uint64_t gap; /* one entry in this many is stored. Above 1 there is only one way. */
  size_t r;
} RomixCost;

typedef struct {
  RomixCost cost;
  Block *memory;    /* for each way: the scratch entries, and then the table */
  size_t ways;      /* that are in use */
  uint64_t step;    /* of 2n: n that fill the tables, and n that read them */
  uint64_t touched; /* the most entries that a table has had */
} Romix;

/* The memory of one way, or 0 if that is beyond any address. */
size_t lcl_romix_way_bytes(const RomixCost *cost);

/* Where a way's 128r bytes go before lcl_romix_begin, and are after the last step. */
uint8_t *lcl_romix_bytes(const Romix *romix, size_t way);

void lcl_romix_begin(Romix *romix, size_t ways);

/* Takes at most that many steps. Returns true after the last. */
bool lcl_romix_advance(Romix *romix, uint64_t steps);

/* How much of each way's memory has been written. */
size_t lcl_romix_touched_bytes(const Romix *romix);

#endif
