#include "base/printable.h"

/* The bytes of the first character, or 0 if it is a control character or is not UTF-8. */
static size_t printable_length(const char *text, bool has_lines) {
  static const uint32_t least[] = {[2] = 0xA0, [3] = 0x800, [4] = 0x10000};
  const unsigned char first = (unsigned char)*text;
  if (has_lines && (first == '\t' || first == '\n' || (first == '\r' && text[1] == '\n')))
    return 1;
  if (first < 0xC0 || first >= 0xF8)
    return first >= ' ' && first <= '~';
  const size_t length = first < 0xE0 ? 2 : first < 0xF0 ? 3 : 4;
  uint32_t code = first & (0x7FU >> length);
  for (size_t i = 1; i < length; i++) {
    if ((text[i] & 0xC0) != 0x80) /* as the NUL at the end of a Lua string is not */
      return 0;
    code = code << 6 | (text[i] & 0x3FU);
  }
  const bool is_surrogate = code >= 0xD800 && code <= 0xDFFF;
  return code >= least[length] && code <= 0x10FFFF && !is_surrogate ? length : 0;
}

static const char *next_unprintable(const char *text, bool has_lines) {
  for (size_t length = 0; (length = printable_length(text, has_lines)) > 0;)
    text += length;
  return text;
}

void lcl_make_printable(lua_State *L, bool has_lines) {
  size_t length = 0;
  const char *text = lua_tolstring(L, -1, &length), *end = text + length;
  const char *next = next_unprintable(text, has_lines);
  if (next == end)
    return;
  luaL_Buffer result;
  luaL_buffinit(L, &result);
  for (; next < end; text = next + 1, next = next_unprintable(text, has_lines)) {
    char escape[sizeof "\\255"];
    const int digits = next[1] >= '0' && next[1] <= '9' ? 3 : 1;
    snprintf(escape, sizeof escape, "\\%0*u", digits, (unsigned)(unsigned char)*next);
    luaL_addlstring(&result, text, (size_t)(next - text));
    luaL_addstring(&result, escape);
  }
  luaL_addlstring(&result, text, (size_t)(end - text));
  luaL_pushresult(&result);
  lua_replace(L, -2);
}
