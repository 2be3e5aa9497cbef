/* A model of one `mma.sync`, after tensor_model.cl. All of a work-group's warps must call it
 * together. A product's kernel gets the local memory for it as it opens its job. */

#undef OPEN_JOB
#define OPEN_JOB                                                                                   \
  local uint traded[GROUP][6];                                                                     \
  MOVE_TO_FIRST(x)                                                                                 \
  MOVE_TO_FIRST(w)                                                                                 \
  MOVE_TO_FIRST(bias)                                                                              \
  MOVE_TO_FIRST(extra)                                                                             \
  MOVE_TO_FIRST(y)                                                                                 \
  EACH_ARRAY(MOVE_OPERAND)

#define SETTLE_WORD(word)
#define mma(d, a, b, format) model_mma(d, a, b, format, traded)

INLINE void model_mma(float *d, const uint *a, const uint *b, int format, local uint (*traded)[6]) {
  const int id = get_local_id(0);
  for (int i = 0; i < 6; i++)
    traded[id][i] = i < 4 ? a[i] : b[i - 4];
  barrier(CLK_LOCAL_MEM_FENCE);
  for (int i = 0; i < 4; i++) {
    const int column = id % 4 * 2 + i % 2;
    for (int k = 0; k < 8; k++)
      d[i] += word_product(traded[id / 4 * 4 + k % 4][k / 4 * 2 + i / 2],
                           traded[id / 32 * 32 + column * 4 + k % 4][4 + k / 4], format);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
