#include "binding/properties.h"

#include "base/error.h"
#include "binding/fields.h"
#include "platform/opencl.h"

enum { NVIDIA_VENDOR_ID = 0x10DE, NVIDIA_COMPUTE_CAPABILITY_MAJOR = 0x4000 };
enum { NON_UNIFORM_WORK_GROUP_SUPPORT = 0x1065 }; /* of OpenCL 3.0 */

/* Queries go on after a failure, and `status` keeps the first. */
typedef struct {
  lua_State *L;
  Device *device;
  cl_int status;
} Reader;

static void note(Reader *reader, cl_int status) {
  if (reader->status == CL_SUCCESS)
    reader->status = status;
}

/* Reads a property that is `size` bytes wide: 4 or 8. */
static size_t number(Reader *reader, cl_device_info property, size_t size) {
  union {
    cl_uint narrow;
    cl_ulong wide;
  } value = {.wide = 0};
  note(reader, lcl_api.clGetDeviceInfo(reader->device->id, property, size, &value, NULL));
  cl_ulong wide = size == sizeof value.narrow ? value.narrow : value.wide;
  return wide < SIZE_MAX ? (size_t)wide : SIZE_MAX;
}

static size_t set_number(Reader *reader, const char *key, cl_device_info property, size_t size) {
  size_t value = number(reader, property, size);
  lua_pushinteger(reader->L, (lua_Integer)value);
  lua_setfield(reader->L, -2, key);
  return value;
}

static bool set_flag(Reader *reader, const char *key, bool value) {
  lua_pushboolean(reader->L, value);
  lua_setfield(reader->L, -2, key);
  return value;
}

static cl_int query_string(const Device *device, cl_uint property, size_t size, char *chars,
                           size_t *needed) {
  return property == CL_PLATFORM_NAME
             ? lcl_api.clGetPlatformInfo(device->platform_id, property, size, chars, needed)
             : lcl_api.clGetDeviceInfo(device->id, property, size, chars, needed);
}

/* The result lives as long as the info table. Some drivers pad their names with spaces. */
static const char *set_string(Reader *reader, const char *key, cl_uint property) {
  size_t size = 0;
  note(reader, query_string(reader->device, property, 0, NULL, &size));
  char *chars = memset(lua_newuserdatauv(reader->L, size + 1, 0), 0, size + 1);
  if (size > 0)
    note(reader, query_string(reader->device, property, size, chars, NULL));
  chars += strspn(chars, " ");
  size_t length = strlen(chars);
  while (length > 0 && chars[length - 1] == ' ')
    length--;
  const char *value = lua_pushlstring(reader->L, chars, length);
  lua_setfield(reader->L, -3, key);
  lua_pop(reader->L, 1);
  return value;
}

/* 12 for "OpenCL 1.2 ...". */
static int version_number(const char *version) {
  if (strncmp(version, "OpenCL ", 7) != 0 || strlen(version) < 10)
    return 0;
  return (version[7] - '0') * 10 + (version[9] - '0');
}

static void read_identity(Reader *reader) {
  Device *device = reader->device;
  snprintf(device->name, sizeof device->name, "%s", set_string(reader, "name", CL_DEVICE_NAME));
  const char *platform = set_string(reader, "platform", CL_PLATFORM_NAME);
  const char *vendor = set_string(reader, "vendor", CL_DEVICE_VENDOR);
  const char *driver = set_string(reader, "driver", CL_DRIVER_VERSION);
  device->type = number(reader, CL_DEVICE_TYPE, sizeof(cl_device_type));
  device->has_sub_buffers =
      strcmp(platform, "Portable Computing Language") != 0 || strtol(driver, NULL, 10) < 7;
  device->maps_in_place =
      (device->type & CL_DEVICE_TYPE_CPU) &&
      (strcmp(platform, "Portable Computing Language") == 0 || strstr(platform, "Intel"));
  /* Apple's driver for its own GPUs counts the ticks of a 24 MHz clock, not nanoseconds. */
  device->tick = strcmp(platform, "Apple") == 0 && strcmp(vendor, "Apple") == 0 ? 1 / 24e6 : 1e-9;
  /* A simulator claims every type at once, and must not be taken for the best GPU. */
  lua_pushstring(reader->L, device->type & CL_DEVICE_TYPE_CPU   ? "cpu"
                            : device->type & CL_DEVICE_TYPE_GPU ? "gpu"
                                                                : "accelerator");
  lua_setfield(reader->L, -2, "type");
}

static void read_limits(Reader *reader) {
  Device *device = reader->device;
  const size_t narrow = sizeof(cl_uint), wide = sizeof(cl_ulong);
  set_number(reader, "compute_units", CL_DEVICE_MAX_COMPUTE_UNITS, narrow);
  set_number(reader, "clock_mhz", CL_DEVICE_MAX_CLOCK_FREQUENCY, narrow);
  set_number(reader, "address_bits", CL_DEVICE_ADDRESS_BITS, narrow);
  set_number(reader, "vector_width", CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT, narrow);
  device->total = set_number(reader, "memory", CL_DEVICE_GLOBAL_MEM_SIZE, wide);
  device->max_allocation = set_number(reader, "max_allocation", CL_DEVICE_MAX_MEM_ALLOC_SIZE, wide);
  device->max_constant =
      set_number(reader, "constant_memory", CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE, wide);
  device->local_memory = set_number(reader, "local_memory", CL_DEVICE_LOCAL_MEM_SIZE, wide);
  set_number(reader, "max_parameter_size", CL_DEVICE_MAX_PARAMETER_SIZE, sizeof(size_t));
  device->max_group =
      set_number(reader, "max_group_size", CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof(size_t));
  device->alignment = lcl_max(number(reader, CL_DEVICE_MEM_BASE_ADDR_ALIGN, narrow) / 8, 128);
  size_t shape[16] = {0}; /* a device may have more than three dimensions */
  note(reader, lcl_api.clGetDeviceInfo(device->id, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof shape,
                                       shape, NULL));
  memcpy(device->max_group_shape, shape, sizeof device->max_group_shape);
}

static void read_images(Reader *reader) {
  static const struct {
    const char *key;
    cl_device_info property;
  } limits[] = {{"image2d_max_width", CL_DEVICE_IMAGE2D_MAX_WIDTH},
                {"image2d_max_height", CL_DEVICE_IMAGE2D_MAX_HEIGHT},
                {"image3d_max_width", CL_DEVICE_IMAGE3D_MAX_WIDTH},
                {"image3d_max_height", CL_DEVICE_IMAGE3D_MAX_HEIGHT},
                {"image3d_max_depth", CL_DEVICE_IMAGE3D_MAX_DEPTH},
                {"image_max_layers", CL_DEVICE_IMAGE_MAX_ARRAY_SIZE}};
  if (!set_flag(reader, "images", number(reader, CL_DEVICE_IMAGE_SUPPORT, sizeof(cl_bool))))
    return;
  for (size_t i = 0; i < LCL_COUNT(limits); i++)
    set_number(reader, limits[i].key, limits[i].property, sizeof(size_t));
}

/* A driver that does not answer these only lacks them. */
static void read_later_features(const Reader *reader, int version, const char *extensions) {
  Reader lenient = *reader;
  Device *device = reader->device;
  device->has_uneven_groups =
      set_flag(&lenient, "non_uniform_groups",
               version >= 30 ? number(&lenient, NON_UNIFORM_WORK_GROUP_SUPPORT, sizeof(cl_bool))
                             : version >= 20);
  device->create_with_il = version >= 21 ? lcl_api.clCreateProgramWithIL : NULL;
  if (!device->create_with_il && strstr(extensions, "cl_khr_il_program"))
    *(void **)&device->create_with_il = lcl_api.clGetExtensionFunctionAddressForPlatform(
        device->platform_id, "clCreateProgramWithILKHR");
  if (device->create_with_il)
    set_string(&lenient, "il_versions", CL_DEVICE_IL_VERSION);
  else
    lcl_set_string(reader->L, "il_versions", "");
}

static void read_features(Reader *reader, int version) {
  Device *device = reader->device;
  const char *extensions = set_string(reader, "extensions", CL_DEVICE_EXTENSIONS);
  set_flag(reader, "float64", strstr(extensions, "cl_khr_fp64") != NULL);
  size_t float32 = number(reader, CL_DEVICE_SINGLE_FP_CONFIG, sizeof(cl_bitfield));
  set_flag(reader, "exact_division", float32 & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT);
  set_flag(reader, "subnormals", float32 & CL_FP_DENORM);
  device->shares_host_memory =
      set_flag(reader, "shares_host_memory",
               (device->type & CL_DEVICE_TYPE_CPU) ||
                   number(reader, CL_DEVICE_HOST_UNIFIED_MEMORY, sizeof(cl_bool)));
  device->has_svm = set_flag(reader, "svm",
                             version >= 20 && lcl_api.has_svm &&
                                 (number(reader, CL_DEVICE_SVM_CAPABILITIES, sizeof(cl_bitfield)) &
                                  CL_DEVICE_SVM_COARSE_GRAIN_BUFFER));
  /* Other drivers for NVIDIA's cards give its vendor id too, but lack this extension. */
  device->is_nvidia =
      set_number(reader, "vendor_id", CL_DEVICE_VENDOR_ID, sizeof(cl_uint)) == NVIDIA_VENDOR_ID &&
      strstr(extensions, "cl_nv_compiler_options");
  if (device->is_nvidia)
    set_number(reader, "nvidia_architecture", NVIDIA_COMPUTE_CAPABILITY_MAJOR, sizeof(cl_uint));
  read_images(reader);
  read_later_features(reader, version, extensions);
}

Phrase lcl_read_properties(lua_State *L, Device *device) {
  Reader reader = {L, device, CL_SUCCESS};
  lua_newtable(L);
  read_identity(&reader);
  int version = version_number(set_string(&reader, "version", CL_DEVICE_VERSION));
  read_limits(&reader);
  read_features(&reader, version);
  bool available = number(&reader, CL_DEVICE_AVAILABLE, sizeof(cl_bool));
  bool little_endian = number(&reader, CL_DEVICE_ENDIAN_LITTLE, sizeof(cl_bool));
  bool compiles = number(&reader, CL_DEVICE_COMPILER_AVAILABLE, sizeof(cl_bool));

  if (reader.status != CL_SUCCESS)
    return lcl_phrase("a query of its properties returned %s",
                      lcl_show_status(reader.status).chars);
  if (!little_endian)
    return lcl_phrase("it is big-endian");
  return lcl_phrase("%s", version < 12 ? "it is older than OpenCL 1.2"
                          : !available ? "the driver says that it is not available"
                          : !compiles  ? "its driver has no compiler"
                                       : "");
}
