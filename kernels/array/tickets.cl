/* What the kernels share whose work-groups wait for each other's notes. See warps.cl.
 *
 * A group takes its tile's number from a counter, and waits only for lower numbers. Those groups
 * have started, and NVIDIA's cards run a started group to its end, whatever the others do. The
 * counter and the notes start as zeroes. Each word of a note itself tells whether it is there yet,
 * so no fence is needed. */

#define WARPS (GROUP / 32)

#define TAKE_TICKET(number, counter)                                                               \
  local uint ticket;                                                                               \
  if (get_local_id(0) == 0)                                                                        \
    ticket = atomic_inc(counter);                                                                  \
  barrier(CLK_LOCAL_MEM_FENCE);                                                                    \
  const uint number = ticket;

/* A note takes microseconds. Should one not come in seconds, the launch fails rather than hang the
 * card. */
#define BE_PATIENT(looks)                                                                          \
  if ((looks) == 1 << 22)                                                                          \
    GIVE_UP

/* Replaces a value by that of another lane. */
#define SHUFFLE(type, value, lane)                                                                 \
  {                                                                                                \
    union {                                                                                        \
      type whole;                                                                                  \
      uint words[CEIL_DIV(sizeof(type), 4)];                                                       \
    } shuffled = {value};                                                                          \
    UNROLLED(word, CEIL_DIV(sizeof(type), 4))                                                      \
      SHUFFLE_WORD(shuffled.words[word], lane)                                                     \
    value = shuffled.whole;                                                                        \
  }

/* Gives every lane the sum of all. */
#define SUM_WARP(type, value, add)                                                                 \
  UNROLLED(step, 5) {                                                                              \
    type other = value;                                                                            \
    SHUFFLE(type, other, lane ^ 1 << step)                                                         \
    value = add(value, other);                                                                     \
  }

/* Gives each lane the sum of its own and those of the lanes before. */
#define SCAN_WARP(type, value, add)                                                                \
  UNROLLED(step, 5) {                                                                              \
    type before = value;                                                                           \
    SHUFFLE(type, before, lane - (1 << step))                                                      \
    value = lane >= 1 << step ? add(before, value) : value;                                        \
  }

#define PLUS(a, b) ((a) + (b))
