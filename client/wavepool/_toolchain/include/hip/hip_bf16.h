// bfloat16. In C, use the compiler's __bf16.
#pragma once
#include <wavepool/narrow_float.h>

__WP_NARROW_FLOAT(__hip_bfloat16, __hip_bfloat162, __bf16, bfloat16)
