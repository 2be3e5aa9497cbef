#include "base/text.h"

void lcl_text_add_list(Text *text, const char *format, va_list arguments) {
  size_t room = sizeof text->chars - text->length;
  int wanted = vsnprintf(text->chars + text->length, room, format, arguments);
  if (wanted > 0)
    text->length += lcl_min((size_t)wanted, room - 1);
}

void lcl_text_add(Text *text, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  lcl_text_add_list(text, format, arguments);
  va_end(arguments);
}

Phrase lcl_phrase(const char *format, ...) {
  Phrase phrase;
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(phrase.chars, sizeof phrase.chars, format, arguments);
  va_end(arguments);
  return phrase;
}

Phrase lcl_show_size(size_t bytes) {
  static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  if (bytes < LCL_KIB)
    return lcl_phrase("%zu bytes", bytes);
  size_t unit = 0;
  double amount = (double)bytes / 1024;
  for (; amount >= 1024; unit++)
    amount /= 1024;
  int tenths = (int)(amount * 10 + 0.5);
  if (tenths % 10 == 0)
    return lcl_phrase("%d %s", tenths / 10, units[unit]);
  return lcl_phrase("%d.%d %s", tenths / 10, tenths % 10, units[unit]);
}

Phrase lcl_show_bytes(size_t bytes) {
  if (bytes < LCL_KIB)
    return lcl_show_size(bytes);
  return lcl_phrase("%zu bytes (%s)", bytes, lcl_show_size(bytes).chars);
}

static Phrase show_string(lua_State *L, int index) {
  size_t length = 0;
  const char *chars = lua_tolstring(L, index, &length);
  bool plain = length <= 40;
  for (size_t i = 0; plain && i < length; i++)
    plain = chars[i] >= ' ' && chars[i] <= '~';
  return plain ? lcl_phrase("\"%s\"", chars) : lcl_phrase("a string of %zu bytes", length);
}

Phrase lcl_show_value(lua_State *L, int index) {
  switch (lua_type(L, index)) {
  case LUA_TNONE:
  case LUA_TNIL:
    return lcl_phrase("nil");
  case LUA_TBOOLEAN:
    return lcl_phrase("%s", lua_toboolean(L, index) ? "true" : "false");
  case LUA_TNUMBER:
    return lua_isinteger(L, index) ? lcl_phrase("%lld", (long long)lua_tointeger(L, index))
                                   : lcl_phrase("%.14g", lua_tonumber(L, index));
  case LUA_TSTRING:
    return show_string(L, index);
  default:
    break;
  }
  Phrase phrase = lcl_phrase("a %s", luaL_typename(L, index));
  int type = luaL_getmetafield(L, index, "__name");
  if (type == LUA_TSTRING)
    phrase = lcl_phrase("a %s", lua_tostring(L, -1));
  if (type != LUA_TNIL)
    lua_pop(L, 1);
  return phrase;
}
