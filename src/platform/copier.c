#include "platform/copier.h"

#include "platform/threads.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_HELPERS = 3 };

static const size_t piece_bytes = 256 * LCL_KIB;

struct Copier {
  pthread_mutex_t lock;
  pthread_cond_t has_work, is_done;
  pthread_t helpers[MOST_HELPERS];
  char *to;
  const char *from;
  size_t unclaimed, unfinished; /* bytes */
  int helper_count;
  bool closing;
};

/* The lock is held on the way in and out. The caller copies too, so a slow helper costs nothing. */
static void copy_pieces(Copier *copier) {
  while (copier->unclaimed > 0) {
    size_t bytes = lcl_min(copier->unclaimed, piece_bytes);
    char *to = copier->to;
    const char *from = copier->from;
    copier->to += bytes, copier->from += bytes, copier->unclaimed -= bytes;
    pthread_mutex_unlock(&copier->lock);
    memcpy(to, from, bytes);
    pthread_mutex_lock(&copier->lock);
    if ((copier->unfinished -= bytes) == 0)
      pthread_cond_signal(&copier->is_done);
  }
}

static void *help(void *data) {
  Copier *copier = data;
  pthread_mutex_lock(&copier->lock);
  for (copy_pieces(copier); !copier->closing; copy_pieces(copier))
    pthread_cond_wait(&copier->has_work, &copier->lock);
  pthread_mutex_unlock(&copier->lock);
  return NULL;
}

static Copier *create(void) {
  Copier *copier = malloc(sizeof *copier);
  if (!copier)
    return NULL;
  *copier = (Copier){.lock = PTHREAD_MUTEX_INITIALIZER,
                     .has_work = PTHREAD_COND_INITIALIZER,
                     .is_done = PTHREAD_COND_INITIALIZER};
  int wanted = lcl_core_count() - 1;
  while (copier->helper_count < wanted && copier->helper_count < MOST_HELPERS &&
         lcl_start_thread(&copier->helpers[copier->helper_count], help, copier))
    copier->helper_count++;
  return copier;
}

void lcl_copy_bytes(Copier **copier, char *to, const char *from, size_t bytes) {
  bool is_large = bytes >= 4 * piece_bytes;
  if (is_large && !*copier)
    *copier = create();
  Copier *own = is_large ? *copier : NULL;
  if (!own) {
    memcpy(to, from, bytes);
    return;
  }
  pthread_mutex_lock(&own->lock);
  own->to = to, own->from = from, own->unclaimed = own->unfinished = bytes;
  pthread_cond_broadcast(&own->has_work);
  for (copy_pieces(own); own->unfinished > 0;)
    pthread_cond_wait(&own->is_done, &own->lock);
  pthread_mutex_unlock(&own->lock);
}

void lcl_copier_destroy(Copier *copier) {
  if (!copier)
    return;
  pthread_mutex_lock(&copier->lock);
  copier->closing = true;
  pthread_cond_broadcast(&copier->has_work);
  pthread_mutex_unlock(&copier->lock);
  for (int i = 0; i < copier->helper_count; i++)
    pthread_join(copier->helpers[i], NULL);
  free(copier);
}
