#include "base/error.h"

#include "base/printable.h"

Origin lcl_caller(lua_State *L, const State *state) {
  size_t length = strlen(state->library);
  Origin origin = {0};
  lua_Debug frame;
  for (int level = 1; !origin.line && lua_getstack(L, level, &frame); level++) {
    lua_getinfo(L, "S", &frame);
    if (*frame.what == 'C' || (length > 0 && strncmp(frame.source, state->library, length) == 0))
      continue;
    lua_getinfo(L, "l", &frame);
    memcpy(origin.file, frame.short_src, sizeof origin.file);
    origin.line = frame.currentline > 0 ? frame.currentline : 0;
  }
  return origin;
}

void lcl_raise_top(lua_State *L, const char *kind) {
  Origin caller = lcl_caller(L, lcl_state(L));
  if (caller.line)
    lua_pushfstring(L, "%s:%d: lunacl: %s: ", caller.file, caller.line, kind);
  else
    lua_pushfstring(L, "lunacl: %s: ", kind);
  lua_insert(L, -2);
  lua_concat(L, 2);
  /* These two kinds quote what users give, which must not pass for a line of its own. */
  lcl_make_printable(L, strcmp(kind, "invalid") != 0 && strcmp(kind, "io") != 0);
  lua_error(L);
  __builtin_unreachable();
}

void lcl_raise_no_memory(lua_State *L) {
  lua_pushliteral(L, "not enough memory");
  lua_error(L);
  __builtin_unreachable();
}

void lcl_reserve_stack(lua_State *L, int slots) {
  if (!lua_checkstack(L, slots))
    lcl_raise_no_memory(L);
}

void lcl_raise(lua_State *L, const char *kind, const char *format, ...) {
  Text message = {0};
  va_list arguments;
  va_start(arguments, format);
  lcl_text_add_list(&message, format, arguments);
  va_end(arguments);
  lcl_reserve_stack(L, 8);
  lua_pushstring(L, message.chars);
  lcl_raise_top(L, kind);
}

#define NAMED(status) [-(status)] = #status

static const char *const status_names[] = {
    NAMED(CL_DEVICE_NOT_FOUND),
    NAMED(CL_DEVICE_NOT_AVAILABLE),
    NAMED(CL_COMPILER_NOT_AVAILABLE),
    NAMED(CL_MEM_OBJECT_ALLOCATION_FAILURE),
    NAMED(CL_OUT_OF_RESOURCES),
    NAMED(CL_OUT_OF_HOST_MEMORY),
    NAMED(CL_PROFILING_INFO_NOT_AVAILABLE),
    NAMED(CL_MEM_COPY_OVERLAP),
    NAMED(CL_IMAGE_FORMAT_MISMATCH),
    NAMED(CL_IMAGE_FORMAT_NOT_SUPPORTED),
    NAMED(CL_BUILD_PROGRAM_FAILURE),
    NAMED(CL_MAP_FAILURE),
    NAMED(CL_MISALIGNED_SUB_BUFFER_OFFSET),
    NAMED(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST),
    NAMED(CL_KERNEL_ARG_INFO_NOT_AVAILABLE),
    NAMED(CL_INVALID_VALUE),
    NAMED(CL_INVALID_DEVICE_TYPE),
    NAMED(CL_INVALID_PLATFORM),
    NAMED(CL_INVALID_DEVICE),
    NAMED(CL_INVALID_CONTEXT),
    NAMED(CL_INVALID_QUEUE_PROPERTIES),
    NAMED(CL_INVALID_COMMAND_QUEUE),
    NAMED(CL_INVALID_HOST_PTR),
    NAMED(CL_INVALID_MEM_OBJECT),
    NAMED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR),
    NAMED(CL_INVALID_IMAGE_SIZE),
    NAMED(CL_INVALID_SAMPLER),
    NAMED(CL_INVALID_BINARY),
    NAMED(CL_INVALID_BUILD_OPTIONS),
    NAMED(CL_INVALID_PROGRAM),
    NAMED(CL_INVALID_PROGRAM_EXECUTABLE),
    NAMED(CL_INVALID_KERNEL_NAME),
    NAMED(CL_INVALID_KERNEL_DEFINITION),
    NAMED(CL_INVALID_KERNEL),
    NAMED(CL_INVALID_ARG_INDEX),
    NAMED(CL_INVALID_ARG_VALUE),
    NAMED(CL_INVALID_ARG_SIZE),
    NAMED(CL_INVALID_KERNEL_ARGS),
    NAMED(CL_INVALID_WORK_DIMENSION),
    NAMED(CL_INVALID_WORK_GROUP_SIZE),
    NAMED(CL_INVALID_WORK_ITEM_SIZE),
    NAMED(CL_INVALID_GLOBAL_OFFSET),
    NAMED(CL_INVALID_EVENT_WAIT_LIST),
    NAMED(CL_INVALID_EVENT),
    NAMED(CL_INVALID_OPERATION),
    NAMED(CL_INVALID_BUFFER_SIZE),
    NAMED(CL_INVALID_GLOBAL_WORK_SIZE),
    NAMED(CL_INVALID_IMAGE_DESCRIPTOR),
};

Phrase lcl_show_status(cl_int status) {
  if (status < 0 && status > -(cl_int)LCL_COUNT(status_names) && status_names[-status])
    return lcl_phrase("%s (%d)", status_names[-status], status);
  return lcl_phrase("OpenCL error %d", status);
}
