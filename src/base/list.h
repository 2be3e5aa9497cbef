/* Intrusive circular lists. A list is a Link of its own that stands for both ends. */
#ifndef LCL_LIST_H
#define LCL_LIST_H

#include "base/base.h"

typedef struct Link {
  struct Link *previous, *next;
} Link;

#define LCL_OWNER(link, Type, member) ((Type *)(void *)((char *)(link)-offsetof(Type, member)))

/* Visits a list from its oldest link. The body may remove `link`, and no other. */
/* NOLINTBEGIN(bugprone-macro-parentheses): `link` is a name that it declares */
#define LCL_EACH(link, list)                                                                       \
  for (Link *link = (list)->next, *following = link->next; link != (list);                         \
       link = following, following = link->next)
/* NOLINTEND(bugprone-macro-parentheses) */

static inline void lcl_list_init(Link *list) {
  list->previous = list->next = list;
}

static inline bool lcl_list_empty(const Link *list) {
  return list->next == list;
}

static inline void lcl_list_append(Link *list, Link *link) {
  link->previous = list->previous;
  link->next = list;
  list->previous->next = link;
  list->previous = link;
}

static inline void lcl_list_remove(Link *link) {
  link->previous->next = link->next;
  link->next->previous = link->previous;
  lcl_list_init(link);
}

#endif
