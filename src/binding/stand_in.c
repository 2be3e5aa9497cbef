#include "binding/stand_in.h"

#include "binding/strided.h"
#include "runtime/overlap.h"
#include "runtime/part.h"
#include "runtime/upload.h"

/* The arguments that are the same elements are one view, which the first of them speaks for. */
typedef struct {
  const Array *array; /* NULL for any other argument */
  int leader;
  bool written, copied, merged;
  int copy, before; /* stack indices: of its stand-in, and of what that held if it is merged */
} View;

static bool are_all_plain(const Kernel *kernel, const Argument *arguments) {
  for (int position = 0; position < kernel->parameter_count; position++) {
    const Array *array = arguments[position].array;
    if (array && !lcl_can_bind(array))
      return false;
    for (int other = 0; array && other < position; other++) {
      const Array *earlier = arguments[other].array;
      if (earlier && earlier != array && lcl_arrays_overlap(earlier, array))
        return false;
    }
  }
  return true;
}

static void find_views(const Kernel *kernel, const Argument *arguments, View *views) {
  for (int position = 0; position < kernel->parameter_count; position++) {
    const Array *array = arguments[position].array;
    int leader = 0;
    while (leader < position &&
           !(array && views[leader].array && lcl_arrays_coincide(views[leader].array, array)))
      leader++;
    views[position] = (View){.array = leader == position ? array : NULL, .leader = leader};
    views[position].copied = views[position].array && !lcl_can_bind(array);
    views[leader].written |= kernel->parameters[position].writable;
  }
}

/* Keeps the writes to one of two views from the other. `a` is the earlier argument. */
static void part(View *a, View *b) {
  if (!a->array || !b->array || !(a->written || b->written) ||
      !lcl_arrays_overlap(a->array, b->array))
    return;
  if (a->written && b->written)
    b->copied = b->merged = true;
  else if (!a->copied && !b->copied)
    (a->array->layout.bytes < b->array->layout.bytes ? a : b)->copied = true;
}

static int push_copy(lua_State *L, int index) {
  lcl_reserve_stack(L, LUA_MINSTACK);
  lcl_push_copy(L, index);
  lua_toclose(L, -1);
  return lua_gettop(L);
}

/* A whole copy would undo the changes of an earlier argument, so a merged view brings
 * only its own. */
static void copy_back(lua_State *L, const View *view, int index) {
  if (view->merged)
    lcl_merge(L, index, view->before, view->copy);
  else if (view->array->contiguous)
    lcl_copy(L, view->array, lcl_array_at(L, view->copy));
  else
    lcl_scatter(L, index, 0, view->copy);
}

void lcl_launch_views(lua_State *L, Kernel *kernel, const WorkSize *size, Argument *arguments,
                      int first, Handle *event) {
  if (kernel->has_job || are_all_plain(kernel, arguments)) {
    lcl_launch(L, kernel, size, arguments, event);
    return;
  }
  int count = kernel->parameter_count;
  View *views = lua_newuserdatauv(L, count * sizeof *views, 0);
  find_views(kernel, arguments, views);
  for (int later = 1; later < count; later++)
    for (int earlier = 0; earlier < later; earlier++)
      part(&views[earlier], &views[later]);

  for (int position = 0; position < count; position++) {
    View *view = &views[position];
    view->copy = view->copied ? push_copy(L, first + position) : 0;
    view->before = view->merged ? push_copy(L, first + position) : 0;
    if (views[view->leader].copy)
      arguments[position].array = lcl_array_at(L, views[view->leader].copy);
  }
  lcl_launch(L, kernel, size, arguments, event);
  for (int position = 0; position < count; position++)
    if (views[position].copied && views[position].written)
      copy_back(L, &views[position], first + position);
}
