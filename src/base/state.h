/* What the core keeps for each lua_State. */
#ifndef LCL_STATE_H
#define LCL_STATE_H

#include "base/base.h"

#include <limits.h>

typedef struct Recorder Recorder;

typedef struct {
  size_t ceiling;      /* the host's memory limit for each device, which scripts cannot raise */
  unsigned devices;    /* how many have been found */
  uint64_t clock;      /* moves on with each write, allocation and tape, which it tells apart */
  uint64_t operations; /* how many have been defined */
  Recorder *recorder;
  bool closing;                /* lua_close has finalized the state; nothing new may be acquired */
  char library[LCL_PATH_SIZE]; /* how the chunk names of lunacl's own Lua files start */
} State;

/* The State, made on first use. It lives until lua_close returns. */
State *lcl_state(lua_State *L);

/* Pushes the table of the state's device objects, keyed by cl_device_id. */
void lcl_state_push_devices(lua_State *L);

#endif
