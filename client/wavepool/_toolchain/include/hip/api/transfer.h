// Copies and fills.
#pragma once
#include <hip/api/error.h>
#include <hip/driver_types.h>

__WP_BEGIN_API
hipError_t hipMemcpy(void *to, const void *from, size_t size, hipMemcpyKind kind);
hipError_t hipMemcpyAsync(void *to, const void *from, size_t size, hipMemcpyKind kind, __WP_STREAM);
hipError_t hipMemcpyWithStream(void *to, const void *from, size_t size, hipMemcpyKind kind, hipStream_t stream);
hipError_t hipMemcpyHtoD(hipDeviceptr_t to, const void *from, size_t size);
hipError_t hipMemcpyDtoH(void *to, hipDeviceptr_t from, size_t size);
hipError_t hipMemcpyDtoD(hipDeviceptr_t to, hipDeviceptr_t from, size_t size);
hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, const void *from, size_t size, hipStream_t stream);
hipError_t hipMemcpyDtoHAsync(void *to, hipDeviceptr_t from, size_t size, hipStream_t stream);
hipError_t hipMemcpyDtoDAsync(hipDeviceptr_t to, hipDeviceptr_t from, size_t size, hipStream_t stream);
hipError_t hipMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t size);
hipError_t hipMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device, size_t size, __WP_STREAM);

// Rows and slices
hipError_t hipMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                       hipMemcpyKind kind);
hipError_t hipMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width, size_t height,
                            hipMemcpyKind kind, __WP_STREAM);
hipError_t hipMemcpyParam2D(const hip_Memcpy2D *copy);
hipError_t hipMemcpyParam2DAsync(const hip_Memcpy2D *copy, __WP_STREAM);
hipError_t hipDrvMemcpy2DUnaligned(const hip_Memcpy2D *copy);
hipError_t hipMemcpy3D(const hipMemcpy3DParms *copy);
hipError_t hipMemcpy3DAsync(const hipMemcpy3DParms *copy, __WP_STREAM);
hipError_t hipDrvMemcpy3D(const HIP_MEMCPY3D *copy);
hipError_t hipDrvMemcpy3DAsync(const HIP_MEMCPY3D *copy, hipStream_t stream);

// A symbol is the host's address of a __device__ or __constant__ variable.
hipError_t hipGetSymbolAddress(void **pointer, const void *symbol);
hipError_t hipGetSymbolSize(size_t *size, const void *symbol);
hipError_t hipMemcpyToSymbol(const void *symbol, const void *from, size_t size, size_t offset __WP_DEFAULT(0),
                             hipMemcpyKind kind __WP_DEFAULT(hipMemcpyHostToDevice));
hipError_t hipMemcpyFromSymbol(void *to, const void *symbol, size_t size, size_t offset __WP_DEFAULT(0),
                               hipMemcpyKind kind __WP_DEFAULT(hipMemcpyDeviceToHost));
hipError_t hipMemcpyToSymbolAsync(const void *symbol, const void *from, size_t size, size_t offset, hipMemcpyKind kind,
                                  __WP_STREAM);
hipError_t hipMemcpyFromSymbolAsync(void *to, const void *symbol, size_t size, size_t offset, hipMemcpyKind kind,
                                    __WP_STREAM);

hipError_t hipMemset(void *to, int byte, size_t size);
hipError_t hipMemsetAsync(void *to, int byte, size_t size, __WP_STREAM);
hipError_t hipMemsetD8(hipDeviceptr_t to, unsigned char value, size_t count);
hipError_t hipMemsetD16(hipDeviceptr_t to, unsigned short value, size_t count);
hipError_t hipMemsetD32(hipDeviceptr_t to, int value, size_t count);
hipError_t hipMemsetD8Async(hipDeviceptr_t to, unsigned char value, size_t count, __WP_STREAM);
hipError_t hipMemsetD16Async(hipDeviceptr_t to, unsigned short value, size_t count, __WP_STREAM);
hipError_t hipMemsetD32Async(hipDeviceptr_t to, int value, size_t count, __WP_STREAM);
hipError_t hipMemset2D(void *to, size_t pitch, int byte, size_t width, size_t height);
hipError_t hipMemset2DAsync(void *to, size_t pitch, int byte, size_t width, size_t height, __WP_STREAM);
hipError_t hipMemset3D(hipPitchedPtr to, int byte, hipExtent extent);
hipError_t hipMemset3DAsync(hipPitchedPtr to, int byte, hipExtent extent, __WP_STREAM);
__WP_END_API
