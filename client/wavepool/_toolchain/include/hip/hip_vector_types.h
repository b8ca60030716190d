// char1 to double4, laid out and aligned as in HIP, with element-wise operators in C++.
#pragma once
#include <wavepool/base.h>

#ifdef __cplusplus
template <class __T, unsigned __N> struct __wp_elements;
template <class __T> struct __wp_elements<__T, 1> { __T x; };
template <class __T> struct alignas(2 * sizeof(__T)) __wp_elements<__T, 2> { __T x, y; };
template <class __T> struct __wp_elements<__T, 3> { __T x, y, z; };
template <class __T> struct alignas(4 * sizeof(__T)) __wp_elements<__T, 4> { __T x, y, z, w; };

template <class __T, unsigned __N> struct HIP_vector_type : __wp_elements<__T, __N> {
  typedef __T value_type;
  HIP_vector_type() = default;

  // Either one value for each element, or one for them all.
  template <class __U, class... __Us, class = char (*)[sizeof...(__Us) + 1 == __N && __is_convertible(__U, __T)]>
  constexpr HIP_vector_type(__U __first, __Us... __rest) : __wp_elements<__T, __N>{(__T)__first, (__T)__rest...} {}
  template <class __U, class = char (*)[__N != 1 && __is_convertible(__U, __T)], class = void>
  constexpr explicit HIP_vector_type(__U __all) : __wp_elements<__T, __N>{} {
    for (unsigned __at = 0; __at < __N; __at++) (*this)[__at] = (__T)__all;
  }

  constexpr __T &operator[](unsigned __at) { return const_cast<__T &>(static_cast<const HIP_vector_type &>(*this)[__at]); }
  constexpr const __T &operator[](unsigned __at) const {
    if constexpr (__N > 3) if (__at == 3) return this->w;
    if constexpr (__N > 2) if (__at == 2) return this->z;
    if constexpr (__N > 1) if (__at == 1) return this->y;
    return this->x;
  }
};

// Templates, so that a program's own operators for float4 and its kin take precedence.
#define __WP_VECTOR HIP_vector_type<__T, __N>
#define __WP_FOR_VECTORS template <class __T, unsigned __N> constexpr
#define __WP_OPERATOR(sign)                                                                                         \
  __WP_FOR_VECTORS __WP_VECTOR operator sign(__WP_VECTOR __a, const __WP_VECTOR &__b) {                             \
    for (unsigned __at = 0; __at < __N; __at++) __a[__at] sign##= __b[__at];                                        \
    return __a;                                                                                                     \
  }                                                                                                                 \
  __WP_FOR_VECTORS __WP_VECTOR operator sign(__WP_VECTOR __a, typename __WP_VECTOR::value_type __b) { return __a sign __WP_VECTOR(__b); } \
  __WP_FOR_VECTORS __WP_VECTOR operator sign(typename __WP_VECTOR::value_type __a, __WP_VECTOR __b) { return __WP_VECTOR(__a) sign __b; } \
  template <class __T, unsigned __N, class __U> constexpr __WP_VECTOR &operator sign##=(__WP_VECTOR &__a, __U __b) { return __a = __a sign __b; }
__WP_OPERATOR(+) __WP_OPERATOR(-) __WP_OPERATOR(*) __WP_OPERATOR(/) __WP_OPERATOR(%)
__WP_OPERATOR(&) __WP_OPERATOR(|) __WP_OPERATOR(^) __WP_OPERATOR(<<) __WP_OPERATOR(>>)

__WP_FOR_VECTORS __WP_VECTOR operator-(__WP_VECTOR __a) { return __a * (__T)-1; }
__WP_FOR_VECTORS __WP_VECTOR operator~(__WP_VECTOR __a) { return __a ^ (__T)-1; }
__WP_FOR_VECTORS bool operator==(const __WP_VECTOR &__a, const __WP_VECTOR &__b) {
  for (unsigned __at = 0; __at < __N; __at++)
    if (__a[__at] != __b[__at]) return false;
  return true;
}
__WP_FOR_VECTORS bool operator!=(const __WP_VECTOR &__a, const __WP_VECTOR &__b) { return !(__a == __b); }

#define __WP_VECTOR_TYPES(name, type)            \
  typedef HIP_vector_type<type, 1> name##1;      \
  typedef HIP_vector_type<type, 2> name##2;      \
  typedef HIP_vector_type<type, 3> name##3;      \
  typedef HIP_vector_type<type, 4> name##4;
// Templates cost nothing to parse until they are used.
#define __WP_MAKER(name, type, count, parameters, ...) \
  template <unsigned __N = count> constexpr HIP_vector_type<type, __N> make_##name##count parameters { return {__VA_ARGS__}; }
#else
#define __WP_VECTOR_TYPES(name, type)                                                       \
  typedef struct { type x; } name##1;                                                       \
  typedef struct __attribute__((aligned(2 * sizeof(type)))) { type x, y; } name##2;         \
  typedef struct { type x, y, z; } name##3;                                                 \
  typedef struct __attribute__((aligned(4 * sizeof(type)))) { type x, y, z, w; } name##4;
#define __WP_MAKER(name, type, count, parameters, ...) \
  __WP_INLINE name##count make_##name##count parameters { return (name##count){__VA_ARGS__}; }
#endif

#define __WP_VECTORS(name, type)                                            \
  __WP_VECTOR_TYPES(name, type)                                             \
  __WP_MAKER(name, type, 1, (type __x), __x)                                \
  __WP_MAKER(name, type, 2, (type __x, type __y), __x, __y)                 \
  __WP_MAKER(name, type, 3, (type __x, type __y, type __z), __x, __y, __z)  \
  __WP_MAKER(name, type, 4, (type __x, type __y, type __z, type __w), __x, __y, __z, __w)
__WP_VECTORS(char, char) __WP_VECTORS(uchar, unsigned char) __WP_VECTORS(short, short) __WP_VECTORS(ushort, unsigned short)
__WP_VECTORS(int, int) __WP_VECTORS(uint, unsigned) __WP_VECTORS(long, long) __WP_VECTORS(ulong, unsigned long)
__WP_VECTORS(longlong, long long) __WP_VECTORS(ulonglong, unsigned long long)
__WP_VECTORS(float, float) __WP_VECTORS(double, double)
