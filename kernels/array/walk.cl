/* Walking several arrays of one shape together, whatever their strides are.
 *
 * Shapes and strides come with each launch, so one build serves them all. They are in a kernel's
 * job, as INDEX fields. That is read only through macros and with constant indices, which keeps it
 * out of a GPU's memory, and Mesa from miscompiling it.
 *
 * A GPU is fast only with many loads in flight, and a compiler waits for a load that is under a
 * condition before it starts the next. So past the end, these kernels load the last element again.
 *
 * RANK    the most that a walk has: 4, 8 or 16
 * ARRAYS  how many it walks; the result is in slot 0
 *
 * A kernel that computes a formula also has, from lunacl.array.render:
 *
 * OPERANDS        its parameters for them, each after a comma
 * EACH_ARRAY(DO)  a DO(slot, type, name) for each operand that is an array
 * VALUE(GET)      the formula's value, where GET(slot, name) is an element
 *                 and `held` has the terms that the kernel works out itself
 * PACKED(value)   that as an element of the result, whose type is STORED */

typedef struct {
  INDEX count, rank;
  INDEX extent[RANK], magic[RANK], shift[RANK]; /* from the innermost axis */
  INDEX stride[ARRAYS][RANK];
} Walk;

/* A multiplication stands in for a division of 32 bits, as Granlund and Montgomery showed. */
#define QUOTIENT(number, walk, axis)                                                               \
  (sizeof(INDEX) == 4 ? (MUL_HI(number, walk.magic[axis]) + (number)) >> walk.shift[axis]          \
                      : (number) / (UINDEX)walk.extent[axis])

#define ADVANCE(places, steps, walk, axis)                                                         \
  UNROLLED(slot, ARRAYS)                                                                           \
    (places)[slot] += (INDEX)(steps)*walk.stride[slot][axis];

/* Adds, to the place in each array, that of the walk's element `number`. */
#define LOCATE(walk, number, places)                                                               \
  {                                                                                                \
    UINDEX rest = (number);                                                                        \
    UNROLLED(axis, RANK) {                                                                         \
      if (axis + 1 == walk.rank) {                                                                 \
        ADVANCE(places, rest, walk, axis)                                                          \
      } else if (axis + 1 < RANK && axis < walk.rank) {                                            \
        const UINDEX outer = QUOTIENT(rest, walk, axis);                                           \
        ADVANCE(places, rest - outer * walk.extent[axis], walk, axis)                              \
        rest = outer;                                                                              \
      }                                                                                            \
    }                                                                                              \
  }

/* The same for `count` numbers, each of which may depend on `i`. */
#define LOCATE_EACH(walk, i, count, number, places)                                                \
  if (walk.rank == 1) {                                                                            \
    UNROLLED(i, count)                                                                             \
      ADVANCE(places[i], number, walk, 0)                                                          \
  } else {                                                                                         \
    UNROLLED(i, count)                                                                             \
      LOCATE(walk, number, places[i])                                                              \
  }

#define OPERAND_FIRST(slot, type, name) FIRST(name)
#define MOVE_OPERAND(slot, type, name) MOVE_TO_FIRST(name)

/* A GET, for a kernel that keeps one element's `places`. */
#define AT_PLACES(slot, name) name[places[slot]]

/* Neighbouring elements, which a GPU loads and stores at once. */
#if LANES == 1
#define VECTOR_OF(type) type
#else
#define VECTOR_OF(type) JOIN(type, LANES)
#endif

/* NVIDIA's compiler moves at most four elements at once, so small ones are moved as words. */
#define IS_SMALL(type, bytes) (sizeof(type) < 4 && sizeof(type) * LANES == bytes)
#define WHOLE(type)                                                                                \
  __typeof__(__builtin_choose_expr(                                                                \
      IS_SMALL(type, 16), (uint4)0,                                                                \
      __builtin_choose_expr(IS_SMALL(type, 8), (uint2)0, (VECTOR_OF(type))0)))
#define LANES_OF(type)                                                                             \
  union {                                                                                          \
    WHOLE(type) all;                                                                               \
    type lane[LANES];                                                                              \
  }

/* SPLATS has bit `slot` set if that operand is broadcast along the lanes. Else it is aligned. */
#define LOAD_LANES(lanes, slot, type, pointer)                                                     \
  if (SPLATS >> slot & 1) {                                                                        \
    UNROLLED(each, LANES)                                                                          \
      lanes.lane[each] = *(pointer);                                                               \
  } else {                                                                                         \
    lanes.all = *(global const WHOLE(type) *)(pointer);                                            \
  }

#define STORE_LANES(lanes, place) *(global WHOLE(STORED) *)(results + (place)) = lanes.all;
