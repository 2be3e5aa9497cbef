/* Who holds the memory. */
#ifndef LCL_REPORT_H
#define LCL_REPORT_H

#include "base/text.h"

/* Adds lines that list the device's largest live buffers and where each was made. */
void lcl_report_largest(const Device *device, Text *text);

#endif
