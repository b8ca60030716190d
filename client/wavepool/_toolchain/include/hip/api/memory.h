// Allocating memory, and asking about it.
#pragma once
#include <hip/api/error.h>
#include <hip/driver_types.h>

#define hipDeviceMallocDefault 0
#define hipDeviceMallocFinegrained 1
#define hipMallocSignalMemory 2
#define hipDeviceMallocUncached 3
#define hipDeviceMallocContiguous 4

#define hipHostMallocDefault 0
#define hipHostMallocPortable 1
#define hipHostMallocMapped 2
#define hipHostMallocWriteCombined 4
#define hipHostMallocNumaUser 0x20000000
#define hipHostMallocCoherent 0x40000000
#define hipHostMallocNonCoherent 0x80000000
#define hipHostAllocDefault hipHostMallocDefault
#define hipHostAllocPortable hipHostMallocPortable
#define hipHostAllocMapped hipHostMallocMapped
#define hipHostAllocWriteCombined hipHostMallocWriteCombined

#define hipHostRegisterDefault 0
#define hipHostRegisterPortable 1
#define hipHostRegisterMapped 2
#define hipHostRegisterIoMemory 4
#define hipHostRegisterReadOnly 8
#define hipExtHostRegisterCoarseGrained 8

#define hipMemAttachGlobal 1
#define hipMemAttachHost 2
#define hipMemAttachSingle 4

#define hipIpcMemLazyEnablePeerAccess 1
#define HIP_IPC_HANDLE_SIZE 64
typedef struct hipIpcMemHandle_st { char reserved[HIP_IPC_HANDLE_SIZE]; } hipIpcMemHandle_t;
typedef struct hipIpcEventHandle_st { char reserved[HIP_IPC_HANDLE_SIZE]; } hipIpcEventHandle_t;

typedef struct hipPointerAttribute_t {
  hipMemoryType type;
  int device;
  void *devicePointer, *hostPointer;
  int isManaged;
  unsigned allocationFlags;
} hipPointerAttribute_t;

typedef enum hipMemoryAdvise {
  hipMemAdviseSetReadMostly = 1, hipMemAdviseUnsetReadMostly, hipMemAdviseSetPreferredLocation,
  hipMemAdviseUnsetPreferredLocation, hipMemAdviseSetAccessedBy, hipMemAdviseUnsetAccessedBy,
  hipMemAdviseSetCoarseGrain = 100, hipMemAdviseUnsetCoarseGrain
} hipMemoryAdvise;
typedef enum hipMemRangeAttribute {
  hipMemRangeAttributeReadMostly = 1, hipMemRangeAttributePreferredLocation, hipMemRangeAttributeAccessedBy,
  hipMemRangeAttributeLastPrefetchLocation, hipMemRangeAttributeCoherencyMode = 100
} hipMemRangeAttribute;
typedef enum hipMemRangeCoherencyMode {
  hipMemRangeCoherencyModeFineGrain, hipMemRangeCoherencyModeCoarseGrain, hipMemRangeCoherencyModeIndeterminate
} hipMemRangeCoherencyMode;

__WP_BEGIN_API
// Device memory
hipError_t hipMalloc(void **pointer, size_t size);
hipError_t hipExtMallocWithFlags(void **pointer, size_t size, unsigned flags);
hipError_t hipMallocPitch(void **pointer, size_t *pitch, size_t width, size_t height);
hipError_t hipMemAllocPitch(hipDeviceptr_t *pointer, size_t *pitch, size_t width, size_t height, unsigned element);
hipError_t hipMalloc3D(hipPitchedPtr *pitched, hipExtent extent);
hipError_t hipFree(void *pointer);
hipError_t hipMemGetInfo(size_t *available, size_t *total);

// Pinned and registered memory
hipError_t hipHostMalloc(void **pointer, size_t size, unsigned flags);
hipError_t hipHostAlloc(void **pointer, size_t size, unsigned flags);
hipError_t hipMallocHost(void **pointer, size_t size);
hipError_t hipMemAllocHost(void **pointer, size_t size);
hipError_t hipHostFree(void *pointer);
hipError_t hipFreeHost(void *pointer);
hipError_t hipHostRegister(void *host, size_t size, unsigned flags);
hipError_t hipHostUnregister(void *host);
hipError_t hipHostGetDevicePointer(void **pointer, void *host, unsigned flags);
hipError_t hipHostGetFlags(unsigned *flags, void *host);

// Managed memory
hipError_t hipMallocManaged(void **pointer, size_t size, unsigned flags __WP_DEFAULT(hipMemAttachGlobal));
hipError_t hipMemPrefetchAsync(const void *pointer, size_t size, int device, hipStream_t stream __WP_DEFAULT(0));
hipError_t hipMemAdvise(const void *pointer, size_t size, hipMemoryAdvise advice, int device);
hipError_t hipMemRangeGetAttribute(void *value, size_t capacity, hipMemRangeAttribute attribute, const void *pointer,
                                   size_t size);
hipError_t hipMemRangeGetAttributes(void **values, size_t *capacities, hipMemRangeAttribute *attributes, size_t count,
                                    const void *pointer, size_t size);
hipError_t hipStreamAttachMemAsync(hipStream_t stream, void *pointer, size_t size __WP_DEFAULT(0),
                                   unsigned flags __WP_DEFAULT(hipMemAttachSingle));

// What a pointer points to
hipError_t hipPointerGetAttributes(hipPointerAttribute_t *attributes, const void *pointer);
hipError_t hipPointerGetAttribute(void *value, hipPointer_attribute attribute, hipDeviceptr_t pointer);
hipError_t hipPointerSetAttribute(const void *value, hipPointer_attribute attribute, hipDeviceptr_t pointer);
hipError_t hipDrvPointerGetAttributes(unsigned count, hipPointer_attribute *attributes, void **values,
                                      hipDeviceptr_t pointer);
hipError_t hipMemGetAddressRange(hipDeviceptr_t *base, size_t *size, hipDeviceptr_t pointer);
hipError_t hipMemPtrGetInfo(void *pointer, size_t *size);

// Sharing with other processes
hipError_t hipIpcGetMemHandle(hipIpcMemHandle_t *handle, void *pointer);
hipError_t hipIpcOpenMemHandle(void **pointer, hipIpcMemHandle_t handle, unsigned flags);
hipError_t hipIpcCloseMemHandle(void *pointer);
hipError_t hipIpcGetEventHandle(hipIpcEventHandle_t *handle, hipEvent_t event);
hipError_t hipIpcOpenEventHandle(hipEvent_t *event, hipIpcEventHandle_t handle);
__WP_END_API
