// IEEE half precision. In C, use the compiler's _Float16.
#pragma once
#include <wavepool/narrow_float.h>

__WP_NARROW_FLOAT(__half, __half2, _Float16, half)
typedef __half half;
typedef __half2 half2;
