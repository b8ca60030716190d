"""What a device says of itself, by the names of hipDeviceProp_t's members."""

import ctypes
import hashlib

from wavepool._runtimes.hip import abi
from wavepool._runtimes.hip.streams import Device

Properties = dict[str, int | bytes | tuple[int, ...] | ctypes.Structure]

INT_MAX = (1 << 31) - 1
PITCH_ALIGNMENT = 256
_ABSENT_FEATURES = ("hasFunnelShift", "hasSyncThreadsExt", "hasSurfaceFuncs", "hasDynamicParallelism")

# Attributes whose names differ from the member's by more than case, with the index if that is an array.
_MEMBERS: dict[str, tuple[str, int | None]] = {
    **{f"MaxBlockDim{axis}": ("maxThreadsDim", index) for index, axis in enumerate("XYZ")},
    **{f"MaxGridDim{axis}": ("maxGridSize", index) for index, axis in enumerate("XYZ")},
    "ComputeCapabilityMajor": ("major", None),
    "ComputeCapabilityMinor": ("minor", None),
    "MaxPitch": ("memPitch", None),
    "MaxRegistersPerBlock": ("regsPerBlock", None),
    "MaxRegistersPerMultiprocessor": ("regsPerMultiprocessor", None),
    "MaxSharedMemoryPerBlock": ("sharedMemPerBlock", None),
    "PhysicalMultiProcessorCount": ("multiProcessorCount", None),
    "TotalConstantMemory": ("totalConstMem", None),
}


def properties(device: Device) -> Properties:
    """Members that are left out are 0: among them all that concern textures. Some names are attributes only."""
    agent, backend = device.agent, device.backend
    major, minor, stepping = agent.isa_version
    memory = backend.session.context.opened.memory_bytes
    threads = agent.waves_per_compute_unit * agent.wave_size
    features = {field[0]: field[0] not in _ABSENT_FEATURES for field in abi.hipDeviceArch_t._fields_}
    supported = """canMapHostMemory canUseHostPointerForRegisteredMem canUseStreamWaitValue concurrentKernels
        concurrentManagedAccess cooperativeLaunch cooperativeMultiDeviceLaunch cooperativeMultiDeviceUnmatchedBlockDim
        cooperativeMultiDeviceUnmatchedFunc cooperativeMultiDeviceUnmatchedGridDim deviceOverlap fineGrainSupport
        cooperativeMultiDeviceUnmatchedSharedMem globalL1CacheSupported hostRegisterSupported localL1CacheSupported
        managedMemory memoryPoolsSupported streamPrioritiesSupported unifiedAddressing
        virtualMemoryManagementSupported"""
    return {
        **dict.fromkeys(supported.split(), 1),
        "name": agent.chip.product.encode(),
        "gcnArchName": agent.chip.target_id.encode(),
        "gcnArch": major * 100 + minor * 10 + stepping,
        "major": major,
        "minor": minor,
        "uuid": abi.hipUUID(hashlib.sha256(agent.name.encode()).hexdigest()[:16].encode()),
        "pciBusID": agent.position + 1,
        "arch": abi.hipDeviceArch_t(**features),
        "totalGlobalMem": memory,
        "totalConstMem": min(memory, INT_MAX),
        "memPitch": min(memory, INT_MAX),
        "sharedMemPerBlock": agent.lds_bytes,
        "sharedMemPerBlockOptin": agent.lds_bytes,
        "sharedMemPerMultiprocessor": agent.lds_bytes,
        "maxSharedMemoryPerMultiProcessor": agent.lds_bytes,
        "regsPerBlock": 65536,
        "regsPerMultiprocessor": 65536,
        "warpSize": agent.wave_size,
        "maxThreadsPerBlock": agent.max_workgroup_size,
        "maxThreadsDim": (agent.max_workgroup_size,) * 3,
        "maxGridSize": (INT_MAX, 65536, 65536),
        "multiProcessorCount": agent.compute_units,
        "maxThreadsPerMultiProcessor": threads,
        "maxBlocksPerMultiProcessor": threads // agent.max_workgroup_size,
        "clockRate": agent.chip.clock_mhz * 1000,
        "clockInstructionRate": agent.timestamp_hz // 1000,
        "wallClockRate": agent.timestamp_hz // 1000,
        # Programs divide by the bandwidth that these two give.
        "memoryClockRate": 1_000_000,
        "memoryBusWidth": 256,
        "l2CacheSize": agent.chip.l2_bytes,
        "persistingL2CacheMaxSize": agent.chip.l2_bytes,
        "asyncEngineCount": 8,
        "hostNativeAtomicSupported": backend.allocations.memory.local,
        "textureAlignment": PITCH_ALIGNMENT,
        "texturePitchAlignment": PITCH_ALIGNMENT,
        "surfaceAlignment": PITCH_ALIGNMENT,
    }


def fill(layout: type[ctypes.Structure], device: Device) -> ctypes.Structure:
    members = {field[0] for field in layout._fields_}
    return layout(**{name: value for name, value in properties(device).items() if name in members})


def attribute(device: Device, which: abi.hipDeviceAttribute_t) -> int:
    name = which.name.removeprefix("hipDeviceAttribute")
    member, index = _MEMBERS.get(name, (name, None))
    value = {name.lower(): value for name, value in properties(device).items()}.get(member.lower(), 0)
    if isinstance(value, tuple):
        value = value[index or 0]
    assert isinstance(value, int)
    return min(value, INT_MAX)
