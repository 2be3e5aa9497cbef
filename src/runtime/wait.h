/* Waiting for the device: with a time-out, asleep, and open to Ctrl-C. */
#ifndef LCL_WAIT_H
#define LCL_WAIT_H

#include "runtime/queue.h"

/* Returns once `ticket` is retired, with the device's context still the same. Raises
 * `device_lost`, `timeout`, or an interrupt. A debug hook may have run and freed objects. */
void lcl_wait(lua_State *L, Device *device, Ticket ticket, double seconds);

/* How long to ask the host application to sleep, after `waited` seconds. */
double lcl_pause(double waited);

/* Waits for all queued work, if the device has a context. */
void lcl_drain(lua_State *L, Device *device, double seconds);

_Noreturn void lcl_raise_timeout(lua_State *L, Context *context, double seconds);

#endif
