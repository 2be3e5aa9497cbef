/* A layer of 3 x 3 taps and stride 1 on a CPU, by Winograd's method. See matmul/product.cl,
 * matmul/outer_tile.cl and winograd_points.cl.
 *
 * x has its channels last, and w is as matmul/pack.cl leaves it. A tile is SIDE x SIDE outputs
 * that lie a dilation apart, and its patch is the POINTS x POINTS inputs under them. Taps along a
 * third axis count as more input channels.
 *
 * A work-item takes a block of tiles at a time. It transforms their patches, and then for each of
 * `band` panels it does one matrix product for each point, and transforms those back. Both kinds of
 * values lie in its own part of `workspace`, which is small enough to stay in the cache.
 *
 * The transforms spread every input over its whole tile, both as a rounding error and as NaN. So a
 * tile is summed directly instead if a result is not finite, or if a window is much fainter than
 * the patch.
 *
 * MOST_TILES  of a block */

/* The transforms magnify the error of a sum about tenfold, so its chunks are short. */
#define CHUNK 64
#define DIRECT_CHUNK 128

/* How many times larger than each window's largest input that of the patch may be. */
#define UNEVENNESS 16

#define OUTPUTS (SIDE * SIDE)
#define BITS JOIN(uint, LANES)

/* Along an axis, the tiles for each remainder of the dilation take turns. */
INLINE INDEX count_tiles(const Axis *axis) {
  return CEIL_DIV(axis->outputs, SIDE * axis->dilation) * axis->dilation;
}

typedef struct {
  Window window;  /* of its first output */
  int outputs[2]; /* that y has, along each axis */
  bool is_even;
} Tile;

INLINE void find_tile(const Job *job, UINDEX number, Tile *tile) {
  Window *window = &tile->window;
  window->x = window->y = window->r = 0;
  UNROLLED(a, AXES) {
    const Axis *axis = &job->axes[a];
    INDEX output = take(&number, a < 2 ? count_tiles(axis) : axis->outputs);
    if (a < 2) {
      output += output / axis->dilation * axis->dilation * (SIDE - 1);
      tile->outputs[a] =
          clamp(CEIL_DIV(axis->outputs - output, axis->dilation), (INDEX)0, (INDEX)SIDE);
    }
    window->start[a] = output * axis->stride - axis->pad;
    window->x += window->start[a] * axis->x;
    window->y += output * axis->y, window->r += output * axis->r;
  }
  window->x += (INDEX)number * job->images.x;
  window->y += (INDEX)number * job->images.y, window->r += (INDEX)number * job->images.r;
}

/* Finds a block of tiles, and counts them. */
static APART int find_tiles(const Job *job, INDEX first, int block, INDEX all, Tile *tiles) {
  const int count = min((INDEX)block, all - first);
#pragma unroll 1
  for (int i = 0; i < count; i++)
    find_tile(job, first + i, tiles + i);
  return count;
}

/* What a work-item's functions share. */
typedef struct {
  global const INPUT *x;
  global const VECTOR *zeroes;
  global REAL *patches;    /* [AREA][tile][row], with `patch_step` between points */
  global VECTOR *products; /* [AREA][tile][VECTORS], likewise */
  INDEX row, patch_step, product_step;
} Room;

/* The channels of each pixel of a patch, at one tap of the third axis. */
INLINE void find_patch(const Job *job, const Room *room, const Window *window, INDEX plane,
                       global const INPUT **pixels) {
  const Axis *axes = job->axes;
  const bool has_plane =
      AXES < 3 || WITHIN(window->start[AXES - 1] + plane * axes[2].dilation, axes[2].size);
  const INDEX first = window->x + plane * axes[2].dilation * axes[2].x;
#pragma unroll 1
  for (int down = 0; down < POINTS; down++) {
    const bool has_row =
        has_plane && WITHIN(window->start[1] + down * axes[1].dilation, axes[1].size);
    const INDEX row = first + down * axes[1].dilation * axes[1].x;
    UNROLLED(across, POINTS) {
      const bool is_inside =
          has_row & WITHIN(window->start[0] + across * axes[0].dilation, axes[0].size);
      pixels[down * POINTS + across] = is_inside
                                           ? room->x + (row + across * axes[0].dilation * axes[0].x)
                                           : (global const INPUT *)room->zeroes;
    }
  }
}

INLINE float largest_of(BITS doubled) {
#if LANES == 16
  const uint8 eight = max(doubled.lo, doubled.hi);
#elif LANES == 8
  const uint8 eight = doubled;
#else
  const uint8 eight = (uint8)(doubled, doubled);
#endif
  const uint4 four = max(eight.lo, eight.hi);
  const uint2 two = max(four.lo, four.hi);
  return as_float(max(two.x, two.y) >> 1);
}

/* Transforms a patch, and tells whether it is even.
 *
 * Inside its rim, a patch falls into squares of 2 x 2 pixels, and each window holds a whole one. So
 * those stand for the windows. Magnitudes are compared as bits, with the sign shifted out. */
static APART bool transform_patch(const Job *job, const Room *room, const Tile *tile,
                                  global REAL *to) {
  const INDEX inputs = job->inputs.count;
  const long step = room->patch_step;
  BITS rim = 0, squares[OUTPUTS / 4];
  UNROLLED(i, OUTPUTS / 4) {
    squares[i] = 0;
  }
  for (INDEX plane = 0; plane < job->axes[2].taps; plane++, to += inputs) {
    global const INPUT *pixels[AREA];
    find_patch(job, room, &tile->window, plane, pixels);
#pragma unroll 1
    for (INDEX vector = 0; vector < CEIL_DIV(inputs, LANES); vector++) {
      const long input = first_channel_of(vector, inputs);
      VECTOR v[AREA];
      UNROLLED(down, POINTS) {
        UNROLLED(across, POINTS) {
          const VECTOR value = v[down * POINTS + across] =
              INPUTS_AT(pixels[down * POINTS + across] + input);
          const bool is_rim = down % (POINTS - 1) == 0 || across % (POINTS - 1) == 0;
          BITS *largest = is_rim ? &rim : &squares[(down - 1) / 2 * (SIDE / 2) + (across - 1) / 2];
          *largest = max(*largest, JOIN(as_, BITS)(value) << 1);
        }
        transform_inputs(v + down * POINTS, 1);
      }
      UNROLLED(across, POINTS) {
        transform_inputs(v + across, POINTS);
        UNROLLED(down, POINTS) {
          REALS_AT(to + (down * POINTS + across) * step + input) = v[down * POINTS + across];
        }
      }
    }
  }
  float faintest = INFINITY;
  UNROLLED(i, OUTPUTS / 4) {
    if (i % (SIDE / 2) * 2 < tile->outputs[0] && i / (SIDE / 2) * 2 < tile->outputs[1])
      faintest = min(faintest, largest_of(squares[i]));
    rim = max(rim, squares[i]);
  }
  return largest_of(rim) / UNEVENNESS <= faintest;
}

/* The products of `count` rows of x and some depths of a panel, in chunks. They are added to what
 * `to` has, unless they are the first. */
INLINE void multiply_rows(const Room *room, global const REAL *x, const INDEX *places, int count,
                          global const VECTOR *w, int width, int depths, int chunk, bool is_first,
                          global VECTOR *to) {
  const int tall = count / ROWS + IS_TALL(count % ROWS),
            few = CEIL_DIV(max(count - tall * ROWS, 0), FEW_ROWS);
  Tiles tiles = {.ahead_step = ahead_step_of(width * sizeof(VECTOR), tall + few, width)};
#pragma unroll 1
  for (int first = 0; first < depths; first += chunk, is_first = false) {
    tiles.depths = min(chunk, depths - first), tiles.x = x + first, tiles.w = w + first * width;
    tiles.ahead = (global const char *)(tiles.w + tiles.depths * width);
    tiles.base_step = is_first ? 0 : VECTORS;
#pragma unroll 1
    for (int is_tall = tall > 0, done = 0; done < count; is_tall = 0) {
      tiles.count = is_tall ? tall : few, tiles.places = places + done,
      tiles.to = to + done * VECTORS;
      tiles.base = is_first ? room->zeroes : tiles.to;
      multiply(&tiles, is_tall, width);
      tiles.ahead += tiles.count * tiles.depths * tiles.ahead_step;
      done += tiles.count * (is_tall ? ROWS : FEW_ROWS);
    }
  }
}

/* Transforms a tile's products back, and tells whether all the results are finite. */
static APART bool transform_back(global const VECTOR *products, long step, int width,
                                 VECTOR *sums) {
  VECTOR zeroes = 0;
#pragma unroll 1
  for (int vector = 0; vector < width; vector++) {
    VECTOR v[AREA];
    UNROLLED(across, POINTS) {
      UNROLLED(down, POINTS) {
        v[down * POINTS + across] = products[(down * POINTS + across) * step + vector];
      }
      transform_products(v + across, POINTS);
    }
    UNROLLED(down, SIDE) {
      transform_products(v + down * POINTS, 1);
      VECTOR own = 0;
      UNROLLED(across, SIDE) {
        sums[(down * SIDE + across) * VECTORS + vector] = v[down * POINTS + across];
        own += v[down * POINTS + across] * 0.0f;
      }
      zeroes += own;
    }
  }
  return largest_of(JOIN(as_, BITS)(zeroes) << 1) == 0;
}

/* A tile's sums by the definition. For each tap, it copies the inputs into rows after the products.
 */
static APART void sum_directly(const Job *job, const Room *room, const Tile *tile,
                               const INDEX *places, global const VECTOR *w, int width,
                               VECTOR *sums) {
  const INDEX inputs = job->inputs.count;
  global VECTOR *totals = room->products + AREA * room->product_step;
  global REAL *rows = (global REAL *)(totals + (OUTPUTS + ROWS) * VECTORS);
  global const INPUT *pixels[AREA];
#pragma unroll 1
  for (INDEX tap = 0; tap < 9 * job->axes[2].taps; tap++, w += inputs * width) {
    if (tap % 9 == 0)
      find_patch(job, room, &tile->window, tap / 9, pixels);
#pragma unroll 1
    for (int i = 0; i < OUTPUTS; i++) {
      global const INPUT *pixel = pixels[(i / SIDE + tap % 9 / 3) * POINTS + i % SIDE + tap % 3];
#pragma unroll 1
      for (INDEX vector = 0; vector < CEIL_DIV(inputs, LANES); vector++) {
        const INDEX input = first_channel_of(vector, inputs);
        REALS_AT(rows + i * room->row + input) = INPUTS_AT(pixel + input);
      }
    }
    multiply_rows(room, rows, places, OUTPUTS, w, width, inputs, DIRECT_CHUNK, tap == 0, totals);
  }
#pragma unroll 1
  for (int i = 0; i < OUTPUTS * VECTORS; i++)
    sums[i] = totals[i];
}

/* Prefetches what a row of a patch does not share with the one before it, or with the plane before.
 * The products of a block hide the wait for the next one's inputs. */
INLINE void prefetch_row(const Job *job, global const INPUT *patch, int down) {
  const Axis *axes = job->axes;
  patch += down * axes[1].dilation * axes[1].x + (axes[2].taps - 1) * axes[2].dilation * axes[2].x;
#pragma unroll 1
  for (INDEX input = 0; input < job->inputs.count; input += 64 / sizeof(INPUT)) {
    UNROLLED(across, SIDE) {
      FETCH_AHEAD(patch + (across + 2) * axes[0].dilation * axes[0].x + input);
    }
  }
}

/* Each work-item has `share` REALs of the workspace, and one of `items` parts of the tasks. */
KERNEL JOIN(OPERATION, _winograd)(PRODUCT_PARAMETERS, global REAL *workspace, int items, long share,
                                  int block, int row, int patch_step, int product_step) {
  OPEN_JOB
  MOVE_TO_FIRST(workspace)
  const INDEX channels = job.channels.count, panels = count_panels(channels, VECTORS);
  const INDEX depths = job.part_depth / 9, stacks = job.batches.count * job.groups.count;
  const INDEX all = count_tiles(&job.axes[0]) * count_tiles(&job.axes[1]) * job.axes[2].outputs *
                    job.images.count;
  const INDEX blocks = CEIL_DIV(all, block), bands = CEIL_DIV(panels, job.band);
  const long vectors = CEIL_DIV(channels, LANES), tasks = (long)blocks * bands * stacks;
  const bool is_in_vectors = IS_IN_VECTORS;
  global const VECTOR *packed = (global const VECTOR *)w;
  global const VECTOR *transformed = packed + stacks * vectors * (job.part_depth + 1);

  Room room = {.row = row, .patch_step = patch_step, .product_step = product_step};
  room.zeroes = transformed + stacks * vectors * AREA * depths;
  room.patches = workspace + GROUP_NUMBER * share;
  room.products = (global VECTOR *)(room.patches + AREA * (long)patch_step);
  INDEX places[MOST_TILES + ROWS], direct_places[OUTPUTS + ROWS];
  for (int i = 0; i < OUTPUTS + ROWS; i++)
    direct_places[i] = min(i, OUTPUTS - 1) * row;
  Tile lists[2][MOST_TILES]; /* of this task and the next */

  const long first_task = GROUP_NUMBER * tasks / items, end = (GROUP_NUMBER + 1) * tasks / items;
  int next_count = find_tiles(&job, first_task % blocks * block, block, all, lists[first_task & 1]);
  for (long task = first_task; task < end; task++) {
    Tile *tiles = lists[task & 1], *next = lists[~task & 1];
    const int count = next_count;
    next_count =
        task + 1 < end ? find_tiles(&job, (task + 1) % blocks * block, block, all, next) : 0;
    UINDEX stack = task / blocks;
    const INDEX first_panel = take(&stack, bands) * job.band;
    Origin origin = {0};
    enter_stack(&job, &origin, stack);
    room.x = x + origin.x;
#pragma unroll 1
    for (int i = 0; i < count; i++)
      tiles[i].is_even = transform_patch(&job, &room, tiles + i, room.patches + i * row);
    for (int i = 0; i < count + ROWS; i++)
      places[i] = min(i, count - 1) * row;

    for (INDEX number = first_panel; number < min(first_panel + job.band, panels); number++) {
      Panel panel;
      find_panel(channels, VECTORS, number, &panel);
      Values biases[VECTORS];
      INDEX first_channels[VECTORS];
      read_panel(&job, bias, origin.bias, &panel, first_channels, biases);
      const long first = stack * vectors + panel.first;
#pragma unroll 1
      for (int point = 0; point < AREA; point++) {
        for (int i = point * next_count / POINTS;
             number == first_panel && i < (point + 1) * next_count / POINTS; i++)
          prefetch_row(&job, room.x + next[i / POINTS].window.x, i % POINTS);
        multiply_rows(&room, room.patches + point * (long)patch_step, places, count,
                      transformed + (first * AREA + point * panel.width) * depths, panel.width,
                      depths, CHUNK, true, room.products + point * product_step);
      }

#pragma unroll 1
      for (int i = 0; i < count; i++) {
        const Tile *tile = tiles + i;
        VECTOR sums[OUTPUTS * VECTORS];
        if (!tile->is_even ||
            !transform_back(room.products + i * VECTORS, product_step, panel.width, sums))
          sum_directly(&job, &room, tile, direct_places,
                       packed + first * (job.part_depth + 1) + panel.width, panel.width, sums);
#pragma unroll 1
        for (int down = 0; down < tile->outputs[1]; down++) {
#pragma unroll 1
          for (int across = 0; across < tile->outputs[0]; across++) {
            const INDEX along[] = {across * job.axes[0].dilation, down * job.axes[1].dilation};
            const INDEX in_y =
                origin.y + tile->window.y + along[0] * job.axes[0].y + along[1] * job.axes[1].y;
            const INDEX in_residual =
                origin.r + tile->window.r + along[0] * job.axes[0].r + along[1] * job.axes[1].r;
#pragma unroll 1
            for (int v = 0; v < panel.width; v++) {
              Values values = {sums[(down * SIDE + across) * VECTORS + v] + biases[v].all};
              PUT_CHANNELS(values, in_y, in_residual, first_channels[v])
            }
          }
        }
      }
    }
  }
}
