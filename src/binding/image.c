/* The classes of images and samplers, and the calls from which lunacl.images makes them. The user
 * value of each is its description. */
#include "binding/image.h"

#include "binding/arguments.h"
#include "binding/array_fields.h"
#include "binding/elements.h"
#include "binding/object.h"
#include "binding/parts.h"
#include "binding/pending.h"
#include "runtime/image.h"

/* In the order of their codes. */
static const char *const type_names[] = {"image2d", "image3d", "image2d_array", "image1d",
                                         "image1d_array"};

cl_mem_object_type lcl_image_type_named(const char *name) {
  for (cl_uint i = 0; i < LCL_COUNT(type_names); i++)
    if (strcmp(type_names[i], name) == 0)
      return CL_MEM_OBJECT_IMAGE2D + i;
  return 0;
}

const char *lcl_image_type_name(cl_mem_object_type type) {
  return type_names[type - CL_MEM_OBJECT_IMAGE2D];
}

static cl_mem_object_type check_type(lua_State *L, int index) {
  cl_mem_object_type type = lcl_image_type_named(luaL_checkstring(L, index));
  luaL_argcheck(L, type, index, "not a type of image");
  return type;
}

/* core.image_formats(device, type) returns a list of {order, channel type}, as OpenCL's codes. */
static int core_image_formats(lua_State *L) {
  cl_image_format formats[MOST_IMAGE_FORMATS];
  cl_uint count = lcl_image_formats(L, lcl_check_device(L), check_type(L, 2), formats);
  lua_createtable(L, (int)count, 0);
  for (cl_uint i = 0; i < count; i++) {
    lua_createtable(L, 2, 0);
    lua_pushinteger(L, formats[i].image_channel_order);
    lua_rawseti(L, -2, 1);
    lua_pushinteger(L, formats[i].image_channel_data_type);
    lua_rawseti(L, -2, 2);
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

static void describe(lua_State *L, int index) {
  luaL_checkstring(L, index);
  lua_pushvalue(L, index);
  lua_setiuservalue(L, -2, USER_VALUE_OWN);
}

/* core.image(device, type, order, channel type, dtype, shape, description) has whatever its memory
 * held. The shape ends in the elements of a pixel. */
static int core_image(lua_State *L) {
  lcl_check_device(L);
  ImageForm form = {{(cl_uint)luaL_checkinteger(L, 3), (cl_uint)luaL_checkinteger(L, 4)},
                    check_type(L, 2),
                    {1, 1, 1}};
  Layout layout = lcl_check_layout(L, 6, lcl_check_dtype(L, 5));
  luaL_argcheck(L, layout.rank >= 2 && layout.rank <= 4 && layout.count > 0, 6, "not an image's");
  for (int axis = 0; axis < layout.rank - 1; axis++)
    form.extents[axis] = layout.shape[layout.rank - 2 - axis];
  Buffer *image = lcl_push_bare(L, 1, LCL_IMAGE, &layout);
  describe(L, 7);
  lcl_storage_allocate_image(L, &image->own, &layout, &form);
  return 1;
}

static const Array *check_image(lua_State *L) {
  return &((const Buffer *)lcl_check_self(L, LCL_IMAGE))->array;
}

/* core.fill_image(image, colour) takes the colour as 16 bytes. It returns false, and does nothing,
 * if the driver's fills are not known to be right. */
static int core_fill_image(lua_State *L) {
  size_t length = 0;
  const char *bytes = luaL_checklstring(L, 2, &length);
  cl_uint4 colour;
  luaL_argcheck(L, length == sizeof colour, 2, "not a colour");
  const Array *image = check_image(L);
  bool can_fill = lcl_array_device(image)->fills == FILLS_RIGHT;
  if (can_fill)
    lcl_image_fill(L, image, memcpy(&colour, bytes, sizeof colour));
  lua_pushboolean(L, can_fill);
  return 1;
}

/* core.copy_image(image, skipped, buffer, to_image): see lcl_image_copy. It returns false for a
 * buffer that the driver cannot copy in place. */
static int core_copy_image(lua_State *L) {
  const Array *image = check_image(L);
  const Buffer *pinned = luaL_testudata(L, 3, LCL_PINNED_ARRAY);
  const Array *buffer =
      &(pinned ? pinned : (const Buffer *)luaL_checkudata(L, 3, LCL_BUFFER))->array;
  lcl_settle(L, 3, !lua_toboolean(L, 4));
  const size_t skipped = (size_t)luaL_checkinteger(L, 2), extent = image->layout.shape[0];
  const size_t slab = image->layout.bytes / extent, bytes = buffer->layout.bytes;
  luaL_argcheck(
      L, bytes > 0 && bytes % slab == 0 && skipped < extent && bytes / slab <= extent - skipped, 3,
      "not a part of the image");
  /* Some drivers want an offset that is a whole number of pixels. */
  const size_t pixel = image->layout.shape[image->layout.rank - 1] * image->layout.dtype->size;
  bool is_plain =
      buffer->contiguous && buffer->offset % pixel == 0 && !lcl_array_block(L, buffer)->svm;
  if (is_plain)
    lcl_image_copy(L, image, skipped, buffer, lua_toboolean(L, 4));
  lua_pushboolean(L, is_plain);
  return 1;
}

/* core.sampler(device, normalized, address, filter, description) */
static int core_sampler(lua_State *L) {
  static const char *const addresses[] = {"none",   "clamp_to_edge",   "clamp",
                                          "repeat", "mirrored_repeat", NULL};
  static const char *const filters[] = {"nearest", "linear", NULL};
  lcl_check_device(L);
  Sampling sampling = {lua_toboolean(L, 2),
                       CL_ADDRESS_NONE + luaL_checkoption(L, 3, NULL, addresses),
                       CL_FILTER_NEAREST + luaL_checkoption(L, 4, NULL, filters)};
  Handle *handle = lcl_handle_new(L, 1, LCL_SAMPLER, sizeof *handle);
  describe(L, 5);
  lcl_sampler_attach(L, handle, &sampling);
  return 1;
}

static int image_close(lua_State *L) {
  lcl_buffer_free(lcl_check_self(L, LCL_IMAGE));
  return 0;
}

static int image_free(lua_State *L) {
  lcl_check_arity(L, 1, "image:free()");
  return image_close(L);
}

static int sampler_close(lua_State *L) {
  lcl_handle_detach(lcl_check_self(L, LCL_SAMPLER));
  return 0;
}

static int sampler_free(lua_State *L) {
  lcl_check_arity(L, 1, "sampler:free()");
  return sampler_close(L);
}

static int show(lua_State *L, const Handle *handle) {
  lua_getiuservalue(L, 1, USER_VALUE_OWN);
  lcl_handle_push_description(L, handle, lua_tostring(L, -1));
  return 1;
}

static int image_tostring(lua_State *L) {
  return show(L, lcl_check_self(L, LCL_IMAGE));
}

static int sampler_tostring(lua_State *L) {
  return show(L, lcl_check_self(L, LCL_SAMPLER));
}

/* Its shape is in Lua, without the channels. */
bool lcl_image_field(lua_State *L, const char *name) {
  return strcmp(name, "shape") != 0 && lcl_array_field(L, check_image(L), name);
}

bool lcl_sampler_field(lua_State *L, const char *name) {
  const Handle *handle = lcl_check_self(L, LCL_SAMPLER);
  if (strcmp(name, "device") == 0)
    lua_getiuservalue(L, 1, USER_VALUE_DEVICE);
  else if (strcmp(name, "freed") == 0)
    lua_pushboolean(L, lcl_handle_absence(handle) != NULL);
  else
    return false;
  return true;
}

const luaL_Reg lcl_image_metamethods[] = {
    {"__gc", image_close}, {"__close", image_close}, {"__tostring", image_tostring}, {NULL, NULL}};

const luaL_Reg lcl_image_methods[] = {{"free", image_free}, {NULL, NULL}};

const luaL_Reg lcl_sampler_metamethods[] = {{"__gc", sampler_close},
                                            {"__close", sampler_close},
                                            {"__tostring", sampler_tostring},
                                            {NULL, NULL}};

const luaL_Reg lcl_sampler_methods[] = {{"free", sampler_free}, {NULL, NULL}};

const luaL_Reg lcl_image_functions[] = {{"image_formats", core_image_formats},
                                        {"image", core_image},
                                        {"fill_image", core_fill_image},
                                        {"copy_image", core_copy_image},
                                        {"sampler", core_sampler},
                                        {NULL, NULL}};
