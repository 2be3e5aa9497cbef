/* bench.driver: what a C program gets from the driver alone, on lunacl's own queue. */
#include "lunacl.h"

#include <lauxlib.h>

static void check(lua_State *L, cl_int status) {
  if (status != CL_SUCCESS)
    luaL_error(L, "OpenCL error %d", (int)status);
}

static cl_mem borrow(lua_State *L, int index, size_t *bytes) {
  cl_mem memory = lunacl_retain_memory(L, index, bytes);
  clReleaseMemObject(memory);
  return memory;
}

/* driver.kernel(device, source, name) returns a kernel that lasts as long as the process. */
static int driver_kernel(lua_State *L) {
  const char *source = luaL_checkstring(L, 2);
  cl_int status = CL_SUCCESS;
  cl_program program = clCreateProgramWithSource(lunacl_context(L, 1), 1, &source, NULL, &status);
  check(L, status);
  check(L, clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
  lua_pushlightuserdata(L, clCreateKernel(program, luaL_checkstring(L, 3), &status));
  clReleaseProgram(program);
  check(L, status);
  return 1;
}

/* driver.launch(device, kernel, x, y, count) launches kernel(x, y, 1.0f) over x, count times. */
static int driver_launch(lua_State *L) {
  cl_command_queue queue = lunacl_queue(L, 1);
  cl_kernel kernel = lua_touserdata(L, 2);
  size_t bytes = 0;
  cl_mem x = borrow(L, 3, &bytes), y = borrow(L, 4, NULL);
  size_t items = bytes / sizeof(float);
  for (lua_Integer left = luaL_checkinteger(L, 5); left > 0; left--) {
    check(L, clSetKernelArg(kernel, 0, sizeof x, &x));
    check(L, clSetKernelArg(kernel, 1, sizeof y, &y));
    check(L, clSetKernelArg(kernel, 2, sizeof(float), &(float){1}));
    check(L, clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
  }
  check(L, clFinish(queue));
  return 0;
}

/* driver.churn(device, bytes, count) creates, zeroes and releases that many buffers. */
static int driver_churn(lua_State *L) {
  cl_context context = lunacl_context(L, 1);
  cl_command_queue queue = lunacl_queue(L, 1);
  size_t bytes = (size_t)luaL_checkinteger(L, 2);
  for (lua_Integer left = luaL_checkinteger(L, 3); left > 0; left--) {
    cl_int status = CL_SUCCESS;
    cl_mem memory = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status);
    check(L, status);
    check(L, clEnqueueFillBuffer(queue, memory, &(int){0}, sizeof(int), 0, bytes, 0, NULL, NULL));
    check(L, clReleaseMemObject(memory));
  }
  check(L, clFinish(queue));
  return 0;
}

/* driver.write(device, buffer, string) and driver.read(device, buffer), with pageable memory. */
static int driver_write(lua_State *L) {
  size_t bytes = 0;
  const char *source = luaL_checklstring(L, 3, &bytes);
  check(L, clEnqueueWriteBuffer(lunacl_queue(L, 1), borrow(L, 2, NULL), CL_TRUE, 0, bytes, source,
                                0, NULL, NULL));
  return 0;
}

static int driver_read(lua_State *L) {
  size_t bytes = 0;
  cl_mem memory = borrow(L, 2, &bytes);
  cl_command_queue queue = lunacl_queue(L, 1);
  luaL_Buffer result;
  check(L, clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, bytes,
                               luaL_buffinitsize(L, &result, bytes), 0, NULL, NULL));
  luaL_pushresultsize(&result, bytes);
  return 1;
}

LUNACL_API int luaopen_bench_driver(lua_State *L) {
  static const luaL_Reg functions[] = {{"kernel", driver_kernel}, {"launch", driver_launch},
                                       {"churn", driver_churn},   {"write", driver_write},
                                       {"read", driver_read},     {NULL, NULL}};
  luaL_newlib(L, functions);
  return 1;
}
