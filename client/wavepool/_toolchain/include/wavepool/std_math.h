// The device's maths functions, in namespace std.
#pragma once
#include <wavepool/abs.h>
#include <wavepool/math.h>

namespace std {
using ::abs, ::isnan, ::isinf, ::isfinite, ::isnormal, ::signbit, ::fpclassify, ::fabs,
    ::fabsf, ::sqrt, ::sqrtf, ::floor, ::floorf, ::ceil, ::ceilf, ::trunc, ::truncf, ::round, ::roundf, ::rint,
    ::rintf, ::nearbyint, ::nearbyintf, ::fmin, ::fminf, ::fmax, ::fmaxf, ::copysign, ::copysignf, ::fma, ::fmaf,
    ::ldexp, ::ldexpf, ::scalbn, ::scalbnf, ::scalbln, ::scalblnf,
    ::frexp, ::frexpf, ::nan, ::nanf, ::lrint, ::lrintf, ::llrint, ::llrintf,
    ::lround, ::lroundf, ::llround, ::llroundf, ::fdim, ::fdimf, ::modf, ::modff, ::logb, ::logbf, ::ilogb, ::ilogbf,
    ::nextafter, ::nextafterf, ::fmod, ::fmodf, ::remquo, ::remquof, ::remainder, ::remainderf, ::exp, ::expf, ::exp2,
    ::exp2f, ::expm1, ::expm1f, ::log, ::logf, ::log2, ::log2f, ::log10, ::log10f, ::log1p, ::log1pf, ::pow, ::powf,
    ::cbrt, ::cbrtf, ::hypot, ::hypotf, ::sin, ::sinf, ::cos, ::cosf, ::tan, ::tanf, ::atan2, ::atan2f, ::atan,
    ::atanf, ::asin, ::asinf, ::acos, ::acosf, ::sinh, ::sinhf, ::cosh, ::coshf, ::tanh, ::tanhf, ::asinh, ::asinhf,
    ::acosh, ::acoshf, ::atanh, ::atanhf, ::erf, ::erff, ::erfc, ::erfcf, ::lgamma, ::lgammaf, ::tgamma, ::tgammaf;
}
