// Arrays, textures and surfaces. Programs that name them build; the devices say that they have no image support.
#pragma once
#include <hip/api/error.h>
#include <hip/api/pool.h>
#include <hip/surface_types.h>
#include <hip/texture_types.h>

typedef enum hipMemHandleType { hipMemHandleTypeGeneric } hipMemHandleType;
typedef enum hipMemOperationType { hipMemOperationTypeMap = 1, hipMemOperationTypeUnmap } hipMemOperationType;
typedef enum hipArraySparseSubresourceType {
  hipArraySparseSubresourceTypeSparseLevel, hipArraySparseSubresourceTypeMiptail
} hipArraySparseSubresourceType;
typedef struct hipArrayMapInfo {
  hipResourceType resourceType;
  union { hipMipmappedArray mipmap; hipArray_t array; } resource;
  hipArraySparseSubresourceType subresourceType;
  union {
    struct { unsigned level, layer, offsetX, offsetY, offsetZ, extentWidth, extentHeight, extentDepth; } sparseLevel;
    struct { unsigned layer; unsigned long long offset, size; } miptail;
  } subresource;
  hipMemOperationType memOperationType;
  hipMemHandleType memHandleType;
  union { hipMemGenericAllocationHandle_t memHandle; } memHandle;
  unsigned long long offset;
  unsigned deviceBitMask, flags, reserved[2];
} hipArrayMapInfo;

__WP_BEGIN_API
// Arrays
hipError_t hipMallocArray(hipArray_t *array, const hipChannelFormatDesc *format, size_t width,
                          size_t height __WP_DEFAULT(0), unsigned flags __WP_DEFAULT(0));
hipError_t hipMalloc3DArray(hipArray_t *array, const hipChannelFormatDesc *format, hipExtent extent, unsigned flags);
hipError_t hipArrayCreate(hipArray_t *array, const HIP_ARRAY_DESCRIPTOR *description);
hipError_t hipArray3DCreate(hipArray_t *array, const HIP_ARRAY3D_DESCRIPTOR *description);
hipError_t hipFreeArray(hipArray_t array);
hipError_t hipArrayDestroy(hipArray_t array);
hipError_t hipArrayGetInfo(hipChannelFormatDesc *format, hipExtent *extent, unsigned *flags, hipArray_t array);
hipError_t hipArrayGetDescriptor(HIP_ARRAY_DESCRIPTOR *description, hipArray_t array);
hipError_t hipArray3DGetDescriptor(HIP_ARRAY3D_DESCRIPTOR *description, hipArray_t array);
hipError_t hipGetChannelDesc(hipChannelFormatDesc *format, hipArray_const_t array);
hipError_t hipMemMapArrayAsync(hipArrayMapInfo *mappings, unsigned count, hipStream_t stream);
hipError_t hipMallocMipmappedArray(hipMipmappedArray_t *mipmap, const hipChannelFormatDesc *format, hipExtent extent,
                                   unsigned levels, unsigned flags __WP_DEFAULT(0));
hipError_t hipMipmappedArrayCreate(hipMipmappedArray_t *mipmap, HIP_ARRAY3D_DESCRIPTOR *description, unsigned levels);
hipError_t hipFreeMipmappedArray(hipMipmappedArray_t mipmap);
hipError_t hipMipmappedArrayDestroy(hipMipmappedArray_t mipmap);
hipError_t hipGetMipmappedArrayLevel(hipArray_t *array, hipMipmappedArray_const_t mipmap, unsigned level);
hipError_t hipMipmappedArrayGetLevel(hipArray_t *array, hipMipmappedArray_t mipmap, unsigned level);

// Copies to and from them
hipError_t hipMemcpyAtoA(hipArray_t to, size_t to_offset, hipArray_t from, size_t from_offset, size_t size);
hipError_t hipMemcpyAtoD(hipDeviceptr_t to, hipArray_t from, size_t offset, size_t size);
hipError_t hipMemcpyAtoH(void *to, hipArray_t from, size_t offset, size_t size);
hipError_t hipMemcpyDtoA(hipArray_t to, size_t offset, hipDeviceptr_t from, size_t size);
hipError_t hipMemcpyHtoA(hipArray_t to, size_t offset, const void *from, size_t size);
hipError_t hipMemcpyAtoHAsync(void *to, hipArray_t from, size_t offset, size_t size, hipStream_t stream);
hipError_t hipMemcpyHtoAAsync(hipArray_t to, size_t offset, const void *from, size_t size, hipStream_t stream);
hipError_t hipMemcpyToArray(hipArray_t to, size_t x, size_t y, const void *from, size_t size, hipMemcpyKind kind);
hipError_t hipMemcpyFromArray(void *to, hipArray_const_t from, size_t x, size_t y, size_t size, hipMemcpyKind kind);
hipError_t hipMemcpy2DToArray(hipArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width,
                              size_t height, hipMemcpyKind kind);
hipError_t hipMemcpy2DToArrayAsync(hipArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width,
                                   size_t height, hipMemcpyKind kind, __WP_STREAM);
hipError_t hipMemcpy2DFromArray(void *to, size_t pitch, hipArray_const_t from, size_t x, size_t y, size_t width,
                                size_t height, hipMemcpyKind kind);
hipError_t hipMemcpy2DFromArrayAsync(void *to, size_t pitch, hipArray_const_t from, size_t x, size_t y, size_t width,
                                     size_t height, hipMemcpyKind kind, __WP_STREAM);
hipError_t hipMemcpy2DArrayToArray(hipArray_t to, size_t to_x, size_t to_y, hipArray_const_t from, size_t from_x,
                                   size_t from_y, size_t width, size_t height, hipMemcpyKind kind);

// Texture and surface objects
hipError_t hipCreateTextureObject(hipTextureObject_t *object, const hipResourceDesc *resource,
                                  const hipTextureDesc *sampling, const hipResourceViewDesc *view);
hipError_t hipDestroyTextureObject(hipTextureObject_t object);
hipError_t hipGetTextureObjectResourceDesc(hipResourceDesc *resource, hipTextureObject_t object);
hipError_t hipGetTextureObjectResourceViewDesc(hipResourceViewDesc *view, hipTextureObject_t object);
hipError_t hipGetTextureObjectTextureDesc(hipTextureDesc *sampling, hipTextureObject_t object);
hipError_t hipTexObjectCreate(hipTextureObject_t *object, const HIP_RESOURCE_DESC *resource,
                              const HIP_TEXTURE_DESC *sampling, const HIP_RESOURCE_VIEW_DESC *view);
hipError_t hipTexObjectDestroy(hipTextureObject_t object);
hipError_t hipTexObjectGetResourceDesc(HIP_RESOURCE_DESC *resource, hipTextureObject_t object);
hipError_t hipTexObjectGetResourceViewDesc(HIP_RESOURCE_VIEW_DESC *view, hipTextureObject_t object);
hipError_t hipTexObjectGetTextureDesc(HIP_TEXTURE_DESC *sampling, hipTextureObject_t object);
hipError_t hipCreateSurfaceObject(hipSurfaceObject_t *object, const hipResourceDesc *resource);
hipError_t hipDestroySurfaceObject(hipSurfaceObject_t object);

// Texture references
hipError_t hipGetTextureReference(const textureReference **reference, const void *symbol);
hipError_t hipModuleGetTexRef(textureReference **reference, hipModule_t module, const char *name);
hipError_t hipBindTexture(size_t *offset, const textureReference *reference, const void *pointer,
                          const hipChannelFormatDesc *format, size_t size __WP_DEFAULT(~0u));
hipError_t hipBindTexture2D(size_t *offset, const textureReference *reference, const void *pointer,
                            const hipChannelFormatDesc *format, size_t width, size_t height, size_t pitch);
hipError_t hipBindTextureToArray(const textureReference *reference, hipArray_const_t array,
                                 const hipChannelFormatDesc *format);
hipError_t hipBindTextureToMipmappedArray(const textureReference *reference, hipMipmappedArray_const_t mipmap,
                                          const hipChannelFormatDesc *format);
hipError_t hipUnbindTexture(const textureReference *reference);
hipError_t hipGetTextureAlignmentOffset(size_t *offset, const textureReference *reference);
hipError_t hipTexRefGetAddress(hipDeviceptr_t *pointer, const textureReference *reference);
hipError_t hipTexRefGetAddressMode(hipTextureAddressMode *mode, const textureReference *reference, int axis);
hipError_t hipTexRefGetArray(hipArray_t *array, const textureReference *reference);
hipError_t hipTexRefGetBorderColor(float *colour, const textureReference *reference);
hipError_t hipTexRefGetFilterMode(hipTextureFilterMode *mode, const textureReference *reference);
hipError_t hipTexRefGetFlags(unsigned *flags, const textureReference *reference);
hipError_t hipTexRefGetFormat(hipArray_Format *format, int *channels, const textureReference *reference);
hipError_t hipTexRefGetMaxAnisotropy(int *most, const textureReference *reference);
hipError_t hipTexRefGetMipmapFilterMode(hipTextureFilterMode *mode, const textureReference *reference);
hipError_t hipTexRefGetMipmapLevelBias(float *bias, const textureReference *reference);
hipError_t hipTexRefGetMipmapLevelClamp(float *least, float *most, const textureReference *reference);
hipError_t hipTexRefGetMipMappedArray(hipMipmappedArray_t *mipmap, const textureReference *reference);
hipError_t hipTexRefSetAddress(size_t *offset, textureReference *reference, hipDeviceptr_t pointer, size_t size);
hipError_t hipTexRefSetAddress2D(textureReference *reference, const HIP_ARRAY_DESCRIPTOR *description,
                                 hipDeviceptr_t pointer, size_t pitch);
hipError_t hipTexRefSetAddressMode(textureReference *reference, int axis, hipTextureAddressMode mode);
hipError_t hipTexRefSetArray(textureReference *reference, hipArray_const_t array, unsigned flags);
hipError_t hipTexRefSetBorderColor(textureReference *reference, float *colour);
hipError_t hipTexRefSetFilterMode(textureReference *reference, hipTextureFilterMode mode);
hipError_t hipTexRefSetFlags(textureReference *reference, unsigned flags);
hipError_t hipTexRefSetFormat(textureReference *reference, hipArray_Format format, int channels);
hipError_t hipTexRefSetMaxAnisotropy(textureReference *reference, unsigned most);
hipError_t hipTexRefSetMipmapFilterMode(textureReference *reference, hipTextureFilterMode mode);
hipError_t hipTexRefSetMipmapLevelBias(textureReference *reference, float bias);
hipError_t hipTexRefSetMipmapLevelClamp(textureReference *reference, float least, float most);
hipError_t hipTexRefSetMipmappedArray(textureReference *reference, hipMipmappedArray_t mipmap, unsigned flags);
__WP_END_API

#ifdef __cplusplus
inline hipError_t hipBindTexture(size_t *offset, const textureReference &reference, const void *pointer,
                                 const hipChannelFormatDesc &format, size_t size = ~0u) {
  return hipBindTexture(offset, &reference, pointer, &format, size);
}
inline hipError_t hipBindTexture(size_t *offset, const textureReference &reference, const void *pointer,
                                 size_t size = ~0u) {
  return hipBindTexture(offset, reference, pointer, reference.channelDesc, size);
}
inline hipError_t hipBindTexture2D(size_t *offset, const textureReference &reference, const void *pointer,
                                   const hipChannelFormatDesc &format, size_t width, size_t height, size_t pitch) {
  return hipBindTexture2D(offset, &reference, pointer, &format, width, height, pitch);
}
inline hipError_t hipBindTexture2D(size_t *offset, const textureReference &reference, const void *pointer, size_t width,
                                   size_t height, size_t pitch) {
  return hipBindTexture2D(offset, reference, pointer, reference.channelDesc, width, height, pitch);
}
inline hipError_t hipBindTextureToArray(const textureReference &reference, hipArray_const_t array,
                                        const hipChannelFormatDesc &format) {
  return hipBindTextureToArray(&reference, array, &format);
}
inline hipError_t hipBindTextureToArray(const textureReference &reference, hipArray_const_t array) {
  return hipBindTextureToArray(reference, array, reference.channelDesc);
}
inline hipError_t hipBindTextureToMipmappedArray(const textureReference &reference, hipMipmappedArray_const_t mipmap,
                                                 const hipChannelFormatDesc &format) {
  return hipBindTextureToMipmappedArray(&reference, mipmap, &format);
}
inline hipError_t hipBindTextureToMipmappedArray(const textureReference &reference, hipMipmappedArray_const_t mipmap) {
  return hipBindTextureToMipmappedArray(reference, mipmap, reference.channelDesc);
}
inline hipError_t hipUnbindTexture(const textureReference &reference) { return hipUnbindTexture(&reference); }
#endif
