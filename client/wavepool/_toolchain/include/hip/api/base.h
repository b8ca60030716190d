// How the host API's headers declare calls, for C and C++ alike.
#pragma once
#include <hip/hip_common.h>
#include <hip/hip_version.h>
#include <stddef.h>

#ifdef __cplusplus
#define __WP_DEFAULT(value) = value
#define __WP_BEGIN_API _Pragma("GCC visibility push(default)") extern "C" {
#define __WP_END_API } _Pragma("GCC visibility pop")
#else
#define __WP_DEFAULT(value)
#define __WP_BEGIN_API _Pragma("GCC visibility push(default)")
#define __WP_END_API _Pragma("GCC visibility pop")
#endif
