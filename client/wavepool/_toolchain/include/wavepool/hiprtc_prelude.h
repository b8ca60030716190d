// What ROCm's hiprtc gives a program without being asked.
#pragma once
#include <hip/hip_runtime.h>

#include <hip/hip_bfloat16.h>
#include <hip/hip_complex.h>
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_fp16.h>
#include <hip/hip_math_constants.h>
#include <hip/library_types.h>

// There it has no C library, so programs define such macros as FLT_MAX for themselves.
#pragma clang diagnostic ignored "-Wmacro-redefined"
