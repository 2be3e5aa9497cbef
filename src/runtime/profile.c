#include "runtime/profile.h"

#include "platform/opencl.h"

static ProfileRow *row_for(Profile *profile, const char *name, bool is_kernel) {
  ProfileRow *row = profile->rows;
  for (; row < profile->rows + profile->count; row++)
    if (row == profile->rows + PROFILE_MOST_ROWS ||
        (row->is_kernel == is_kernel && strcmp(row->name, name) == 0))
      return row;
  bool full = profile->count++ == PROFILE_MOST_ROWS;
  snprintf(row->name, sizeof row->name, "%s", full ? "(others)" : name);
  row->is_kernel = full || is_kernel;
  return row;
}

cl_int lcl_device_seconds(cl_event first, cl_event last, double tick, double *seconds) {
  cl_ulong start = 0, end = 0;
  cl_int status = lcl_api.clGetEventProfilingInfo(first, CL_PROFILING_COMMAND_START, sizeof start,
                                                  &start, NULL);
  if (status == CL_SUCCESS)
    status =
        lcl_api.clGetEventProfilingInfo(last, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
  if (status == CL_SUCCESS)
    *seconds = end > start ? (double)(end - start) * tick : 0;
  return status;
}

void lcl_profile_add(Profile *profile, const char *name, bool is_kernel, size_t bytes,
                     cl_event event) {
  if (!is_kernel && bytes == 0)
    return;
  ProfileRow *row = row_for(profile, name, is_kernel);
  row->calls++;
  row->bytes += (lua_Integer)bytes;
  double seconds = 0;
  lcl_device_seconds(event, event, profile->tick, &seconds);
  row->seconds += seconds;
}
