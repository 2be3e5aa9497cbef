/* Posing as a particular card. With `gpu` set too, the device gets a GPU's kernels and limits. */
#include "faults.h"

#include <string.h>

static cl_icd_dispatch below;

OWN_SETTING(rtx_3080)
OWN_SETTING(intel_igpu) /* which counts each execution unit as a compute unit */
OWN_SETTING(small_radeon)

typedef struct {
  const long *setting;
  const char *name, *vendor;
  cl_uint vendor_id, compute_units, clock_mhz, nvidia_architecture;
} Card;

static const Card cards[] = {
    {&rtx_3080, "NVIDIA GeForce RTX 3080", "NVIDIA Corporation", 0x10DE, 68, 1710, 8},
    {&intel_igpu, "Intel(R) UHD Graphics 620", "Intel(R) Corporation", 0x8086, 24, 1100, 0},
    {&small_radeon, "gfx803", "Advanced Micro Devices, Inc.", 0x1002, 8, 1183, 0},
};

static cl_int answer(const void *bytes, size_t length, size_t size, void *value, size_t *needed) {
  if (needed)
    *needed = length;
  if (value && size < length)
    return CL_INVALID_VALUE;
  if (value)
    memcpy(value, bytes, length);
  return CL_SUCCESS;
}

#define ANSWER_TEXT(text) answer(text, strlen(text) + 1, size, value, needed)
#define ANSWER_NUMBER(number) answer(&(number), sizeof(number), size, value, needed)

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t size, void *value,
                              size_t *needed) {
  for (const Card *card = cards; card < cards + sizeof cards / sizeof *cards; card++) {
    switch (*card->setting ? name : 0) {
    case CL_DEVICE_NAME:
      return ANSWER_TEXT(card->name);
    case CL_DEVICE_VENDOR:
      return ANSWER_TEXT(card->vendor);
    case CL_DEVICE_VENDOR_ID:
      return ANSWER_NUMBER(card->vendor_id);
    case CL_DEVICE_MAX_COMPUTE_UNITS:
      return ANSWER_NUMBER(card->compute_units);
    case CL_DEVICE_MAX_CLOCK_FREQUENCY:
      return ANSWER_NUMBER(card->clock_mhz);
    case CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV:
      return ANSWER_NUMBER(card->nvidia_architecture);
    case CL_DEVICE_EXTENSIONS:
      if (card->nvidia_architecture)
        return ANSWER_TEXT("cl_khr_fp64 cl_nv_compiler_options");
      break;
    default:
      break;
    }
  }
  return below.clGetDeviceInfo(device, name, size, value, needed);
}

OWN_CALLS(layer) {
  layer->clGetDeviceInfo = get_device_info;
}
