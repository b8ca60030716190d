// char1 to double4, laid out and aligned as in HIP, with element-wise operators in C++. Any host compiler may read this.
#pragma once
#include <hip/hip_common.h>

#ifdef __cplusplus
#if __cplusplus >= 201402L
#define __WP_CONSTEXPR constexpr
#else
#define __WP_CONSTEXPR inline
#endif

#ifdef __clang__
template <class __T, unsigned __N> struct __wp_native { typedef __T __type __attribute__((ext_vector_type(__N))); };
#else
template <class __T, unsigned __N> struct __wp_native { typedef __T __type[__N]; };
#endif
// Three elements take the room of three, and the compiler's vector would take four.
template <class __T> struct __wp_native<__T, 3> { typedef __T __type[3]; };

template <class __T, unsigned __N> struct HIP_vector_base;
#define __WP_ELEMENTS(count, alignment, ...)                                            \
  template <class __T> struct alignas(alignment * sizeof(__T)) HIP_vector_base<__T, count> { \
    typedef typename __wp_native<__T, count>::__type Native_vec_;                       \
    union {                                                                             \
      __extension__ struct { __T __VA_ARGS__; };                                        \
      Native_vec_ data;                                                                 \
    };                                                                                  \
  };
__WP_ELEMENTS(1, 1, x) __WP_ELEMENTS(2, 2, x, y) __WP_ELEMENTS(3, 1, x, y, z) __WP_ELEMENTS(4, 4, x, y, z, w)

template <class __T, unsigned __N> struct HIP_vector_type : HIP_vector_base<__T, __N> {
  typedef __T value_type;
  HIP_vector_type() = default;

  // One value for each element, one for them all, or a vector of another type.
  template <class __U, class... __Us, class = char (*)[sizeof...(__Us) + 1 == __N], class = decltype(*(__T *)0 = *(__U *)0)>
  constexpr HIP_vector_type(__U __first, __Us... __rest) : HIP_vector_base<__T, __N>{{{(__T)__first, (__T)__rest...}}} {}
  template <class __U, class = char (*)[__N != 1 && sizeof(__U)], class = decltype(*(__T *)0 = *(__U *)0), class = void>
  __WP_CONSTEXPR explicit HIP_vector_type(__U __all) : HIP_vector_base<__T, __N>{} {
    for (unsigned __at = 0; __at < __N; __at++) (*this)[__at] = (__T)__all;
  }
  template <class __U>
  __WP_CONSTEXPR explicit HIP_vector_type(const HIP_vector_type<__U, __N> &__other) : HIP_vector_base<__T, __N>{} {
    for (unsigned __at = 0; __at < __N; __at++) (*this)[__at] = (__T)__other[__at];
  }

  __WP_CONSTEXPR __T &operator[](unsigned __at) { return const_cast<__T &>(__element(*this, __at)); }
  constexpr const __T &operator[](unsigned __at) const { return __element(*this, __at); }

 private:
  static constexpr const __T &__element(const HIP_vector_base<__T, 1> &__v, unsigned) { return __v.x; }
  static constexpr const __T &__element(const HIP_vector_base<__T, 2> &__v, unsigned __at) { return __at ? __v.y : __v.x; }
  static constexpr const __T &__element(const HIP_vector_base<__T, 3> &__v, unsigned __at) {
    return __at == 2 ? __v.z : __at ? __v.y : __v.x;
  }
  static constexpr const __T &__element(const HIP_vector_base<__T, 4> &__v, unsigned __at) {
    return __at == 3 ? __v.w : __at == 2 ? __v.z : __at ? __v.y : __v.x;
  }
};

// Templates, so that a program's own operators for float4 and its kin take precedence.
#define __WP_VECTOR HIP_vector_type<__T, __N>
#define __WP_SCALAR typename __WP_VECTOR::value_type
#define __WP_FOR_VECTORS template <class __T, unsigned __N> __WP_CONSTEXPR
#define __WP_OPERATOR(sign)                                                                                   \
  __WP_FOR_VECTORS __WP_VECTOR operator sign(__WP_VECTOR __a, const __WP_VECTOR &__b) {                       \
    for (unsigned __at = 0; __at < __N; __at++) __a[__at] sign##= __b[__at];                                  \
    return __a;                                                                                               \
  }                                                                                                           \
  __WP_FOR_VECTORS __WP_VECTOR operator sign(__WP_VECTOR __a, __WP_SCALAR __b) { return __a sign __WP_VECTOR(__b); } \
  __WP_FOR_VECTORS __WP_VECTOR operator sign(__WP_SCALAR __a, __WP_VECTOR __b) { return __WP_VECTOR(__a) sign __b; } \
  template <class __T, unsigned __N, class __U, class = decltype(__WP_VECTOR(*(__U *)0))>                     \
  __WP_CONSTEXPR __WP_VECTOR &operator sign##=(__WP_VECTOR &__a, __U __b) { return __a = __a sign __WP_VECTOR(__b); }
__WP_OPERATOR(+) __WP_OPERATOR(-) __WP_OPERATOR(*) __WP_OPERATOR(/) __WP_OPERATOR(%)
__WP_OPERATOR(&) __WP_OPERATOR(|) __WP_OPERATOR(^) __WP_OPERATOR(<<) __WP_OPERATOR(>>)

#define __WP_STEP(twice, sign)                                                                  \
  __WP_FOR_VECTORS __WP_VECTOR &operator twice(__WP_VECTOR &__a) { return __a = __a sign (__T)1; } \
  __WP_FOR_VECTORS __WP_VECTOR operator twice(__WP_VECTOR &__a, int) {                          \
    __WP_VECTOR __before = __a;                                                                 \
    return twice __a, __before;                                                                 \
  }
__WP_STEP(++, +) __WP_STEP(--, -)

__WP_FOR_VECTORS __WP_VECTOR operator+(__WP_VECTOR __a) { return __a; }
__WP_FOR_VECTORS __WP_VECTOR operator-(__WP_VECTOR __a) { return __a * (__T)-1; }
__WP_FOR_VECTORS __WP_VECTOR operator~(__WP_VECTOR __a) { return __a ^ (__T)-1; }
__WP_FOR_VECTORS bool operator==(const __WP_VECTOR &__a, const __WP_VECTOR &__b) {
  for (unsigned __at = 0; __at < __N; __at++)
    if (__a[__at] != __b[__at]) return false;
  return true;
}
__WP_FOR_VECTORS bool operator==(const __WP_VECTOR &__a, __WP_SCALAR __b) { return __a == __WP_VECTOR(__b); }
__WP_FOR_VECTORS bool operator==(__WP_SCALAR __a, const __WP_VECTOR &__b) { return __b == __WP_VECTOR(__a); }
__WP_FOR_VECTORS bool operator!=(const __WP_VECTOR &__a, const __WP_VECTOR &__b) { return !(__a == __b); }
__WP_FOR_VECTORS bool operator!=(const __WP_VECTOR &__a, __WP_SCALAR __b) { return !(__a == __b); }
__WP_FOR_VECTORS bool operator!=(__WP_SCALAR __a, const __WP_VECTOR &__b) { return !(__b == __a); }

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
  static __forceinline__ name##count make_##name##count parameters { return (name##count){__VA_ARGS__}; }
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
