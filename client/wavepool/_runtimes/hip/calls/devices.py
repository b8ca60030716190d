"""Choosing a device, asking about it, setting it up, and its peers."""

import ctypes
import re

from wavepool._runtimes.hip import abi, properties
from wavepool._runtimes.hip.allocations import Kind
from wavepool._runtimes.hip.caller import Caller, also, call, signed
from wavepool._runtimes.hip.pools import DevicePools
from wavepool._runtimes.hip.status import Refusal, Status, require
from wavepool._runtimes.hip.streams import Device

_XGMI = 4  # HSA's number for the type of a link


@call
def hipGetDeviceCount(c: Caller, count: int) -> None:
    c.put("i", count, 0)
    c.put("i", count, len(c.runtime.devices))


@also("hipCtxGetDevice")
def hipGetDevice(c: Caller, device: int) -> None:
    c.put("i", device, c.device.number)


@call
def hipSetDevice(c: Caller, device: int) -> None:
    c.choose(c.device_at(device))


@call
def hipSetValidDevices(c: Caller, devices: int, count: int) -> None:
    valid = [c.device_at(number) for number in c.words(devices, count, "i")]
    c.choose(valid[0] if valid else c.device)


@call
def hipDeviceGet(c: Caller, device: int, ordinal: int) -> None:
    require(device)
    c.put("i", device, c.device_at(ordinal).number)


@also("hipChooseDeviceR0000")
def hipChooseDeviceR0600(c: Caller, device: int, wanted: int) -> None:
    """The devices are all alike."""
    require(wanted and c.runtime)
    c.put("i", device, 0)


@call
def hipGetDevicePropertiesR0600(c: Caller, result: int, device: int) -> None:
    require(result)
    c.write(result, properties.fill(abi.hipDeviceProp_tR0600, c.device_at(device)))


@call
def hipGetDevicePropertiesR0000(c: Caller, result: int, device: int) -> None:
    require(result)
    c.write(result, properties.fill(abi.hipDeviceProp_tR0000, c.device_at(device)))


@call
def hipDeviceGetAttribute(c: Caller, value: int, attribute: int, device: int) -> None:
    require(value)
    chosen = c.device_at(device)
    which = next((each for each in abi.hipDeviceAttribute_t if each == attribute), None)
    if which is None or re.search("Unused|End$|Begin$", which.name):
        raise Refusal(reason=f"there is no attribute {signed(attribute)}")
    c.put("Q" if which.name.endswith("FlushCntl") else "i", value, properties.attribute(chosen, which))


@call
def hipDeviceComputeCapability(c: Caller, major: int, minor: int, device: int) -> None:
    filled = _properties(c, device)
    c.put("i", major, filled.major)
    c.put("i", minor, filled.minor)


@call
def hipDeviceGetName(c: Caller, name: int, capacity: int, device: int) -> None:
    _put_text(c, name, capacity, _properties(c, device).name)


@call
def hipDeviceGetUuid(c: Caller, uuid: int, device: int) -> None:
    c.write(uuid, _properties(c, device).uuid)


@call
def hipDeviceTotalMem(c: Caller, size: int, device: int) -> None:
    c.put("Q", size, _properties(c, device).totalGlobalMem)


@call
def hipDeviceGetPCIBusId(c: Caller, address: int, capacity: int, device: int) -> None:
    text = b"0000:%02x:00.0" % _properties(c, device).pciBusID
    _put_text(c, address, capacity, text)
    require(capacity > len(text))


@call
def hipDeviceGetByPCIBusId(c: Caller, device: int, address: int) -> None:
    parts = re.fullmatch(r"0+:([0-9a-f]+):0+\.0", c.process.string(address), re.IGNORECASE)
    buses = [_properties(c, each.number).pciBusID for each in c.runtime.devices]
    if not (parts and int(parts[1], 16) in buses):
        raise Refusal(reason="no device has that address")
    c.put("i", device, buses.index(int(parts[1], 16)))


def _properties(c: Caller, device: int) -> ctypes.Structure:
    return properties.fill(abi.hipDeviceProp_tR0600, c.device_at(device))


def _put_text(c: Caller, address: int, capacity: int, text: bytes) -> None:
    require(signed(capacity) > 0)
    c.process.write(address, text[: capacity - 1] + b"\0")


# The current device


@also("hipCtxSynchronize")
def hipDeviceSynchronize(c: Caller) -> None:
    c.forbid_during_capture(Status.hipErrorStreamCaptureUnsupported)
    c.runtime.synchronize(c.device.outstanding())


@call
def hipDeviceReset(c: Caller) -> None:
    device, runtime = c.device, c.runtime
    runtime.wait(device.outstanding())
    runtime.captures = [capture for capture in runtime.captures if capture.origin.device is not device]
    for thing in (*device.streams, *runtime.pools[device].all):
        c.program.drop(thing)
    for allocation in runtime.allocations:
        if allocation.device == device.number and allocation.kind is Kind.DEVICE and not allocation.in_graph:
            runtime.allocations.free(allocation)
    device.reset()
    runtime.pools[device] = DevicePools(device)
    c.program.withdraw_plans()


@also("hipCtxGetFlags")
def hipGetDeviceFlags(c: Caller, flags: int) -> None:
    c.put("I", flags, c.device.flags)


@call
def hipSetDeviceFlags(c: Caller, flags: int) -> None:
    schedule = flags & abi.hipDeviceScheduleMask
    require(schedule.bit_count() < 2 and not flags & ~(schedule | abi.hipDeviceMapHost | abi.hipDeviceLmemResizeToMax))
    c.device.flags = schedule


@call
def hipDeviceGetLimit(c: Caller, value: int, limit: int) -> None:
    require(value)
    _check_limit(limit)
    stack = limit == abi.hipLimitStackSize
    c.put("Q", value, c.device.stack_bytes if stack else c.runtime.session.context.opened.memory_bytes)


@call
def hipDeviceSetLimit(c: Caller, limit: int, value: int) -> None:
    """The heap grows as needed, up to the device's memory."""
    _check_limit(limit)
    if limit == abi.hipLimitStackSize:
        require(value <= c.device.agent.max_scratch_bytes)
        c.device.stack_bytes = value
    else:
        require(value <= c.runtime.session.context.opened.memory_bytes)


def _check_limit(limit: int) -> None:
    require(signed(limit) < abi.hipLimitRange)
    require(limit in (abi.hipLimitStackSize, abi.hipLimitMallocHeapSize), Status.hipErrorUnsupportedLimit)


# AMD's GPUs have one division between cache and LDS, and one bank size, whatever a program prefers.


@also("hipCtxGetCacheConfig")
def hipDeviceGetCacheConfig(c: Caller, config: int) -> None:
    c.put("I", config, abi.hipFuncCachePreferNone)


@also("hipCtxSetCacheConfig")
def hipDeviceSetCacheConfig(c: Caller, config: int) -> None:
    require(config <= abi.hipFuncCachePreferEqual or c.program.major < 7)


@also("hipCtxGetSharedMemConfig")
def hipDeviceGetSharedMemConfig(c: Caller, config: int) -> None:
    c.put("I", config, abi.hipSharedMemBankSizeFourByte)


@also("hipCtxSetSharedMemConfig")
def hipDeviceSetSharedMemConfig(c: Caller, config: int) -> None:
    require(config <= abi.hipSharedMemBankSizeEightByte)


# Peers. The devices of a session share one address space, so each can always reach the others' memory.


@call
def hipDeviceCanAccessPeer(c: Caller, can: int, device: int, peer: int) -> None:
    require(can)
    c.put("i", can, device != peer and c.device_at(device) is not c.device_at(peer))


@call
def hipDeviceEnablePeerAccess(c: Caller, peer: int, flags: int) -> None:
    require(not flags)
    _check_peers(c, c.device.number, peer)
    require(peer not in c.device.peers, Status.hipErrorPeerAccessAlreadyEnabled)
    c.device.peers.add(peer)


@call
def hipDeviceDisablePeerAccess(c: Caller, peer: int) -> None:
    _check_peers(c, c.device.number, peer)
    require(peer in c.device.peers, Status.hipErrorPeerAccessNotEnabled)
    c.device.peers.remove(peer)


@call
def hipCtxEnablePeerAccess(c: Caller, peer: int, flags: int) -> None:
    c.device.peers.add(c.get(Device, peer, Status.hipErrorInvalidContext).number)


@call
def hipCtxDisablePeerAccess(c: Caller, peer: int) -> None:
    c.device.peers.discard(c.get(Device, peer, Status.hipErrorInvalidContext).number)


@call
def hipDeviceGetP2PAttribute(c: Caller, value: int, attribute: int, device: int, peer: int) -> None:
    require(value)
    _check_peers(c, device, peer)
    answers = {
        abi.hipDevP2PAttrPerformanceRank: _XGMI,
        abi.hipDevP2PAttrAccessSupported: 1,
        abi.hipDevP2PAttrNativeAtomicSupported: 1,
        abi.hipDevP2PAttrHipArrayAccessSupported: 0,
    }
    require(attribute in answers)
    c.put("i", value, answers[attribute])


@call
def hipExtGetLinkTypeAndHopCount(c: Caller, device: int, peer: int, kind: int, hops: int) -> None:
    require(kind and hops and device != peer and min(signed(device), signed(peer)) >= 0)
    _check_peers(c, device, peer)
    c.put("I", kind, _XGMI)
    c.put("I", hops, 1)


def _check_peers(c: Caller, device: int, peer: int) -> None:
    require(c.device_at(device) is not c.device_at(peer), Status.hipErrorInvalidDevice)
