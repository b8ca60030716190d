/* Every call that the libraries export: those of our headers, and those of later releases, which prebuilt libraries
 * may import. */
#pragma once

#include <hip/hip_deprecated.h>
#include <hip/hip_runtime_api.h>
#include <hip/hiprtc.h>

typedef struct hipLaunchAttribute {
  hipLaunchAttributeID id;
  hipLaunchAttributeValue value;
  char rest[32];
} hipLaunchAttribute;

typedef struct hipLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  hipStream_t stream;
  hipLaunchAttribute *attrs;
  unsigned numAttrs;
} hipLaunchConfig_t;

hipError_t hipLaunchKernelExC(const hipLaunchConfig_t *launch, const void *kernel, void **arguments);
hipError_t hipDrvLaunchKernelEx(const hipLaunchConfig_t *launch, hipFunction_t function, void **arguments, void **extra);
hipError_t hipEventRecordWithFlags(hipEvent_t event, hipStream_t stream, unsigned flags);
hipError_t hipStreamGetId(hipStream_t stream, unsigned long long *number);
hipError_t hipGetDriverEntryPoint(const char *name, void **function, uint64_t flags, int *result);
hipError_t hipMemAdvise_v2(const void *pointer, size_t size, hipMemoryAdvise advice, hipMemLocation location);
hipError_t hipMemPrefetchAsync_v2(const void *pointer, size_t size, hipMemLocation location, unsigned flags,
                                  hipStream_t stream);

/* A library is a module that any device may use, as ours all are. */
hipError_t hipModuleLoadFatBinary(hipModule_t *module, const void *image);
hipError_t hipModuleGetFunctionCount(unsigned *count, hipModule_t module);
hipError_t hipLibraryLoadData(hipModule_t *library, const void *image);
hipError_t hipLibraryLoadFromFile(hipModule_t *library, const char *path);
hipError_t hipLibraryUnload(hipModule_t library);
hipError_t hipLibraryGetKernel(hipFunction_t *kernel, hipModule_t library, const char *name);
hipError_t hipLibraryGetKernelCount(unsigned *count, hipModule_t library);

#define FILL_2D(bits)                                                                                          \
  hipError_t hipMemsetD2D##bits(void *to, size_t pitch, uint##bits##_t value, size_t width, size_t height);
#define FILL_2D_ASYNC(bits)                                                                                    \
  hipError_t hipMemsetD2D##bits##Async(void *to, size_t pitch, uint##bits##_t value, size_t width, size_t height, \
                                       hipStream_t stream);
FILL_2D(8)
FILL_2D(16)
FILL_2D(32)
FILL_2D_ASYNC(8)
FILL_2D_ASYNC(16)
FILL_2D_ASYNC(32)

/* These are not implemented, so their parameters do not matter. */
hipError_t hipDeviceGetTexture1DLinearMaxWidth(void);
hipError_t hipGraphAddBatchMemOpNode(void);
hipError_t hipGraphBatchMemOpNodeGetParams(void);
hipError_t hipGraphBatchMemOpNodeSetParams(void);
hipError_t hipGraphExecBatchMemOpNodeSetParams(void);
hipError_t hipLinkAddData(void);
hipError_t hipLinkAddFile(void);
hipError_t hipLinkComplete(void);
hipError_t hipLinkCreate(void);
hipError_t hipLinkDestroy(void);
hipError_t hipMemGetHandleForAddressRange(void);
hipError_t hipMemcpy3DBatchAsync(void);
hipError_t hipMemcpy3DPeer(void);
hipError_t hipMemcpy3DPeerAsync(void);
hipError_t hipMemcpyBatchAsync(void);
hipError_t hipStreamBatchMemOp(void);
hipError_t hipStreamGetAttribute(void);
hipError_t hipStreamSetAttribute(void);
