#include "runtime/array.h"

void lcl_array_arrange(Array *array, const Layout *layout, const ptrdiff_t *strides) {
  array->layout = *layout;
  array->contiguous = true;
  ptrdiff_t packed = 1;
  for (int axis = layout->rank - 1; axis >= 0; axis--) {
    /* No step is ever taken along an axis of 1, or in an empty array. */
    bool matters = strides && layout->shape[axis] > 1 && layout->count > 0;
    array->strides[axis] = matters ? strides[axis] : packed;
    array->contiguous &= array->strides[axis] == packed;
    packed *= (ptrdiff_t)lcl_max(layout->shape[axis], 1);
  }
}

bool lcl_array_is_within(const Array *array, size_t bytes) {
  const Layout *layout = &array->layout;
  if (layout->count == 0)
    return true;
  ptrdiff_t ends[2];
  ends[0] = ends[1] = (ptrdiff_t)(array->offset / layout->dtype->size);
  for (int axis = 0; axis < layout->rank; axis++) {
    ptrdiff_t reach = 0;
    if (__builtin_mul_overflow(array->strides[axis], layout->shape[axis] - 1, &reach) ||
        __builtin_add_overflow(ends[reach > 0], reach, &ends[reach > 0]))
      return false;
  }
  return ends[0] >= 0 && (size_t)ends[1] < bytes / layout->dtype->size;
}

bool lcl_array_repeats(const Array *array) {
  for (int axis = 0; axis < array->layout.rank; axis++)
    if (array->strides[axis] == 0)
      return true;
  return false;
}

const char *lcl_array_absence(const Array *array) {
  const Handle *handle = &array->storage->handle;
  if (array->storage->promise)
    return handle->generation == handle->device->generation ? NULL : "was freed by dev:reset()";
  return array->is_view && !handle->target ? "is a view of one that was freed"
                                           : lcl_handle_absence(handle);
}

Block *lcl_array_block(lua_State *L, const Array *array) {
  const char *absence = lcl_array_absence(array);
  if (absence)
    lcl_invalid(L, "the buffer %s", absence);
  if (array->storage->promise)
    lcl_invalid(L, "the buffer is from a compiled function, and has not been computed yet");
  lcl_context_check(L, lcl_array_device(array)->context);
  return array->storage->handle.target;
}
