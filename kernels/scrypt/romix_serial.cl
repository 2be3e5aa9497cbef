/* ROMix for any r and any gap, with one work-item a hash. See romix_common.cl.
 *
 * It serves an r too large for private memory, and a CPU with too few hashes to fill its vectors.
 * A block is four uint4, each with one operand of all four quarter-rounds.
 *
 * A tile's table is [hash][entry][block][4] of uint4. Three more entries a hash are scratch. */

#define FURTHER_1(v) v.yzwx
#define FURTHER_2(v) v.zwxy
#define FURTHER_3(v) v.wxyz
#define TRADE(x, i, y, j, z, k) (x = FURTHER_##i(x), y = FURTHER_##j(y), z = FURTHER_##k(z))

/* mixed = BlockMix(x xor other), or BlockMix(x) if `other` is null. */
INLINE void block_mix(global uint4 *mixed, global const uint4 *x, global const uint4 *other,
                      uint r) {
#define INPUT(block, row) (x[4 * (block) + (row)] ^ (other ? other[4 * (block) + (row)] : (uint4)0))
  const ulong final = 2 * (ulong)r - 1;
  uint4 a = INPUT(final, 0), b = INPUT(final, 1), c = INPUT(final, 2), d = INPUT(final, 3);
  for (ulong block = 0; block <= final; block++) {
    const uint4 a0 = a ^= INPUT(block, 0), b0 = b ^= INPUT(block, 1);
    const uint4 c0 = c ^= INPUT(block, 2), d0 = d ^= INPUT(block, 3);
#pragma unroll
    for (int round = 0; round < 8; round += 2) {
      DOUBLE_ROUND_IN_LANES(a, b, c, d, TRADE);
    }
    global uint4 *place = mixed + 4 * MIXED_PLACE(block, r);
    place[0] = a += a0, place[1] = b += b0, place[2] = c += c0, place[3] = d += d0;
  }
}

#define SWAP(p, q)                                                                                 \
  {                                                                                                \
    global uint4 *held = p;                                                                        \
    p = q, q = held;                                                                               \
  }

/* Where word i of an entry stands in the natural order. */
#define NATURAL(i) ((i) / 16 * 16 + EVEN_WORD((i) % 4, (i) % 16 / 4))

kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void romix_serial(ROMIX_PARAMETERS) {
  const uint hash = get_local_id(0);
  if (hash >= TILE_HASHES)
    return;
  const ulong size = 8 * (ulong)r, entries = STORED_ENTRIES + 3;
  global uint *own = STATE_OF(hash);
  global uint4 *table = (global uint4 *)TILE_TABLE(entries) + hash * entries * size;
  global uint4 *x = table + (entries - 3) * size, *spare = x + size, *other_spare = spare + size;

  for (ulong i = 0; i < 4 * size; i++)
    ((global uint *)x)[i] = own[NATURAL(i)];

  for (ulong step = from; step < min(to, n); step++) {
    if ((uint)step % GAP == 0)
      for (ulong i = 0; i < size; i++)
        table[(uint)step / GAP * size + i] = x[i];
    block_mix(spare, x, 0, r);
    SWAP(x, spare);
  }

  for (ulong step = max(from, n); step < to; step++) {
    uint j = x[size - 4].x & (uint)(n - 1);
    global const uint4 *entry = table + j / GAP * size;
    for (uint missing = j % GAP; missing > 0; missing--) {
      block_mix(spare, entry, 0, r);
      entry = spare;
      SWAP(spare, other_spare);
    }
    block_mix(spare, x, entry, r);
    SWAP(x, spare);
  }

  for (ulong i = 0; i < 4 * size; i++)
    own[NATURAL(i)] = ((global uint *)x)[i];
}
