/* Keys: bytes that stand for all that a plan may depend on. */
#ifndef LCL_KEY_H
#define LCL_KEY_H

#include "runtime/array.h"

/* A key that outgrows `few` moves to a userdata, in the stack's slot `home`. */
typedef struct {
  lua_State *L;
  char *bytes;
  size_t size, room;
  int home;
  char few[512];
} Key;

/* Pushes the key's slot. */
void lcl_key_open(lua_State *L, Key *key);

void lcl_key_grow(Key *key, size_t more);

/* Seven bits to a byte. Lua keeps one copy of a string of up to 40, so those cost no memory. */
static inline void lcl_key_add(Key *key, uint64_t number) {
  if (key->room - key->size < 10)
    lcl_key_grow(key, 10);
  char *next = key->bytes + key->size;
  for (; number >= 0x80; number >>= 7)
    *next++ = (char)(number | 0x80);
  *next++ = (char)number;
  key->size = (size_t)(next - key->bytes);
}

/* A plan knows where a buffer starts only as a remainder of so many elements. */
enum { KEY_ALIGNMENT = 16 };

/* Its dtype, shape and strides, and that remainder. */
void lcl_key_add_layout(Key *key, const Array *array);

/* A call's arguments, sorted into what its plan depends on and what that is run on. */
typedef struct {
  Key key;
  bool takes_numbers; /* whether numbers and booleans outside tables are operands */
  int device;         /* the slot that has the first device that was met, or nil */
  Device *on;         /* that device */
  int first, count;   /* the operands on the stack: distinct buffers, and those numbers */
} Call;

/* Pushes the call's slots and then its operands. The key has all but the buffers' layouts. Returns
 * false if an argument can have no key, as a function or a freed buffer. `buffers` is the address
 * of their metatable. */
bool lcl_describe_call(lua_State *L, Call *call, int arguments, const void *buffers);

#endif
