// As in HIP, clock() counts the shader's cycles. wall_clock64() is the steady clock.
#pragma once
#include <wavepool/base.h>

typedef long clock_t, time_t;
struct timespec { time_t tv_sec; long tv_nsec; };

__WP_INLINE clock_t clock(void) { return (clock_t)__builtin_readcyclecounter(); }
