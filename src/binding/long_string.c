#include "binding/long_string.h"

#include "base/error.h"
#include "platform/host_memory.h"

/* A shorter one is copied within the caches. */
static const size_t least_in_place = 256 * LCL_KIB;

/* Of Lua 5.4's TString: a pointer, eight bytes of marks and hash, and the length. */
static const size_t header_bytes = sizeof(void *) + 8 + sizeof(size_t);

typedef struct StringRoom {
  char *memory; /* NULL once Lua has it */
  size_t bytes;
  lua_State *L;
  lua_Alloc allocate; /* the state's own, while hand_over stands in for it */
  void *data;
} StringRoom;

static int free_room(lua_State *L) {
  StringRoom *room = lua_touserdata(L, 1);
  void *data = NULL;
  lua_Alloc allocate = lua_getallocf(L, &data);
  if (room->memory)
    allocate(data, room->memory, room->bytes, 0);
  room->memory = NULL;
  return 0;
}

static char *allocate_string(lua_State *L, size_t bytes) {
  void *data = NULL;
  lua_Alloc allocate = lua_getallocf(L, &data);
  return allocate(data, NULL, LUA_TSTRING, bytes);
}

static StringRoom *push_room(lua_State *L, size_t bytes) {
  static const luaL_Reg closing[] = {{"__gc", free_room}, {"__close", free_room}, {NULL, NULL}};
  StringRoom *room = lua_newuserdatauv(L, sizeof *room, 0);
  *room = (StringRoom){.bytes = bytes};
  luaL_newmetatable(L, "lunacl.StringRoom");
  luaL_setfuncs(L, closing, 0);
  lua_setmetatable(L, -2);
  lua_toclose(L, -1);
  if (!(room->memory = allocate_string(L, bytes))) {
    lua_gc(L, LUA_GCCOLLECT);
    room->memory = allocate_string(L, bytes);
  }
  if (!room->memory)
    lcl_raise_no_memory(L);
  return room;
}

char *lcl_begin_string(lua_State *L, LongString *string, size_t length) {
  bool needs_room = LUA_VERSION_NUM == 504 && length >= least_in_place;
  string->length = length;
  string->room = needs_room ? push_room(L, header_bytes + length + 1) : NULL;
  return lcl_with_large_pages(string->room ? string->room->memory + header_bytes
                                           : luaL_buffinitsize(L, &string->buffer, length),
                              length);
}

/* The state's allocator for one call, so no other code ever meets it. */
static void *hand_over(void *data, void *block, size_t old_size, size_t size) {
  StringRoom *room = data;
  lua_setallocf(room->L, room->allocate, room->data);
  if (block || size != room->bytes)
    return room->allocate(room->data, block, old_size, size);
  char *memory = room->memory;
  room->memory = NULL;
  return memory;
}

void lcl_end_string(lua_State *L, LongString *string) {
  StringRoom *room = string->room;
  if (!room) {
    luaL_pushresultsize(&string->buffer, string->length);
    return;
  }
  room->L = L;
  room->allocate = lua_getallocf(L, &room->data);
  lua_setallocf(L, hand_over, room);
  lua_pushlstring(L, room->memory + header_bytes, string->length);
}
