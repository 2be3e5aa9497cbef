/* Child processes, which may crash or hang. */
#ifndef LCL_CHILDREN_H
#define LCL_CHILDREN_H

#include "base/base.h"

typedef struct {
#ifdef _WIN32
  void *process, *output;
#else
  int process, output;
#endif
  int code;       /* with which it ended, or else: */
  char crash[64]; /* what ended it; empty if it ended by itself */
} Child;

/* Starts a program that is on the path, with no input, and with its two outputs as one. The list
 * ends in NULL. A failure sets errno. */
bool lcl_start_child(Child *child, const char *const *arguments);

/* Waits at most `seconds` for output. Returns how many bytes came. */
size_t lcl_read_child(Child *child, char *bytes, size_t most, double seconds);

/* Never waits. Once it has said true, `code` and `crash` are set, and it must not be asked again.
 */
bool lcl_child_has_ended(Child *child);

void lcl_kill_child(Child *child);

/* Lets go of it, whether or not it has ended. */
void lcl_close_child(Child *child);

#endif
