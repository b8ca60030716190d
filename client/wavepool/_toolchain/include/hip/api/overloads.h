// The C++ forms of the calls, which take typed pointers, variables and kernels without a cast.
#pragma once

#ifndef __HIP_DISABLE_CPP_FUNCTIONS__
template <class T> inline hipError_t hipMalloc(T **pointer, size_t size) { return hipMalloc((void **)pointer, size); }
template <class T> inline hipError_t hipMallocPitch(T **pointer, size_t *pitch, size_t width, size_t height) {
  return hipMallocPitch((void **)pointer, pitch, width, height);
}
template <class T> inline hipError_t hipHostMalloc(T **pointer, size_t size, unsigned flags = hipHostMallocDefault) {
  return hipHostMalloc((void **)pointer, size, flags);
}
template <class T> inline hipError_t hipHostAlloc(T **pointer, size_t size, unsigned flags = hipHostAllocDefault) {
  return hipHostAlloc((void **)pointer, size, flags);
}
template <class T> inline hipError_t hipMallocHost(T **pointer, size_t size) {
  return hipMallocHost((void **)pointer, size);
}
template <class T> inline hipError_t hipMallocManaged(T **pointer, size_t size, unsigned flags = hipMemAttachGlobal) {
  return hipMallocManaged((void **)pointer, size, flags);
}
#endif

template <class T> inline hipError_t hipMallocAsync(T **pointer, size_t size, hipStream_t stream) {
  return hipMallocAsync((void **)pointer, size, stream);
}
template <class T> inline hipError_t hipMallocAsync(T **pointer, size_t size, hipMemPool_t pool, hipStream_t stream) {
  return hipMallocFromPoolAsync((void **)pointer, size, pool, stream);
}
template <class T>
inline hipError_t hipMallocFromPoolAsync(T **pointer, size_t size, hipMemPool_t pool, hipStream_t stream) {
  return hipMallocFromPoolAsync((void **)pointer, size, pool, stream);
}

template <class T> inline hipError_t hipGetSymbolAddress(void **pointer, const T &symbol) {
  return hipGetSymbolAddress(pointer, (const void *)&symbol);
}
template <class T> inline hipError_t hipGetSymbolSize(size_t *size, const T &symbol) {
  return hipGetSymbolSize(size, (const void *)&symbol);
}
template <class T>
inline hipError_t hipMemcpyToSymbol(const T &symbol, const void *from, size_t size, size_t offset = 0,
                                    hipMemcpyKind kind = hipMemcpyHostToDevice) {
  return hipMemcpyToSymbol((const void *)&symbol, from, size, offset, kind);
}
template <class T>
inline hipError_t hipMemcpyFromSymbol(void *to, const T &symbol, size_t size, size_t offset = 0,
                                      hipMemcpyKind kind = hipMemcpyDeviceToHost) {
  return hipMemcpyFromSymbol(to, (const void *)&symbol, size, offset, kind);
}
template <class T>
inline hipError_t hipMemcpyToSymbolAsync(const T &symbol, const void *from, size_t size, size_t offset,
                                         hipMemcpyKind kind, __WP_STREAM) {
  return hipMemcpyToSymbolAsync((const void *)&symbol, from, size, offset, kind, stream);
}
template <class T>
inline hipError_t hipMemcpyFromSymbolAsync(void *to, const T &symbol, size_t size, size_t offset, hipMemcpyKind kind,
                                           __WP_STREAM) {
  return hipMemcpyFromSymbolAsync(to, (const void *)&symbol, size, offset, kind, stream);
}

template <class... Parameters>
inline hipError_t hipFuncGetAttributes(hipFuncAttributes *attributes, void (*kernel)(Parameters...)) {
  return hipFuncGetAttributes(attributes, (const void *)kernel);
}
template <class... Parameters>
inline hipError_t hipFuncSetAttribute(void (*kernel)(Parameters...), hipFuncAttribute attribute, int value) {
  return hipFuncSetAttribute((const void *)kernel, attribute, value);
}
template <class... Parameters>
inline hipError_t hipFuncSetCacheConfig(void (*kernel)(Parameters...), hipFuncCache_t config) {
  return hipFuncSetCacheConfig((const void *)kernel, config);
}
template <class... Parameters>
inline hipError_t hipLaunchKernel(void (*kernel)(Parameters...), dim3 grid, dim3 block, void **arguments,
                                  size_t shared = 0, __WP_STREAM) {
  return hipLaunchKernel((const void *)kernel, grid, block, arguments, shared, stream);
}
template <class Kernel>
inline hipError_t hipLaunchCooperativeKernel(Kernel kernel, dim3 grid, dim3 block, void **arguments, unsigned shared,
                                             hipStream_t stream) {
  return hipLaunchCooperativeKernel((const void *)kernel, grid, block, arguments, shared, stream);
}

template <class Kernel>
inline hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, Kernel kernel, int block, size_t shared) {
  return hipOccupancyMaxActiveBlocksPerMultiprocessor(blocks, (const void *)kernel, block, shared);
}
template <class Kernel>
inline hipError_t hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, Kernel kernel, int block,
                                                                        size_t shared, unsigned flags) {
  return hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(blocks, (const void *)kernel, block, shared, flags);
}
template <class Kernel>
inline hipError_t hipOccupancyMaxPotentialBlockSize(int *grid, int *block, Kernel kernel, size_t shared = 0,
                                                    int limit = 0) {
  return hipOccupancyMaxPotentialBlockSize(grid, block, (const void *)kernel, shared, limit);
}
template <class Kernel>
inline hipError_t hipOccupancyMaxPotentialBlockSizeWithFlags(int *grid, int *block, Kernel kernel, size_t shared = 0,
                                                             int limit = 0, unsigned = 0) {
  return hipOccupancyMaxPotentialBlockSize(grid, block, (const void *)kernel, shared, limit);
}

// The largest block that keeps the most threads resident, where a block of n threads needs shared_for(n) bytes.
template <class SharedFor, class Kernel>
inline hipError_t hipOccupancyMaxPotentialBlockSizeVariableSMemWithFlags(int *grid, int *block, Kernel kernel,
                                                                         SharedFor shared_for, int limit = 0,
                                                                         unsigned flags = 0) {
  const void *address = (const void *)kernel;
  if (!grid || !block || !address) return hipErrorInvalidValue;
  int device;
  hipDeviceProp_t properties;
  hipFuncAttributes attributes;
  if (hipError_t error = hipGetDevice(&device)) return error;
  if (hipError_t error = hipGetDeviceProperties(&properties, device)) return error;
  if (hipError_t error = hipFuncGetAttributes(&attributes, address)) return error;
  if (!limit || limit > attributes.maxThreadsPerBlock) limit = attributes.maxThreadsPerBlock;
  *grid = *block = 0;
  for (int size = limit; size > 0; size = (size - 1) / properties.warpSize * properties.warpSize) {
    int resident;
    size_t shared = shared_for(size);
    hipError_t error = hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(&resident, address, size, shared, flags);
    if (error) return error;
    resident *= properties.multiProcessorCount;
    if (resident * size > *grid * *block) *grid = resident, *block = size;
  }
  return hipSuccess;
}
template <class SharedFor, class Kernel>
inline hipError_t hipOccupancyMaxPotentialBlockSizeVariableSMem(int *grid, int *block, Kernel kernel,
                                                                SharedFor shared_for, int limit = 0) {
  return hipOccupancyMaxPotentialBlockSizeVariableSMemWithFlags(grid, block, kernel, shared_for, limit);
}
