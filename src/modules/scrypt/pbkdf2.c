#include "hashes.h"

#include "base/wipe.h"

__attribute__((noinline)) void lcl_wipe_stack(void) {
  char below[8192];
  lcl_wipe(below, sizeof below);
}

void lcl_digest_add(Digest *digest, const void *bytes, size_t length) {
  for (const uint8_t *next = bytes; length > 0;) {
    size_t filled = digest->length % digest->block_size, room = digest->block_size - filled;
    size_t taken = length < room ? length : room;
    memcpy(digest->block + filled, next, taken);
    digest->length += taken, next += taken, length -= taken;
    if (taken == room)
      digest->compress(digest);
  }
}

static void start_keyed(Digest *digest, const Digest *fresh, const uint8_t *key, uint8_t pad) {
  uint8_t block[DIGEST_MAX_BLOCK];
  for (size_t i = 0; i < sizeof block; i++)
    block[i] = key[i] ^ pad;
  *digest = *fresh;
  lcl_digest_add(digest, block, fresh->block_size);
}

void lcl_hmac_start(Hmac *hmac, const Digest *fresh, Span key) {
  uint8_t padded[DIGEST_MAX_BLOCK] = {0};
  if (key.length > fresh->block_size) {
    Digest shortened = *fresh;
    lcl_digest_add(&shortened, key.bytes, key.length);
    shortened.finish(&shortened, padded);
  } else {
    memcpy(padded, key.bytes, key.length);
  }
  start_keyed(&hmac->inner, fresh, padded, 0x36);
  start_keyed(&hmac->outer, fresh, padded, 0x5c);
}

void lcl_pbkdf2_blocks(const Hmac *salted, uint32_t number, uint8_t *key, size_t length) {
  const size_t output_size = salted->inner.output_size;
  for (; length > 0; number++) {
    uint8_t output[DIGEST_MAX_OUTPUT], counter[4];
    Digest inner = salted->inner, outer = salted->outer;
    for (int i = 0; i < 4; i++)
      counter[i] = (uint8_t)(number >> (24 - 8 * i));
    lcl_digest_add(&inner, counter, sizeof counter);
    inner.finish(&inner, output);
    lcl_digest_add(&outer, output, output_size);
    outer.finish(&outer, output);
    size_t taken = length < output_size ? length : output_size;
    memcpy(key, output, taken);
    key += taken;
    length -= taken;
  }
}

void lcl_pbkdf2(const Digest *fresh, Span password, Span salt, uint8_t *key, size_t length) {
  Hmac hmac;
  lcl_hmac_start(&hmac, fresh, password);
  lcl_digest_add(&hmac.inner, salt.bytes, salt.length);
  lcl_pbkdf2_blocks(&hmac, 1, key, length);
}
