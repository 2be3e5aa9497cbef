/* A plan in the form in which the core runs it. */
#ifndef LCL_REPLAY_H
#define LCL_REPLAY_H

#include "base/base.h"

/* Runs the replay at `index` on the operands from `first` on, which are on top. Pushes its results
 * and returns how many they are. The caller must return them, which frees the workspaces. */
int lcl_replay(lua_State *L, int index, int first);

/* Pops the replay's only result, whose memory has been taken from it. The next run fills it again,
 * which is quicker than making and collecting another. */
void lcl_replay_recycle(lua_State *L, int index);

#endif
