/* The matrix instruction of NVIDIA's Hopper, for TILE_C channels in pieces.
 *
 * The driver builds for sm_90, which lacks such instructions. So they stand in comments, which
 * lunacl.runtime.compiler uncovers in the PTX before it builds that for sm_90a. */

#define HOPPER(instruction) "//sm_90a " instruction "\n"

/* The tensor cores and the copy engine see what was stored in local memory only after this. */
#define PUBLISH_STORES asm volatile("fence.proxy.async.shared::cta;" : : : "memory")

#define FOUR(d, i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define EIGHT(d, i) FOUR(d, i), FOUR(d, i + 4)
#define THIRTY_TWO(d, i) EIGHT(d, i), EIGHT(d, i + 8), EIGHT(d, i + 16), EIGHT(d, i + 24)
#define NAMES_8 "%0, %1, %2, %3, %4, %5, %6, %7"
#define NAMES_16 NAMES_8 ", %8, %9, %10, %11, %12, %13, %14, %15"
#define NAMES_24 NAMES_16 ", %16, %17, %18, %19, %20, %21, %22, %23"
#define NAMES_32 NAMES_24 ", %24, %25, %26, %27, %28, %29, %30, %31"
#define NAMES_40 NAMES_32 ", %32, %33, %34, %35, %36, %37, %38, %39"
#define NAMES_48 NAMES_40 ", %40, %41, %42, %43, %44, %45, %46, %47"
#define NAMES_64                                                                                   \
  NAMES_48 ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define NAMES_96                                                                                   \
  NAMES_64 ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79"      \
           ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define NAMES_128                                                                                  \
  NAMES_96 ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109"      \
           ", %110, %111, %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123"  \
           ", %124, %125, %126, %127"

/* One instruction makes PIECE channels, and numbers its other operands after their sums. */
#if TILE_C == 256
#define PIECE 256
#define SUMS(d) THIRTY_TWO(d, 0), THIRTY_TWO(d, 32), THIRTY_TWO(d, 64), THIRTY_TWO(d, 96)
#define REGISTERS "{" NAMES_128 "}, {%128, %129, %130, %131}, %132"
#define ADDS "%133"
#elif TILE_C == 192
#define PIECE 192
#define SUMS(d) THIRTY_TWO(d, 0), THIRTY_TWO(d, 32), THIRTY_TWO(d, 64)
#define REGISTERS "{" NAMES_96 "}, {%96, %97, %98, %99}, %100"
#define ADDS "%101"
#elif TILE_C % 128 == 0
#define PIECE 128
#define SUMS(d) THIRTY_TWO(d, 0), THIRTY_TWO(d, 32)
#define REGISTERS "{" NAMES_64 "}, {%64, %65, %66, %67}, %68"
#define ADDS "%69"
#elif TILE_C % 96 == 0
#define PIECE 96
#define SUMS(d) THIRTY_TWO(d, 0), EIGHT(d, 32), EIGHT(d, 40)
#define REGISTERS "{" NAMES_48 "}, {%48, %49, %50, %51}, %52"
#define ADDS "%53"
#elif TILE_C % 80 == 0
#define PIECE 80
#define SUMS(d) THIRTY_TWO(d, 0), EIGHT(d, 32)
#define REGISTERS "{" NAMES_40 "}, {%40, %41, %42, %43}, %44"
#define ADDS "%45"
#elif TILE_C % 64 == 0
#define PIECE 64
#define SUMS(d) THIRTY_TWO(d, 0)
#define REGISTERS "{" NAMES_32 "}, {%32, %33, %34, %35}, %36"
#define ADDS "%37"
#elif TILE_C % 32 == 0
#define PIECE 32
#define SUMS(d) EIGHT(d, 0), EIGHT(d, 8)
#define REGISTERS "{" NAMES_16 "}, {%16, %17, %18, %19}, %20"
#define ADDS "%21"
#else
#define PIECE 16
#define SUMS(d) EIGHT(d, 0)
#define REGISTERS "{" NAMES_8 "}, {%8, %9, %10, %11}, %12"
#define ADDS "%13"
#endif

#define QUOTED(text) #text
#define SPELT(macro) QUOTED(macro)
#define WGMMA(depth, type, more)                                                                   \
  asm volatile(HOPPER("{ .reg .pred p; setp.ne.u32 p, " ADDS ", 0; wgmma.mma_async.sync.aligned"   \
                      ".m64n" SPELT(PIECE) depth ".f32." type "." type " " REGISTERS               \
                                                 ", p, 1, 1" more "; }")                           \
               : SUMS(d)                                                                           \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor), "r"(adds))

/* Starts d = a * weights, or d += a * weights, for 64 pixels, a slice and a piece. The weights
 * start at that chunk of 16 bytes, in swizzled rows of `row` bytes. With TURNS_W, the next 64
 * channels lie `across` bytes on. */
INLINE void wgmma(float *d, const uint *a, uint chunk, uint row, uint across, int format,
                  uint adds) {
  const uint swizzle = row == 128 ? 1 : row == 64 ? 2 : 3;
  const ulong descriptor = upsample(swizzle << 30 | row / 2, (across / 16 << 16) + chunk);
  if (format == FLOAT16)
    WGMMA("k16", "f16", ", " SPELT(TURNS_W));
  else if (format == BFLOAT16)
    WGMMA("k16", "bf16", ", " SPELT(TURNS_W));
  else
    WGMMA("k8", "tf32", "");
}

#define BEGIN_PRODUCTS asm volatile(HOPPER("wgmma.fence.sync.aligned;") : : : "memory")
#define COMMIT_PRODUCTS asm volatile(HOPPER("wgmma.commit_group.sync.aligned;") : : : "memory")
#define AWAIT_PRODUCTS(pending)                                                                    \
  asm volatile(HOPPER("wgmma.wait_group.sync.aligned %0;") : : "n"(pending) : "memory")

/* Keeps the compiler from moving work on a register across the instructions around it. */
#define PIN(constraint, value) asm volatile("" : constraint(value) : : "memory")
