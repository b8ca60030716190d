// Error codes.
#pragma once
#include <hip/api/base.h>

typedef enum hipError_t {
  hipSuccess = 0,
  hipErrorInvalidValue = 1,
  hipErrorOutOfMemory = 2, hipErrorMemoryAllocation = 2,
  hipErrorNotInitialized = 3, hipErrorInitializationError = 3,
  hipErrorDeinitialized = 4,
  hipErrorProfilerDisabled = 5, hipErrorProfilerNotInitialized, hipErrorProfilerAlreadyStarted,
  hipErrorProfilerAlreadyStopped,
  hipErrorInvalidConfiguration = 9,
  hipErrorInvalidPitchValue = 12, hipErrorInvalidSymbol,
  hipErrorInvalidDevicePointer = 17,
  hipErrorInvalidMemcpyDirection = 21,
  hipErrorInsufficientDriver = 35,
  hipErrorMissingConfiguration = 52, hipErrorPriorLaunchFailure,
  hipErrorInvalidDeviceFunction = 98,
  hipErrorNoDevice = 100, hipErrorInvalidDevice,
  hipErrorInvalidImage = 200, hipErrorInvalidContext, hipErrorContextAlreadyCurrent,
  hipErrorMapFailed = 205, hipErrorMapBufferObjectFailed = 205,
  hipErrorUnmapFailed = 206, hipErrorArrayIsMapped, hipErrorAlreadyMapped, hipErrorNoBinaryForGpu,
  hipErrorAlreadyAcquired = 210, hipErrorNotMapped, hipErrorNotMappedAsArray, hipErrorNotMappedAsPointer,
  hipErrorECCNotCorrectable = 214, hipErrorUnsupportedLimit, hipErrorContextAlreadyInUse,
  hipErrorPeerAccessUnsupported = 217, hipErrorInvalidKernelFile, hipErrorInvalidGraphicsContext,
  hipErrorInvalidSource = 300, hipErrorFileNotFound, hipErrorSharedObjectSymbolNotFound,
  hipErrorSharedObjectInitFailed = 303, hipErrorOperatingSystem,
  hipErrorInvalidHandle = 400, hipErrorInvalidResourceHandle = 400,
  hipErrorIllegalState = 401,
  hipErrorNotFound = 500,
  hipErrorNotReady = 600,
  hipErrorIllegalAddress = 700, hipErrorLaunchOutOfResources, hipErrorLaunchTimeOut,
  hipErrorPeerAccessAlreadyEnabled = 704, hipErrorPeerAccessNotEnabled,
  hipErrorSetOnActiveProcess = 708, hipErrorContextIsDestroyed, hipErrorAssert,
  hipErrorHostMemoryAlreadyRegistered = 712, hipErrorHostMemoryNotRegistered,
  hipErrorLaunchFailure = 719, hipErrorCooperativeLaunchTooLarge,
  hipErrorNotSupported = 801,
  hipErrorStreamCaptureUnsupported = 900, hipErrorStreamCaptureInvalidated, hipErrorStreamCaptureMerge,
  hipErrorStreamCaptureUnmatched = 903, hipErrorStreamCaptureUnjoined, hipErrorStreamCaptureIsolation,
  hipErrorStreamCaptureImplicit = 906, hipErrorCapturedEvent, hipErrorStreamCaptureWrongThread,
  hipErrorGraphExecUpdateFailure = 910,
  hipErrorUnknown = 999,
  hipErrorRuntimeMemory = 1052, hipErrorRuntimeOther, hipErrorTbd
} hipError_t;

enum { HIP_SUCCESS, HIP_ERROR_INVALID_VALUE, HIP_ERROR_NOT_INITIALIZED, HIP_ERROR_LAUNCH_OUT_OF_RESOURCES };

__WP_BEGIN_API
hipError_t hipGetLastError(void);
hipError_t hipExtGetLastError(void);
hipError_t hipPeekAtLastError(void);
const char *hipGetErrorName(hipError_t error);
const char *hipGetErrorString(hipError_t error);
hipError_t hipDrvGetErrorName(hipError_t error, const char **name);
hipError_t hipDrvGetErrorString(hipError_t error, const char **text);
__WP_END_API
