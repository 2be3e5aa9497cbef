#include "error.h"

#include "state.h"

Phrase lcl_caller(lua_State *L) {
  const char *library = lcl_state(L)->library;
  size_t length = strlen(library);
  lua_Debug frame;
  for (int level = 1; lua_getstack(L, level, &frame); level++) {
    lua_getinfo(L, "Sl", &frame);
    if (frame.currentline > 0 && (length == 0 || strncmp(frame.source, library, length) != 0))
      return lcl_phrase("%s:%d", frame.short_src, frame.currentline);
  }
  return (Phrase){""};
}

/* Raises the string on top, which may be longer than a Text. */
_Noreturn static void raise_top(lua_State *L, const char *kind) {
  Phrase caller = lcl_caller(L);
  lua_pushfstring(L, "%s%slunacl: %s: ", caller.chars, caller.chars[0] ? ": " : "", kind);
  lua_insert(L, -2);
  lua_concat(L, 2);
  lua_error(L);
  __builtin_unreachable();
}

void lcl_raise(lua_State *L, const char *kind, const char *format, ...) {
  Text message = {0};
  va_list arguments;
  va_start(arguments, format);
  lcl_text_add_list(&message, format, arguments);
  va_end(arguments);
  luaL_checkstack(L, 8, "raising an error");
  lua_pushstring(L, message.chars);
  raise_top(L, kind);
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
};

Phrase lcl_show_status(cl_int status) {
  if (status < 0 && status > -(cl_int)LCL_COUNT(status_names) && status_names[-status])
    return lcl_phrase("%s (%d)", status_names[-status], status);
  return lcl_phrase("OpenCL error %d", status);
}

/* core.raise(kind, message) */
static int core_raise(lua_State *L) {
  const char *kind = luaL_checkstring(L, 1);
  luaL_checkstring(L, 2);
  lua_settop(L, 2);
  raise_top(L, kind);
}

/* core.mark_library(): takes the caller's folder as lunacl's own, so that errors point past its
 * files to the user's. Returns that folder's path, or nil if it is not on disk. */
static int core_mark_library(lua_State *L) {
  State *state = lcl_state(L);
  lua_Debug frame;
  if (!lua_getstack(L, 1, &frame) || !lua_getinfo(L, "S", &frame) || frame.source[0] != '@')
    return 0;
  const char *slash = strrchr(frame.source, '/');
  if (!slash)
    return 0;
  snprintf(state->library, sizeof state->library, "%.*s", (int)(slash + 1 - frame.source),
           frame.source);
  char path[PATH_MAX];
  lua_pushstring(L, realpath(state->library + 1, path));
  return 1;
}

void lcl_open_error(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"raise", core_raise}, {"mark_library", core_mark_library}, {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
}
