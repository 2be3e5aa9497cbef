/* The two PBKDF2-HMAC-SHA256 passes of RFC 7914, each of one iteration, around ROMix.
 *
 * A password has p jobs of 32r words, numbered password * p + lane. `state` holds a run of jobs
 * from `first_job` on, so a password may have more of them than memory holds at once.
 *
 *   prepare, then for each run of jobs: expand, ROMix, absorb; then squeeze
 *
 * `text` is the passwords and then the salts, back to back; string i is [bounds[i], bounds[i + 1]).
 * `contexts` holds a Context of 64 words for each password. */

constant uint round_constants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

constant uint initial_hash[8] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                                 0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};

typedef struct {
  uint hash[8];
  uint block[16]; /* big-endian words; zero beyond what has been added */
  ulong length;
} Sha256;

typedef struct {
  Sha256 salted; /* the inner hash, after the key and the salt */
  Sha256 mixed;  /* the inner hash, after the key and the jobs absorbed so far */
  uint outer[8]; /* the outer hash, after the key */
  uint padding[4];
} Context;

#define RIGHT(x, bits) rotate(x, 32u - (bits))

static uint swap_bytes(uint word) {
  return as_uint(as_uchar4(word).wzyx);
}

/* Private memory outlasts a work-item. On a CPU it is the stack of one of the driver's threads. */
static void wipe_words(volatile uint *words, int count) {
  for (int i = 0; i < count; i++)
    words[i] = 0;
}

static void wipe(Sha256 *sha) {
  wipe_words(sha->hash, 8);
  wipe_words(sha->block, 16);
}

static void compress(Sha256 *sha) {
  uint w[16], v[8];
#pragma unroll
  for (int i = 0; i < 16; i++) {
    w[i] = sha->block[i];
    sha->block[i] = 0;
    v[i % 8] = sha->hash[i % 8];
  }
#pragma unroll 1
  for (int base = 0; base < 64; base += 16) {
#pragma unroll
    for (int i = 0; i < 16; i++) {
#define V(k) v[(k + 16 - i) % 8]
      uint a = V(0), e = V(4), near = w[(i + 1) % 16], far = w[(i + 14) % 16];
      uint sum = V(7) + (RIGHT(e, 6) ^ RIGHT(e, 11) ^ RIGHT(e, 25)) + bitselect(V(6), V(5), e) +
                 round_constants[base + i] + w[i];
      V(3) += sum;
      V(7) = sum + (RIGHT(a, 2) ^ RIGHT(a, 13) ^ RIGHT(a, 22)) + bitselect(a, V(1), a ^ V(2));
      w[i] += (RIGHT(near, 7) ^ RIGHT(near, 18) ^ near >> 3) + w[(i + 9) % 16] +
              (RIGHT(far, 17) ^ RIGHT(far, 19) ^ far >> 10);
    }
  }
#pragma unroll
  for (int i = 0; i < 8; i++)
    sha->hash[i] += v[i];
}

static void start(Sha256 *sha) {
  for (int i = 0; i < 16; i++) {
    sha->hash[i % 8] = initial_hash[i % 8];
    sha->block[i] = 0;
  }
  sha->length = 0;
}

static void add_byte(Sha256 *sha, uint byte) {
  sha->block[sha->length / 4 % 16] |= byte << (24 - sha->length % 4 * 8);
  if (++sha->length % 64 == 0)
    compress(sha);
}

static void add_bytes(Sha256 *sha, global const uchar *text, ulong from, ulong to) {
  for (ulong i = from; i < to; i++)
    add_byte(sha, text[i]);
}

static void finish(Sha256 *sha) {
  ulong bits = sha->length * 8;
  add_byte(sha, 0x80);
  if (sha->length % 64 > 56)
    compress(sha);
  sha->block[14] = bits >> 32;
  sha->block[15] = (uint)bits;
  compress(sha);
}

static void start_keyed(Sha256 *sha, const uint *key, uint pad) {
  start(sha);
  for (int i = 0; i < 16; i++)
    sha->block[i] = key[i] ^ pad;
  compress(sha);
  sha->length = 64;
}

/* Turns an inner hash into PBKDF2's block number `index`, which counts from 1. */
static void derive_block(Sha256 *sha, global const uint *outer, uint index) {
#pragma unroll 1
  for (int shift = 24; shift >= 0; shift -= 8)
    add_byte(sha, index >> shift & 0xff);
  finish(sha);
  for (int i = 0; i < 8; i++) {
    sha->block[i] = sha->hash[i];
    sha->hash[i] = outer[i];
  }
  sha->block[8] = 0x80000000;
  sha->block[15] = (64 + 32) * 8;
  compress(sha);
}

/* Makes the context of a password. `sha` has hashed it if it is longer than a block, and becomes
 * the inner hash after the key. */
static void set_key(global Context *context, Sha256 *sha, global const uchar *password,
                    ulong length) {
  uint key[16];
  if (length > 64)
    finish(sha);
  for (int i = 0; i < 16; i++)
    key[i] = length > 64 && i < 8 ? sha->hash[i % 8] : 0;
  for (uint i = 0; length <= 64 && i < length; i++)
    key[i / 4] |= (uint)password[i] << (24 - i % 4 * 8);

  start_keyed(sha, key, 0x5c5c5c5c);
  for (int i = 0; i < 8; i++)
    context->outer[i] = sha->hash[i];
  start_keyed(sha, key, 0x36363636);
  context->mixed = *sha;
  wipe_words(key, 16);
}

/* One work-item a password. `salts` is `count`, or 1 if they share one. It takes bytes [from, to)
 * of the password and the salt in a row, and the last launch reaches past their end. */
KERNEL scrypt_prepare(global uint *contexts, global const uchar *text, global const ulong *bounds,
                      ulong count, ulong salts, ulong from, ulong to) {
  const size_t password = ITEM_NUMBER;
  if (password >= count)
    return;
  global Context *context = (global Context *)contexts + password;
  global const ulong *salt = bounds + count + password % salts;
  const ulong length = bounds[password + 1] - bounds[password];
  Sha256 sha;
  if (from == 0)
    start(&sha);
  else
    sha = context->salted;
  if (length > 64)
    add_bytes(&sha, text + bounds[password], from, min(to, length));
  if (from <= length && length < to)
    set_key(context, &sha, text + bounds[password], length);
  if (length < to)
    add_bytes(&sha, text + salt[0], sub_sat(from, length), min(to - length, salt[1] - salt[0]));
  context->salted = sha;
  wipe(&sha);
}

/* One work-item for each 32 bytes of `jobs` jobs. */
KERNEL scrypt_expand(global const uint *contexts, global uint *state, ulong first_job, ulong jobs,
                     ulong r, ulong p) {
  if (ITEM_NUMBER >= jobs * 4 * r)
    return;
  const ulong block = first_job * 4 * r + ITEM_NUMBER;
  global const Context *context = (global const Context *)contexts + block / (4 * r * p);
  Sha256 sha = context->salted;
  derive_block(&sha, context->outer, block % (4 * r * p) + 1);
  for (int i = 0; i < 8; i++)
    state[ITEM_NUMBER * 8 + i] = swap_bytes(sha.hash[i]);
  wipe(&sha);
}

/* One work-item a password; it adds bytes [from, to) of those of the `jobs` jobs that are its own.
 */
KERNEL scrypt_absorb(global uint *contexts, global const uint *state, ulong first_job, ulong jobs,
                     ulong r, ulong p, ulong from, ulong to) {
  const ulong password = ITEM_NUMBER;
  const ulong begin = max(password * p, first_job), end = min(password * p + p, first_job + jobs);
  if (begin >= end)
    return;
  global Context *context = (global Context *)contexts + password;
  Sha256 sha = context->mixed;
  state += (begin - first_job) * 32 * r;
  for (ulong word = from / 4; word < min(to / 4, (end - begin) * 32 * r); word += 16) {
    for (int i = 0; i < 16; i++)
      sha.block[i] = swap_bytes(state[word + i]);
    compress(&sha);
    sha.length += 64;
  }
  context->mixed = sha;
  wipe(&sha);
}

/* One work-item for each 32 bytes of `count` keys, which are written back to back. */
KERNEL scrypt_squeeze(global const uint *contexts, global uchar *keys, ulong count, ulong length) {
  const ulong blocks = (length + 31) / 32;
  const ulong password = ITEM_NUMBER / blocks, block = ITEM_NUMBER % blocks;
  if (password >= count)
    return;
  global const Context *context = (global const Context *)contexts + password;
  Sha256 sha = context->mixed;
  derive_block(&sha, context->outer, block + 1);
  for (uint i = 0; i < min((ulong)32, length - block * 32); i++)
    keys[password * length + block * 32 + i] = sha.hash[i / 4] >> (24 - i % 4 * 8);
  wipe(&sha);
}
