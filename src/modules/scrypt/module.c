/* lunacl.scrypt.host: scrypt's parts on the host. It needs neither OpenCL nor the core. */
#include "tuned/binding.h"

#include "base/export.h"
#include "base/wipe.h"
#include "hashes.h"

static Span check_span(lua_State *L, int index) {
  Span span;
  span.bytes = luaL_checklstring(L, index, &span.length);
  return span;
}

/* Leaves no copy but the string. A luaL_Buffer would leave one on the stack or in the heap. */
static int return_secret(lua_State *L, uint8_t *scratch, size_t length, bool is_done) {
  lcl_wipe_stack();
  if (is_done)
    lua_pushlstring(L, (const char *)scratch, length);
  lcl_wipe(scratch, length);
  return is_done;
}

/* host.pbkdf2("sha256" or "keccak512", password, salt, length) */
static int host_pbkdf2(lua_State *L) {
  static const char *const hashes[] = {"sha256", "keccak512", NULL};
  Digest fresh = luaL_checkoption(L, 1, NULL, hashes) == 0 ? lcl_sha256() : lcl_keccak512();
  Span password = check_span(L, 2), salt = check_span(L, 3);
  lua_Integer length = luaL_checkinteger(L, 4);
  luaL_argcheck(L, length >= 0, 4, "negative");
  uint8_t *key = lua_newuserdatauv(L, (size_t)length, 0);
  lcl_pbkdf2(&fresh, password, salt, key, (size_t)length);
  return return_secret(L, key, (size_t)length, true);
}

/* host.romix("salsa" or "chacha", blocks, n, r) mixes each 128r bytes. Returns nil if the host
 * has no memory for a table. */
static int host_romix(lua_State *L) {
  static const char *const cores[] = {"salsa", "chacha", NULL};
  bool is_chacha = luaL_checkoption(L, 1, NULL, cores) == 1;
  Span blocks = check_span(L, 2);
  lua_Integer n = luaL_checkinteger(L, 3), r = luaL_checkinteger(L, 4);
  luaL_argcheck(L, n >= 2 && n <= (lua_Integer)1 << 32 && (n & (n - 1)) == 0, 3,
                "not a power of two");
  luaL_argcheck(
      L, r >= 1 && (size_t)r <= blocks.length / 128 && blocks.length % (128 * (size_t)r) == 0, 4,
      "does not divide the blocks");
  uint8_t *mixed = memcpy(lua_newuserdatauv(L, blocks.length, 0), blocks.bytes, blocks.length);
  bool fits = true;
  for (size_t offset = 0; fits && offset < blocks.length; offset += 128 * (size_t)r)
    fits = lcl_romix(mixed + offset, (uint64_t)n, (size_t)r, is_chacha);
  return return_secret(L, mixed, blocks.length, fits);
}

/* host.blake3(block), for 64 bytes. */
static int host_blake3(lua_State *L) {
  Span block = check_span(L, 1);
  luaL_argcheck(L, block.length == 64, 1, "not 64 bytes");
  uint8_t digest[32];
  lcl_blake3_block((const uint8_t *)block.bytes, digest);
  lua_pushlstring(L, (const char *)digest, sizeof digest);
  return 1;
}

/* host.equal(a, b) takes a time that depends on their lengths alone. */
static int host_equal(lua_State *L) {
  Span a = check_span(L, 1), b = check_span(L, 2);
  volatile unsigned difference = a.length != b.length;
  for (size_t i = 0; i < a.length && i < b.length; i++)
    difference |= (uint8_t)(a.bytes[i] ^ b.bytes[i]);
  lua_pushboolean(L, difference == 0);
  return 1;
}

/* host.smallest(records, size) returns the bytewise smallest record, the earliest of equals, and
 * how many come before it. Lua's own comparison of strings follows the locale. */
static int host_smallest(lua_State *L) {
  Span records = check_span(L, 1);
  size_t size = (size_t)luaL_checkinteger(L, 2), best = 0;
  luaL_argcheck(L, size >= 1 && size <= records.length, 2, "out of range");
  for (size_t offset = size; offset <= records.length - size; offset += size)
    if (memcmp(records.bytes + offset, records.bytes + best, size) < 0)
      best = offset;
  lua_pushlstring(L, records.bytes + best, size);
  lua_pushinteger(L, (lua_Integer)(best / size));
  return 2;
}

/* SplitMix64's output for that state. */
static uint64_t scramble(uint64_t state) {
  state = (state ^ state >> 30) * 0xBF58476D1CE4E5B9;
  state = (state ^ state >> 27) * 0x94D049BB133111EB;
  return state ^ state >> 31;
}

/* host.sample(first, total, size, from, count, seed) cuts `total` indices from `first` on into
 * `size` even stretches. It returns a random index from each of `count` of them, starting at the
 * `from`-th, in 8 little-endian bytes each. A seed gives a stretch the same index every time. */
static int host_sample(lua_State *L) {
  uint64_t first = (uint64_t)luaL_checkinteger(L, 1), seed = (uint64_t)luaL_checkinteger(L, 6);
  lua_Integer total = luaL_checkinteger(L, 2), size = luaL_checkinteger(L, 3);
  lua_Integer from = luaL_checkinteger(L, 4), count = luaL_checkinteger(L, 5);
  luaL_argcheck(L, size >= 1 && size <= total, 3, "out of range");
  luaL_argcheck(L, from >= 0 && count >= 0 && count <= size - from && count <= INT32_MAX, 5,
                "out of range");
  const lua_Integer stretch = total / size, longer = total % size;
  luaL_Buffer result;
  char *next = luaL_buffinitsize(L, &result, (size_t)count * 8);
  for (lua_Integer i = from; i < from + count; i++) {
    uint64_t index = first + (uint64_t)(i * stretch + (i < longer ? i : longer));
    index += scramble(seed + index * 0x9E3779B97F4A7C15) % (uint64_t)(stretch + (i < longer));
    for (int byte = 0; byte < 8; byte++)
      *next++ = (char)(index >> 8 * byte);
  }
  luaL_pushresultsize(&result, (size_t)count * 8);
  return 1;
}

/* The upvalues are the memory, and how much of it is filled. */
static int gather(lua_State *L) {
  char *memory = lua_touserdata(L, lua_upvalueindex(1));
  size_t filled = (size_t)lua_tointeger(L, lua_upvalueindex(2));
  if (lua_isnone(L, 1)) {
    lua_pushlstring(L, memory, filled);
    return 1;
  }
  Span piece = check_span(L, 1);
  luaL_argcheck(L, piece.length <= lua_rawlen(L, lua_upvalueindex(1)) - filled, 1, "too long");
  memcpy(memory + filled, piece.bytes, piece.length);
  lua_pushinteger(L, (lua_Integer)filled + (lua_Integer)piece.length);
  lua_replace(L, lua_upvalueindex(2));
  return 0;
}

/* host.gatherer(bytes) returns a function that takes strings and, given none, returns them joined.
 * Unlike table.concat, it does half of the copying while the device is still at work. */
static int host_gatherer(lua_State *L) {
  lua_newuserdatauv(L, (size_t)luaL_checkinteger(L, 1), 0);
  lua_pushinteger(L, 0);
  lua_pushcclosure(L, gather, 2);
  return 1;
}

LCL_EXPORT int luaopen_lunacl_scrypt_host(lua_State *L) {
  static const luaL_Reg functions[] = {{"pbkdf2", host_pbkdf2},     {"romix", host_romix},
                                       {"blake3", host_blake3},     {"equal", host_equal},
                                       {"smallest", host_smallest}, {"sample", host_sample},
                                       {"gatherer", host_gatherer}, {NULL, NULL}};
  luaL_newlib(L, functions);
  lcl_open_tuned_scrypt(L);
  return 1;
}
