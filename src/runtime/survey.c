#include "runtime/survey.h"

#include "platform/opencl.h"
#include "platform/process.h"

static void take_survey(void *data) {
  Survey *survey = data;
  if ((survey->no_loader = lcl_load_opencl()))
    return;
  cl_platform_id ids[MOST_PLATFORMS];
  survey->status = lcl_api.clGetPlatformIDs(MOST_PLATFORMS, ids, &survey->count);
  survey->count = survey->status == CL_SUCCESS ? lcl_min(survey->count, MOST_PLATFORMS) : 0;
  for (cl_uint i = 0; i < survey->count; i++) {
    Platform *platform = &survey->platforms[i];
    platform->id = ids[i];
    if (lcl_api.clGetPlatformInfo(ids[i], CL_PLATFORM_NAME, sizeof platform->name, platform->name,
                                  NULL))
      snprintf(platform->name, sizeof platform->name, "platform %u", i + 1);
    platform->status = lcl_api.clGetDeviceIDs(ids[i], CL_DEVICE_TYPE_ALL, MOST_DEVICES,
                                              platform->devices, &platform->count);
    platform->count = platform->status == CL_SUCCESS ? lcl_min(platform->count, MOST_DEVICES) : 0;
  }
}

void lcl_take_survey(Survey *survey) {
  lcl_process_load_drivers(take_survey, survey);
}
