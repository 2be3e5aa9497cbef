#include "runtime/handle.h"

#include "base/error.h"
#include "platform/process.h"

void lcl_handle_attach(Handle *handle, void *target) {
  handle->generation = handle->device->generation;
  handle->target = target;
}

const char *lcl_handle_absence(const Handle *handle) {
  if (!handle->target)
    return "was freed";
  if (handle->generation == handle->device->generation)
    return NULL;
  return handle->device->finalized ? "was freed with its device" : "was freed by dev:reset()";
}

void *lcl_handle_check(lua_State *L, const Handle *handle, const char *noun) {
  const char *absence = lcl_handle_absence(handle);
  if (absence)
    lcl_invalid(L, "the %s %s", noun, absence);
  lcl_context_check(L, handle->device->context);
  return handle->target;
}

void *lcl_handle_detach(Handle *handle) {
  void *target = lcl_handle_absence(handle) || lcl_process_forked() ? NULL : handle->target;
  handle->target = NULL;
  return target;
}

void *lcl_resource_new(Handle *handle, size_t size, void (*release)(Context *, Resource *)) {
  Resource *resource = calloc(1, size);
  if (!resource)
    return NULL;
  resource->release = release;
  lcl_list_append(&handle->device->context->resources, &resource->link);
  lcl_handle_attach(handle, resource);
  return resource;
}

void lcl_resource_free(Handle *handle) {
  Resource *resource = lcl_handle_detach(handle);
  if (resource)
    lcl_resource_destroy(handle->device->context, resource);
}
