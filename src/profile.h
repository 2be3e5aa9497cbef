/* Device time, added up by the name of the command. */
#ifndef LCL_PROFILE_H
#define LCL_PROFILE_H

#include "queue.h"

/* From the start of one ended command to the end of another. A failure leaves `seconds` alone. */
cl_int lcl_device_seconds(cl_event first, cl_event last, double *seconds);

/* Adds a command that has ended. */
void lcl_profile_add(Profile *profile, const Command *command);

/* Adds start_profile and stop_profile to the table on top. */
void lcl_open_profile(lua_State *L);

#endif
