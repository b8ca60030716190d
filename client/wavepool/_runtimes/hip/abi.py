"""HIP's constants and structures. scripts/derive_hip_abi.py writes this from the headers."""

import ctypes
from enum import IntEnum

# fmt: off
HIPRTC_ERROR_INVALID_INPUT = 3
HIPRTC_JIT_INPUT_LLVM_BITCODE = 100
HIPRTC_JIT_INPUT_OBJECT = 3
HIP_FUNC_ATTRIBUTE_MAX = 10
HIP_GET_PROC_ADDRESS_SUCCESS = 0
HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND = 1
HIP_IPC_HANDLE_SIZE = 64
HIP_LAUNCH_PARAM_BUFFER_POINTER = 1
HIP_LAUNCH_PARAM_BUFFER_SIZE = 2
HIP_LAUNCH_PARAM_END = 3
HIP_POINTER_ATTRIBUTE_ACCESS_FLAGS = 16
HIP_POINTER_ATTRIBUTE_BUFFER_ID = 7
HIP_POINTER_ATTRIBUTE_CONTEXT = 1
HIP_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9
HIP_POINTER_ATTRIBUTE_DEVICE_POINTER = 3
HIP_POINTER_ATTRIBUTE_HOST_POINTER = 4
HIP_POINTER_ATTRIBUTE_IS_MANAGED = 8
HIP_POINTER_ATTRIBUTE_MAPPED = 13
HIP_POINTER_ATTRIBUTE_MEMORY_TYPE = 2
HIP_POINTER_ATTRIBUTE_MEMPOOL_HANDLE = 17
HIP_POINTER_ATTRIBUTE_RANGE_SIZE = 12
HIP_POINTER_ATTRIBUTE_RANGE_START_ADDR = 11
HIP_POINTER_ATTRIBUTE_SYNC_MEMOPS = 6
HIP_VERSION_MAJOR = 6
HIP_VERSION_MINOR = 2
HIP_VERSION_PATCH = 41134
hipAccessPropertyPersisting = 2
hipCooperativeLaunchMultiDeviceNoPostSync = 2
hipCooperativeLaunchMultiDeviceNoPreSync = 1
hipCpuDeviceId = -1
hipDevP2PAttrAccessSupported = 1
hipDevP2PAttrHipArrayAccessSupported = 3
hipDevP2PAttrNativeAtomicSupported = 2
hipDevP2PAttrPerformanceRank = 0
hipDeviceLmemResizeToMax = 16
hipDeviceMallocContiguous = 4
hipDeviceMapHost = 8
hipDeviceScheduleMask = 7
hipDeviceScheduleSpin = 1
hipEventBlockingSync = 1
hipEventDisableSystemFence = 536870912
hipEventDisableTiming = 2
hipEventInterprocess = 4
hipEventReleaseToDevice = 1073741824
hipEventReleaseToSystem = 2147483648
hipFuncAttributeMaxDynamicSharedMemorySize = 8
hipFuncAttributePreferredSharedMemoryCarveout = 9
hipFuncCachePreferEqual = 3
hipFuncCachePreferNone = 0
hipGraphExecUpdateErrorNodeTypeChanged = 3
hipGraphExecUpdateErrorParametersChanged = 5
hipGraphExecUpdateErrorTopologyChanged = 2
hipGraphExecUpdateErrorUnsupportedFunctionChange = 7
hipGraphExecUpdateSuccess = 0
hipGraphInstantiateError = 1
hipGraphInstantiateFlagAutoFreeOnLaunch = 1
hipGraphInstantiateFlagDeviceLaunch = 4
hipGraphInstantiateFlagUpload = 2
hipGraphInstantiateFlagUseNodePriority = 8
hipGraphInstantiateSuccess = 0
hipGraphMemAttrReservedMemCurrent = 2
hipGraphMemAttrReservedMemHigh = 3
hipGraphMemAttrUsedMemCurrent = 0
hipGraphMemAttrUsedMemHigh = 1
hipGraphUserObjectMove = 1
hipHostMallocCoherent = 1073741824
hipHostMallocNonCoherent = 2147483648
hipInvalidDeviceId = -2
hipIpcMemLazyEnablePeerAccess = 1
hipLaunchAttributeAccessPolicyWindow = 1
hipLaunchAttributeCooperative = 2
hipLaunchAttributePriority = 8
hipLimitMallocHeapSize = 2
hipLimitRange = 3
hipLimitStackSize = 0
hipMallocSignalMemory = 2
hipMemAccessFlagsProtNone = 0
hipMemAccessFlagsProtReadWrite = 3
hipMemAdviseSetAccessedBy = 5
hipMemAdviseSetCoarseGrain = 100
hipMemAdviseSetPreferredLocation = 3
hipMemAdviseSetReadMostly = 1
hipMemAllocationGranularityRecommended = 1
hipMemAllocationTypePinned = 1
hipMemAttachGlobal = 1
hipMemAttachHost = 2
hipMemAttachSingle = 4
hipMemHandleTypePosixFileDescriptor = 1
hipMemLocationTypeDevice = 1
hipMemPoolAttrReleaseThreshold = 4
hipMemPoolAttrReservedMemCurrent = 5
hipMemPoolAttrReservedMemHigh = 6
hipMemPoolAttrUsedMemCurrent = 7
hipMemPoolAttrUsedMemHigh = 8
hipMemPoolReuseAllowInternalDependencies = 3
hipMemPoolReuseAllowOpportunistic = 2
hipMemPoolReuseFollowEventDependencies = 1
hipMemRangeAttributeAccessedBy = 3
hipMemRangeAttributeCoherencyMode = 100
hipMemRangeAttributeLastPrefetchLocation = 4
hipMemRangeAttributePreferredLocation = 2
hipMemRangeAttributeReadMostly = 1
hipMemRangeCoherencyModeIndeterminate = 2
hipMemcpyDefault = 4
hipMemcpyDeviceToDevice = 3
hipMemcpyDeviceToDeviceNoCU = 1024
hipMemcpyDeviceToHost = 2
hipMemcpyHostToDevice = 1
hipMemcpyHostToHost = 0
hipMemoryTypeArray = 10
hipMemoryTypeDevice = 2
hipMemoryTypeHost = 1
hipMemoryTypeManaged = 3
hipOccupancyDisableCachingOverride = 1
hipSharedMemBankSizeEightByte = 2
hipSharedMemBankSizeFourByte = 1
hipStreamCaptureModeGlobal = 0
hipStreamCaptureModeRelaxed = 2
hipStreamCaptureStatusActive = 1
hipStreamCaptureStatusInvalidated = 2
hipStreamCaptureStatusNone = 0
hipStreamDefault = 0
hipStreamLegacy = 1
hipStreamNonBlocking = 1
hipStreamPerThread = 2
hipStreamSetCaptureDependencies = 1
hipStreamWaitValueAnd = 2
hipStreamWaitValueEq = 1
hipStreamWaitValueGte = 0
hipStreamWaitValueNor = 3
hipUserObjectNoDestructorSync = 1


class HIP_MEMCPY3D(ctypes.Structure):
    _fields_ = (
        ("srcXInBytes", ctypes.c_uint64),
        ("srcY", ctypes.c_uint64),
        ("srcZ", ctypes.c_uint64),
        ("srcLOD", ctypes.c_uint64),
        ("srcMemoryType", ctypes.c_uint32),
        ("srcHost", ctypes.c_uint64),
        ("srcDevice", ctypes.c_uint64),
        ("srcArray", ctypes.c_uint64),
        ("srcPitch", ctypes.c_uint64),
        ("srcHeight", ctypes.c_uint64),
        ("dstXInBytes", ctypes.c_uint64),
        ("dstY", ctypes.c_uint64),
        ("dstZ", ctypes.c_uint64),
        ("dstLOD", ctypes.c_uint64),
        ("dstMemoryType", ctypes.c_uint32),
        ("dstHost", ctypes.c_uint64),
        ("dstDevice", ctypes.c_uint64),
        ("dstArray", ctypes.c_uint64),
        ("dstPitch", ctypes.c_uint64),
        ("dstHeight", ctypes.c_uint64),
        ("WidthInBytes", ctypes.c_uint64),
        ("Height", ctypes.c_uint64),
        ("Depth", ctypes.c_uint64),
    )


class HIP_MEMSET_NODE_PARAMS(ctypes.Structure):
    _fields_ = (
        ("dst", ctypes.c_uint64),
        ("pitch", ctypes.c_uint64),
        ("value", ctypes.c_uint32),
        ("elementSize", ctypes.c_uint32),
        ("width", ctypes.c_uint64),
        ("height", ctypes.c_uint64),
    )


class dim3(ctypes.Structure):
    _fields_ = (
        ("x", ctypes.c_uint32),
        ("y", ctypes.c_uint32),
        ("z", ctypes.c_uint32),
    )


class hipAccessPolicyWindow(ctypes.Structure):
    _fields_ = (
        ("base_ptr", ctypes.c_uint64),
        ("hitProp", ctypes.c_uint32),
        ("hitRatio", ctypes.c_float),
        ("missProp", ctypes.c_uint32),
        ("num_bytes", ctypes.c_uint64),
    )


class hipDeviceArch_t(ctypes.Structure):
    _fields_ = (
        ("hasGlobalInt32Atomics", ctypes.c_uint32, 1),
        ("hasGlobalFloatAtomicExch", ctypes.c_uint32, 1),
        ("hasSharedInt32Atomics", ctypes.c_uint32, 1),
        ("hasSharedFloatAtomicExch", ctypes.c_uint32, 1),
        ("hasFloatAtomicAdd", ctypes.c_uint32, 1),
        ("hasGlobalInt64Atomics", ctypes.c_uint32, 1),
        ("hasSharedInt64Atomics", ctypes.c_uint32, 1),
        ("hasDoubles", ctypes.c_uint32, 1),
        ("hasWarpVote", ctypes.c_uint32, 1),
        ("hasWarpBallot", ctypes.c_uint32, 1),
        ("hasWarpShuffle", ctypes.c_uint32, 1),
        ("hasFunnelShift", ctypes.c_uint32, 1),
        ("hasThreadFenceSystem", ctypes.c_uint32, 1),
        ("hasSyncThreadsExt", ctypes.c_uint32, 1),
        ("hasSurfaceFuncs", ctypes.c_uint32, 1),
        ("has3dGrid", ctypes.c_uint32, 1),
        ("hasDynamicParallelism", ctypes.c_uint32, 1),
    )


class hipDeviceAttribute_t(IntEnum):
    hipDeviceAttributeEccEnabled = 0
    hipDeviceAttributeAccessPolicyMaxWindowSize = 1
    hipDeviceAttributeAsyncEngineCount = 2
    hipDeviceAttributeCanMapHostMemory = 3
    hipDeviceAttributeCanUseHostPointerForRegisteredMem = 4
    hipDeviceAttributeClockRate = 5
    hipDeviceAttributeComputeMode = 6
    hipDeviceAttributeComputePreemptionSupported = 7
    hipDeviceAttributeConcurrentKernels = 8
    hipDeviceAttributeConcurrentManagedAccess = 9
    hipDeviceAttributeCooperativeLaunch = 10
    hipDeviceAttributeCooperativeMultiDeviceLaunch = 11
    hipDeviceAttributeDeviceOverlap = 12
    hipDeviceAttributeDirectManagedMemAccessFromHost = 13
    hipDeviceAttributeGlobalL1CacheSupported = 14
    hipDeviceAttributeHostNativeAtomicSupported = 15
    hipDeviceAttributeIntegrated = 16
    hipDeviceAttributeIsMultiGpuBoard = 17
    hipDeviceAttributeKernelExecTimeout = 18
    hipDeviceAttributeL2CacheSize = 19
    hipDeviceAttributeLocalL1CacheSupported = 20
    hipDeviceAttributeLuid = 21
    hipDeviceAttributeLuidDeviceNodeMask = 22
    hipDeviceAttributeComputeCapabilityMajor = 23
    hipDeviceAttributeManagedMemory = 24
    hipDeviceAttributeMaxBlocksPerMultiProcessor = 25
    hipDeviceAttributeMaxBlockDimX = 26
    hipDeviceAttributeMaxBlockDimY = 27
    hipDeviceAttributeMaxBlockDimZ = 28
    hipDeviceAttributeMaxGridDimX = 29
    hipDeviceAttributeMaxGridDimY = 30
    hipDeviceAttributeMaxGridDimZ = 31
    hipDeviceAttributeMaxSurface1D = 32
    hipDeviceAttributeMaxSurface1DLayered = 33
    hipDeviceAttributeMaxSurface2D = 34
    hipDeviceAttributeMaxSurface2DLayered = 35
    hipDeviceAttributeMaxSurface3D = 36
    hipDeviceAttributeMaxSurfaceCubemap = 37
    hipDeviceAttributeMaxSurfaceCubemapLayered = 38
    hipDeviceAttributeMaxTexture1DWidth = 39
    hipDeviceAttributeMaxTexture1DLayered = 40
    hipDeviceAttributeMaxTexture1DLinear = 41
    hipDeviceAttributeMaxTexture1DMipmap = 42
    hipDeviceAttributeMaxTexture2DWidth = 43
    hipDeviceAttributeMaxTexture2DHeight = 44
    hipDeviceAttributeMaxTexture2DGather = 45
    hipDeviceAttributeMaxTexture2DLayered = 46
    hipDeviceAttributeMaxTexture2DLinear = 47
    hipDeviceAttributeMaxTexture2DMipmap = 48
    hipDeviceAttributeMaxTexture3DWidth = 49
    hipDeviceAttributeMaxTexture3DHeight = 50
    hipDeviceAttributeMaxTexture3DDepth = 51
    hipDeviceAttributeMaxTexture3DAlt = 52
    hipDeviceAttributeMaxTextureCubemap = 53
    hipDeviceAttributeMaxTextureCubemapLayered = 54
    hipDeviceAttributeMaxThreadsDim = 55
    hipDeviceAttributeMaxThreadsPerBlock = 56
    hipDeviceAttributeMaxThreadsPerMultiProcessor = 57
    hipDeviceAttributeMaxPitch = 58
    hipDeviceAttributeMemoryBusWidth = 59
    hipDeviceAttributeMemoryClockRate = 60
    hipDeviceAttributeComputeCapabilityMinor = 61
    hipDeviceAttributeMultiGpuBoardGroupID = 62
    hipDeviceAttributeMultiprocessorCount = 63
    hipDeviceAttributeUnused1 = 64
    hipDeviceAttributePageableMemoryAccess = 65
    hipDeviceAttributePageableMemoryAccessUsesHostPageTables = 66
    hipDeviceAttributePciBusId = 67
    hipDeviceAttributePciDeviceId = 68
    hipDeviceAttributePciDomainID = 69
    hipDeviceAttributePersistingL2CacheMaxSize = 70
    hipDeviceAttributeMaxRegistersPerBlock = 71
    hipDeviceAttributeMaxRegistersPerMultiprocessor = 72
    hipDeviceAttributeReservedSharedMemPerBlock = 73
    hipDeviceAttributeMaxSharedMemoryPerBlock = 74
    hipDeviceAttributeSharedMemPerBlockOptin = 75
    hipDeviceAttributeSharedMemPerMultiprocessor = 76
    hipDeviceAttributeSingleToDoublePrecisionPerfRatio = 77
    hipDeviceAttributeStreamPrioritiesSupported = 78
    hipDeviceAttributeSurfaceAlignment = 79
    hipDeviceAttributeTccDriver = 80
    hipDeviceAttributeTextureAlignment = 81
    hipDeviceAttributeTexturePitchAlignment = 82
    hipDeviceAttributeTotalConstantMemory = 83
    hipDeviceAttributeTotalGlobalMem = 84
    hipDeviceAttributeUnifiedAddressing = 85
    hipDeviceAttributeUnused2 = 86
    hipDeviceAttributeWarpSize = 87
    hipDeviceAttributeMemoryPoolsSupported = 88
    hipDeviceAttributeVirtualMemoryManagementSupported = 89
    hipDeviceAttributeHostRegisterSupported = 90
    hipDeviceAttributeMemoryPoolSupportedHandleTypes = 91
    hipDeviceAttributeClockInstructionRate = 10000
    hipDeviceAttributeUnused3 = 10001
    hipDeviceAttributeMaxSharedMemoryPerMultiprocessor = 10002
    hipDeviceAttributeUnused4 = 10003
    hipDeviceAttributeUnused5 = 10004
    hipDeviceAttributeHdpMemFlushCntl = 10005
    hipDeviceAttributeHdpRegFlushCntl = 10006
    hipDeviceAttributeCooperativeMultiDeviceUnmatchedFunc = 10007
    hipDeviceAttributeCooperativeMultiDeviceUnmatchedGridDim = 10008
    hipDeviceAttributeCooperativeMultiDeviceUnmatchedBlockDim = 10009
    hipDeviceAttributeCooperativeMultiDeviceUnmatchedSharedMem = 10010
    hipDeviceAttributeIsLargeBar = 10011
    hipDeviceAttributeAsicRevision = 10012
    hipDeviceAttributeCanUseStreamWaitValue = 10013
    hipDeviceAttributeImageSupport = 10014
    hipDeviceAttributePhysicalMultiProcessorCount = 10015
    hipDeviceAttributeFineGrainSupport = 10016
    hipDeviceAttributeWallClockRate = 10017
    hipDeviceAttributeCudaCompatibleBegin = 0
    hipDeviceAttributeCudaCompatibleEnd = 9999
    hipDeviceAttributeAmdSpecificBegin = 10000
    hipDeviceAttributeAmdSpecificEnd = 19999
    hipDeviceAttributeVendorSpecificBegin = 20000


class hipDeviceProp_tR0000(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char * 256),
        ("totalGlobalMem", ctypes.c_uint64),
        ("sharedMemPerBlock", ctypes.c_uint64),
        ("regsPerBlock", ctypes.c_int32),
        ("warpSize", ctypes.c_int32),
        ("maxThreadsPerBlock", ctypes.c_int32),
        ("maxThreadsDim", ctypes.c_int32 * 3),
        ("maxGridSize", ctypes.c_int32 * 3),
        ("clockRate", ctypes.c_int32),
        ("memoryClockRate", ctypes.c_int32),
        ("memoryBusWidth", ctypes.c_int32),
        ("totalConstMem", ctypes.c_uint64),
        ("major", ctypes.c_int32),
        ("minor", ctypes.c_int32),
        ("multiProcessorCount", ctypes.c_int32),
        ("l2CacheSize", ctypes.c_int32),
        ("maxThreadsPerMultiProcessor", ctypes.c_int32),
        ("computeMode", ctypes.c_int32),
        ("clockInstructionRate", ctypes.c_int32),
        ("arch", hipDeviceArch_t),
        ("concurrentKernels", ctypes.c_int32),
        ("pciDomainID", ctypes.c_int32),
        ("pciBusID", ctypes.c_int32),
        ("pciDeviceID", ctypes.c_int32),
        ("maxSharedMemoryPerMultiProcessor", ctypes.c_uint64),
        ("isMultiGpuBoard", ctypes.c_int32),
        ("canMapHostMemory", ctypes.c_int32),
        ("gcnArch", ctypes.c_int32),
        ("gcnArchName", ctypes.c_char * 256),
        ("integrated", ctypes.c_int32),
        ("cooperativeLaunch", ctypes.c_int32),
        ("cooperativeMultiDeviceLaunch", ctypes.c_int32),
        ("maxTexture1DLinear", ctypes.c_int32),
        ("maxTexture1D", ctypes.c_int32),
        ("maxTexture2D", ctypes.c_int32 * 2),
        ("maxTexture3D", ctypes.c_int32 * 3),
        ("hdpMemFlushCntl", ctypes.c_uint64),
        ("hdpRegFlushCntl", ctypes.c_uint64),
        ("memPitch", ctypes.c_uint64),
        ("textureAlignment", ctypes.c_uint64),
        ("texturePitchAlignment", ctypes.c_uint64),
        ("kernelExecTimeoutEnabled", ctypes.c_int32),
        ("ECCEnabled", ctypes.c_int32),
        ("tccDriver", ctypes.c_int32),
        ("cooperativeMultiDeviceUnmatchedFunc", ctypes.c_int32),
        ("cooperativeMultiDeviceUnmatchedGridDim", ctypes.c_int32),
        ("cooperativeMultiDeviceUnmatchedBlockDim", ctypes.c_int32),
        ("cooperativeMultiDeviceUnmatchedSharedMem", ctypes.c_int32),
        ("isLargeBar", ctypes.c_int32),
        ("asicRevision", ctypes.c_int32),
        ("managedMemory", ctypes.c_int32),
        ("directManagedMemAccessFromHost", ctypes.c_int32),
        ("concurrentManagedAccess", ctypes.c_int32),
        ("pageableMemoryAccess", ctypes.c_int32),
        ("pageableMemoryAccessUsesHostPageTables", ctypes.c_int32),
    )


class hipUUID(ctypes.Structure):
    _fields_ = (
        ("bytes", ctypes.c_char * 16),
    )


class hipDeviceProp_tR0600(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char * 256),
        ("uuid", hipUUID),
        ("luid", ctypes.c_char * 8),
        ("luidDeviceNodeMask", ctypes.c_uint32),
        ("totalGlobalMem", ctypes.c_uint64),
        ("sharedMemPerBlock", ctypes.c_uint64),
        ("regsPerBlock", ctypes.c_int32),
        ("warpSize", ctypes.c_int32),
        ("memPitch", ctypes.c_uint64),
        ("maxThreadsPerBlock", ctypes.c_int32),
        ("maxThreadsDim", ctypes.c_int32 * 3),
        ("maxGridSize", ctypes.c_int32 * 3),
        ("clockRate", ctypes.c_int32),
        ("totalConstMem", ctypes.c_uint64),
        ("major", ctypes.c_int32),
        ("minor", ctypes.c_int32),
        ("textureAlignment", ctypes.c_uint64),
        ("texturePitchAlignment", ctypes.c_uint64),
        ("deviceOverlap", ctypes.c_int32),
        ("multiProcessorCount", ctypes.c_int32),
        ("kernelExecTimeoutEnabled", ctypes.c_int32),
        ("integrated", ctypes.c_int32),
        ("canMapHostMemory", ctypes.c_int32),
        ("computeMode", ctypes.c_int32),
        ("maxTexture1D", ctypes.c_int32),
        ("maxTexture1DMipmap", ctypes.c_int32),
        ("maxTexture1DLinear", ctypes.c_int32),
        ("maxTexture2D", ctypes.c_int32 * 2),
        ("maxTexture2DMipmap", ctypes.c_int32 * 2),
        ("maxTexture2DLinear", ctypes.c_int32 * 3),
        ("maxTexture2DGather", ctypes.c_int32 * 2),
        ("maxTexture3D", ctypes.c_int32 * 3),
        ("maxTexture3DAlt", ctypes.c_int32 * 3),
        ("maxTextureCubemap", ctypes.c_int32),
        ("maxTexture1DLayered", ctypes.c_int32 * 2),
        ("maxTexture2DLayered", ctypes.c_int32 * 3),
        ("maxTextureCubemapLayered", ctypes.c_int32 * 2),
        ("maxSurface1D", ctypes.c_int32),
        ("maxSurface2D", ctypes.c_int32 * 2),
        ("maxSurface3D", ctypes.c_int32 * 3),
        ("maxSurface1DLayered", ctypes.c_int32 * 2),
        ("maxSurface2DLayered", ctypes.c_int32 * 3),
        ("maxSurfaceCubemap", ctypes.c_int32),
        ("maxSurfaceCubemapLayered", ctypes.c_int32 * 2),
        ("surfaceAlignment", ctypes.c_uint64),
        ("concurrentKernels", ctypes.c_int32),
        ("ECCEnabled", ctypes.c_int32),
        ("pciBusID", ctypes.c_int32),
        ("pciDeviceID", ctypes.c_int32),
        ("pciDomainID", ctypes.c_int32),
        ("tccDriver", ctypes.c_int32),
        ("asyncEngineCount", ctypes.c_int32),
        ("unifiedAddressing", ctypes.c_int32),
        ("memoryClockRate", ctypes.c_int32),
        ("memoryBusWidth", ctypes.c_int32),
        ("l2CacheSize", ctypes.c_int32),
        ("persistingL2CacheMaxSize", ctypes.c_int32),
        ("maxThreadsPerMultiProcessor", ctypes.c_int32),
        ("streamPrioritiesSupported", ctypes.c_int32),
        ("globalL1CacheSupported", ctypes.c_int32),
        ("localL1CacheSupported", ctypes.c_int32),
        ("sharedMemPerMultiprocessor", ctypes.c_uint64),
        ("regsPerMultiprocessor", ctypes.c_int32),
        ("managedMemory", ctypes.c_int32),
        ("isMultiGpuBoard", ctypes.c_int32),
        ("multiGpuBoardGroupID", ctypes.c_int32),
        ("hostNativeAtomicSupported", ctypes.c_int32),
        ("singleToDoublePrecisionPerfRatio", ctypes.c_int32),
        ("pageableMemoryAccess", ctypes.c_int32),
        ("concurrentManagedAccess", ctypes.c_int32),
        ("computePreemptionSupported", ctypes.c_int32),
        ("canUseHostPointerForRegisteredMem", ctypes.c_int32),
        ("cooperativeLaunch", ctypes.c_int32),
        ("cooperativeMultiDeviceLaunch", ctypes.c_int32),
        ("sharedMemPerBlockOptin", ctypes.c_uint64),
        ("pageableMemoryAccessUsesHostPageTables", ctypes.c_int32),
        ("directManagedMemAccessFromHost", ctypes.c_int32),
        ("maxBlocksPerMultiProcessor", ctypes.c_int32),
        ("accessPolicyMaxWindowSize", ctypes.c_int32),
        ("reservedSharedMemPerBlock", ctypes.c_uint64),
        ("hostRegisterSupported", ctypes.c_int32),
        ("sparseHipArraySupported", ctypes.c_int32),
        ("hostRegisterReadOnlySupported", ctypes.c_int32),
        ("timelineSemaphoreInteropSupported", ctypes.c_int32),
        ("memoryPoolsSupported", ctypes.c_int32),
        ("gpuDirectRDMASupported", ctypes.c_int32),
        ("gpuDirectRDMAFlushWritesOptions", ctypes.c_uint32),
        ("gpuDirectRDMAWritesOrdering", ctypes.c_int32),
        ("memoryPoolSupportedHandleTypes", ctypes.c_uint32),
        ("deferredMappingHipArraySupported", ctypes.c_int32),
        ("ipcEventSupported", ctypes.c_int32),
        ("clusterLaunch", ctypes.c_int32),
        ("unifiedFunctionPointers", ctypes.c_int32),
        ("reserved", ctypes.c_int32 * 63),
        ("hipReserved", ctypes.c_int32 * 32),
        ("gcnArchName", ctypes.c_char * 256),
        ("maxSharedMemoryPerMultiProcessor", ctypes.c_uint64),
        ("clockInstructionRate", ctypes.c_int32),
        ("arch", hipDeviceArch_t),
        ("hdpMemFlushCntl", ctypes.c_uint64),
        ("hdpRegFlushCntl", ctypes.c_uint64),
        ("cooperativeMultiDeviceUnmatchedFunc", ctypes.c_int32),
        ("cooperativeMultiDeviceUnmatchedGridDim", ctypes.c_int32),
        ("cooperativeMultiDeviceUnmatchedBlockDim", ctypes.c_int32),
        ("cooperativeMultiDeviceUnmatchedSharedMem", ctypes.c_int32),
        ("isLargeBar", ctypes.c_int32),
        ("asicRevision", ctypes.c_int32),
    )


class hipError_t(IntEnum):
    hipSuccess = 0
    hipErrorInvalidValue = 1
    hipErrorOutOfMemory = 2
    hipErrorMemoryAllocation = 2
    hipErrorNotInitialized = 3
    hipErrorInitializationError = 3
    hipErrorDeinitialized = 4
    hipErrorProfilerDisabled = 5
    hipErrorProfilerNotInitialized = 6
    hipErrorProfilerAlreadyStarted = 7
    hipErrorProfilerAlreadyStopped = 8
    hipErrorInvalidConfiguration = 9
    hipErrorInvalidPitchValue = 12
    hipErrorInvalidSymbol = 13
    hipErrorInvalidDevicePointer = 17
    hipErrorInvalidMemcpyDirection = 21
    hipErrorInsufficientDriver = 35
    hipErrorMissingConfiguration = 52
    hipErrorPriorLaunchFailure = 53
    hipErrorInvalidDeviceFunction = 98
    hipErrorNoDevice = 100
    hipErrorInvalidDevice = 101
    hipErrorInvalidImage = 200
    hipErrorInvalidContext = 201
    hipErrorContextAlreadyCurrent = 202
    hipErrorMapFailed = 205
    hipErrorMapBufferObjectFailed = 205
    hipErrorUnmapFailed = 206
    hipErrorArrayIsMapped = 207
    hipErrorAlreadyMapped = 208
    hipErrorNoBinaryForGpu = 209
    hipErrorAlreadyAcquired = 210
    hipErrorNotMapped = 211
    hipErrorNotMappedAsArray = 212
    hipErrorNotMappedAsPointer = 213
    hipErrorECCNotCorrectable = 214
    hipErrorUnsupportedLimit = 215
    hipErrorContextAlreadyInUse = 216
    hipErrorPeerAccessUnsupported = 217
    hipErrorInvalidKernelFile = 218
    hipErrorInvalidGraphicsContext = 219
    hipErrorInvalidSource = 300
    hipErrorFileNotFound = 301
    hipErrorSharedObjectSymbolNotFound = 302
    hipErrorSharedObjectInitFailed = 303
    hipErrorOperatingSystem = 304
    hipErrorInvalidHandle = 400
    hipErrorInvalidResourceHandle = 400
    hipErrorIllegalState = 401
    hipErrorNotFound = 500
    hipErrorNotReady = 600
    hipErrorIllegalAddress = 700
    hipErrorLaunchOutOfResources = 701
    hipErrorLaunchTimeOut = 702
    hipErrorPeerAccessAlreadyEnabled = 704
    hipErrorPeerAccessNotEnabled = 705
    hipErrorSetOnActiveProcess = 708
    hipErrorContextIsDestroyed = 709
    hipErrorAssert = 710
    hipErrorHostMemoryAlreadyRegistered = 712
    hipErrorHostMemoryNotRegistered = 713
    hipErrorLaunchFailure = 719
    hipErrorCooperativeLaunchTooLarge = 720
    hipErrorNotSupported = 801
    hipErrorStreamCaptureUnsupported = 900
    hipErrorStreamCaptureInvalidated = 901
    hipErrorStreamCaptureMerge = 902
    hipErrorStreamCaptureUnmatched = 903
    hipErrorStreamCaptureUnjoined = 904
    hipErrorStreamCaptureIsolation = 905
    hipErrorStreamCaptureImplicit = 906
    hipErrorCapturedEvent = 907
    hipErrorStreamCaptureWrongThread = 908
    hipErrorGraphExecUpdateFailure = 910
    hipErrorUnknown = 999
    hipErrorRuntimeMemory = 1052
    hipErrorRuntimeOther = 1053
    hipErrorTbd = 1054


class hipExtent(ctypes.Structure):
    _fields_ = (
        ("width", ctypes.c_uint64),
        ("height", ctypes.c_uint64),
        ("depth", ctypes.c_uint64),
    )


class hipFuncAttributes(ctypes.Structure):
    _fields_ = (
        ("binaryVersion", ctypes.c_int32),
        ("cacheModeCA", ctypes.c_int32),
        ("constSizeBytes", ctypes.c_uint64),
        ("localSizeBytes", ctypes.c_uint64),
        ("maxDynamicSharedSizeBytes", ctypes.c_int32),
        ("maxThreadsPerBlock", ctypes.c_int32),
        ("numRegs", ctypes.c_int32),
        ("preferredShmemCarveout", ctypes.c_int32),
        ("ptxVersion", ctypes.c_int32),
        ("sharedSizeBytes", ctypes.c_uint64),
    )


class hipFunctionLaunchParams(ctypes.Structure):
    _fields_ = (
        ("function", ctypes.c_uint64),
        ("gridDimX", ctypes.c_uint32),
        ("gridDimY", ctypes.c_uint32),
        ("gridDimZ", ctypes.c_uint32),
        ("blockDimX", ctypes.c_uint32),
        ("blockDimY", ctypes.c_uint32),
        ("blockDimZ", ctypes.c_uint32),
        ("sharedMemBytes", ctypes.c_uint32),
        ("hStream", ctypes.c_uint64),
        ("kernelParams", ctypes.c_uint64),
    )


class hipGraphInstantiateParams(ctypes.Structure):
    _fields_ = (
        ("errNode_out", ctypes.c_uint64),
        ("flags", ctypes.c_uint64),
        ("result_out", ctypes.c_uint32),
        ("uploadStream", ctypes.c_uint64),
    )


class hipKernelNodeParams(ctypes.Structure):
    _fields_ = (
        ("blockDim", dim3),
        ("extra", ctypes.c_uint64),
        ("func", ctypes.c_uint64),
        ("gridDim", dim3),
        ("kernelParams", ctypes.c_uint64),
        ("sharedMemBytes", ctypes.c_uint32),
    )


class hipPos(ctypes.Structure):
    _fields_ = (
        ("x", ctypes.c_uint64),
        ("y", ctypes.c_uint64),
        ("z", ctypes.c_uint64),
    )


class hipPitchedPtr(ctypes.Structure):
    _fields_ = (
        ("ptr", ctypes.c_uint64),
        ("pitch", ctypes.c_uint64),
        ("xsize", ctypes.c_uint64),
        ("ysize", ctypes.c_uint64),
    )


class hipMemcpy3DParms(ctypes.Structure):
    _fields_ = (
        ("srcArray", ctypes.c_uint64),
        ("srcPos", hipPos),
        ("srcPtr", hipPitchedPtr),
        ("dstArray", ctypes.c_uint64),
        ("dstPos", hipPos),
        ("dstPtr", hipPitchedPtr),
        ("extent", hipExtent),
        ("kind", ctypes.c_uint32),
    )


class hipMemcpyNodeParams(ctypes.Structure):
    _fields_ = (
        ("flags", ctypes.c_int32),
        ("reserved", ctypes.c_int32 * 3),
        ("copyParams", hipMemcpy3DParms),
    )


class hipMemsetParams(ctypes.Structure):
    _fields_ = (
        ("dst", ctypes.c_uint64),
        ("elementSize", ctypes.c_uint32),
        ("height", ctypes.c_uint64),
        ("pitch", ctypes.c_uint64),
        ("value", ctypes.c_uint32),
        ("width", ctypes.c_uint64),
    )


class hipHostNodeParams(ctypes.Structure):
    _fields_ = (
        ("fn", ctypes.c_uint64),
        ("userData", ctypes.c_uint64),
    )


class hipChildGraphNodeParams(ctypes.Structure):
    _fields_ = (
        ("graph", ctypes.c_uint64),
    )


class hipEventWaitNodeParams(ctypes.Structure):
    _fields_ = (
        ("event", ctypes.c_uint64),
    )


class hipEventRecordNodeParams(ctypes.Structure):
    _fields_ = (
        ("event", ctypes.c_uint64),
    )


class hipExternalSemaphoreSignalNodeParams(ctypes.Structure):
    _fields_ = (
        ("extSemArray", ctypes.c_uint64),
        ("paramsArray", ctypes.c_uint64),
        ("numExtSems", ctypes.c_uint32),
    )


class hipExternalSemaphoreWaitNodeParams(ctypes.Structure):
    _fields_ = (
        ("extSemArray", ctypes.c_uint64),
        ("paramsArray", ctypes.c_uint64),
        ("numExtSems", ctypes.c_uint32),
    )


class hipMemLocation(ctypes.Structure):
    _fields_ = (
        ("type", ctypes.c_uint32),
        ("id", ctypes.c_int32),
    )


class hipMemPoolProps(ctypes.Structure):
    _fields_ = (
        ("allocType", ctypes.c_uint32),
        ("handleTypes", ctypes.c_uint32),
        ("location", hipMemLocation),
        ("win32SecurityAttributes", ctypes.c_uint64),
        ("maxSize", ctypes.c_uint64),
        ("reserved", ctypes.c_uint8 * 56),
    )


class hipMemAllocNodeParams(ctypes.Structure):
    _fields_ = (
        ("poolProps", hipMemPoolProps),
        ("accessDescs", ctypes.c_uint64),
        ("accessDescCount", ctypes.c_uint64),
        ("bytesize", ctypes.c_uint64),
        ("dptr", ctypes.c_uint64),
    )


class hipMemFreeNodeParams(ctypes.Structure):
    _fields_ = (
        ("dptr", ctypes.c_uint64),
    )


class _hipGraphNodeParams_union(ctypes.Union):
    _fields_ = (
        ("reserved1", ctypes.c_int64 * 29),
        ("kernel", hipKernelNodeParams),
        ("memcpy", hipMemcpyNodeParams),
        ("memset", hipMemsetParams),
        ("host", hipHostNodeParams),
        ("graph", hipChildGraphNodeParams),
        ("eventWait", hipEventWaitNodeParams),
        ("eventRecord", hipEventRecordNodeParams),
        ("extSemSignal", hipExternalSemaphoreSignalNodeParams),
        ("extSemWait", hipExternalSemaphoreWaitNodeParams),
        ("alloc", hipMemAllocNodeParams),
        ("free", hipMemFreeNodeParams),
    )


class hipGraphNodeParams(ctypes.Structure):
    _anonymous_ = ("union",)
    _fields_ = (
        ("type", ctypes.c_uint32),
        ("reserved0", ctypes.c_int32 * 3),
        ("union", _hipGraphNodeParams_union),
        ("reserved2", ctypes.c_int64),
    )


class hipGraphNodeType(IntEnum):
    hipGraphNodeTypeKernel = 0
    hipGraphNodeTypeMemcpy = 1
    hipGraphNodeTypeMemset = 2
    hipGraphNodeTypeHost = 3
    hipGraphNodeTypeGraph = 4
    hipGraphNodeTypeEmpty = 5
    hipGraphNodeTypeWaitEvent = 6
    hipGraphNodeTypeEventRecord = 7
    hipGraphNodeTypeExtSemaphoreSignal = 8
    hipGraphNodeTypeExtSemaphoreWait = 9
    hipGraphNodeTypeMemAlloc = 10
    hipGraphNodeTypeMemFree = 11
    hipGraphNodeTypeMemcpyFromSymbol = 12
    hipGraphNodeTypeMemcpyToSymbol = 13
    hipGraphNodeTypeCount = 14


class hipLaunchAttributeValue(ctypes.Union):
    _fields_ = (
        ("accessPolicyWindow", hipAccessPolicyWindow),
        ("cooperative", ctypes.c_int32),
        ("priority", ctypes.c_int32),
    )


class hipLaunchAttribute(ctypes.Structure):
    _fields_ = (
        ("id", ctypes.c_uint32),
        ("value", hipLaunchAttributeValue),
        ("rest", ctypes.c_char * 32),
    )


class hipLaunchConfig_t(ctypes.Structure):
    _fields_ = (
        ("gridDim", dim3),
        ("blockDim", dim3),
        ("dynamicSmemBytes", ctypes.c_uint64),
        ("stream", ctypes.c_uint64),
        ("attrs", ctypes.c_uint64),
        ("numAttrs", ctypes.c_uint32),
    )


class hipLaunchParams(ctypes.Structure):
    _fields_ = (
        ("func", ctypes.c_uint64),
        ("gridDim", dim3),
        ("blockDim", dim3),
        ("args", ctypes.c_uint64),
        ("sharedMem", ctypes.c_uint64),
        ("stream", ctypes.c_uint64),
    )


class hipMemAccessDesc(ctypes.Structure):
    _fields_ = (
        ("location", hipMemLocation),
        ("flags", ctypes.c_uint32),
    )


class hipMemAllocationFlags(ctypes.Structure):
    _fields_ = (
        ("compressionType", ctypes.c_uint8),
        ("gpuDirectRDMACapable", ctypes.c_uint8),
        ("usage", ctypes.c_uint16),
    )


class hipMemAllocationProp(ctypes.Structure):
    _fields_ = (
        ("type", ctypes.c_uint32),
        ("requestedHandleType", ctypes.c_uint32),
        ("location", hipMemLocation),
        ("win32HandleMetaData", ctypes.c_uint64),
        ("allocFlags", hipMemAllocationFlags),
    )


class hipPointerAttribute_t(ctypes.Structure):
    _fields_ = (
        ("type", ctypes.c_uint32),
        ("device", ctypes.c_int32),
        ("devicePointer", ctypes.c_uint64),
        ("hostPointer", ctypes.c_uint64),
        ("isManaged", ctypes.c_int32),
        ("allocationFlags", ctypes.c_uint32),
    )


class hip_Memcpy2D(ctypes.Structure):
    _fields_ = (
        ("srcXInBytes", ctypes.c_uint64),
        ("srcY", ctypes.c_uint64),
        ("srcMemoryType", ctypes.c_uint32),
        ("srcHost", ctypes.c_uint64),
        ("srcDevice", ctypes.c_uint64),
        ("srcArray", ctypes.c_uint64),
        ("srcPitch", ctypes.c_uint64),
        ("dstXInBytes", ctypes.c_uint64),
        ("dstY", ctypes.c_uint64),
        ("dstMemoryType", ctypes.c_uint32),
        ("dstHost", ctypes.c_uint64),
        ("dstDevice", ctypes.c_uint64),
        ("dstArray", ctypes.c_uint64),
        ("dstPitch", ctypes.c_uint64),
        ("WidthInBytes", ctypes.c_uint64),
        ("Height", ctypes.c_uint64),
    )


class hiprtcResult(IntEnum):
    HIPRTC_SUCCESS = 0
    HIPRTC_ERROR_OUT_OF_MEMORY = 1
    HIPRTC_ERROR_PROGRAM_CREATION_FAILURE = 2
    HIPRTC_ERROR_INVALID_INPUT = 3
    HIPRTC_ERROR_INVALID_PROGRAM = 4
    HIPRTC_ERROR_INVALID_OPTION = 5
    HIPRTC_ERROR_COMPILATION = 6
    HIPRTC_ERROR_BUILTIN_OPERATION_FAILURE = 7
    HIPRTC_ERROR_NO_NAME_EXPRESSIONS_AFTER_COMPILATION = 8
    HIPRTC_ERROR_NO_LOWERED_NAMES_BEFORE_COMPILATION = 9
    HIPRTC_ERROR_NAME_EXPRESSION_NOT_VALID = 10
    HIPRTC_ERROR_INTERNAL_ERROR = 11
    HIPRTC_ERROR_LINKING = 100
