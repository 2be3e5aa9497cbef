/* The two PBKDF2 passes of a Spacemesh label, around ROMix. One work-item a label.
 *
 * The hash is Keccak-512 with its original padding. Its block, and HMAC's, is 72 bytes: nine
 * lanes. The password fills one block exactly: the commitment, the label's index, then zeroes.
 *
 * The indices run from `first`, unless `is_listed` says that they are in `indices`.
 * `state` holds 128 bytes a label. `labels` gets the first `lanes` * 8 bytes of each. */

constant ulong round_constants[24] = {
    0x0000000000000001UL, 0x0000000000008082UL, 0x800000000000808aUL, 0x8000000080008000UL,
    0x000000000000808bUL, 0x0000000080000001UL, 0x8000000080008081UL, 0x8000000000008009UL,
    0x000000000000008aUL, 0x0000000000000088UL, 0x0000000080008009UL, 0x000000008000000aUL,
    0x000000008000808bUL, 0x800000000000008bUL, 0x8000000000008089UL, 0x8000000000008003UL,
    0x8000000000008002UL, 0x8000000000000080UL, 0x000000000000800aUL, 0x800000008000000aUL,
    0x8000000080008081UL, 0x8000000000008080UL, 0x0000000080000001UL, 0x8000000080008008UL};

#define FIVE(i) _Pragma("unroll") for (int i = 0; i < 5; i++)

#define FINAL_BIT 0x8000000000000000UL
#define INNER_PAD 0x3636363636363636UL
#define OUTER_PAD 0x5c5c5c5c5c5c5c5cUL

INLINE void permute(ulong *a) {
#pragma unroll 1
  for (int round = 0; round < 24; round++) {
    ulong parity[5], moved[25];
    FIVE(x) {
      parity[x] = a[x] ^ a[x + 5] ^ a[x + 10] ^ a[x + 15] ^ a[x + 20];
    }
    FIVE(x) {
      ulong effect = parity[(x + 4) % 5] ^ rotate(parity[(x + 1) % 5], 1UL);
      FIVE(y) {
        a[x + 5 * y] ^= effect;
      }
    }
    /* One walk visits every lane but the first; once unrolled, its indices are constants. */
    moved[0] = a[0];
#pragma unroll
    for (int t = 0, x = 1, y = 0; t < 24; t++) {
      int next_y = (2 * x + 3 * y) % 5;
      moved[y + 5 * next_y] = rotate(a[x + 5 * y], (ulong)((t + 1) * (t + 2) / 2 % 64));
      x = y, y = next_y;
    }
    FIVE(y) {
      FIVE(x) {
        a[x + 5 * y] =
            moved[x + 5 * y] ^ (~moved[(x + 1) % 5 + 5 * y] & moved[(x + 2) % 5 + 5 * y]);
      }
    }
    a[0] ^= round_constants[round];
  }
}

INLINE void start_keyed(ulong *sponge, ulong4 commitment, ulong index, ulong pad) {
  const ulong key[9] = {commitment.x, commitment.y, commitment.z, commitment.w, index, 0, 0, 0, 0};
#pragma unroll
  for (int i = 0; i < 25; i++)
    sponge[i] = i < 9 ? key[i % 9] ^ pad : 0;
  permute(sponge);
}

/* Ends the inner hash with the block's number in lane `lane`, and leaves the HMAC in `outer`. */
INLINE void derive_block(ulong *outer, ulong *inner, int lane, ulong number, ulong4 commitment,
                         ulong index) {
  inner[lane] ^= number << 24 | 1UL << 32;
  inner[8] ^= FINAL_BIT;
  permute(inner);
  start_keyed(outer, commitment, index, OUTER_PAD);
#pragma unroll
  for (int i = 0; i < 8; i++)
    outer[i] ^= inner[i];
  outer[8] ^= FINAL_BIT | 1;
  permute(outer);
}

KERNEL labels_expand(global uint *state, ulong4 commitment, ulong first,
                     global const ulong *indices, uint is_listed, ulong count) {
  const size_t label = ITEM_NUMBER;
  if (label >= count)
    return;
  const ulong index = is_listed ? indices[label] : first + label;
#pragma unroll 1
  for (int block = 0; block < 2; block++) {
    ulong inner[25], outer[25];
    start_keyed(inner, commitment, index, INNER_PAD);
    derive_block(outer, inner, 0, block + 1, commitment, index);
#pragma unroll
    for (int i = 0; i < 8; i++)
      ((global ulong *)state)[label * 16 + block * 8 + i] = outer[i];
  }
}

KERNEL labels_finish(global const uint *state, global ulong *labels, ulong4 commitment, ulong first,
                     global const ulong *indices, uint is_listed, ulong count, uint lanes) {
  const size_t label = ITEM_NUMBER;
  if (label >= count)
    return;
  const ulong index = is_listed ? indices[label] : first + label;
  global const ulong *salt = (global const ulong *)state + label * 16;
  ulong inner[25], outer[25];
  start_keyed(inner, commitment, index, INNER_PAD);
#pragma unroll
  for (int i = 0; i < 9; i++)
    inner[i] ^= salt[i];
  permute(inner);
#pragma unroll
  for (int i = 0; i < 7; i++)
    inner[i] ^= salt[9 + i];
  derive_block(outer, inner, 7, 1, commitment, index);
#pragma unroll
  for (uint i = 0; i < 4; i++)
    if (i < lanes)
      labels[label * lanes + i] = outer[i];
}
