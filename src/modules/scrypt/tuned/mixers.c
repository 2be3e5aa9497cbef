#include "mixer.h"

extern const Mixer lcl_portable_1;

#ifdef __x86_64__
#include <cpuid.h>
#include <stdatomic.h>

extern const Mixer lcl_sse2_1, lcl_sse2_2, lcl_avx2_2, lcl_avx2_4, lcl_avx512_1, lcl_avx512_4,
    lcl_avx512_8;

static const InstructionSet sets[] = {
    {"avx512", {&lcl_avx512_1, &lcl_avx512_4, &lcl_avx512_8}},
    {"avx2", {&lcl_sse2_1, &lcl_avx2_2, &lcl_avx2_4}},
    {"sse2", {&lcl_sse2_1, &lcl_sse2_2}},
    {"portable", {&lcl_portable_1}},
};

/* As __builtin_cpu_supports does, for which not every toolchain has the run-time library. */
static int ask_processor(void) {
  enum { SAVES_AVX = 0x06, SAVES_AVX512 = 0xE6 }; /* the registers that the system looks after */
  unsigned a = 0, b = 0, c = 0, d = 0, saved = 0;
  if (!__get_cpuid(1, &a, &b, &c, &d) || !(c & bit_OSXSAVE))
    return 2;
  __asm__ volatile("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
  if (!__get_cpuid_count(7, 0, &a, &b, &c, &d) || !(b & bit_AVX2) ||
      (saved & SAVES_AVX) != SAVES_AVX)
    return 2;
  return (b & bit_AVX512F) && (b & bit_AVX512VL) && (saved & SAVES_AVX512) == SAVES_AVX512 ? 0 : 1;
}

/* In a virtual machine each question takes tens of microseconds. */
static int first_usable(void) {
  static atomic_int answer = -1;
  if (answer < 0)
    answer = ask_processor();
  return answer;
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
