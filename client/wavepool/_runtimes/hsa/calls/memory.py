"""Allocation, locking, pointer information, copies and fills."""

import struct

from wavepool._runtimes.hsa.calls.registry import Caller, call
from wavepool._runtimes.hsa.copies import Span
from wavepool._runtimes.hsa.memory import Details
from wavepool._runtimes.hsa.status import Refusal, Status, require
from wavepool._runtimes.hsa.topology import COARSE_GRAINED, GLOBAL_SEGMENT, KERNARG, Node, Pool
from wavepool._runtimes.memory import DEVICE_ADDRESSES, Block, Registration
from wavepool.errors import InvalidArgument

_POINTER_INFO = struct.Struct("<IIQQQQQI4x")
_UNKNOWN, _ALLOCATED, _LOCKED, _IMPORTED = 0, 1, 2, 4
_HOST_TO_HOST = 0


def _find(c: Caller, address: int) -> Block[Details] | Registration[Details] | None:
    memory = c.runtime.memory
    locks = (each for each in memory.registered if each.details.pool and each.holds(address))
    return memory.find(address) or next(locks, None)


def _block(
    c: Caller, address: int, otherwise: Status = Status.INVALID_ARGUMENT
) -> Block[Details] | Registration[Details]:
    if block := _find(c, address):
        return block
    raise Refusal(otherwise)


def _label(c: Caller, pool: Pool) -> str:
    """What messages call its blocks."""
    if c.runtime.under_hip and not pool.flags & KERNARG:
        return "a hipMalloc block" if pool.owner.gpu else "a hipHostMalloc block"
    return "a host-visible allocation" if pool.host_visible else "a device allocation"


@call
def hsa_amd_memory_pool_allocate(c: Caller, handle: int, size: int, flags: int, result: int) -> None:
    require(size and result)
    pool = c.get(Pool, handle)
    require(pool.segment == GLOBAL_SEGMENT, Status.INVALID_ALLOCATION)
    require(size <= pool.size, Status.INVALID_ALLOCATION, f"{size:,} bytes are more than the pool's {pool.size:,}")
    origin = "hipMalloc" if c.runtime.under_hip and not pool.host_visible else ""
    block = c.runtime.memory.allocate(
        size, _label(c, pool), Details(pool), visible=pool.host_visible, unwritten=True, origin=origin
    )
    c.runtime.origins.allocated(block.address, c.thread)
    c.process.pack("Q", result, block.address)


@call
def hsa_memory_allocate(c: Caller, region: int, size: int, result: int) -> None:
    c.get(Pool, region, Status.INVALID_REGION)
    hsa_amd_memory_pool_allocate(c, region, size, 0, result)


@call
def hsa_memory_free(c: Caller, address: int) -> None:
    if not address:
        return
    block = c.runtime.memory.find(address)
    if block is None or block.address != address or block.imported:
        raise Refusal(Status.INVALID_ALLOCATION, f"{address:#x} is not the start of a live allocation")
    while block.details.on_free:
        c.thread.run(*block.details.on_free.pop(0))
    c.runtime.origins.freed(address, c.thread)
    c.runtime.memory.free(block)


@call
def hsa_amd_memory_pool_free(c: Caller, address: int) -> None:
    hsa_memory_free(c, address)


@call
def hsa_amd_register_deallocation_callback(c: Caller, address: int, callback: int, data: int) -> None:
    require(address and callback)
    _block(c, address, Status.INVALID_ALLOCATION).details.on_free.append((callback, address, data))


@call
def hsa_amd_deregister_deallocation_callback(c: Caller, address: int, callback: int) -> None:
    details = _block(c, address).details
    kept = [entry for entry in details.on_free if entry[:2] != (callback, address)]
    require(len(kept) < len(details.on_free))
    details.on_free = kept


@call
def hsa_amd_agents_allow_access(c: Caller, count: int, agents: int, flags: int, address: int) -> None:
    """Every GPU reaches all of the session's memory already. Giving the CPU access makes memory host-visible."""
    require(count and address and not flags)
    nodes = c.agents(agents, count)
    if c.runtime.virtual.find(address) and all(node.gpu for node in nodes):
        return
    if isinstance(block := _block(c, address, Status.INVALID_ALLOCATION), Block) and c.runtime.nodes[0] in nodes:
        c.runtime.memory.make_visible(block)


@call
def hsa_memory_assign_agent(c: Caller, address: int, agent: int, access: int) -> None:
    require(address and 1 <= access <= 3)
    if c.get(Node, agent).gpu is None and (block := c.runtime.memory.find(address)):
        c.runtime.memory.make_visible(block)


@call
def hsa_memory_register(c: Caller, address: int, size: int) -> None:
    """By the specification, only a hint."""
    require(size or not address)


@call
def hsa_memory_deregister(c: Caller, address: int, size: int) -> None:
    """Undoes a hint."""


@call
def hsa_amd_memory_lock(c: Caller, host: int, size: int, agents: int, count: int, result: int) -> None:
    pool = next(pool for pool in c.runtime.nodes[0].pools if pool.flags == COARSE_GRAINED)
    hsa_amd_memory_lock_to_pool(c, host, size, agents, count, c.handle(pool), 0, result)


@call
def hsa_amd_memory_lock_to_pool(
    c: Caller, host: int, size: int, agents: int, count: int, handle: int, flags: int, result: int
) -> None:
    require(host and size and result and not flags and bool(agents) == bool(count))
    pool = c.get(Pool, handle)
    require(pool.owner.gpu is None, Status.INVALID_MEMORY_POOL)
    c.agents(agents, count)
    if host not in DEVICE_ADDRESSES:
        # Runtimes lock to the coarse-grained pool for their own copies, and to a fine-grained one for the program.
        defer, alias = pool.flags == COARSE_GRAINED, c.runtime.locks_need_aliases
        host = c.runtime.memory.registered.add(host, size, Details(pool), defer=defer, alias=alias).alias or host
    c.process.pack("Q", result, host)


@call
def hsa_amd_memory_unlock(c: Caller, host: int) -> None:
    if host and host not in DEVICE_ADDRESSES:
        registered = c.runtime.memory.registered
        lock = next((each for each in registered if each.address == host and each.details.pool), None)
        if lock is None:
            raise Refusal(Status.INVALID_ARGUMENT, f"{host:#x} is not the start of locked memory")
        registered.remove(lock)


@call
def hsa_amd_pointer_info(c: Caller, address: int, info: int, allocate: int, count: int, accessible: int) -> None:
    require(address and info)
    size = min(c.process.unpack("I", info)[0], _POINTER_INFO.size)
    require(size)
    fields, nodes = (_UNKNOWN, 0, 0, 0, 0, 0, 0), []
    if (block := _find(c, address)) and (pool := block.details.pool):
        if isinstance(block, Block):
            kind = _IMPORTED if block.imported else _ALLOCATED
            base, host = block.address, block.address if block.pages else 0
        else:
            kind, base, host = _LOCKED, block.alias or block.address, block.address
        fields = (kind, base, host, block.size, block.details.user_data, c.handle(pool.owner), pool.flags)
        nodes = [c.handle(node) for node in c.runtime.nodes if node.gpu or host]
    c.process.write(info, _POINTER_INFO.pack(size, *fields)[:size])
    if count and allocate and accessible:
        array = c.thread.run(allocate, 8 * len(nodes)) if nodes else 0
        require(array or not nodes, Status.OUT_OF_RESOURCES)
        if nodes:
            c.process.pack(f"{len(nodes)}Q", array, *nodes)
        c.process.pack("I", count, len(nodes))
        c.process.pack("Q", accessible, array)


@call
def hsa_amd_pointer_info_set_userdata(c: Caller, address: int, data: int) -> None:
    _block(c, address).details.user_data = data


@call
def hsa_memory_copy(c: Caller, destination: int, source: int, size: int) -> None:
    require(destination and source)
    if size:
        c.runtime.transfers.copy(destination, source, size)


@call
def hsa_amd_memory_fill(c: Caller, address: int, value: int, count: int) -> None:
    require(address and address % 4 == 0)
    if not count:
        return
    transfers = c.runtime.transfers
    require(transfers.on_device(address) or c.runtime.memory.registered.find(address), Status.INVALID_ALLOCATION)
    try:
        transfers.check(address, 4 * count)
    except InvalidArgument as error:
        raise Refusal(Status.INVALID_ALLOCATION, str(error)) from None
    transfers.fill(address, 4 * count, value.to_bytes(4, "little"))


def _start(c: Caller, spans: list[Span], count: int, dependencies: int, completion: int) -> None:
    require(bool(count) == bool(dependencies))
    after = [c.runtime.signals.get(handle) for handle in c.process.unpack(f"{count}Q", dependencies)]
    signal = c.runtime.signals.get(completion)
    if any(size for *_, size in spans):  # As on ROCm, an empty copy leaves its signal alone.
        c.runtime.copies.start(spans, after, signal)


@call
def hsa_amd_memory_async_copy(
    c: Caller, destination: int, to: int, source: int, origin: int, size: int, count: int, after: int, completion: int
) -> None:
    """The addresses give the direction: libomptarget names the GPU at both ends."""
    require(destination and source)
    c.get(Node, to), c.get(Node, origin)
    _start(c, [(destination, source, size)], count, after, completion)


@call
def hsa_amd_memory_async_copy_on_engine(
    c: Caller, destination: int, to: int, source: int, origin: int, size: int, count: int, after: int, completion: int
) -> None:
    hsa_amd_memory_async_copy(c, destination, to, source, origin, size, count, after, completion)


@call
def hsa_amd_memory_copy_engine_status(c: Caller, to: int, origin: int, free_engines: int) -> None:
    require(c.get(Node, to) is not c.get(Node, origin), Status.INVALID_AGENT)
    c.process.pack("I", free_engines, 1)


@call
def hsa_amd_memory_get_preferred_copy_engine(c: Caller, to: int, origin: int, engines: int) -> None:
    """There is only one."""
    hsa_amd_memory_copy_engine_status(c, to, origin, engines)


@call
def hsa_amd_memory_async_copy_rect(
    c: Caller,
    destination: int,
    destination_offset: int,
    source: int,
    source_offset: int,
    extent: int,
    agent: int,
    direction: int,
    count: int,
    after: int,
    completion: int,
) -> None:
    require(direction != _HOST_TO_HOST)
    c.gpu(agent)
    width, height, depth = c.process.unpack("3I", extent)

    def rows(pitched: int, offset: int) -> list[int]:
        (base, pitch, plane), (x, y, z) = c.process.unpack("3Q", pitched), c.process.unpack("3I", offset)
        require(base and (height <= 1 or x + width <= pitch))
        return [base + x + (y + j) * pitch + (z + k) * plane for k in range(depth) for j in range(height)]

    pairs = zip(rows(destination, destination_offset), rows(source, source_offset), strict=True)
    _start(c, [(to, origin, width) for to, origin in pairs], count, after, completion)
