/* lunacl.scrypt.host: scrypt's parts on the host. It needs neither OpenCL nor the core. */
#include "hashes.h"

#include <lauxlib.h>

static Span check_span(lua_State *L, int index) {
  Span span;
  span.bytes = luaL_checklstring(L, index, &span.length);
  return span;
}

/* host.pbkdf2("sha256" or "keccak512", password, salt, length) */
static int host_pbkdf2(lua_State *L) {
  static const char *const hashes[] = {"sha256", "keccak512", NULL};
  Digest fresh = luaL_checkoption(L, 1, NULL, hashes) == 0 ? lcl_sha256() : lcl_keccak512();
  Span password = check_span(L, 2), salt = check_span(L, 3);
  lua_Integer length = luaL_checkinteger(L, 4);
  luaL_argcheck(L, length >= 0, 4, "negative");
  luaL_Buffer key;
  lcl_pbkdf2(&fresh, password, salt, (uint8_t *)luaL_buffinitsize(L, &key, (size_t)length),
             (size_t)length);
  luaL_pushresultsize(&key, (size_t)length);
  return 1;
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
  luaL_Buffer result;
  uint8_t *mixed =
      memcpy(luaL_buffinitsize(L, &result, blocks.length), blocks.bytes, blocks.length);
  for (size_t offset = 0; offset < blocks.length; offset += 128 * (size_t)r)
    if (!lcl_romix(mixed + offset, (uint64_t)n, (size_t)r, is_chacha))
      return 0;
  luaL_pushresultsize(&result, blocks.length);
  return 1;
}

__attribute__((visibility("default"))) int luaopen_lunacl_scrypt_host(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"pbkdf2", host_pbkdf2}, {"romix", host_romix}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
