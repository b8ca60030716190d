// The format of an array's elements.
#pragma once
#include <hip/driver_types.h>

__WP_BEGIN_API
hipChannelFormatDesc hipCreateChannelDesc(int x, int y, int z, int w, hipChannelFormatKind kind);
__WP_END_API

#ifdef __cplusplus
template <class T, unsigned N> struct HIP_vector_type;

inline hipChannelFormatDesc __wp_channels(unsigned count, int bits, hipChannelFormatKind kind) {
  return {count > 0 ? bits : 0, count > 1 ? bits : 0, count > 2 ? bits : 0, count > 3 ? bits : 0, kind};
}

template <class T> struct __wp_channel_format {
  static hipChannelFormatDesc of(unsigned) { return __wp_channels(0, 0, hipChannelFormatKindNone); }
};
template <class T, unsigned N> struct __wp_channel_format<HIP_vector_type<T, N>> {
  static hipChannelFormatDesc of(unsigned) { return __wp_channel_format<T>::of(N); }
};
#define __WP_CHANNEL(type, kind)                                                                   \
  template <> struct __wp_channel_format<type> {                                                   \
    static hipChannelFormatDesc of(unsigned count) {                                               \
      return __wp_channels(count, 8 * sizeof(type), hipChannelFormatKind##kind);                   \
    }                                                                                              \
  };
__WP_CHANNEL(char, Signed) __WP_CHANNEL(signed char, Signed) __WP_CHANNEL(unsigned char, Unsigned)
__WP_CHANNEL(short, Signed) __WP_CHANNEL(unsigned short, Unsigned)
__WP_CHANNEL(int, Signed) __WP_CHANNEL(unsigned, Unsigned) __WP_CHANNEL(float, Float)
#undef __WP_CHANNEL

template <class T> inline hipChannelFormatDesc hipCreateChannelDesc() { return __wp_channel_format<T>::of(1); }
inline hipChannelFormatDesc hipCreateChannelDescHalf() { return __wp_channels(1, 16, hipChannelFormatKindFloat); }
inline hipChannelFormatDesc hipCreateChannelDescHalf1() { return hipCreateChannelDescHalf(); }
inline hipChannelFormatDesc hipCreateChannelDescHalf2() { return __wp_channels(2, 16, hipChannelFormatKindFloat); }
inline hipChannelFormatDesc hipCreateChannelDescHalf4() { return __wp_channels(4, 16, hipChannelFormatKindFloat); }
#endif
