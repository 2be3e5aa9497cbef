#include "launch.h"

#include "arguments.h"
#include "buffer.h"
#include "error.h"
#include "event.h"
#include "reclaim.h"
#include "stand_in.h"
#include "work_size.h"

/* The stack of a launch: the kernel, the work size, then the arguments. */
enum { WORK_SIZE = 2, FIRST_ARGUMENT };

typedef struct {
  const Kernel *kernel;
  WorkSize size;
  Handle *event; /* NULL unless the caller wants one */
  cl_kernel handle;
  size_t local_memory;
  int stand_ins;
} Launch;

_Noreturn LCL_PRINTF(4) static void reject(lua_State *L, const Kernel *kernel, int position,
                                           const char *format, ...) {
  Text cause = {0};
  va_list arguments;
  va_start(arguments, format);
  lcl_text_add_list(&cause, format, arguments);
  va_end(arguments);
  lcl_invalid(L, "kernel %s: argument %d (%s) %s", kernel->name.chars, position + 1,
              kernel->parameters[position].declaration.chars, cause.chars);
}

static bool is_in_threes(const Layout *layout) {
  return layout->shape[layout->rank - 1] == 3 || (layout->count % 3 == 0 && layout->count % 4 != 0);
}

static cl_int bind_buffer(lua_State *L, Launch *launch, int position) {
  const Kernel *kernel = launch->kernel;
  const Parameter *parameter = &kernel->parameters[position];
  const Device *device = kernel->handle.device;
  const Buffer *buffer = luaL_testudata(L, FIRST_ARGUMENT + position, LCL_BUFFER);
  if (!buffer)
    reject(L, kernel, position, "must be a buffer, got %s",
           lcl_show_value(L, FIRST_ARGUMENT + position).chars);
  if (buffer->handle.device != device)
    reject(L, kernel, position, "is a buffer of another device: it is on %s, and the kernel on %s",
           buffer->handle.device->name, device->name);
  const char *absence = lcl_buffer_absence(buffer);
  if (absence)
    reject(L, kernel, position, "is a buffer that %s", absence);

  const Layout *layout = &buffer->layout;
  if (parameter->dtype && parameter->dtype != layout->dtype)
    reject(L, kernel, position, "must be a buffer of %s, got %s", parameter->dtype->name,
           lcl_show_layout(layout).chars);
  if (parameter->width == 3 && is_in_threes(layout))
    reject(L, kernel, position,
           "is %s, but each vector of three takes four elements; give it a last axis of 4, or "
           "declare a pointer to scalars and use vload3",
           lcl_show_layout(layout).chars);
  if (parameter->kind == PARAMETER_CONSTANT && layout->bytes > device->max_constant)
    reject(L, kernel, position, "has %zu bytes, but constant memory holds %zu; declare it global",
           layout->bytes, device->max_constant);

  const Block *block = lcl_buffer_block(L, buffer);
  if (block->svm)
    return clSetKernelArgSVMPointer(launch->handle, position, block->svm + buffer->offset);
  return clSetKernelArg(launch->handle, position, sizeof(cl_mem), &block->memory);
}

static cl_int bind_local(lua_State *L, Launch *launch, int position) {
  const Kernel *kernel = launch->kernel;
  size_t element = kernel->parameters[position].size;
  size_t most = kernel->handle.device->local_memory;
  if (element == 0)
    reject(L, kernel, position,
           "points to a type of unknown size; define that type and give it a name");
  lua_Integer count = 0;
  if (!lcl_to_integer(L, FIRST_ARGUMENT + position, &count) || count < 1)
    reject(L, kernel, position, "must be a positive number of elements, got %s",
           lcl_show_value(L, FIRST_ARGUMENT + position).chars);
  if ((size_t)count > (most - launch->local_memory) / element)
    reject(L, kernel, position,
           "asks for %lld elements of %zu bytes, but only %zu of the %zu bytes of local memory are "
           "left",
           (long long)count, element, most - launch->local_memory, most);
  launch->local_memory += (size_t)count * element;
  return clSetKernelArg(launch->handle, position, (size_t)count * element, NULL);
}

static cl_int bind_struct(lua_State *L, Launch *launch, int position) {
  size_t size = launch->kernel->parameters[position].size;
  int index = FIRST_ARGUMENT + position;
  if (lua_type(L, index) != LUA_TSTRING || (size && lua_rawlen(L, index) != size))
    reject(L, launch->kernel, position, "must be a binary string of %s bytes, got %s",
           size ? lcl_phrase("%zu", size).chars : "its", lcl_show_value(L, index).chars);
  return clSetKernelArg(launch->handle, position, lua_rawlen(L, index), lua_tostring(L, index));
}

static bool store_number(lua_State *L, int index, const Parameter *parameter, void *element) {
  return parameter->is_half ? lcl_half_store(L, index, element)
                            : lcl_dtype_store(L, index, parameter->dtype, element);
}

static Phrase domain_of(const Parameter *parameter) {
  return parameter->is_half ? lcl_phrase("a number in the range of half")
                            : lcl_dtype_domain(parameter->dtype);
}

static cl_int bind_numbers(lua_State *L, Launch *launch, int position) {
  const Kernel *kernel = launch->kernel;
  const Parameter *parameter = &kernel->parameters[position];
  int index = FIRST_ARGUMENT + position;
  char bytes[16 * DTYPE_MAX_SIZE] = {0};
  if (parameter->width == 1) {
    if (!store_number(L, index, parameter, bytes))
      reject(L, kernel, position, "must be %s, got %s", domain_of(parameter).chars,
             lcl_show_value(L, index).chars);
    return clSetKernelArg(launch->handle, position, parameter->size, bytes);
  }

  if (!lua_istable(L, index) || lua_rawlen(L, index) != parameter->width)
    reject(L, kernel, position, "must be a list of %zu numbers, got %s", parameter->width,
           lua_istable(L, index) ? lcl_phrase("%zu", (size_t)lua_rawlen(L, index)).chars
                                 : lcl_show_value(L, index).chars);
  size_t stored = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    lua_Integer place = lcl_list_place(L, parameter->width);
    if (place < 0)
      reject(L, kernel, position, "must be a list of %zu numbers, but also has the key %s",
             parameter->width, lcl_show_value(L, -2).chars);
    if (place > 0 && !store_number(L, -1, parameter, bytes + (place - 1) * parameter->dtype->size))
      reject(L, kernel, position, "element %lld must be %s, got %s", (long long)place,
             domain_of(parameter).chars, lcl_show_value(L, -1).chars);
    stored += place > 0;
  }
  if (stored < parameter->width)
    reject(L, kernel, position, "must be a list of %zu numbers, but has a hole", parameter->width);
  return clSetKernelArg(launch->handle, position, parameter->size, bytes);
}

static cl_int bind(lua_State *L, Launch *launch, int position) {
  const Parameter *parameter = &launch->kernel->parameters[position];
  switch (parameter->kind) {
  case PARAMETER_GLOBAL:
  case PARAMETER_CONSTANT:
    return bind_buffer(L, launch, position);
  case PARAMETER_LOCAL:
    return bind_local(L, launch, position);
  case PARAMETER_VALUE:
    return parameter->dtype ? bind_numbers(L, launch, position) : bind_struct(L, launch, position);
  default:
    reject(L, launch->kernel, position, "is of a type that lunacl cannot pass; use a buffer");
  }
}

static void record(lua_State *L, Context *context, const Kernel *kernel) {
  Ticket ticket = lcl_queue_record(&context->queue, kernel->name.chars, true, 0);
  for (int position = 0; position < kernel->parameter_count; position++) {
    const Buffer *buffer = lua_touserdata(L, FIRST_ARGUMENT + position);
    if (buffer)
      lcl_block_touch(&context->queue, buffer->base->handle.target, ticket);
  }
}

/* Enqueues, after binding each view from `position` on as a sub-buffer that lasts just that long:
 * one that stayed would keep its parent's memory from the driver. Nothing here raises. */
static cl_int enqueue(lua_State *L, Queue *queue, const Launch *launch, int position) {
  for (; position < launch->kernel->parameter_count; position++) {
    const Buffer *view = lua_touserdata(L, FIRST_ARGUMENT + position);
    const Block *block = view && view->offset ? view->base->handle.target : NULL;
    if (!block || block->svm)
      continue;
    cl_int status = CL_SUCCESS;
    cl_buffer_region region = {block->start + view->offset, view->layout.bytes};
    cl_mem part =
        clCreateSubBuffer(block->whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
    if (status != CL_SUCCESS)
      return status;
    status = clSetKernelArg(launch->handle, position, sizeof(cl_mem), &part);
    if (status == CL_SUCCESS)
      status = enqueue(L, queue, launch, position + 1);
    clReleaseMemObject(part);
    return status;
  }
  const WorkSize *size = &launch->size;
  return clEnqueueNDRangeKernel(queue->handle, launch->handle, size->rank, NULL, size->items,
                                size->group_items ? size->group : NULL, 0, NULL,
                                lcl_queue_next_event(queue, launch->event != NULL));
}

/* Arguments are set in every try: the driver retains none, and a finalizer may have freed one or
 * launched this very kernel with others. */
static cl_int try_launch(lua_State *L, Context *context, void *data) {
  Launch *launch = data;
  const Kernel *kernel = launch->kernel;
  const WorkSize *size = &launch->size;
  launch->handle = lcl_kernel_check(L, kernel);
  launch->local_memory = kernel->local_memory;
  for (int position = 0; position < kernel->parameter_count; position++) {
    cl_int status = bind(L, launch, position);
    if (status != CL_SUCCESS)
      return status;
  }
  if (launch->event && !lcl_event_open(launch->event))
    return CL_OUT_OF_HOST_MEMORY;

  cl_int status = enqueue(L, &context->queue, launch, 0);
  if (status == CL_SUCCESS)
    record(L, context, kernel);
  else if (size->group_items > kernel->max_group &&
           (status == CL_OUT_OF_RESOURCES || status == CL_INVALID_WORK_GROUP_SIZE))
    lcl_raise_group_too_large(L, kernel, size);
  return status;
}

static void check_argument_count(lua_State *L, const Kernel *kernel) {
  int given = lua_gettop(L) - WORK_SIZE;
  if (given >= 0 && given < kernel->parameter_count)
    reject(L, kernel, given, "is missing: the kernel takes %d after the work size, got %d",
           kernel->parameter_count, given);
  if (given > kernel->parameter_count)
    lcl_invalid(L, "kernel %s takes %d arguments after the work size, got %d", kernel->name.chars,
                kernel->parameter_count, given);
}

static Launch check_launch(lua_State *L) {
  const Kernel *kernel = lcl_check_self(L, LCL_KERNEL);
  const Device *device = kernel->handle.device;
  Launch launch = {.kernel = kernel, .size = lcl_check_work_size(L, WORK_SIZE, kernel)};
  check_argument_count(L, kernel);
  if (kernel->local_memory > device->local_memory)
    lcl_invalid(L, "kernel %s declares %zu bytes of local memory, but %s has %zu",
                kernel->name.chars, kernel->local_memory, device->name, device->local_memory);
  launch.stand_ins = lcl_stand_ins_make(L, kernel, FIRST_ARGUMENT);
  return launch;
}

static void run(lua_State *L, Launch *launch) {
  lcl_attempt(L, launch->kernel->handle.device,
              &(Request){.action = "launch kernel",
                         .subject = launch->kernel->name.chars,
                         .run = try_launch,
                         .data = launch});
  if (launch->event)
    lcl_event_include_last(L, launch->event);
  lcl_stand_ins_return(L, launch->kernel, FIRST_ARGUMENT, launch->stand_ins);
}

int lcl_kernel_call(lua_State *L) {
  Launch launch = check_launch(L);
  run(L, &launch);
  return 0;
}

int lcl_kernel_start(lua_State *L) {
  Launch launch = check_launch(L);
  lua_getiuservalue(L, 1, USER_VALUE_DEVICE);
  launch.event = lcl_event_new(L, -1);
  run(L, &launch);
  return 1;
}
