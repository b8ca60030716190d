"""How a call fails, and what hipGetErrorString says."""

from wavepool._runtimes.hip import abi

Status = abi.hipError_t


class Refusal(Exception):
    """Ends a call with a status. The reason is printed if it is `loud`, or if the program has set AMD_LOG_LEVEL."""

    def __init__(self, status: int = Status.hipErrorInvalidValue, reason: str = "", *, loud: bool = False) -> None:
        super().__init__(reason)
        self.status, self.reason, self.loud = status, reason, loud


def require(condition: object, status: int = Status.hipErrorInvalidValue, reason: str = "") -> None:
    if not condition:
        raise Refusal(status, reason)


def unsupported(reason: str) -> Refusal:
    return Refusal(Status.hipErrorNotSupported, reason, loud=True)


# Programs and their tests compare these, so they are ROCm's to the letter.
TEXTS: dict[int, str] = {
    Status.hipSuccess: "no error",
    Status.hipErrorInvalidValue: "invalid argument",
    Status.hipErrorOutOfMemory: "out of memory",
    Status.hipErrorNotInitialized: "initialization error",
    Status.hipErrorDeinitialized: "driver shutting down",
    Status.hipErrorProfilerDisabled: "profiler disabled while using external profiling tool",
    Status.hipErrorProfilerNotInitialized: "profiler is not initialized",
    Status.hipErrorProfilerAlreadyStarted: "profiler already started",
    Status.hipErrorProfilerAlreadyStopped: "profiler already stopped",
    Status.hipErrorInvalidConfiguration: "invalid configuration argument",
    Status.hipErrorInvalidPitchValue: "invalid pitch argument",
    Status.hipErrorInvalidSymbol: "invalid device symbol",
    Status.hipErrorInvalidDevicePointer: "invalid device pointer",
    Status.hipErrorInvalidMemcpyDirection: "invalid copy direction for memcpy",
    Status.hipErrorInsufficientDriver: "driver version is insufficient for runtime version",
    Status.hipErrorMissingConfiguration: "__global__ function call is not configured",
    Status.hipErrorPriorLaunchFailure: "unspecified launch failure in prior launch",
    Status.hipErrorInvalidDeviceFunction: "invalid device function",
    Status.hipErrorNoDevice: "no ROCm-capable device is detected",
    Status.hipErrorInvalidDevice: "invalid device ordinal",
    Status.hipErrorInvalidImage: "device kernel image is invalid",
    Status.hipErrorInvalidContext: "invalid device context",
    Status.hipErrorContextAlreadyCurrent: "context is already current context",
    Status.hipErrorMapFailed: "mapping of buffer object failed",
    Status.hipErrorUnmapFailed: "unmapping of buffer object failed",
    Status.hipErrorArrayIsMapped: "array is mapped",
    Status.hipErrorAlreadyMapped: "resource already mapped",
    Status.hipErrorNoBinaryForGpu: "no kernel image is available for execution on the device",
    Status.hipErrorAlreadyAcquired: "resource already acquired",
    Status.hipErrorNotMapped: "resource not mapped",
    Status.hipErrorNotMappedAsArray: "resource not mapped as array",
    Status.hipErrorNotMappedAsPointer: "resource not mapped as pointer",
    Status.hipErrorECCNotCorrectable: "uncorrectable ECC error encountered",
    Status.hipErrorUnsupportedLimit: "limit is not supported on this architecture",
    Status.hipErrorContextAlreadyInUse: "exclusive-thread device already in use by a different thread",
    Status.hipErrorPeerAccessUnsupported: "peer access is not supported between these two devices",
    Status.hipErrorInvalidKernelFile: "invalid kernel file",
    Status.hipErrorInvalidGraphicsContext: "invalid OpenGL or DirectX context",
    Status.hipErrorInvalidSource: "device kernel image is invalid",
    Status.hipErrorFileNotFound: "file not found",
    Status.hipErrorSharedObjectSymbolNotFound: "shared object symbol not found",
    Status.hipErrorSharedObjectInitFailed: "shared object initialization failed",
    Status.hipErrorOperatingSystem: "OS call failed or operation not supported on this OS",
    Status.hipErrorInvalidHandle: "invalid resource handle",
    Status.hipErrorIllegalState: "the operation cannot be performed in the present state",
    Status.hipErrorNotFound: "named symbol not found",
    Status.hipErrorNotReady: "device not ready",
    Status.hipErrorIllegalAddress: "an illegal memory access was encountered",
    Status.hipErrorLaunchOutOfResources: "too many resources requested for launch",
    Status.hipErrorLaunchTimeOut: "the launch timed out and was terminated",
    Status.hipErrorPeerAccessAlreadyEnabled: "peer access is already enabled",
    Status.hipErrorPeerAccessNotEnabled: "peer access has not been enabled",
    Status.hipErrorSetOnActiveProcess: "cannot set while device is active in this process",
    Status.hipErrorContextIsDestroyed: "context is destroyed",
    Status.hipErrorAssert: "device-side assert triggered",
    Status.hipErrorHostMemoryAlreadyRegistered: "part or all of the requested memory range is already mapped",
    Status.hipErrorHostMemoryNotRegistered: "pointer does not correspond to a registered memory region",
    Status.hipErrorLaunchFailure: "unspecified launch failure",
    Status.hipErrorCooperativeLaunchTooLarge: "too many blocks in cooperative launch",
    Status.hipErrorNotSupported: "operation not supported",
    Status.hipErrorStreamCaptureUnsupported: "operation not permitted when stream is capturing",
    Status.hipErrorStreamCaptureInvalidated: "operation failed due to a previous error during capture",
    Status.hipErrorStreamCaptureMerge: "operation would result in a merge of separate capture sequences",
    Status.hipErrorStreamCaptureUnmatched: "capture was not ended in the same stream as it began",
    Status.hipErrorStreamCaptureUnjoined: "capturing stream has unjoined work",
    Status.hipErrorStreamCaptureIsolation: "dependency created on uncaptured work in another stream",
    Status.hipErrorStreamCaptureImplicit: (
        "operation would make the legacy stream depend on a capturing blocking stream"
    ),
    Status.hipErrorCapturedEvent: "operation not permitted on an event last recorded in a capturing stream",
    Status.hipErrorStreamCaptureWrongThread: "attempt to terminate a thread-local capture sequence from another thread",
    Status.hipErrorGraphExecUpdateFailure: (
        "the graph update was not performed because it included changes which violated constraints specific to "
        "instantiated graph update"
    ),
    Status.hipErrorUnknown: "unknown error",
    Status.hipErrorRuntimeMemory: "runtime memory call returned error",
    Status.hipErrorRuntimeOther: "runtime call other than memory returned error",
}
