/* Device time, added up by the name of the command. */
#ifndef LCL_PROFILE_H
#define LCL_PROFILE_H

#include "base/base.h"

enum { PROFILE_MOST_ROWS = 128, COMMAND_NAME_SIZE = 56 };

typedef struct {
  char name[COMMAND_NAME_SIZE];
  bool is_kernel;
  lua_Integer calls, bytes;
  double seconds;
} ProfileRow;

typedef struct {
  double tick; /* the device's */
  size_t count;
  ProfileRow rows[PROFILE_MOST_ROWS + 1]; /* the last takes all names beyond the others */
} Profile;

/* From the start of one ended command to the end of another. A failure leaves `seconds` alone. */
cl_int lcl_device_seconds(cl_event first, cl_event last, double tick, double *seconds);

/* Adds a command that has ended. */
void lcl_profile_add(Profile *profile, const char *name, bool is_kernel, size_t bytes,
                     cl_event event);

#endif
