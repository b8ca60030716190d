"""Shared virtual memory, virtual memory management, and memory that is shared between processes."""

import mmap

from wavepool._runtimes.hsa.calls.registry import Caller, call
from wavepool._runtimes.hsa.memory import Details
from wavepool._runtimes.hsa.status import Refusal, Status, require
from wavepool._runtimes.hsa.topology import GLOBAL_SEGMENT, Node, Pool
from wavepool._runtimes.memory import DEVICE_ADDRESSES, Access, Block
from wavepool._wire.pages import whole_pages
from wavepool.errors import InvalidArgument
from wavepool.v1.wire import HANDLE_BYTES

_GLOBAL_FLAG, _MIGRATION_GRANULARITY, _PREFERRED_LOCATION, _PREFETCH_LOCATION, _GPU_EXEC = 0, 3, 4, 5, 7
_ACCESSIBLE, _ACCESSIBLE_IN_PLACE, _NO_ACCESS, _ACCESS_QUERY = range(0x200, 0x204)
_INDETERMINATE = 2
_PERMISSIONS = {0: Access.NONE, 1: Access.READ, 2: Access.READ_WRITE, 3: Access.READ_WRITE}


def _pages(address: int, size: int) -> range:
    require(address and size)
    return range(address & -mmap.PAGESIZE, whole_pages(address + size))


def _pairs(c: Caller, address: int, count: int) -> list[tuple[int, int]]:
    words = c.process.unpack(f"{2 * count}Q", address)
    return list(zip(words[::2], words[1::2], strict=True))


@call
def hsa_amd_svm_attributes_set(c: Caller, address: int, size: int, attributes: int, count: int) -> None:
    """Every GPU reaches what one does, and goes on doing so until the memory is unmapped."""
    pages, pairs, svm = _pages(address, size), _pairs(c, attributes, count), c.runtime.svm
    for attribute, value in pairs:
        if attribute in (_ACCESSIBLE, _ACCESSIBLE_IN_PLACE, _NO_ACCESS):
            wanted = c.get(Node, value).gpu and attribute != _NO_ACCESS and address not in DEVICE_ADDRESSES
            if wanted and svm.make_accessible(address, size):
                c.runtime.origins.allocated(address, c.thread)
        else:
            require(attribute <= _GPU_EXEC and attribute != _PREFETCH_LOCATION)
            require(attribute != _GLOBAL_FLAG or value < _INDETERMINATE)
            if attribute == _PREFERRED_LOCATION and value:
                c.get(Node, value)
    for attribute, value in pairs:
        if attribute >= _ACCESSIBLE:
            svm.set(pages, c.get(Node, value), attribute)
        else:
            svm.set(pages, attribute, value)


@call
def hsa_amd_svm_attributes_get(c: Caller, address: int, size: int, attributes: int, count: int) -> None:
    pages, svm = _pages(address, size), c.runtime.svm
    for index, (attribute, value) in enumerate(_pairs(c, attributes, count)):
        if attribute == _ACCESS_QUERY:
            node = c.get(Node, value)
            found = svm.values(pages, node, _NO_ACCESS if node.gpu else _ACCESSIBLE)
            attribute = _NO_ACCESS if _NO_ACCESS in found else min(found)
        else:
            require(attribute <= _GPU_EXEC)
            found = svm.values(pages, attribute, 0)
            if len(found) == 1 or attribute == _MIGRATION_GRANULARITY:
                value = min(found)
            else:
                value = _INDETERMINATE if attribute == _GLOBAL_FLAG else 0
        c.process.pack("2Q", attributes + 16 * index, attribute, value)


@call
def hsa_amd_svm_prefetch_async(
    c: Caller, address: int, size: int, agent: int, count: int, dependencies: int, completion: int
) -> None:
    c.get(Node, agent)
    signals = c.runtime.signals
    after = [signals.get(handle) for handle in c.process.unpack(f"{count}Q", dependencies)]
    c.runtime.svm.set(_pages(address, size), _PREFETCH_LOCATION, agent)
    c.runtime.copies.start([], after, signals.get(completion) if completion else None)


@call
def munmap(c: Caller, address: int, size: int) -> None:
    """The shim's word that the program has unmapped what may have been managed memory."""
    c.runtime.svm.unmapped(address, size)


def _physical(c: Caller, handle: int) -> Block[Details]:
    try:
        return c.runtime.virtual.physical(handle)
    except InvalidArgument:
        raise Refusal(Status.INVALID_ALLOCATION) from None


def _device_pool(c: Caller) -> Pool:
    return next(node for node in c.runtime.nodes if node.gpu).pools[0]


@call
def hsa_amd_vmem_address_reserve_align(c: Caller, result: int, size: int, wish: int, alignment: int) -> None:
    require(result)
    c.process.pack("Q", result, c.runtime.virtual.reserve(size, alignment, wish))


@call
def hsa_amd_vmem_address_reserve(c: Caller, result: int, size: int, wish: int) -> None:
    hsa_amd_vmem_address_reserve_align(c, result, size, wish, 0)


@call
def hsa_amd_vmem_address_free(c: Caller, address: int, size: int) -> None:
    require(address in c.runtime.virtual.reservations, Status.INVALID_ALLOCATION)
    require(size == c.runtime.virtual.reservations[address])
    try:
        c.runtime.virtual.unreserve(address, size)
    except InvalidArgument as error:
        raise Refusal(Status.RESOURCE_FREE, str(error)) from None


@call
def hsa_amd_vmem_handle_create(c: Caller, handle: int, size: int, kind: int, flags: int, result: int) -> None:
    pool = c.get(Pool, handle)
    require(result and pool.segment == GLOBAL_SEGMENT)
    c.process.pack("Q", result, c.runtime.virtual.create(size, Details(pool, memory_type=kind)).address)


@call
def hsa_amd_vmem_handle_release(c: Caller, handle: int) -> None:
    c.runtime.virtual.release(_physical(c, handle))


@call
def hsa_amd_vmem_map(c: Caller, address: int, size: int, offset: int, handle: int) -> None:
    c.runtime.virtual.map(address, size, _physical(c, handle), offset)


@call
def hsa_amd_vmem_unmap(c: Caller, address: int, size: int) -> None:
    c.runtime.virtual.unmap(address, size)


@call
def hsa_amd_vmem_set_access(c: Caller, address: int, size: int, descriptions: int, count: int) -> None:
    """The GPUs share one address space, so each gets the most that any has been given."""
    require(count and descriptions)
    wanted = {}
    for permission, agent in _pairs(c, descriptions, count):
        node, permission = c.get(Node, agent), permission & 0xFFFFFFFF
        require(permission in _PERMISSIONS)
        require(node.gpu or not permission, reason="the CPU cannot be given access to mapped virtual memory")
        wanted[node.number] = _PERMISSIONS[permission]
    c.runtime.virtual.set_access(address, size, wanted)


@call
def hsa_amd_vmem_get_access(c: Caller, address: int, result: int, agent: int) -> None:
    node = c.get(Node, agent)
    if not (mapped := c.runtime.virtual.find(address)):
        raise Refusal(Status.INVALID_ALLOCATION)
    c.process.pack("I", result, mapped.access.get(node.number, Access.NONE))


@call
def hsa_amd_vmem_retain_alloc_handle(c: Caller, result: int, address: int) -> None:
    require(result)
    if not (mapped := c.runtime.virtual.find(address)):
        raise Refusal(Status.INVALID_ALLOCATION)
    c.process.pack("Q", result, c.runtime.virtual.retain(mapped.physical).address)


@call
def hsa_amd_vmem_get_alloc_properties_from_handle(c: Caller, handle: int, pool: int, kind: int) -> None:
    details = _physical(c, handle).details
    c.give(pool, details.pool)
    c.process.pack("I", kind, details.memory_type)


@call
def hsa_amd_vmem_export_shareable_handle(c: Caller, result: int, handle: int) -> None:
    require(result)
    c.process.pack("i", result, c.runtime.virtual.export_file(_physical(c, handle)))


@call
def hsa_amd_vmem_import_shareable_handle(c: Caller, descriptor: int, result: int) -> None:
    require(result)
    c.process.pack("Q", result, c.runtime.virtual.import_file(descriptor, Details(_device_pool(c))).address)


@call
def hsa_amd_ipc_memory_create(c: Caller, address: int, size: int, result: int) -> None:
    block = c.runtime.memory.find(address)
    require(result and block and block.address == address and 0 < size <= whole_pages(block.size))
    assert block
    c.process.write(result, c.runtime.memory.export(block))


@call
def hsa_amd_ipc_memory_attach(c: Caller, handle: int, size: int, count: int, agents: int, result: int) -> None:
    require(result)
    c.agents(agents, count)
    memory = c.runtime.memory
    block = memory.import_(c.process.read(handle, HANDLE_BYTES), "another process's memory", Details(_device_pool(c)))
    if size > whole_pages(block.size):
        memory.free(block)
        raise Refusal(Status.INVALID_ARGUMENT, f"the handle is of {block.size:,} bytes, not {size:,}")
    c.process.pack("Q", result, block.address)


@call
def hsa_amd_ipc_memory_detach(c: Caller, address: int) -> None:
    block = c.runtime.memory.find(address)
    require(block and block.imported and block.address == address)
    assert block
    c.runtime.memory.free(block)
