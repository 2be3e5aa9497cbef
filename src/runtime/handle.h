/* How a Lua object refers to something that its device's context owns. */
#ifndef LCL_HANDLE_H
#define LCL_HANDLE_H

#include "runtime/context.h"

typedef struct {
  Device *device;
  lua_Integer generation; /* of the context that owns `target` */
  void *target;           /* NULL before it is acquired and after it is freed */
} Handle;

void lcl_handle_attach(Handle *handle, void *target);

/* Why the handle has no target ("was freed"), or NULL if it has one. */
const char *lcl_handle_absence(const Handle *handle);

/* The target, valid until Lua code next runs. Raises if it is gone or the device is lost. */
void *lcl_handle_check(lua_State *L, const Handle *handle, const char *noun);

/* Empties the handle. Returns the target if the caller must release it. */
void *lcl_handle_detach(Handle *handle);

/* Attaches a new zeroed resource of `size` bytes. Returns NULL if the host is out of memory. */
void *lcl_resource_new(Handle *handle, size_t size, void (*release)(Context *, Resource *));

/* Destroys the handle's resource, if it still has one. */
void lcl_resource_free(Handle *handle);

#endif
