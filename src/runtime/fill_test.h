/* The known-answer test of the driver's fills, which have left garbage on Apple silicon. */
#ifndef LCL_FILL_TEST_H
#define LCL_FILL_TEST_H

#include "runtime/device.h"
#include "runtime/queue.h"

enum { FILL_SAMPLE_BYTES = 4096 };

/* Sets the device's `fills`, on a new queue, unless the test cannot be run or does not end soon.
 * `sample` must live as long as the queue. Returns success, or the driver's shortage. */
cl_int lcl_test_fills(Device *device, cl_context context, Queue *queue,
                      unsigned char sample[FILL_SAMPLE_BYTES]);

#endif
