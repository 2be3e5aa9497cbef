/* Work on each byte of a string, for which Lua is too slow. */
#include "system.h"

#include "base/printable.h"

/* system.printable(text, has_lines) escapes its control characters, as errors do. */
static int system_printable(lua_State *L) {
  const bool has_lines = lua_toboolean(L, 2);
  luaL_checkstring(L, 1);
  lua_settop(L, 1);
  lcl_make_printable(L, has_lines);
  return 1;
}

static inline void translate(char *to, const unsigned char *from, size_t count, const char *records,
                             size_t size) {
  for (size_t i = 0; i < count; i++)
    memcpy(to + i * size, records + from[i] * size, size);
}

/* system.translate(bytes, records) replaces each byte by its own of 256 records of one size. */
static int system_translate(lua_State *L) {
  size_t count = 0, length = 0;
  const unsigned char *bytes = (const unsigned char *)luaL_checklstring(L, 1, &count);
  const char *records = luaL_checklstring(L, 2, &length);
  const size_t size = length / 256;
  luaL_argcheck(L, size >= 1 && size <= 8 && length % 256 == 0, 2, "not 256 short records");
  luaL_Buffer result;
  char *translated = luaL_buffinitsize(L, &result, count * size);
  if (size == 2) /* the usual one, which as a constant needs no call of memcpy */
    translate(translated, bytes, count, records, 2);
  else
    translate(translated, bytes, count, records, size);
  luaL_pushresultsize(&result, count * size);
  return 1;
}

void lcl_open_strings(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"printable", system_printable}, {"translate", system_translate}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
