/* The event object: queued work that can be polled, awaited and timed. */
#ifndef LCL_EVENT_H
#define LCL_EVENT_H

#include "handle.h"

#define LCL_EVENT "lunacl.Event"

typedef struct {
  Resource resource;
  cl_event first, last; /* of the commands that it stands for */
  Ticket ticket;        /* of the last */
  Link chunks;          /* that a read is filling */
  size_t result_bytes;  /* of a started read, until they are claimed */
  size_t charge;        /* to the pool, for those */
} Event;

/* Pushes an event that stands for nothing yet. */
Handle *lcl_event_new(lua_State *L, int device_index);

/* For a try: the handle's Event, made if it has none. NULL if the host is out of memory. */
Event *lcl_event_open(Handle *handle);

/* Makes the event stand for the command just enqueued too, which was `awaited`, and starts it. */
void lcl_event_include_last(lua_State *L, Handle *handle);

/* Waits for the event's first chunk, copies it out and returns its length. */
size_t lcl_event_take_chunk(lua_State *L, Handle *handle, char *destination, double seconds);

/* Also adds event to the device class. */
void lcl_open_event(lua_State *L);

#endif
