/* How a Lua object refers to something that its device's context owns. */
#ifndef LCL_HANDLE_H
#define LCL_HANDLE_H

#include "context.h"

/* The first member of every buffer, program, kernel and event. */
typedef struct {
  Device *device;
  lua_Integer generation; /* of the context that owns `target` */
  void *target;           /* NULL before it is acquired and after it is freed */
} Handle;

enum { USER_VALUE_DEVICE = 1, USER_VALUE_OWN = 2 };

/* Pushes a zeroed object of class `type` that keeps the device at `device_index` alive. It is
 * made before its target, so that no error can leak the target. */
void *lcl_handle_new(lua_State *L, int device_index, const char *type, size_t size);

void lcl_handle_attach(Handle *handle, void *target);

/* Why the handle has no target ("was freed"), or NULL if it has one. */
const char *lcl_handle_absence(const Handle *handle);

/* The target, valid until Lua code next runs. Raises if it is gone or the device is lost. */
void *lcl_handle_check(lua_State *L, const Handle *handle, const char *noun);

/* Empties the handle. Returns the target if the caller must release it. */
void *lcl_handle_detach(Handle *handle);

/* Pushes "DESCRIPTION on DEVICE", and " (freed)" if it is. */
void lcl_handle_push_description(lua_State *L, const Handle *handle, const char *description);

/* The target of a program, a kernel or an event. */
typedef struct Resource {
  Link link;
  void (*release)(Context *context, struct Resource *resource);
} Resource;

/* Attaches a new zeroed resource of `size` bytes. Returns NULL if the host is out of memory. */
void *lcl_resource_new(Handle *handle, size_t size, void (*release)(Context *, Resource *));

void lcl_resource_destroy(Context *context, Resource *resource);

/* Destroys the handle's resource, if it still has one. */
void lcl_resource_free(Handle *handle);

#endif
