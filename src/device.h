/* The device object. There is one for each device in each lua_State. */
#ifndef LCL_DEVICE_H
#define LCL_DEVICE_H

#include "collector.h"
#include "state.h"

#define LCL_DEVICE "lunacl.Device"

enum { DEVICE_NAME_SIZE = 256, DEVICE_USER_VALUE_INFO = 1 };

struct Device {
  State *state;
  cl_platform_id platform_id;
  cl_device_id id;
  int index; /* in cl.devices() */

  char name[DEVICE_NAME_SIZE];
  cl_device_type type;
  size_t total, max_allocation, max_constant, local_memory, max_group, max_group_shape[3];
  size_t alignment; /* in bytes, of the parts of a buffer that a kernel can be given */
  bool shares_host_memory, has_svm, is_nvidia;

  Context *context;       /* NULL before the first use, and after a reset */
  lua_Integer generation; /* counts the contexts that were closed */
  bool finalized;

  size_t limit; /* 0 until lcl_limit first needs it */
  size_t peak;
  double timeout; /* for waits that are given none */
  lua_Integer retries;
  Collector collector;
};

Device *lcl_check_device(lua_State *L);

/* The bytes in the device's live buffers and unclaimed reads. */
size_t lcl_used(const Device *device);

void lcl_open_device(lua_State *L);

#endif
