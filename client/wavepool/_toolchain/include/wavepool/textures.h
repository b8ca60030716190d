// Textures and surfaces are not implemented. Their functions compile, so that the rest of a file that mentions them
// can run, and a kernel that calls one stops with its name.
#pragma once
#include <hip/hip_vector_types.h>
#include <hip/surface_types.h>
#include <hip/texture_types.h>
#include <wavepool/rpc.h>

template <class __T, bool __normalised> struct __wp_texel { typedef __T __type; };
template <class __T> struct __wp_texel<__T, true> { typedef float __type; };
template <class __T, unsigned __N> struct __wp_texel<HIP_vector_type<__T, __N>, true> { typedef HIP_vector_type<float, __N> __type; };

#define __WP_NO_IMAGES(name) { __wp_abort(#name " is not supported: wavepool has no textures or surfaces"), __builtin_trap(); }

// The result is returned, or stored through the first argument. A texture reference says its own type.
#define __WP_TEXTURE(name)                                                                                        \
  template <class __T, class... __Where> __WP_INLINE __T name(hipTextureObject_t, __Where...) __WP_NO_IMAGES(name) \
  template <class __T, class... __Where> __WP_INLINE void name(__T *, hipTextureObject_t, __Where...) __WP_NO_IMAGES(name) \
  template <class __T, int __kind, hipTextureReadMode __mode, class... __Where>                                   \
  __WP_INLINE typename __wp_texel<__T, __mode == hipReadModeNormalizedFloat>::__type name(const texture<__T, __kind, __mode> &, __Where...) \
      __WP_NO_IMAGES(name)
#define __WP_SURFACE(name) \
  template <class __T, class... __Where> __WP_INLINE void name(__T, hipSurfaceObject_t, __Where...) __WP_NO_IMAGES(name)
#define __WP_IMAGES(shape)                                                                     \
  __WP_TEXTURE(tex##shape) __WP_TEXTURE(tex##shape##Lod) __WP_TEXTURE(tex##shape##Grad)        \
  __WP_SURFACE(surf##shape##read) __WP_SURFACE(surf##shape##write)

__WP_IMAGES(1D) __WP_IMAGES(2D) __WP_IMAGES(3D) __WP_IMAGES(1DLayered) __WP_IMAGES(2DLayered)
__WP_IMAGES(Cubemap) __WP_IMAGES(CubemapLayered)
__WP_TEXTURE(tex1Dfetch) __WP_TEXTURE(tex2Dgather)
