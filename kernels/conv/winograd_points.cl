/* The transforms of Winograd's F(SIDE, 3) along one axis. See matmul/vectors.cl.
 *
 * SIDE outputs of three taps take POINTS products: the filter and the input are evaluated at those
 * points as polynomials, and their products are interpolated. Each function reads and writes
 * vectors that lie `step` apart, in place.
 *
 * SIDE  2 or 4 */

#define POINTS (SIDE + 2)
#define AREA (POINTS * POINTS)
#define AT(i) v[(i)*step]

#if SIDE == 4
/* The points are 0, -+NEAR, -+FAR and infinity. These err far less than 1 and 2, and their powers
 * are exact. */
#define NEAR 0.625f
#define FAR 1.5f
#define NEAR2 (NEAR * NEAR)
#define FAR2 (FAR * FAR)

INLINE void transform_taps(VECTOR *v, int step) {
  const VECTOR near = AT(0) + NEAR2 * AT(2), far = AT(0) + FAR2 * AT(2), odd = AT(1);
  const float of_near = 1 / (2 * NEAR2 * (NEAR2 - FAR2)), of_far = 1 / (2 * FAR2 * (FAR2 - NEAR2));
  AT(5) = AT(2), AT(0) *= 1 / (NEAR2 * FAR2);
  AT(1) = (near + NEAR * odd) * of_near, AT(2) = (near - NEAR * odd) * of_near;
  AT(3) = (far + FAR * odd) * of_far, AT(4) = (far - FAR * odd) * of_far;
}

INLINE void transform_inputs(VECTOR *v, int step) {
  const VECTOR near = AT(4) - FAR2 * AT(2), near_odd = AT(3) - FAR2 * AT(1);
  const VECTOR far = AT(4) - NEAR2 * AT(2), far_odd = AT(3) - NEAR2 * AT(1);
  AT(0) = NEAR2 * FAR2 * AT(0) + (AT(4) - (NEAR2 + FAR2) * AT(2));
  AT(5) = NEAR2 * FAR2 * AT(1) + (AT(5) - (NEAR2 + FAR2) * AT(3));
  AT(1) = near + NEAR * near_odd, AT(2) = near - NEAR * near_odd;
  AT(3) = far + FAR * far_odd, AT(4) = far - FAR * far_odd;
}

INLINE void transform_products(VECTOR *v, int step) {
  const VECTOR near = AT(1) + AT(2), near_odd = AT(1) - AT(2);
  const VECTOR far = AT(3) + AT(4), far_odd = AT(3) - AT(4);
  AT(0) += near + far;
  AT(1) = NEAR * near_odd + FAR * far_odd;
  AT(2) = NEAR2 * near + FAR2 * far;
  AT(3) = NEAR2 * NEAR * near_odd + (FAR2 * FAR * far_odd + AT(5));
}
#else
/* The points are 0, 1, -1 and infinity. */
INLINE void transform_taps(VECTOR *v, int step) {
  const VECTOR even = AT(0) + AT(2), odd = AT(1);
  AT(3) = AT(2), AT(1) = (even + odd) * 0.5f, AT(2) = (even - odd) * 0.5f;
}

INLINE void transform_inputs(VECTOR *v, int step) {
  const VECTOR odd = AT(1), even = AT(2);
  AT(0) -= even, AT(1) = even + odd, AT(2) = even - odd, AT(3) -= odd;
}

INLINE void transform_products(VECTOR *v, int step) {
  AT(0) += AT(1) + AT(2), AT(1) = AT(1) - AT(2) + AT(3);
}
#endif
