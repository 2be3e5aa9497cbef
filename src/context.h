/* A device's OpenCL context, with everything that was made in it.
 *
 * The context owns every driver object; a Lua object only holds a Handle to one. So finalizers
 * may run in any order, or not at all, and closing the context still releases everything. */
#ifndef LCL_CONTEXT_H
#define LCL_CONTEXT_H

#include "device.h"
#include "pool.h"
#include "queue.h"
#include "staging.h"

struct Context {
  Device *device; /* NULL once the context is being closed */
  cl_context handle;
  Queue queue;
  Pool pool;
  Staging staging;
  cl_kernel far_fill; /* NULL until it is needed */
  Link resources;     /* of programs, kernels and events */
  Ticket awaited;     /* see lcl_busy */
  Ticket overdue;     /* the last one that a caller had to wait for */
};

/* The device's context, opened on first use. Raises if the device is lost. */
Context *lcl_context(lua_State *L, Device *device);

/* Raises `device_lost` if the context cannot be used. */
void lcl_context_check(lua_State *L, const Context *context);

/* Detaches the device's context, if any, and releases it once its work has ended. Waits a
 * bounded time for that, at most `seconds`; a thread of its own does the rest. Never raises. */
void lcl_context_close(Device *device, double seconds);

#endif
