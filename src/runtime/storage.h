/* Device memory as arrays hold it. It is committed at once, so a shortage shows here
 * and not later. */
#ifndef LCL_STORAGE_H
#define LCL_STORAGE_H

#include "runtime/handle.h"

typedef struct {
  Handle handle;    /* to a Block */
  uint64_t version; /* the state's clock when it was made, or a command may last have changed it */
  /* The rest is for compiled functions: see binding/pending.h. */
  uint64_t fixed;  /* a version that is a weight, even for the run in which it was written */
  uint64_t given;  /* the clock when it was last an argument of one */
  uint64_t tape;   /* the serial of the last tape that listed or promised it */
  int promise;     /* its number on that tape while it has no block yet, and else 0 */
  int position;    /* of its first array among that tape's operands */
  bool is_awaited; /* that tape writes to it */
  bool is_watched; /* a promise may still be worked out from its elements */
} Storage;

static inline void lcl_storage_change(Storage *storage) {
  storage->version = ++storage->handle.device->state->clock;
}

/* Scratch is for known-answer tests. Like the staging memory it is outside the limit, so that a
 * job which fits in that can always be tested first. */
typedef enum { STORAGE_PLAIN, STORAGE_SVM, STORAGE_SCRATCH, STORAGE_PINNED } StorageKind;

/* Gives a block to a storage that has only its device. Returns how many of its first bytes are
 * known to be zero. */
size_t lcl_storage_allocate(lua_State *L, Storage *storage, const Layout *layout, StorageKind kind);

/* The same for an image. */
void lcl_storage_allocate_image(lua_State *L, Storage *storage, const Layout *layout,
                                const ImageForm *form);

/* The same with memory of the host application's, which it retains. */
void lcl_storage_import(lua_State *L, Storage *storage, const Layout *layout, cl_mem memory);

/* Never raises, and twice is harmless. */
void lcl_storage_free(Storage *storage);

#endif
