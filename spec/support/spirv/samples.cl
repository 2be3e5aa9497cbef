/* The source of samples.spv:
 *
 *   clang-15 -target spir64 -cl-std=CL1.2 -O1 -fno-discard-value-names -Xclang -no-opaque-pointers
 *     -c -emit-llvm samples.cl && llvm-spirv-15 --spirv-max-version=1.0 samples.bc */
typedef struct {
  char tag;
  float2 pair;
} Record;

kernel void scale(global uint *x, global const float4 *y, uint factor, local int *spare,
                  Record record) {
  const size_t i = get_global_id(0);
  spare[get_local_id(0)] = (int)(y[0].w + record.pair.y);
  x[i] = x[i] * factor + spare[get_local_id(0)];
}

kernel void peek(read_only image2d_t in, sampler_t how, global void *out) {
  *(global float *)out = read_imagef(in, how, (int2)(1, 0)).x;
}
