/* What the loader lists. */
#ifndef LCL_SURVEY_H
#define LCL_SURVEY_H

#include "base/base.h"

enum { MOST_PLATFORMS = 32, MOST_DEVICES = 64, PLATFORM_NOT_FOUND = -1001 };

typedef struct {
  cl_platform_id id;
  char name[128];
  cl_int status;
  cl_uint count;
  cl_device_id devices[MOST_DEVICES];
} Platform;

typedef struct {
  const char *no_loader; /* why there is none, or NULL */
  cl_int status;
  cl_uint count;
  Platform platforms[MOST_PLATFORMS];
} Survey;

/* Loads the drivers. */
void lcl_take_survey(Survey *survey);

#endif
