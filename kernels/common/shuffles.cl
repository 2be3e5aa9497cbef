/* Trading values within a sub-group, which needs no local memory and no barrier. All of a
 * work-group's work-items must take part.
 *
 * SHUFFLES  whose instructions do that: KHRONOS, INTEL, AMD or NVIDIA; or 0, and then each
 * work-item is a sub-group of its own */

#define KHRONOS 1
#define INTEL 2
#define AMD 3
#define NVIDIA 4

/* So many work-items with neighbouring numbers can trade: a power of two. */
#if SHUFFLES == KHRONOS || SHUFFLES == INTEL
#define SUB_GROUP get_max_sub_group_size()
#else
#define SUB_GROUP (SHUFFLES ? 32u : 1u)
#endif

INLINE uint traded_word(uint word, uint apart) {
#if SHUFFLES == KHRONOS
  word = sub_group_shuffle_xor(word, apart);
#elif SHUFFLES == INTEL
  word = intel_sub_group_shuffle_xor(word, apart);
#elif SHUFFLES == AMD
  word = __builtin_amdgcn_ds_bpermute(4 * (get_local_id(0) ^ apart), word);
#elif SHUFFLES == NVIDIA
  asm volatile("shfl.sync.bfly.b32 %0, %0, %1, 31, 0xffffffff;" : "+r"(word) : "r"(apart));
#endif
  return word;
}

/* Declares `name` as the value of the work-item whose number differs in the bit `apart`. */
#define TRADE(type, name, value, apart)                                                            \
  union {                                                                                          \
    uint words[CEIL_DIV(sizeof(type), 4)];                                                         \
    type whole;                                                                                    \
  } name##_traded = {{0}};                                                                         \
  name##_traded.whole = value;                                                                     \
  UNROLLED(word, CEIL_DIV(sizeof(type), 4)) {                                                      \
    name##_traded.words[word] = traded_word(name##_traded.words[word], apart);                     \
  }                                                                                                \
  const type name = name##_traded.whole;
