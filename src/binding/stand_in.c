#include "binding/stand_in.h"

#include "binding/strided.h"
#include "runtime/overlap.h"
#include "runtime/part.h"
#include "runtime/upload.h"

/* Arguments that start at one element get one pointer: to the longest of them, their source. */
typedef struct {
  const Array *array; /* NULL for any other argument */
  const Parameter *parameter;
  int source;
  /* The rest is for a source. */
  bool written, stays;
  int copy; /* the stack index of its stand-in, or 0 */
} View;

static bool are_all_plain(const Kernel *kernel, const Argument *arguments) {
  for (int position = 0; position < kernel->parameter_count; position++) {
    const Array *array = arguments[position].array;
    if (array && !lcl_can_bind(array))
      return false;
    for (int other = 0; array && other < position; other++) {
      const Array *earlier = arguments[other].array;
      bool is_one_buffer = earlier == array && lcl_takes_buffer(&kernel->parameters[position]);
      if (earlier && !is_one_buffer && lcl_arrays_overlap(earlier, array))
        return false;
    }
  }
  return true;
}

static bool are_global(const View *a, const View *b) {
  return a->parameter->kind == PARAMETER_GLOBAL && b->parameter->kind == PARAMETER_GLOBAL;
}

/* Constant memory may have no room for more than it was given. */
static bool can_serve(const View *source, const View *view) {
  return source->array && lcl_takes_buffer(view->parameter) &&
         (lcl_arrays_coincide(source->array, view->array) ||
          (are_global(source, view) && lcl_array_begins(source->array, view->array)));
}

static void find_source(View *views, int count, View *view) {
  for (int other = count - 1; view->array && other >= 0; other--)
    if (can_serve(&views[other], view) &&
        views[other].array->layout.bytes >= views[view->source].array->layout.bytes)
      view->source = other;
  views[view->source].written |= view->parameter->writable;
}

/* A pointer into SVM may start anywhere that suits its type. */
static bool can_stay(lua_State *L, const View *views, int count, int source) {
  const Array *array = views[source].array;
  bool can = array->contiguous && lcl_array_block(L, array)->svm;
  for (int position = 0; can && position < count; position++) {
    size_t sizes = views[position].parameter->size | lcl_array_device(array)->alignment;
    can = views[position].source != source || array->offset % (sizes & -sizes) == 0;
  }
  return can;
}

_Noreturn static void refuse(lua_State *L, const Kernel *kernel, int a, int b) {
  const Parameter *parameters = kernel->parameters;
  lcl_invalid(L, "kernel %s: arguments %d (%s) and %d (%s) %s", kernel->name.chars, a + 1,
              parameters[a].declaration.chars, b + 1, parameters[b].declaration.chars,
              parameters[a].kind == PARAMETER_IMAGE
                  ? "are one image, which OpenCL allows only if both are read_only; use two images"
                  : "overlap, and one would not see the other's writes. Pass one buffer and an "
                    "offset, or a copy() of the one that is only read; if neither is written, "
                    "declare them const");
}

static void check_overlap(lua_State *L, const Kernel *kernel, View *views, int a, int b) {
  const View *one = &views[a], *other = &views[b];
  if (!one->array || !other->array || !(one->parameter->writable || other->parameter->writable) ||
      one->source == other->source || !lcl_arrays_overlap(one->array, other->array))
    return;
  int count = kernel->parameter_count;
  if (!are_global(one, other) || !can_stay(L, views, count, one->source) ||
      !can_stay(L, views, count, other->source))
    refuse(L, kernel, a, b);
  views[one->source].stays = views[other->source].stays = true;
}

/* What the kernel is given for a source, whose Lua value is at `index`. */
static const Array *stand_in(lua_State *L, View *source, int index) {
  if (!source->copy && !source->stays && !lcl_can_bind(source->array)) {
    lcl_reserve_stack(L, LUA_MINSTACK);
    lcl_push_copy(L, index);
    lua_toclose(L, -1);
    source->copy = lua_gettop(L);
  }
  return source->copy ? lcl_array_at(L, source->copy) : source->array;
}

static void copy_back(lua_State *L, const View *source, int index) {
  if (source->array->contiguous)
    lcl_copy(L, source->array, lcl_array_at(L, source->copy));
  else
    lcl_scatter(L, index, 0, source->copy);
}

void lcl_launch_views(lua_State *L, Kernel *kernel, const WorkSize *size, Argument *arguments,
                      int first, Handle *event) {
  if (kernel->has_job || are_all_plain(kernel, arguments)) {
    lcl_launch(L, kernel, size, arguments, event);
    return;
  }
  int count = kernel->parameter_count;
  View *views = lua_newuserdatauv(L, count * sizeof *views, 0);
  for (int position = 0; position < count; position++)
    views[position] =
        (View){arguments[position].array, &kernel->parameters[position], .source = position};
  for (int position = 0; position < count; position++)
    find_source(views, count, &views[position]);
  for (int later = 1; later < count; later++)
    for (int earlier = 0; earlier < later; earlier++)
      check_overlap(L, kernel, views, earlier, later);

  for (int position = 0; position < count; position++) {
    int source = views[position].source;
    if (views[position].array)
      arguments[position].array = stand_in(L, &views[source], first + source);
  }
  lcl_launch(L, kernel, size, arguments, event);
  for (int position = 0; position < count; position++)
    if (views[position].array && views[position].copy && views[position].written)
      copy_back(L, &views[position], first + position);
}
