/* Fourier transforms of LANES lines side by side, in place. See matmul/product.cl.
 *
 * The forward transform leaves its frequencies in a shuffled order, from which the backward one
 * starts. A convolution does not mind, so nothing is ever sorted. Neither scales its result.
 *
 * A line has 2^k or 3 * 2^k cells. On a CPU one work-item has all the lines, and a cell is a vector
 * across them. Otherwise the lines are in local memory, and the work-items share them out.
 *
 * IN_VECTORS  1 for the first of those
 * LANES
 * LONGEST     cells of a line */

#if IN_VECTORS
#define CELL VECTOR
#define SPACE private
#define SHARERS 1 /* of a cell */
#define AT(part, n, lane) (2 * (n) + (part))
#define MEET
#define LOAD_CELL(pointer) (*(global const VECTOR *)(pointer))
#define STORE_CELL(pointer, cell) *(global VECTOR *)(pointer) = (cell)
#else
#define CELL REAL
#define SPACE local
#define SHARERS LANES
/* Shuffled, so that neither the last pass nor a transposition has all its loads in one bank. */
#define AT(part, n, lane)                                                                          \
  (((part)*LONGEST + ((n) ^ ((n) >> 2 & 3))) * LANES + ((lane) ^ (n) % LANES))
#define MEET barrier(CLK_LOCAL_MEM_FENCE);
#define LOAD_CELL(pointer) (*(pointer))
#define STORE_CELL(pointer, cell) *(pointer) = (cell)
#endif

enum { REAL_PART, IMAGINARY_PART };

#define EACH_CELL(n, lane, count)                                                                  \
  for (uint item = get_local_id(0), n, lane;                                                       \
       n = item / SHARERS, lane = item % SHARERS, n < (count); item += GROUP)

/* The count is a literal, since some compilers decide on unrolling before they inline. */
#define EACH_OF_RADIX(k)                                                                           \
  UNROLLED(k, 4)                                                                                   \
    if (k < radix)

/* The transform of 2, 3 or 4 cells. */
INLINE void butterfly(CELL *re, CELL *im, const int radix) {
  if (radix == 2) {
    const CELL re0 = re[0], im0 = im[0];
    re[0] += re[1], im[0] += im[1];
    re[1] = re0 - re[1], im[1] = im0 - im[1];
  } else if (radix == 3) {
    /* Half the root of 3, with no literal that needs float64. */
    const REAL sine = (REAL)0x1.bb67aep-1f + (REAL)0x1.0b0996p-26f + (REAL)-0x1.63136ap-51f;
    const CELL sum_re = re[1] + re[2], sum_im = im[1] + im[2];
    const CELL odd_re = sine * (im[1] - im[2]), odd_im = sine * (re[2] - re[1]);
    const CELL even_re = re[0] - (REAL)0.5f * sum_re, even_im = im[0] - (REAL)0.5f * sum_im;
    re[0] += sum_re, im[0] += sum_im;
    re[1] = even_re + odd_re, im[1] = even_im + odd_im;
    re[2] = even_re - odd_re, im[2] = even_im - odd_im;
  } else {
    const CELL a_re = re[0] + re[2], a_im = im[0] + im[2], b_re = re[0] - re[2],
               b_im = im[0] - im[2];
    const CELL c_re = re[1] + re[3], c_im = im[1] + im[3], d_re = im[1] - im[3],
               d_im = re[3] - re[1];
    re[0] = a_re + c_re, im[0] = a_im + c_im, re[2] = a_re - c_re, im[2] = a_im - c_im;
    re[1] = b_re + d_re, im[1] = b_im + d_im, re[3] = b_re - d_re, im[3] = b_im - d_im;
  }
}

/* Multiplies cell k by the root of unity number k * first. */
INLINE void twiddle(CELL *re, CELL *im, const int radix, global const JOIN(REAL, 2) * roots,
                    uint first) {
  EACH_OF_RADIX(k) {
    if (k == 0)
      continue;
    const JOIN(REAL, 2) root = roots[k * first];
    const CELL old = re[k];
    re[k] = old * root.x - im[k] * root.y, im[k] = old * root.y + im[k] * root.x;
  }
}

/* Butterflies of cells that lie `apart`, a power of two, in each of `runs` runs. Going backward is
 * going forward with the real and imaginary parts swapped, and the twiddles first. */
INLINE void pass(SPACE CELL *lines, const int radix, uint apart, uint runs,
                 global const JOIN(REAL, 2) * roots, uint backward) {
  EACH_CELL(n, lane, apart * runs) {
    const uint within = n & (apart - 1), first = (n - within) * radix + within;
    CELL re[4], im[4];
    EACH_OF_RADIX(k) {
      re[k] = lines[AT(backward, first + k * apart, lane)];
      im[k] = lines[AT(1 - backward, first + k * apart, lane)];
    }
    if (backward && apart > 1)
      twiddle(re, im, radix, roots, within * runs);
    butterfly(re, im, radix);
    if (!backward && apart > 1)
      twiddle(re, im, radix, roots, within * runs);
    EACH_OF_RADIX(k) {
      lines[AT(backward, first + k * apart, lane)] = re[k];
      lines[AT(1 - backward, first + k * apart, lane)] = im[k];
    }
  }
}

/* Forward, the radix is 3 if the length has that factor, then 2 if that leaves a power of 4, and
 * then 4. `roots` has exp(-2 pi i k / length). */
INLINE void transform(SPACE CELL *lines, uint length, global const JOIN(REAL, 2) * roots,
                      uint backward) {
  for (uint done = 1, left = length; left > 1;) {
    const uint radix = backward ? (left % 4 == 0 ? 4 : 2 + left % 2)
                                : (popcount(left) > 1  ? 3
                                   : left & 0x55555555 ? 4
                                                       : 2);
    left = radix == 3 ? left / 3 : left >> radix / 2;
    const uint apart = backward ? done : left, runs = backward ? left : done;
    if (radix == 4)
      pass(lines, 4, apart, runs, roots, backward);
    else if (radix == 2)
      pass(lines, 2, apart, runs, roots, backward);
    else
      pass(lines, 3, apart, runs, roots, backward);
    done *= radix;
    MEET
  }
}

#if IN_VECTORS
/* Transposes each square of LANES cells. Each round moves the lowest bit of an element's place to
 * the top. */
INLINE void transpose_squares(CELL *lines, uint length) {
  for (uint square = 0; square < 2 * length / LANES; square++) {
    CELL *first = lines + AT(square % 2, square / 2 * LANES, 0), rows[LANES], next[LANES];
    UNROLLED(i, LANES) {
      rows[i] = first[AT(0, i, 0)];
    }
    UNROLLED(round, LANES == 16 ? 4 : LANES == 8 ? 3 : 2) {
      UNROLLED(i, LANES / 2) {
        next[i] = (CELL)(rows[2 * i].even, rows[2 * i + 1].even);
        next[i + LANES / 2] = (CELL)(rows[2 * i].odd, rows[2 * i + 1].odd);
      }
      UNROLLED(i, LANES) {
        rows[i] = next[i];
      }
    }
    UNROLLED(i, LANES) {
      first[AT(0, i, 0)] = rows[i];
    }
  }
}
#endif
