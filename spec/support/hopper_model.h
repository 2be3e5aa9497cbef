/* Stands in for OpenCL C and for Hopper's instructions, so that a C compiler can run
 * kernels/matmul/hopper.cl. It follows NVIDIA's PTX manual, and aborts on what that forbids.
 *
 * Work-items are coroutines, and warps take turns at random. Copies and products happen late, so
 * that a slot which is used too soon or handed on too early gives a wrong result.
 *
 * The program reads storages and launches from one file, and writes the storages to another. */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#define REQUIRE(truth) ((truth) ? 0 : (fprintf(stderr, "the model needs %s\n", #truth), abort(), 0))

typedef unsigned char uchar;
typedef _Float16 half;
typedef struct {
  float x, y;
} float2;
typedef struct {
  uint word[4];
} uint4;

#define kernel
#define global
#define local static
#define min(a, b) ((a) < (b) ? (a) : (b))
#define mul_hi(a, b) ((uint)((ulong)(a) * (b) >> 32))
#define AS(to, from, value)                                                                        \
  ((union {                                                                                        \
    from given;                                                                                    \
    to bits;                                                                                       \
  }){value})                                                                                       \
      .bits
#define as_float(bits) AS(float, uint, bits)
#define as_uint(value) AS(uint, float, value)
#define vload_half(i, from) ((float)AS(half, ushort, *(const ushort *)(from)))
#define vstore_half_rte(value, i, to) (*(ushort *)(to) = AS(ushort, half, value))
#define get_local_id(axis) item
#define get_group_id(axis) group
#define get_global_offset(axis) 0
#define barrier(flags) meet(GROUP / 32, GROUP)

typedef struct {
  float *sums, a[2][16];
  uint address, row, across, format, adds, commit;
} Product;

static struct {
  ucontext_t context;
  char stack[1 << 16];
  Product products[32];
  uint product_count, commits, traded[4];
  bool is_done;
} items[GROUP];

static uint item, group;
static ulong events;
static uchar *memory;
static ucontext_t scheduler;

static void yield(void) {
  swapcontext(&items[item].context, &scheduler);
}

static void meet(uint place, uint count) {
  static uint arrived[GROUP / 32 + 1], rounds[GROUP / 32 + 1];
  const uint round = rounds[place];
  if (events++, ++arrived[place] == count)
    arrived[place] = 0, rounds[place]++;
  while (rounds[place] == round)
    yield();
}

#define ALIGNED_FOR_SWIZZLE
#define PUBLISH_STORES
#define SHED_REGISTERS
#define CLAIM_REGISTERS
#define BEGIN_PRODUCTS
#define PIN(constraint, value)
#define PIECE TILE_C
#define LOCAL_ADDRESS(pointer) (memory = (uchar *)(pointer)-1024, 1024)
#define SYNC_WARP meet(item / 32, 32)
#define own_warp() (item / 32)
#define prefetch_map(map)
#define TRADED(lane) items[item / 32 * 32 + (lane)].traded

static uint *word_at(uint address) {
  REQUIRE(address % 4 == 0 && address >= 1024 && address < 1024 + ROOM);
  return (uint *)(memory + address);
}

static uint swizzle(uint address, uint row) {
  return address ^ address / 128 % (row / 16) * 16;
}

#define store_word(address, word) (*word_at(address) = (word))
#define store_pair(address, a, b) (store_word(address, a), store_word((address) + 4, b))
#define load_pair(at) ((float2){as_float(*word_at(at)), as_float(*word_at((at) + 4))})
#define at_least(value, least) ((value) < (least) ? (least) : (value))
#define bound(value) fminf(fmaxf(value, -LARGEST_BFLOAT16), LARGEST_BFLOAT16)
#define pair_halves(low, high) ((low) | (high) << 16)
#define to_bfloat16s(low, high) pair_halves(rounded(low, 16) >> 16, rounded(high, 16) >> 16)
#define to_tf32(bits) rounded(as_float(bits), 13)
#define to_halves(low, high)                                                                       \
  (FORMAT == BFLOAT16 ? to_bfloat16s(low, high)                                                    \
                      : pair_halves(AS(ushort, half, low), (uint)AS(ushort, half, high)))

static uint rounded(float value, int cut) {
  const uint bits = as_uint(value);
  return isnan(value) ? 0x7fff0000
                      : (bits + (1 << (cut - 1)) - 1 + (bits >> cut & 1)) >> cut << cut;
}

static void move_rows(uint words[4], uint row, bool stores) {
  REQUIRE(row % 16 == 0);
  items[item].traded[0] = row;
  SYNC_WARP;
  for (int m = 0; m < 4; m++) {
    uint *word = word_at(TRADED(8 * m + item % 32 / 4)[0] + item % 4 * 4);
    *(stores ? word : words + m) = stores ? words[m] : *word;
  }
  SYNC_WARP;
}
#define load_rows(to, row) move_rows(to, row, false)
#define store_rows(row, from) move_rows((uint *)(from), row, true)

static struct {
  int arrivals, missing, bytes;
  uint round;
} barriers[128];

#define BARRIER(address) (barriers + (REQUIRE((address)-1024 < 1024), ((address)-1024) / 8))
#define open_barrier(address, count) (*BARRIER(address) = (typeof(*barriers)){count, count})
#define arrive_if(address, wanted) ((wanted) ? signal_barrier(address, 1, 0) : 0)
#define arrive_expecting(address, bytes) signal_barrier(address, 1, bytes)

static void signal_barrier(uint address, int arrivals, int bytes) {
  typeof(*barriers) *own = BARRIER(address);
  events++, own->missing -= arrivals, own->bytes += bytes;
  REQUIRE(own->missing >= 0 && own->bytes >= 0);
  if (own->missing == 0 && own->bytes == 0)
    own->missing = own->arrivals, own->round++;
}

static void await(uint address, uint parity) {
  while (BARRIER(address)->round % 2 == parity)
    yield();
}

typedef struct {
  uchar *array;
  uint type, row;
  ulong strides[4];
  uint sizes[5], box[5], steps[5], unused;
} TensorMap;

#define AS_BITS(type) (sizeof(type) / 2)
#define AS_TF32 11
#define PUBLISH_MAP(to, map, array, type, row)                                                     \
  {                                                                                                \
    *(TensorMap *)(to) = (TensorMap){(uchar *)(array), type, row};                                 \
    memcpy(((TensorMap *)(to))->strides, &map, sizeof map);                                        \
  }

typedef struct {
  const TensorMap *map;
  uint slot, barrier;
  int corner[5];
} Copy;

static Copy copies[512];
static int copy_count, is_storing;

static void make_copy(const Copy *copy) {
  const TensorMap *map = copy->map;
  const uint size = map->type == 1 ? 2 : 4;
  uint count = 1;
  for (int a = 0; a < 5; a++) {
    REQUIRE(map->box[a] - 1 < 256 && map->steps[a] - 1 < 8 && map->sizes[a] > 0);
    REQUIRE(a == 0 || (map->strides[a - 1] % 16 == 0 && map->strides[a - 1] < 1L << 40));
    REQUIRE(copy->barrier || copy->corner[a] >= 0);
    count *= (map->box[a] + map->steps[a] - 1) / map->steps[a];
  }
  REQUIRE((size_t)map->array % 16 == 0 && map->box[0] * size == map->row);
  REQUIRE(copy->slot % 128 == 0 && copy->corner[0] * size % 16 == 0);
  for (uint i = 0; i < count; i++) {
    uchar *element = map->array;
    bool is_inside = true;
    for (uint a = 0, rest = i; a < 5; a++) {
      const uint side = (map->box[a] + map->steps[a] - 1) / map->steps[a];
      const uint place = copy->corner[a] + rest % side * map->steps[a];
      is_inside &= place < map->sizes[a], rest /= side;
      element += place * (a ? map->strides[a - 1] : size);
    }
    uchar *own = (uchar *)word_at(swizzle(copy->slot + i * size, map->row) & -4) + i * size % 4;
    if (copy->barrier)
      is_inside ? memcpy(own, element, size) : memset(own, 0, size);
    else if (is_inside)
      memcpy(element, own, size);
    if (map->type == AS_TF32)
      *(uint *)own = to_tf32(*(uint *)own);
  }
  if (copy->barrier)
    signal_barrier(copy->barrier, 0, -count * size);
  else
    is_storing = false, events++;
}

#define load_box(slot, map, first, a, b, c, d, barrier)                                            \
  (copies[copy_count++] = (Copy){(TensorMap *)(map), slot, barrier, {first, a, b, c, d}})
#define store_box(slot, map, first, a, b, c, d)                                                    \
  for (load_box(slot, map, first, a, b, c, d, 0), is_storing = true; is_storing;)                  \
  yield()

static float factor_of(uint word, int i, int format) {
  return format == FLOAT16    ? AS(half, ushort, word >> 16 * i)
         : format == BFLOAT16 ? as_float(word >> 16 * i << 16)
                              : as_float(word & -8192);
}

#define PER_WORD(format) ((format) >= FLOAT16 ? 2 : 1)

static void wgmma(float *sums, const uint *a, uint chunk, uint row, uint across, int format,
                  uint adds) {
  Product *own = items[item].products + items[item].product_count++;
  *own = (Product){sums, {}, 16 * chunk, row, across, format, adds, items[item].commits};
  memcpy(items[item].traded, a, 16);
  SYNC_WARP;
  for (int n = 0, per = PER_WORD(format); n < 16 * per; n++) {
    const int k = n / 2, word = k / per;
    own->a[n % 2][k] =
        factor_of(TRADED(item % 32 / 4 * 4 + word % 4)[word / 4 * 2 + n % 2], k % per, format);
  }
  SYNC_WARP;
}

static void make_product(const Product *own) {
  for (int i = 0, per = PER_WORD(own->format); i < PIECE / 2; i++) {
    const int channel = i / 4 * 8 + item % 4 * 2 + i % 2;
    double sum = own->adds ? own->sums[i] : 0;
    for (int k = 0; k < 8 * per; k++) {
      const uint at =
          own->address + (TURNS_W ? channel / 64 * own->across + k * 128 + channel % 64 * 2
                                  : channel * own->row + k * 4 / per);
      sum += (double)own->a[i / 2 % 2][k] *
             factor_of(*word_at(swizzle(at, own->row) & -4), at % 4 / 2, own->format);
    }
    own->sums[i] = sum;
  }
}

#define COMMIT_PRODUCTS items[item].commits++

static void AWAIT_PRODUCTS(uint pending) {
  typeof(*items) *own = items + item;
  while (own->product_count > 0 && own->products->commit + pending < own->commits) {
    make_product(own->products);
    memmove(own->products, own->products + 1, --own->product_count * sizeof(Product));
  }
  SYNC_WARP;
}

static void run_item(void);

static void run_group(void) {
  for (item = 0; item < GROUP; item++) {
    getcontext(&items[item].context);
    items[item].context.uc_stack = (stack_t){.ss_sp = items[item].stack, .ss_size = 1 << 16};
    items[item].context.uc_link = &scheduler, items[item].is_done = false;
    makecontext(&items[item].context, run_item, 0);
  }
  /* A warp goes on until it must wait for another. It is not woken before something has happened.
   */
  ulong seen[GROUP / 32] = {0};
  for (int left = GROUP, idle = 0; left > 0; idle++) {
    const uint warp = rand() % (GROUP / 32);
    while (seen[warp] != events + 1) {
      seen[warp] = events + 1, idle = 0;
      for (item = 32 * warp; item < 32 * warp + 32; item++) {
        if (!items[item].is_done)
          swapcontext(&scheduler, &items[item].context), left -= items[item].is_done;
      }
    }
    if (copy_count > 0 && rand() % 8 == 0) {
      const int which = rand() % copy_count;
      make_copy(copies + which), copies[which] = copies[--copy_count];
    }
    REQUIRE(idle < 10000 && "no deadlock");
  }
  REQUIRE(copy_count == 0);
}

static long job[512], kernel_number;
static void *arguments[16];

static long read_number(FILE *file) {
  long number;
  return fread(&number, 8, 1, file) ? number : -1;
}

/* A storage is its size and its bytes. A launch is its kernel, its groups, the count of its arrays,
 * each one's storage and offset, and the size and bytes of the rest of its job. */
int main(int count, char **paths) {
  FILE *in = fopen(paths[1], "rb"), *out = fopen(paths[2], "wb");
  const long storage_count = read_number(in);
  long sizes[storage_count];
  void *storages[storage_count];
  for (int i = 0; i < storage_count; i++) {
    sizes[i] = read_number(in);
    fread(storages[i] = aligned_alloc(256, sizes[i] + 255 & -256), 1, sizes[i], in);
  }
  while ((kernel_number = read_number(in)) > 0) {
    const long groups = read_number(in), arrays = read_number(in);
    for (int i = 0; i < arrays; i++)
      arguments[i] = storages[read_number(in)], job[i] = read_number(in);
    fread(job + arrays, 1, read_number(in), in);
    for (group = 0; group < groups; group++)
      run_group();
  }
  for (int i = 0; i < storage_count; i++)
    fwrite(storages[i], 1, sizes[i], out);
  return fclose(out);
}

/* This comes after the kernels. */
#define OPERAND(slot, type, name) , arguments[5 + slot]
#define DEFINE_RUN_ITEM                                                                            \
  static void run_item(void) {                                                                     \
    void **a = arguments;                                                                          \
    if (kernel_number == 1)                                                                        \
      JOIN(OPERATION, _hopper)                                                                     \
    (*(Job *)job, a[0], a[1], a[2], a[3], a[4], a[5] EACH_ARRAY(OPERAND));                         \
    else JOIN(OPERATION, _hopper_weights)(*(Packing *)job, a[0], a[1]);                            \
    items[item].is_done = true, events++;                                                          \
  }
