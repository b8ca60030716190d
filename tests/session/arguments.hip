// Each kernel stores its second argument, as doubles.
#include <hip/hip_bf16.h>
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

#ifndef LINKAGE
#define LINKAGE
#endif
#define TAKE(name, T, ...)                                   \
  LINKAGE __global__ void name(double *out, T v) {           \
    double all[] = {__VA_ARGS__};                            \
    for (double each : all) *out++ = each;                   \
  }

typedef const float real;
typedef float native3 __attribute__((ext_vector_type(3)));
enum Colour { RED, GREEN, BLUE };
struct Metres { float value; };
struct Base { char tag; };
struct Record : Base { double weight; short pair[2]; int *data; };
union Either { int i; float f; };

TAKE(take_float, real, v)
TAKE(take_double, double, v)
TAKE(take_int, int, (double)v)
TAKE(take_size, size_t, (double)v)
TAKE(take_bool, bool, (double)v)
TAKE(take_half, __half, (float)v)
TAKE(take_f16, _Float16, (float)v)
TAKE(take_bf16, __hip_bfloat16, (float)v)
TAKE(take_float4, float4, v.x, v.y, v.z, v.w)
TAKE(take_int3, int3, (double)v.x, (double)v.y, (double)v.z)
TAKE(take_native3, native3, v.x, v.y, v.z)
TAKE(take_half2, __half2, (float)v.x, (float)v.y)
TAKE(take_double2, double2, v.x, v.y)
TAKE(take_colour, Colour, (double)v)
TAKE(take_metres, Metres, v.value)
TAKE(take_record, Record, (double)v.tag, v.weight, (double)v.pair[0], (double)v.pair[1], (double)*v.data)
TAKE(take_either, Either, v.f)

template <class T, class... Rest> __global__ void sum(double *out, T first, Rest... rest) { *out = (first + ... + rest); }
template __global__ void sum(double *, float, int, double);
