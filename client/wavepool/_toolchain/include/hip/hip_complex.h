// Complex numbers as float2 and double2, in C or C++, on the host or the device.
#pragma once
#include <hip/hip_vector_types.h>
#include <math.h>
#include <wavepool/rounding.h>

typedef float2 hipFloatComplex, hipComplex;
typedef double2 hipDoubleComplex;

#define __WP_COMPLEX(C, T, f)                                                                                      \
  __WP_ANYWHERE C make_##C(T __x, T __y) { return make_##T##2(__x, __y); }                                         \
  __WP_ANYWHERE T hipCreal##f(C __z) { return __z.x; }                                                             \
  __WP_ANYWHERE T hipCimag##f(C __z) { return __z.y; }                                                             \
  __WP_ANYWHERE C hipConj##f(C __z) { return make_##C(__z.x, -__z.y); }                                            \
  __WP_ANYWHERE T hipCsqabs##f(C __z) { return __z.x * __z.x + __z.y * __z.y; }                                    \
  __WP_ANYWHERE T hipCabs##f(C __z) { return sqrt##f(hipCsqabs##f(__z)); }                                         \
  __WP_ANYWHERE C hipCadd##f(C __p, C __q) { return make_##C(__p.x + __q.x, __p.y + __q.y); }                      \
  __WP_ANYWHERE C hipCsub##f(C __p, C __q) { return make_##C(__p.x - __q.x, __p.y - __q.y); }                      \
  __WP_ANYWHERE C hipCmul##f(C __p, C __q) { return make_##C(__p.x * __q.x - __p.y * __q.y, __p.y * __q.x + __p.x * __q.y); } \
  __WP_ANYWHERE C hipCfma##f(C __p, C __q, C __r) {                                                                \
    return make_##C(__p.x * __q.x + __r.x - __p.y * __q.y, __p.y * __q.x + __r.y + __p.x * __q.y);                 \
  }                                                                                                                \
  __WP_ANYWHERE C hipCdiv##f(C __p, C __q) {                                                                       \
    C __scaled = hipCmul##f(__p, hipConj##f(__q));                                                                 \
    return make_##C(__scaled.x / hipCsqabs##f(__q), __scaled.y / hipCsqabs##f(__q));                               \
  }
__WP_COMPLEX(hipFloatComplex, float, f) __WP_COMPLEX(hipDoubleComplex, double, )

__WP_ANYWHERE hipComplex make_hipComplex(float __x, float __y) { return make_float2(__x, __y); }
__WP_ANYWHERE hipFloatComplex hipComplexDoubleToFloat(hipDoubleComplex __z) { return make_float2((float)__z.x, (float)__z.y); }
__WP_ANYWHERE hipDoubleComplex hipComplexFloatToDouble(hipFloatComplex __z) { return make_double2(__z.x, __z.y); }
