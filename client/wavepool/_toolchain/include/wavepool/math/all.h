// One reading of the maths library, for the type that <wavepool/math.h> has chosen.
#include <wavepool/math/pair.h>

#include <wavepool/math/exact.h>
#include <wavepool/math/exponential.h>
#include <wavepool/math/trigonometric.h>

#include <wavepool/math/complex_builtins.h>
#include <wavepool/math/directed.h>
#include <wavepool/math/special.h>
#ifdef __HIP__  // Elsewhere, names such as norm and y1 are the program's own.
#include <wavepool/math/extensions.h>
#endif

#undef __WP_T
#undef __WP_F
#undef __WP_BY
