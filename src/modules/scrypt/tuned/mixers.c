#include "mixer.h"

extern const Mixer lcl_portable_1;

#ifdef __x86_64__
extern const Mixer lcl_sse2_1, lcl_sse2_2, lcl_avx2_2, lcl_avx2_4, lcl_avx512_1, lcl_avx512_4,
    lcl_avx512_8;

static const InstructionSet sets[] = {
    {"avx512", {&lcl_avx512_1, &lcl_avx512_4, &lcl_avx512_8}},
    {"avx2", {&lcl_sse2_1, &lcl_avx2_2, &lcl_avx2_4}},
    {"sse2", {&lcl_sse2_1, &lcl_sse2_2}},
    {"portable", {&lcl_portable_1}},
};

static int first_usable(void) {
  if (!__builtin_cpu_supports("avx2"))
    return 2;
  return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") ? 0 : 1;
}
#else
extern const Mixer lcl_neon_2, lcl_neon_4;

static const InstructionSet sets[] = {
#ifdef __ARM_NEON
    /* One hash is bound by latency, and Arm's vector instructions take two cycles or more. */
    {"neon", {&lcl_portable_1, &lcl_neon_2, &lcl_neon_4}},
#endif
    {"portable", {&lcl_portable_1}},
};

static int first_usable(void) {
  return 0;
}
#endif

const InstructionSet *lcl_instruction_set(int index) {
  index += first_usable();
  return index < (int)(sizeof sets / sizeof sets[0]) ? &sets[index] : NULL;
}

const Mixer *lcl_mixer_for(const InstructionSet *set, size_t ways) {
  const Mixer *const *mixer = set->mixers;
  while (mixer[1] && (size_t)mixer[0]->ways < ways)
    mixer++;
  return *mixer;
}
