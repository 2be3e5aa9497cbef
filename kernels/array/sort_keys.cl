/* Elements as keys, whose unsigned order is the one that a sort is asked for.
 *
 * BITS      an unsigned type as large as an element
 * KEY       uint, or ulong for 64 bits
 * FAMILY    the dtype's letter: 'i', 'u', 'b' or 'f'
 * INFINITE  the bits of a float's infinity
 * PLACES    1 if each element's place in its row is carried along */

#define SIGN ((BITS)1 << (8 * sizeof(BITS) - 1))

/* NaN comes last. Where places tell equal elements apart, all NaN are equal, as are both zeroes. */
INLINE BITS to_key(BITS bits, bool descends) {
#if FAMILY == 'f'
  const BITS size = bits & ~SIGN;
  const BITS key = size > INFINITE                    ? (PLACES ? (BITS)-1 : size | SIGN)
                   : bits & SIGN && (size || !PLACES) ? ~bits
                                                      : bits | SIGN;
#else
  const BITS key = FAMILY == 'i' ? bits ^ SIGN : FAMILY == 'b' ? bits != 0 : bits;
#endif
  return descends ? ~key : key;
}

INLINE BITS from_key(BITS key, bool descends) {
  key = descends ? ~key : key;
  return FAMILY == 'f' && !(key & SIGN) ? ~key : FAMILY == 'f' || FAMILY == 'i' ? key ^ SIGN : key;
}
