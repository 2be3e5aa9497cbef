/* scrypt's parts in plain C, written for clarity and sharing nothing with the kernels, which are
 * checked against them. The ROMix in tuned/ is another, and only borrows the hashes from here.
 * Their loops are unrolled so that the indices become constants. */
#ifndef LCL_HASHES_H
#define LCL_HASHES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

enum { DIGEST_MAX_BLOCK = 72, DIGEST_MAX_OUTPUT = 64 };

static inline uint32_t lcl_rotate_right(uint32_t word, int bits) {
  return word >> bits | word << (32 - bits);
}

/* A hash in progress. Copy it to fork it. */
typedef struct Digest {
  size_t block_size, output_size;
  void (*compress)(struct Digest *digest);
  void (*finish)(struct Digest *digest, uint8_t *output);
  union {
    uint32_t words[8];
    uint64_t lanes[25];
  } state;
  uint8_t block[DIGEST_MAX_BLOCK];
  uint64_t length;
} Digest;

Digest lcl_sha256(void);

/* Keccak-512 as submitted to the SHA-3 contest, whose padding is not SHA-3's. */
Digest lcl_keccak512(void);

/* The 32-byte unkeyed BLAKE3 hash of 64 bytes. */
void lcl_blake3_block(const uint8_t *block, uint8_t *digest);

void lcl_digest_add(Digest *digest, const void *bytes, size_t length);

typedef struct {
  const char *bytes;
  size_t length;
} Span;

/* HMAC under one key. The message goes into `inner`. */
typedef struct {
  Digest inner, outer;
} Hmac;

void lcl_hmac_start(Hmac *hmac, const Digest *fresh, Span key);

/* PBKDF2's output from block `number` on, counted from 1, for an HMAC that has taken the salt. */
void lcl_pbkdf2_blocks(const Hmac *salted, uint32_t number, uint8_t *key, size_t length);

/* PBKDF2 of one iteration, over HMAC with the hash that `fresh` starts. */
void lcl_pbkdf2(const Digest *fresh, Span password, Span salt, uint8_t *key, size_t length);

/* Zeroes the stack below the caller, where these functions leave passwords and keys: in their
 * variables, and in registers that the compiler spilled. */
void lcl_wipe_stack(void);

/* ROMix of the 128r bytes at `block`, in place. Returns false if there is no memory for it. */
bool lcl_romix(uint8_t *block, uint64_t n, size_t r, bool is_chacha);

#endif
