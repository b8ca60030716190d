#include <hip/hip_runtime.h>

#define EACH(name, type, value)                                                 \
  extern "C" __global__ void name(const type *as, const type *bs, type *out) { \
    unsigned i = blockIdx.x * 256 + threadIdx.x;                                \
    type a = as[i], b = bs[i];                                                  \
    out[i] = value;                                                             \
  }

EACH(divide32, float, a / b)
EACH(divide64, double, a / b)
EACH(root32, float, __builtin_sqrtf(a))
EACH(root64, double, __builtin_sqrt(a))
// The compiler writes these operands in several ways within one sequence.
EACH(divide_magnitude32, float, a / __builtin_fabsf(b))
EACH(divide_magnitude64, double, a / __builtin_fabs(b))
EACH(divide_choice32, float, a / (a < 2 ? b : __builtin_nanf("")))
EACH(divide_choice64, double, a / (a < 2 ? b : __builtin_nan("")))
EACH(root_magnitude32, float, __builtin_sqrtf(__builtin_fabsf(a)))
EACH(root_magnitude64, double, __builtin_sqrt(__builtin_fabs(a)))
// As OpenCL divides: a / b, 1 / b, -1 / b, 3 / |b| and a / 255.
#define MANTISSA __builtin_amdgcn_frexp_mantf
#define EXPONENT __builtin_amdgcn_frexp_expf
#define INVERSE(x) __builtin_amdgcn_rcpf(MANTISSA(x))
EACH(divide_roughly, float, __builtin_amdgcn_ldexpf(MANTISSA(a) * INVERSE(b), EXPONENT(a) - EXPONENT(b)))
EACH(invert_roughly, float, __builtin_amdgcn_ldexpf(INVERSE(b), -EXPONENT(b)))
EACH(invert_negative_roughly, float, __builtin_amdgcn_ldexpf(INVERSE(-b), -EXPONENT(b)))
EACH(divide_constant_roughly, float, __builtin_amdgcn_ldexpf(0.75f * INVERSE(__builtin_fabsf(b)), 2 - EXPONENT(b)))
EACH(divide_by_constant_roughly, float, __builtin_amdgcn_ldexpf(MANTISSA(a) * (256 / 255.f), EXPONENT(a) - 8))
// As OpenCL takes roots, with instructions that flush denormals.
#define SCALED(function, before, after) \
  __builtin_amdgcn_ldexpf(function(__builtin_amdgcn_ldexpf(a, a < 0x1p-126f ? before : 0)), a < 0x1p-126f ? after : 0)
EACH(root_scaled, float, SCALED(__builtin_amdgcn_sqrtf, 32, -16))
EACH(reciprocal_root_scaled, float, SCALED(__builtin_amdgcn_rsqf, 24, 12))

// Only the first minimum and maximum have to look for NaNs.
EACH(clamped, float, fminf(fmaxf(fminf(a, b), -fmaxf(a, b)), fmaxf(fmaxf(a, b), 2)) + fminf(fminf(a, 1), a - b))
EACH(sigmoid, float, b / (1 + expf(-a)))
EACH(logarithm, float, logf(a) * rsqrtf(b) + (int)a)

// As a math library scales a result into the denormals, on either side of a select.
#define TINY (a * __uint_as_float(1u << (__float_as_uint(b) & 15)))
EACH(underflow_if, float, __builtin_unpredictable(a < 2) ? TINY : b)
EACH(underflow_unless, float, __builtin_unpredictable(a < 2) ? b : TINY)

// Compilers do this in halves of registers.
EACH(mix16, unsigned short,
     (unsigned short)((unsigned short)((a & 255) * 77 + (a >> 8) * 150 - b) >> 3 ^ b << 5) + (unsigned char)(a * b))

// Each lane takes the value of the third after it among its eight, or zero if that one is inactive.
extern "C" __global__ void rotate_some(const unsigned *as, const unsigned *bs, unsigned *out) {
  unsigned i = blockIdx.x * 256 + threadIdx.x, a = as[i], b = bs[i];
  if (b & 2) b = __builtin_amdgcn_ds_swizzle(a, 0xc078);
  out[i] = b;
}

#define SUM_ROWS(name, type)                                                                 \
  extern "C" __global__ void name(const unsigned *starts, const type *values, unsigned *out) { \
    unsigned i = blockIdx.x * 256 + threadIdx.x, sum = 0;                                    \
    _Pragma("clang loop unroll(disable) vectorize(disable)")                                 \
    for (unsigned k = starts[i]; k < starts[i + 1]; k++) sum += values[k];                   \
    out[i] = sum;                                                                            \
  }

SUM_ROWS(sum_rows8, unsigned char)
SUM_ROWS(sum_rows16, unsigned short)
SUM_ROWS(sum_rows32, unsigned)

// And these too, with clamps.
extern "C" __global__ void clamp16(const unsigned short *a, const unsigned short *b, unsigned short *out) {
  unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  unsigned short x = a[i], y = b[i], u = __builtin_elementwise_sub_sat(x, y) ^ __builtin_elementwise_add_sat(x, y);
  short s = __builtin_elementwise_add_sat((short)u, (short)y), t = __builtin_elementwise_sub_sat((short)x, s);
  short least = __builtin_elementwise_min(s, t) >> (y & 15), most = __builtin_elementwise_max(t, (short)y);
  out[i] = (unsigned short)(most << (x & 15)) + least + (u >> (x & 7));
}
