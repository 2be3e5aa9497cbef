#include "runtime/wait.h"

#include "base/error.h"
#include "base/interrupt.h"
#include "runtime/context.h"

/* Hosts count in milliseconds, and each waking costs their loop a turn. */
double lcl_pause(double waited) {
  const double share = 1.0 / 16, shortest = 1e-3, longest = 20e-3, seconds = waited * share;
  return seconds < shortest ? shortest : seconds > longest ? longest : seconds;
}

void lcl_raise_timeout(lua_State *L, Context *context, double seconds) {
  Text in_flight = {0};
  lcl_queue_describe(&context->queue, &in_flight);
  lcl_raise(L, "timeout",
            "%s did not finish in %g s; %s. Wait again, or call dev:reset() to give the work up",
            context->device->name, seconds, in_flight.chars);
}

void lcl_wait(lua_State *L, Device *device, Ticket ticket, double seconds) {
  Context *context = device->context;
  lcl_context_check(L, context);
  lua_Integer generation = device->generation;
  double start = lcl_now();
  lcl_queue_submit(&context->queue, ticket);
  while (!lcl_queue_poll(&context->queue, ticket)) {
    lcl_context_check(L, context);
    context->overdue = ticket;
    double waited = lcl_now() - start;
    if (waited >= seconds)
      lcl_raise_timeout(L, context, seconds);
    lcl_nap_between_polls(waited);
    lcl_give_way_to_interrupt(L);
    if (device->generation != generation)
      lcl_invalid(L, "%s was reset during a wait for it", device->name);
  }
  lcl_context_check(L, context);
  lcl_pool_shed(&context->pool);
}

void lcl_drain(lua_State *L, Device *device, double seconds) {
  if (!device->context)
    return;
  Context *context = device->context;
  lcl_wait(L, device, context->queue.issued, seconds);
  /* Some drivers report a fault from clFinish alone. With nothing in flight it cannot block. */
  if (context->queue.retired == context->queue.issued)
    lcl_queue_check(&context->queue, "clFinish", lcl_api.clFinish(context->queue.handle));
  lcl_context_check(L, context);
}
