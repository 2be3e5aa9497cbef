#include "base/layout.h"

#include "base/error.h"

Layout lcl_layout(const Dtype *dtype) {
  return (Layout){.dtype = dtype, .count = 1, .bytes = dtype->size};
}

void lcl_layout_extend(lua_State *L, Layout *layout, size_t extent) {
  if (layout->rank == LAYOUT_MAX_RANK)
    lcl_invalid(L, "shape has more than %d dimensions", LAYOUT_MAX_RANK);
  layout->shape[layout->rank++] = extent;
  /* The strides of an empty array must not overflow either. */
  ptrdiff_t span = (ptrdiff_t)layout->dtype->size;
  for (int axis = 0; axis < layout->rank; axis++)
    if (__builtin_mul_overflow(span, lcl_max(layout->shape[axis], 1), &span))
      lcl_invalid(L, "shape overflows: %s has more bytes than an address can count",
                  lcl_show_layout(layout).chars);
  layout->count *= extent;
  layout->bytes *= extent;
}

Phrase lcl_show_layout(const Layout *layout) {
  Text extents = {0};
  for (int axis = 0; axis < layout->rank; axis++)
    lcl_text_add(&extents, "%s%zu", axis ? ", " : "", layout->shape[axis]);
  return lcl_phrase("%s[%s]", layout->dtype->name, extents.chars);
}
