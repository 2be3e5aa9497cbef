#include "runtime/program.h"

#include "platform/threads.h"
#include "runtime/reclaim.h"

#include <stdatomic.h>

typedef struct {
  Resource resource;
  cl_program program;
  /* The rest is for a build that was started. */
  pthread_t thread;
  bool has_thread;
  atomic_bool is_built;
  cl_device_id device;
  cl_int status;
  char options[];
} Program;

static void join(Program *program) {
  if (program->has_thread)
    pthread_join(program->thread, NULL);
  program->has_thread = false;
}

static void release(Context *context, Resource *resource) {
  (void)context;
  Program *program = (Program *)resource;
  join(program);
  if (program->program)
    lcl_api.clReleaseProgram(program->program);
}

cl_program lcl_program_check(lua_State *L, const Handle *handle) {
  const Program *program = lcl_handle_check(L, handle, "program");
  return program->program;
}

static bool is_verdict(cl_int status) {
  return status == CL_BUILD_PROGRAM_FAILURE || status == CL_INVALID_BUILD_OPTIONS ||
         status == CL_INVALID_BINARY || status == CL_INVALID_VALUE ||
         status == CL_COMPILER_NOT_AVAILABLE || status == CL_LINK_PROGRAM_FAILURE;
}

static cl_program create(const Context *context, Build *build, cl_int *status) {
  const Device *device = context->device;
  if (build->form == CODE_SOURCE)
    return lcl_api.clCreateProgramWithSource(context->handle, 1, &build->code, &build->length,
                                             status);
  if (build->form == CODE_IL)
    return device->create_with_il(context->handle, build->code, build->length, status);
  return lcl_api.clCreateProgramWithBinary(context->handle, 1, &device->id, &build->length,
                                           (const unsigned char **)&build->code, NULL, status);
}

static void *compile(void *data) {
  Program *program = data;
  if (program->status == CL_SUCCESS)
    program->status =
        lcl_api.clBuildProgram(program->program, 1, &program->device, program->options, NULL, NULL);
  program->is_built = true;
  return NULL;
}

static cl_int try_build(lua_State *L, Context *context, void *data) {
  (void)L;
  Build *build = data;
  Program *program = lcl_handle_absence(build->handle) ? NULL : build->handle->target;
  if (!program) {
    const size_t bytes = strlen(build->options) + 1;
    if (!(program = lcl_resource_new(build->handle, sizeof *program + bytes, release)))
      return CL_OUT_OF_HOST_MEMORY;
    memcpy(program->options, build->options, bytes);
    program->device = context->device->id;
    program->program = create(context, build, &program->status);
    program->has_thread =
        build->only_starts && lcl_start_thread(&program->thread, compile, program);
    if (!program->has_thread)
      compile(program);
  }
  if (build->only_starts)
    return CL_SUCCESS;
  join(program);
  const cl_int status = program->status;
  build->verdict = status;
  /* Whatever is wrong with a binary, the source will do instead. */
  if (status == CL_SUCCESS || is_verdict(status) ||
      (build->form == CODE_BINARY && !lcl_is_shortage(status)))
    return CL_SUCCESS;
  lcl_resource_free(build->handle);
  return status;
}

void lcl_program_build(lua_State *L, Build *build) {
  lcl_attempt(L, build->handle->device,
              &(Request){.action = "build a program", .run = try_build, .data = build});
}

bool lcl_program_is_built(lua_State *L, const Handle *handle) {
  Program *program = lcl_handle_check(L, handle, "program");
  return program->is_built;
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
    return lcl_api.clGetProgramBuildInfo(program, context->device->id, query->property, query->size,
                                         query->bytes, size);
  case CL_PROGRAM_BINARIES:
    return size ? lcl_api.clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof *size, size,
                                           NULL)
                : lcl_api.clGetProgramInfo(program, query->property, sizeof query->bytes,
                                           &query->bytes, NULL);
  default: {
    /* Asked for the names of no kernels, PoCL gives a byte that it never wrote, and NVIDIA's driver
     * crashes. Intel's runtime takes such a program for one that was not built. */
    size_t kernels = 0;
    cl_int status =
        lcl_api.clGetProgramInfo(program, CL_PROGRAM_NUM_KERNELS, sizeof kernels, &kernels, NULL);
    if (status == CL_SUCCESS && kernels > 0)
      return lcl_api.clGetProgramInfo(program, query->property, query->size, query->bytes, size);
    return status == CL_INVALID_PROGRAM_EXECUTABLE ? CL_SUCCESS : status;
  }
  }
}

size_t lcl_program_query(lua_State *L, const Handle *handle, cl_uint property, char *bytes,
                         size_t size) {
  Query query = {handle, property, bytes, size};
  lcl_attempt(L, handle->device,
              &(Request){.action = "query a program", .run = try_query, .data = &query});
  return query.size;
}
