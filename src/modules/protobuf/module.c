/* lunacl.protobuf: decodes a message from a file through nanopb, by a schema that Lua gives. It
 * needs no OpenCL.
 *
 * A schema maps a field's number to {name, kind, is_repeated}. A kind is a schema, or one of KINDS.
 * A "span" is not read: the field becomes a list with the offset and the length of each
 * occurrence, so that bulk data stays in the file. nanopb allocates nothing, so any error may
 * leave its calls. */
#include "base/damage.h"
#include "base/export.h"
#include "base/interrupt.h"
#include "base/stream.h"

#include <pb_decode.h>

enum { INTEGER, FLOAT, STRING, SPAN, MESSAGE };
static const char *const KINDS[] = {"integer", "float", "string", "span", NULL};

typedef struct {
  lua_State *L;
  FILE *file;
  lua_Integer position, most_depth, most_values, values, longest_string;
} Reader;

static bool read_bytes(pb_istream_t *stream, pb_byte_t *bytes, size_t count) {
  Reader *reader = stream->state;
  reader->position += (lua_Integer)count;
  return fread(bytes, 1, count, reader->file) == count;
}

static void require(const pb_istream_t *stream, bool holds, const char *cause) {
  const Reader *reader = stream->state;
  if (!holds)
    lcl_raise_damage(reader->L, "it is cut short or damaged: %s at byte %I", cause,
                     reader->position);
}

static void decoded(const pb_istream_t *stream, bool succeeded) {
  require(stream, succeeded, PB_GET_ERROR(stream));
}

/* nanopb would read what it skips. */
static void skip_rest(pb_istream_t *stream) {
  Reader *reader = stream->state;
  reader->position += (lua_Integer)stream->bytes_left;
  stream->bytes_left = 0;
  require(stream, fseeko(reader->file, reader->position, SEEK_SET) == 0, "a failed seek");
}

static pb_istream_t open_part(pb_istream_t *stream) {
  uint64_t length = 0;
  decoded(stream, pb_decode_varint(stream, &length));
  require(stream, length <= stream->bytes_left, "a field that runs past the end");
  pb_istream_t part = *stream;
  part.bytes_left = (size_t)length;
  stream->bytes_left -= part.bytes_left;
  return part;
}

/* Returns where the contents of the field start. */
static lua_Integer skip_field(pb_istream_t *stream, pb_wire_type_t wire) {
  const Reader *reader = stream->state;
  lua_Integer start = reader->position;
  if (wire == PB_WT_STRING) {
    pb_istream_t part = open_part(stream);
    start = reader->position;
    skip_rest(&part);
  } else {
    decoded(stream, pb_skip_field(stream, wire));
  }
  return start;
}

static void count_value(Reader *reader) {
  if (++reader->values > reader->most_values)
    lcl_raise_damage(reader->L, "it has more than %I fields, which is the limit",
                     reader->most_values);
  if (reader->values % 65536 == 0)
    lcl_give_way_to_interrupt(reader->L);
}

/* The stack ends in a message, a field's name, and the field's list or nil. Pops a value above. */
static void store(Reader *reader) {
  lua_State *L = reader->L;
  count_value(reader);
  if (lua_istable(L, -2)) {
    lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
  } else {
    lua_pushvalue(L, -3);
    lua_insert(L, -2);
    lua_rawset(L, -5);
  }
}

static void store_number(pb_istream_t *stream, int kind) {
  Reader *reader = stream->state;
  uint64_t bits = 0;
  float number = 0;
  if (kind == INTEGER) {
    decoded(stream, pb_decode_varint(stream, &bits));
    lua_pushinteger(reader->L, (lua_Integer)bits);
  } else {
    decoded(stream, pb_decode_fixed32(stream, &number));
    lua_pushnumber(reader->L, number);
  }
  store(reader);
}

static void store_string(pb_istream_t *part) {
  Reader *reader = part->state;
  size_t length = part->bytes_left;
  if (length > (size_t)reader->longest_string)
    lcl_raise_damage(reader->L, "it has a text of more than %I bytes, which is the limit",
                     reader->longest_string);
  luaL_Buffer text;
  decoded(part, pb_read(part, (pb_byte_t *)luaL_buffinitsize(reader->L, &text, length), length));
  luaL_pushresultsize(&text, length);
  store(reader);
}

static void push_message(pb_istream_t *stream, int schema, int depth);

/* The stack is as store needs it, and a message's schema is at `schema`. */
// NOLINTNEXTLINE(misc-no-recursion): most_depth bounds it
static void read_field(pb_istream_t *stream, pb_wire_type_t wire, int kind, int schema, int depth) {
  Reader *reader = stream->state;
  if (kind == SPAN) {
    lua_Integer start = skip_field(stream, wire);
    lua_pushinteger(reader->L, start);
    store(reader);
    lua_pushinteger(reader->L, reader->position - start);
    store(reader);
  } else if (wire != PB_WT_STRING) {
    require(stream,
            (kind == INTEGER && wire == PB_WT_VARINT) || (kind == FLOAT && wire == PB_WT_32BIT),
            "a field of the wrong type");
    store_number(stream, kind);
  } else {
    pb_istream_t part = open_part(stream);
    if (kind == MESSAGE) {
      push_message(&part, schema, depth + 1);
      store(reader);
    } else if (kind == STRING) {
      store_string(&part);
    }
    while (part.bytes_left > 0)
      store_number(&part, kind);
  }
}

/* Pushes the list that the message has under the name on top, which lies above it. */
static void push_list(lua_State *L) {
  lua_pushvalue(L, -1);
  if (lua_rawget(L, -3) == LUA_TNIL) {
    lua_pop(L, 1);
    lua_newtable(L);
    lua_pushvalue(L, -2);
    lua_pushvalue(L, -2);
    lua_rawset(L, -5);
  }
}

// NOLINTNEXTLINE(misc-no-recursion): most_depth bounds it
static void push_message(pb_istream_t *stream, int schema, int depth) {
  Reader *reader = stream->state;
  lua_State *L = reader->L;
  if (depth > reader->most_depth)
    lcl_raise_damage(L, "it is nested more than %I deep, which is the limit", reader->most_depth);
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_newtable(L);
  const int message = lua_gettop(L), field = message + 1, own_schema = message + 2;
  while (stream->bytes_left > 0) {
    pb_wire_type_t wire = PB_WT_VARINT;
    uint32_t number = 0;
    bool has_ended = false;
    decoded(stream, pb_decode_tag(stream, &wire, &number, &has_ended));
    require(stream, number != 0, "a field with no number");
    if (lua_rawgeti(L, schema, number) == LUA_TNIL) {
      skip_field(stream, wire);
      count_value(reader);
    } else {
      bool is_message = lua_rawgeti(L, field, 2) == LUA_TTABLE;
      int kind = is_message ? MESSAGE : luaL_checkoption(L, own_schema, NULL, KINDS);
      bool is_list = lua_rawgeti(L, field, 3) != LUA_TNIL || kind == SPAN;
      lua_pushvalue(L, message);
      lua_rawgeti(L, field, 1);
      if (is_list)
        push_list(L);
      else
        lua_pushnil(L);
      read_field(stream, wire, kind, own_schema, depth);
    }
    lua_settop(L, message);
  }
}

/* protobuf.decode(file, size, schema, most_depth, most_values, longest_string) gives the message
 * that the whole file holds. */
static int decode(lua_State *L) {
  Reader reader = {.L = L, .file = lcl_check_stream(L, 1)->file};
  pb_istream_t stream = {read_bytes, &reader, (size_t)luaL_checkinteger(L, 2), NULL};
  luaL_checktype(L, 3, LUA_TTABLE);
  reader.most_depth = luaL_checkinteger(L, 4);
  reader.most_values = luaL_checkinteger(L, 5);
  reader.longest_string = luaL_checkinteger(L, 6);
  require(&stream, fseeko(reader.file, 0, SEEK_SET) == 0, "a failed seek");
  push_message(&stream, 3, 1);
  return 1;
}

/* protobuf.integers(bytes) gives the packed integers that are whole there as int64, and the count
 * of the bytes that those took. */
static int integers(lua_State *L) {
  size_t length = 0, taken = 0;
  const char *bytes = luaL_checklstring(L, 1, &length);
  pb_istream_t stream = pb_istream_from_buffer((const pb_byte_t *)bytes, length);
  luaL_Buffer result;
  luaL_buffinit(L, &result);
  for (uint64_t value = 0; pb_decode_varint(&stream, &value); taken = length - stream.bytes_left)
    luaL_addlstring(&result, (const char *)&value, sizeof value);
  luaL_pushresult(&result);
  lua_pushinteger(L, (lua_Integer)taken);
  return 2;
}

LCL_EXPORT int luaopen_lunacl_protobuf(lua_State *L) {
  static const luaL_Reg functions[] = {{"decode", decode}, {"integers", integers}, {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
