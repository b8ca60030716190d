// Textures, as the host names them.
#pragma once
#include <hip/channel_descriptor.h>

#define hipTextureType1D 1
#define hipTextureType2D 2
#define hipTextureType3D 3
#define hipTextureTypeCubemap 0x0C
#define hipTextureType1DLayered 0xF1
#define hipTextureType2DLayered 0xF2
#define hipTextureTypeCubemapLayered 0xFC

typedef struct __hip_texture *hipTextureObject_t;
typedef enum hipTextureAddressMode {
  hipAddressModeWrap, hipAddressModeClamp, hipAddressModeMirror, hipAddressModeBorder
} hipTextureAddressMode;
typedef enum hipTextureFilterMode { hipFilterModePoint, hipFilterModeLinear } hipTextureFilterMode;
typedef enum hipTextureReadMode { hipReadModeElementType, hipReadModeNormalizedFloat } hipTextureReadMode;

typedef struct hipTextureDesc {
  hipTextureAddressMode addressMode[3];
  hipTextureFilterMode filterMode;
  hipTextureReadMode readMode;
  int sRGB;
  float borderColor[4];
  int normalizedCoords;
  unsigned maxAnisotropy;
  hipTextureFilterMode mipmapFilterMode;
  float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
} hipTextureDesc;

typedef struct textureReference {
  int normalized;
  hipTextureReadMode readMode;
  hipTextureFilterMode filterMode;
  hipTextureAddressMode addressMode[3];
  hipChannelFormatDesc channelDesc;
  int sRGB;
  unsigned maxAnisotropy;
  hipTextureFilterMode mipmapFilterMode;
  float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
  hipTextureObject_t textureObject;
  int numChannels;
  hipArray_Format format;
} textureReference, *hipTexRef;

#ifdef __cplusplus
template <class T, int Shape = hipTextureType1D, hipTextureReadMode Mode = hipReadModeElementType>
struct
#ifdef __HIP__
    __attribute__((device_builtin_texture_type))
#endif
    texture : textureReference {
  texture(int normalize = 0, hipTextureFilterMode filter = hipFilterModePoint,
          hipTextureAddressMode addressing = hipAddressModeClamp,
          hipChannelFormatDesc channels = hipCreateChannelDesc<T>())
      : textureReference{} {
    normalized = normalize, readMode = Mode, filterMode = filter, channelDesc = channels;
    for (hipTextureAddressMode &axis : addressMode) axis = addressing;
  }
};
#endif
