/* bench.clblast: CLBlast's Convgemm on lunacl's own queue. */
#include "lunacl.h"

#include <clblast_c.h>
#include <lauxlib.h>

/* convolve(device, x, w, y, batch, channels, side, outputs, filter, stride, padding) */
static int convolve(lua_State *L) {
  cl_command_queue queue = lunacl_queue(L, 1);
  cl_mem buffers[3];
  for (int i = 0; i < 3; i++) {
    buffers[i] = lunacl_retain_memory(L, 2 + i, NULL);
    clReleaseMemObject(buffers[i]);
  }
  enum { BATCH, CHANNELS, SIDE, OUTPUTS, FILTER, STRIDE, PADDING, COUNT };
  size_t size[COUNT];
  for (int i = 0; i < COUNT; i++)
    size[i] = (size_t)luaL_checkinteger(L, 5 + i);
  CLBlastStatusCode status = CLBlastSconvgemm(
      CLBlastKernelModeCrossCorrelation, size[CHANNELS], size[SIDE], size[SIDE], size[FILTER],
      size[FILTER], size[PADDING], size[PADDING], size[STRIDE], size[STRIDE], 1, 1, size[OUTPUTS],
      size[BATCH], buffers[0], 0, buffers[1], 0, buffers[2], 0, &queue, NULL);
  return status == CLBlastSuccess ? 0 : luaL_error(L, "CLBlast error %d", (int)status);
}

LUNACL_API int luaopen_bench_clblast(lua_State *L) {
  lua_pushcfunction(L, convolve);
  return 1;
}
