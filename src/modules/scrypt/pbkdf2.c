#include "hashes.h"

void lcl_digest_add(Digest *digest, const void *bytes, size_t length) {
  size_t filled = digest->length % digest->block_size;
  digest->length += length;
  for (size_t i = 0; i < length; i++) {
    digest->block[filled++] = ((const uint8_t *)bytes)[i];
    if (filled == digest->block_size) {
      digest->compress(digest);
      filled = 0;
    }
  }
}

static Digest keyed(const Digest *fresh, const uint8_t *key, uint8_t pad) {
  Digest digest = *fresh;
  for (size_t i = 0; i < fresh->block_size; i++)
    lcl_digest_add(&digest, &(uint8_t){key[i] ^ pad}, 1);
  return digest;
}

void lcl_pbkdf2(const Digest *fresh, Span password, Span salt, uint8_t *key, size_t length) {
  uint8_t padded[DIGEST_MAX_BLOCK] = {0};
  if (password.length > fresh->block_size) {
    Digest shortened = *fresh;
    lcl_digest_add(&shortened, password.bytes, password.length);
    shortened.finish(&shortened, padded);
  } else {
    memcpy(padded, password.bytes, password.length);
  }
  Digest salted = keyed(fresh, padded, 0x36), outer_start = keyed(fresh, padded, 0x5c);
  lcl_digest_add(&salted, salt.bytes, salt.length);

  for (uint32_t number = 1; length > 0; number++) {
    uint8_t output[DIGEST_MAX_OUTPUT];
    Digest inner = salted, outer = outer_start;
    for (int shift = 24; shift >= 0; shift -= 8)
      lcl_digest_add(&inner, &(uint8_t){(uint8_t)(number >> shift)}, 1);
    inner.finish(&inner, output);
    lcl_digest_add(&outer, output, fresh->output_size);
    outer.finish(&outer, output);
    size_t taken = length < fresh->output_size ? length : fresh->output_size;
    memcpy(key, output, taken);
    key += taken;
    length -= taken;
  }
}
