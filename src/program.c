#include "program.h"

#include "arguments.h"
#include "class.h"
#include "error.h"
#include "reclaim.h"

typedef struct {
  Resource resource;
  cl_program program;
} Program;

static void release(Context *context, Resource *resource) {
  (void)context;
  Program *program = (Program *)resource;
  if (program->program)
    clReleaseProgram(program->program);
}

cl_program lcl_program_check(lua_State *L, const Handle *handle) {
  const Program *program = lcl_handle_check(L, handle, "program");
  return program->program;
}

typedef struct {
  Handle *handle;
  const char *code, *options;
  size_t length;
  bool is_binary;
  cl_int verdict; /* of the compiler */
} Build;

static bool is_verdict(cl_int status) {
  return status == CL_BUILD_PROGRAM_FAILURE || status == CL_INVALID_BUILD_OPTIONS ||
         status == CL_INVALID_BINARY || status == CL_INVALID_VALUE ||
         status == CL_COMPILER_NOT_AVAILABLE;
}

static cl_int try_build(lua_State *L, Context *context, void *data) {
  (void)L;
  Build *build = data;
  cl_device_id *id = &context->device->id;
  Program *program = lcl_resource_new(build->handle, sizeof *program, release);
  if (!program)
    return CL_OUT_OF_HOST_MEMORY;
  cl_int status = CL_SUCCESS;
  program->program =
      build->is_binary
          ? clCreateProgramWithBinary(context->handle, 1, id, &build->length,
                                      (const unsigned char **)&build->code, NULL, &status)
          : clCreateProgramWithSource(context->handle, 1, &build->code, &build->length, &status);
  if (status == CL_SUCCESS)
    status = clBuildProgram(program->program, 1, id, build->options, NULL, NULL);
  build->verdict = status;
  /* Whatever is wrong with a binary, the source will do instead. */
  if (status == CL_SUCCESS || is_verdict(status) || (build->is_binary && !lcl_is_shortage(status)))
    return CL_SUCCESS;
  lcl_resource_free(build->handle);
  return status;
}

typedef struct {
  const Handle *handle;
  cl_uint property;
  char *bytes; /* NULL to ask for the size */
  size_t size;
} Query;

static cl_int try_query(lua_State *L, Context *context, void *data) {
  Query *query = data;
  cl_program program = lcl_program_check(L, query->handle);
  size_t *size = query->bytes ? NULL : &query->size;
  switch (query->property) {
  case CL_PROGRAM_BUILD_LOG:
    return clGetProgramBuildInfo(program, context->device->id, query->property, query->size,
                                 query->bytes, size);
  case CL_PROGRAM_BINARIES:
    return size ? clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof *size, size, NULL)
                : clGetProgramInfo(program, query->property, sizeof query->bytes, &query->bytes,
                                   NULL);
  default: {
    /* Asked for the names of no kernels, PoCL gives a byte that it never wrote, and NVIDIA's driver
     * crashes. Intel's runtime takes such a program for one that was not built. */
    size_t kernels = 0;
    cl_int status =
        clGetProgramInfo(program, CL_PROGRAM_NUM_KERNELS, sizeof kernels, &kernels, NULL);
    if (status == CL_SUCCESS && kernels > 0)
      return clGetProgramInfo(program, query->property, query->size, query->bytes, size);
    return status == CL_INVALID_PROGRAM_EXECUTABLE ? CL_SUCCESS : status;
  }
  }
}

static int push_property(lua_State *L, const Handle *handle, cl_uint property) {
  Query query = {.handle = handle, .property = property};
  Request request = {.action = "query a program", .run = try_query, .data = &query};
  lcl_attempt(L, handle->device, &request);
  luaL_Buffer result;
  query.bytes = luaL_buffinitsize(L, &result, query.size);
  if (query.size > 0)
    lcl_attempt(L, handle->device, &request);
  luaL_pushresultsize(&result, property == CL_PROGRAM_BINARIES ? query.size
                                                               : strnlen(query.bytes, query.size));
  return 1;
}

/* Returns the program, or nil and the compiler's log. */
static int build_program(lua_State *L, bool is_binary) {
  Device *device = lcl_check_device(L);
  Build build = {.options = luaL_checkstring(L, 3), .is_binary = is_binary};
  build.code = luaL_checklstring(L, 2, &build.length);
  build.handle = lcl_handle_new(L, 1, LCL_PROGRAM, sizeof(Handle));
  int program = lua_gettop(L);
  lcl_attempt(L, device, &(Request){.action = "build a program", .run = try_build, .data = &build});
  if (build.verdict == CL_SUCCESS) {
    push_property(L, build.handle, CL_PROGRAM_KERNEL_NAMES);
    lua_setiuservalue(L, program, USER_VALUE_OWN);
    return 1;
  }
  lua_toclose(L, program);
  lua_pushnil(L);
  lua_pushfstring(L, "%s\n", lcl_show_status(build.verdict).chars);
  if (!is_binary && lcl_program_check(L, build.handle)) {
    push_property(L, build.handle, CL_PROGRAM_BUILD_LOG);
    lua_concat(L, 2);
  }
  return 2;
}

/* core.build(device, source, options) */
static int core_build(lua_State *L) {
  return build_program(L, false);
}

/* core.build_binary(device, binary, options) */
static int core_build_binary(lua_State *L) {
  return build_program(L, true);
}

/* core.binary(program) */
static int core_binary(lua_State *L) {
  return push_property(L, lcl_check_self(L, LCL_PROGRAM), CL_PROGRAM_BINARIES);
}

/* core.kernel_names(program) returns them joined by semicolons. */
static int core_kernel_names(lua_State *L) {
  lcl_check_self(L, LCL_PROGRAM);
  if (lua_getiuservalue(L, 1, USER_VALUE_OWN) != LUA_TSTRING)
    lua_pushliteral(L, "");
  return 1;
}

static int program_close(lua_State *L) {
  lcl_resource_free(lcl_check_self(L, LCL_PROGRAM));
  return 0;
}

static int program_free(lua_State *L) {
  lcl_check_arity(L, 1, "program:free()");
  return program_close(L);
}

static int program_tostring(lua_State *L) {
  core_kernel_names(L);
  const char *names = luaL_gsub(L, lua_tostring(L, -1), ";", ", ");
  lcl_handle_push_description(L, lua_touserdata(L, 1), lua_pushfstring(L, "program {%s}", names));
  return 1;
}

void lcl_open_program(lua_State *L) {
  static const luaL_Reg metamethods[] = {{"__gc", program_close},
                                         {"__close", program_close},
                                         {"__tostring", program_tostring},
                                         {NULL, NULL}};
  static const luaL_Reg methods[] = {{"free", program_free}, {NULL, NULL}};
  static const Class definition = {LCL_PROGRAM, metamethods, methods, NULL};
  static const luaL_Reg functions[] = {{"build", core_build},
                                       {"build_binary", core_build_binary},
                                       {"binary", core_binary},
                                       {"kernel_names", core_kernel_names},
                                       {NULL, NULL}};
  lcl_define_class(L, &definition);
  luaL_setfuncs(L, functions, 0);
}
