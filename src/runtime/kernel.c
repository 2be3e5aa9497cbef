#include "runtime/kernel.h"

#include "runtime/program.h"
#include "runtime/reclaim.h"

typedef struct {
  Resource resource;
  cl_kernel kernel;
  cl_program program; /* a reference of its own, to make another from */
  char name[];        /* after LCL_POCL_PREFIX */
} DriverKernel;

static cl_kernel create(const DriverKernel *own, cl_int *status) {
  cl_kernel kernel =
      lcl_api.clCreateKernel(own->program, own->name + strlen(LCL_POCL_PREFIX), status);
  return *status == CL_INVALID_KERNEL_NAME ? lcl_api.clCreateKernel(own->program, own->name, status)
                                           : kernel;
}

static void release(Context *context, Resource *resource) {
  (void)context;
  DriverKernel *own = (DriverKernel *)resource;
  if (own->kernel)
    lcl_api.clReleaseKernel(own->kernel);
  if (own->program)
    lcl_api.clReleaseProgram(own->program);
}

cl_kernel lcl_kernel_check(lua_State *L, const Kernel *kernel) {
  const char *absence = lcl_handle_absence(&kernel->handle);
  if (absence)
    lcl_invalid(L, "kernel %s %s", kernel->name.chars, absence);
  const DriverKernel *own = lcl_handle_check(L, &kernel->handle, "kernel");
  return own->kernel;
}

typedef struct {
  Kernel *kernel;
  const Handle *program;
  const char *name;
  cl_uint declared; /* the number of parameters, as the driver has it */
} Creation;

static cl_int read_limits(cl_kernel handle, const Device *device, Kernel *kernel) {
  cl_ulong local = 0;
  cl_int status =
      lcl_api.clGetKernelWorkGroupInfo(handle, device->id, CL_KERNEL_WORK_GROUP_SIZE,
                                       sizeof kernel->max_group, &kernel->max_group, NULL);
  if (status == CL_SUCCESS)
    status = lcl_api.clGetKernelWorkGroupInfo(handle, device->id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                              sizeof kernel->required_group, kernel->required_group,
                                              NULL);
  if (status == CL_SUCCESS)
    status = lcl_api.clGetKernelWorkGroupInfo(handle, device->id, CL_KERNEL_LOCAL_MEM_SIZE,
                                              sizeof local, &local, NULL);
  /* NVIDIA adds a few bytes of its own, which do not count against the device's limit. */
  kernel->local_memory = (size_t)(device->is_nvidia ? local & ~(cl_ulong)31 : local);
  return status;
}

static cl_int try_create(lua_State *L, Context *context, void *data) {
  Creation *creation = data;
  cl_program program = lcl_program_check(L, creation->program);
  size_t name_size = sizeof LCL_POCL_PREFIX + strlen(creation->name);
  DriverKernel *own = lcl_resource_new(&creation->kernel->handle, sizeof *own + name_size, release);
  if (!own)
    return CL_OUT_OF_HOST_MEMORY;
  snprintf(own->name, name_size, "%s%s", LCL_POCL_PREFIX, creation->name);
  cl_int status = lcl_api.clRetainProgram(program);
  if (status == CL_SUCCESS) {
    own->program = program;
    own->kernel = create(own, &status);
  }
  if (status == CL_SUCCESS)
    status = lcl_api.clGetKernelInfo(own->kernel, CL_KERNEL_NUM_ARGS, sizeof creation->declared,
                                     &creation->declared, NULL);
  if (status == CL_SUCCESS)
    status = read_limits(own->kernel, context->device, creation->kernel);
  if (status != CL_SUCCESS)
    lcl_resource_free(&creation->kernel->handle);
  return status;
}

cl_uint lcl_kernel_create(lua_State *L, Kernel *kernel, const Handle *program, const char *name) {
  Creation creation = {kernel, program, name, 0};
  kernel->name = lcl_phrase("%s", name);
  lcl_attempt(
      L, program->device,
      &(Request){.action = "create kernel", .subject = name, .run = try_create, .data = &creation});
  return creation.declared;
}

cl_int lcl_kernel_renew(Kernel *kernel) {
  DriverKernel *own = kernel->handle.target;
  cl_int status = CL_SUCCESS;
  cl_kernel fresh = create(own, &status);
  if (status != CL_SUCCESS)
    return status;
  lcl_api.clReleaseKernel(own->kernel);
  own->kernel = fresh;
  for (int position = 0; position < kernel->parameter_count; position++) {
    kernel->parameters[position].setting.size = 0;
    kernel->parameters[position].had_svm = false;
  }
  return CL_SUCCESS;
}

static cl_int try_declaration(lua_State *L, Context *context, void *data) {
  (void)context;
  Declaration *declaration = data;
  cl_kernel kernel = lcl_kernel_check(L, declaration->kernel);
  const struct {
    cl_kernel_arg_info property;
    size_t size;
    void *value;
  } queries[] = {
      {CL_KERNEL_ARG_ADDRESS_QUALIFIER, sizeof declaration->space, &declaration->space},
      {CL_KERNEL_ARG_ACCESS_QUALIFIER, sizeof declaration->access, &declaration->access},
      {CL_KERNEL_ARG_TYPE_QUALIFIER, sizeof declaration->qualifiers, &declaration->qualifiers},
      {CL_KERNEL_ARG_TYPE_NAME, sizeof declaration->type, declaration->type},
      {CL_KERNEL_ARG_NAME, sizeof declaration->name, declaration->name}};
  cl_int status = CL_SUCCESS;
  for (size_t i = 0; i < LCL_COUNT(queries) && status == CL_SUCCESS; i++)
    status = lcl_api.clGetKernelArgInfo(kernel, declaration->index, queries[i].property,
                                        queries[i].size, queries[i].value, NULL);
  return status;
}

void lcl_kernel_describe(lua_State *L, Declaration *declaration) {
  const Kernel *kernel = declaration->kernel;
  lcl_attempt(L, kernel->handle.device,
              &(Request){.action = "read the signature of kernel",
                         .subject = kernel->name.chars,
                         .run = try_declaration,
                         .data = declaration});
}
