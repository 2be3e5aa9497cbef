/* An array: a storage, a dtype, a shape, strides and an offset. Many may share one storage. */
#ifndef LCL_ARRAY_H
#define LCL_ARRAY_H

#include "runtime/storage.h"

typedef struct {
  Storage *storage;
  Layout layout;
  ptrdiff_t strides[LAYOUT_MAX_RANK]; /* in elements */
  size_t offset;                      /* of the first element, in bytes */
  bool contiguous;                    /* in row-major order, with no gaps */
  bool is_view;                       /* another array owns the storage */
  int position;                       /* among the operands of the last tape that listed it */
} Array;

static inline Device *lcl_array_device(const Array *array) {
  return array->storage->handle.device;
}

/* Gives it a layout, with those strides, or with contiguous ones for NULL. */
void lcl_array_arrange(Array *array, const Layout *layout, const ptrdiff_t *strides);

/* Whether all its elements lie in the first `bytes` of its storage. */
bool lcl_array_is_within(const Array *array, size_t bytes);

/* Whether a stride of 0 makes several of its elements one. */
bool lcl_array_repeats(const Array *array);

/* Why it has no memory ("was freed"), or NULL if it has or is promised some. */
const char *lcl_array_absence(const Array *array);

/* The block, valid until Lua code next runs. Raises if it is gone or the device is lost. */
Block *lcl_array_block(lua_State *L, const Array *array);

#endif
