#include "kernel.h"

#include "arguments.h"
#include "class.h"
#include "error.h"
#include "launch.h"
#include "program.h"
#include "reclaim.h"

typedef struct {
  Resource resource;
  cl_kernel kernel;
} DriverKernel;

static void release(Context *context, Resource *resource) {
  (void)context;
  DriverKernel *own = (DriverKernel *)resource;
  if (own->kernel)
    clReleaseKernel(own->kernel);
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
  cl_int status = clGetKernelWorkGroupInfo(handle, device->id, CL_KERNEL_WORK_GROUP_SIZE,
                                           sizeof kernel->max_group, &kernel->max_group, NULL);
  if (status == CL_SUCCESS)
    status = clGetKernelWorkGroupInfo(handle, device->id, CL_KERNEL_COMPILE_WORK_GROUP_SIZE,
                                      sizeof kernel->required_group, kernel->required_group, NULL);
  if (status == CL_SUCCESS)
    status = clGetKernelWorkGroupInfo(handle, device->id, CL_KERNEL_LOCAL_MEM_SIZE, sizeof local,
                                      &local, NULL);
  /* NVIDIA adds a few bytes of its own, which do not count against the device's limit. */
  kernel->local_memory = (size_t)(device->is_nvidia ? local & ~(cl_ulong)31 : local);
  return status;
}

static cl_int try_create(lua_State *L, Context *context, void *data) {
  Creation *creation = data;
  cl_program program = lcl_program_check(L, creation->program);
  DriverKernel *own = lcl_resource_new(&creation->kernel->handle, sizeof *own, release);
  if (!own)
    return CL_OUT_OF_HOST_MEMORY;
  cl_int status = CL_SUCCESS;
  own->kernel = clCreateKernel(program, creation->name, &status);
  if (status == CL_SUCCESS)
    status = clGetKernelInfo(own->kernel, CL_KERNEL_NUM_ARGS, sizeof creation->declared,
                             &creation->declared, NULL);
  if (status == CL_SUCCESS)
    status = read_limits(own->kernel, context->device, creation->kernel);
  if (status != CL_SUCCESS)
    lcl_resource_free(&creation->kernel->handle);
  return status;
}

/* Pushes the kernel named at index 2, of the program at index 1. */
static Creation push_kernel(lua_State *L, int parameter_count) {
  Creation creation = {.program = lcl_check_self(L, LCL_PROGRAM), .name = luaL_checkstring(L, 2)};
  lua_getiuservalue(L, 1, USER_VALUE_DEVICE);
  creation.kernel =
      lcl_handle_new(L, -1, LCL_KERNEL, sizeof(Kernel) + parameter_count * sizeof(Parameter));
  creation.kernel->name = lcl_phrase("%s", creation.name);
  lcl_attempt(L, creation.program->device,
              &(Request){.action = "create kernel",
                         .subject = creation.name,
                         .run = try_create,
                         .data = &creation});
  return creation;
}

static size_t size_field(lua_State *L, const char *key) {
  lua_getfield(L, -1, key);
  size_t value = (size_t)lua_tointeger(L, -1);
  lua_pop(L, 1);
  return value;
}

/* From the table on top, as lunacl.signature makes it. */
static Parameter check_parameter(lua_State *L) {
  static const char *const kinds[] = {"global", "constant", "local", "value", "unsupported", NULL};
  Parameter parameter = {.width = size_field(L, "width"), .size = size_field(L, "size")};
  lua_getfield(L, -1, "kind");
  parameter.kind = (ParameterKind)luaL_checkoption(L, -1, NULL, kinds);
  lua_getfield(L, -2, "declaration");
  parameter.declaration = lcl_phrase("%s", luaL_checkstring(L, -1));
  parameter.writable = parameter.kind == PARAMETER_GLOBAL &&
                       strncmp(parameter.declaration.chars, "global const ", 13) != 0;
  if (lua_getfield(L, -3, "dtype") != LUA_TNIL) {
    parameter.dtype = lcl_check_dtype(L, -1);
    luaL_argcheck(L, parameter.width >= 1 && parameter.width <= 16, 3, "bad vector width");
    parameter.size = parameter.dtype->size * (parameter.width == 3 ? 4 : parameter.width);
  }
  lua_getfield(L, -4, "half");
  parameter.is_half = lua_toboolean(L, -1);
  lua_pop(L, 4);
  return parameter;
}

/* core.kernel(program, name, parameters) */
static int core_kernel(lua_State *L) {
  luaL_checktype(L, 3, LUA_TTABLE);
  int count = (int)lua_rawlen(L, 3);
  Creation creation = push_kernel(L, count);
  luaL_argcheck(L, creation.declared == (cl_uint)count, 3, "not the kernel's own signature");
  for (Kernel *kernel = creation.kernel; kernel->parameter_count < count; lua_pop(L, 1)) {
    lua_rawgeti(L, 3, kernel->parameter_count + 1);
    kernel->parameters[kernel->parameter_count] = check_parameter(L);
    kernel->parameter_count++;
  }
  return 1;
}

typedef struct {
  const Kernel *kernel;
  cl_uint index;
  cl_kernel_arg_address_qualifier space;
  cl_kernel_arg_access_qualifier access;
  cl_kernel_arg_type_qualifier qualifiers;
  char type[1024], name[1024];
} Declaration;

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
    status = clGetKernelArgInfo(kernel, declaration->index, queries[i].property, queries[i].size,
                                queries[i].value, NULL);
  return status;
}

static void set_string(lua_State *L, const char *key, const char *value) {
  lua_pushstring(L, value);
  lua_setfield(L, -2, key);
}

/* core.declarations(program, name) returns a list of {space, type, name, const, opaque}. */
static int core_declarations(lua_State *L) {
  Creation creation = push_kernel(L, 0);
  lua_toclose(L, -1);
  lua_createtable(L, (int)creation.declared, 0);
  for (cl_uint index = 0; index < creation.declared; index++) {
    Declaration declaration = {.kernel = creation.kernel, .index = index};
    lcl_attempt(L, creation.program->device,
                &(Request){.action = "read the signature of kernel",
                           .subject = creation.name,
                           .run = try_declaration,
                           .data = &declaration});
    lua_createtable(L, 0, 5);
    set_string(L, "space",
               declaration.space == CL_KERNEL_ARG_ADDRESS_GLOBAL     ? "global"
               : declaration.space == CL_KERNEL_ARG_ADDRESS_CONSTANT ? "constant"
               : declaration.space == CL_KERNEL_ARG_ADDRESS_LOCAL    ? "local"
                                                                     : "private");
    set_string(L, "type", declaration.type);
    set_string(L, "name", declaration.name);
    lua_pushboolean(L, (declaration.qualifiers & CL_KERNEL_ARG_TYPE_CONST) != 0);
    lua_setfield(L, -2, "const");
    lua_pushboolean(L, declaration.access != CL_KERNEL_ARG_ACCESS_NONE ||
                           (declaration.qualifiers & CL_KERNEL_ARG_TYPE_PIPE));
    lua_setfield(L, -2, "opaque");
    lua_rawseti(L, -2, index + 1);
  }
  return 1;
}

/* core.outline(program, name) returns what a driver tells of any kernel: how many parameters it
 * has, and the three extents of the group that it requires. */
static int core_outline(lua_State *L) {
  Creation creation = push_kernel(L, 0);
  lua_toclose(L, -1);
  lua_pushinteger(L, creation.declared);
  for (int axis = 0; axis < 3; axis++)
    lua_pushinteger(L, (lua_Integer)creation.kernel->required_group[axis]);
  return 4;
}

static int kernel_close(lua_State *L) {
  lcl_resource_free(lcl_check_self(L, LCL_KERNEL));
  return 0;
}

static int kernel_free(lua_State *L) {
  lcl_check_arity(L, 1, "kernel:free()");
  return kernel_close(L);
}

static int kernel_tostring(lua_State *L) {
  const Kernel *kernel = lcl_check_self(L, LCL_KERNEL);
  Text signature = {0};
  lcl_text_add(&signature, "kernel %s(", kernel->name.chars);
  for (int i = 0; i < kernel->parameter_count; i++)
    lcl_text_add(&signature, "%s%s", i ? ", " : "", kernel->parameters[i].declaration.chars);
  lcl_text_add(&signature, ")");
  lcl_handle_push_description(L, &kernel->handle, signature.chars);
  return 1;
}

static bool kernel_field(lua_State *L, const char *name) {
  const Kernel *kernel = lcl_check_self(L, LCL_KERNEL);
  if (strcmp(name, "name") == 0)
    lua_pushstring(L, kernel->name.chars);
  else if (strcmp(name, "device") == 0)
    lua_getiuservalue(L, 1, USER_VALUE_DEVICE);
  else if (strcmp(name, "max_group_size") == 0)
    lua_pushinteger(L, (lua_Integer)kernel->max_group);
  else if (strcmp(name, "local_memory") == 0)
    lua_pushinteger(L, (lua_Integer)kernel->local_memory);
  else
    return false;
  return true;
}

void lcl_open_kernel(lua_State *L) {
  static const luaL_Reg metamethods[] = {{"__gc", kernel_close},
                                         {"__close", kernel_close},
                                         {"__call", lcl_kernel_call},
                                         {"__tostring", kernel_tostring},
                                         {NULL, NULL}};
  static const luaL_Reg methods[] = {
      {"start", lcl_kernel_start}, {"free", kernel_free}, {NULL, NULL}};
  static const Class definition = {LCL_KERNEL, metamethods, methods, kernel_field};
  static const luaL_Reg functions[] = {{"kernel", core_kernel},
                                       {"declarations", core_declarations},
                                       {"outline", core_outline},
                                       {NULL, NULL}};
  lcl_define_class(L, &definition);
  luaL_setfuncs(L, functions, 0);
}
