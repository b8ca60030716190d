// HIP's types under a compiler that knows nothing of HIP.
#include <hip/hip_bfloat16.h>
#include <hip/hip_complex.h>
#include <hip/hip_fp8.h>
#include <hip/hip_runtime.h>

int main() {
  for (unsigned short bits = 0; bits <= 0x7c00; bits++) assert(__half_as_ushort(half((float)__ushort_as_half(bits))) == bits);
  assert(__half_as_ushort(half(1) / half(3)) == 0x3555 && __half_as_ushort(__float2half_ru(-65520)) == 0xfbff);
  assert(__ushort_as_half(1) == 1.f / (1 << 24) && half(2049.0000001) == 2050 && __hfma(half(3), 4, 5) == 17);
  assert(hip_bfloat16(1.f / 3).data == 0x3eab && __hip_fp8_e4m3(1000.f) == 448.f && __hip_fp8_e4m3_fnuz(1).__x == 0x40);
  assert(make_int3(1, 2, 3) * 2 == int3(2, 4, 6) && hipCabs(make_hipDoubleComplex(3, 4)) == 5);
}
