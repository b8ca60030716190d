"""Making, stopping and describing queues."""

from wavepool._runtimes.hsa.calls.agents import MIN_QUEUE_SIZE
from wavepool._runtimes.hsa.calls.registry import Caller, call
from wavepool._runtimes.hsa.queues import Ring
from wavepool._runtimes.hsa.status import Refusal, Status, require
from wavepool._runtimes.hsa.topology import Node, Pool

_COOPERATIVE = 2
_KERNEL_DISPATCH = 1
_UNSPECIFIED = (1 << 32) - 1


def _check_size(c: Caller, size: int) -> None:
    limit = c.runtime.session.context.opened.max_queue_size
    require(size and not size & size - 1, reason=f"a queue's size must be a power of two, not {size}")
    require(size <= limit, Status.OUT_OF_RESOURCES, f"a queue holds at most {limit} packets, not {size}")


@call
def hsa_queue_create(
    c: Caller, agent: int, size: int, kind: int, callback: int, data: int, scratch: int, lds: int, result: int
) -> None:
    require(result and kind <= _COOPERATIVE)
    _check_size(c, size)
    node = c.get(Node, agent)
    if node.gpu is None:
        raise Refusal(Status.ERROR, "the CPU agent has no packet processor; hsa_soft_queue_create makes its queues")
    most = node.gpu.max_scratch_bytes
    reason = f"private_segment_size is {scratch}, past the limit of {most}"
    require(scratch <= most or scratch == _UNSPECIFIED, Status.OUT_OF_RESOURCES, reason)
    with c.runtime.lock:
        ring = c.runtime.queues.create(c.thread, node, max(size, MIN_QUEUE_SIZE), kind, _KERNEL_DISPATCH)
        ring.callback, ring.callback_data = callback, data
    c.process.pack("Q", result, ring.address)


@call
def hsa_soft_queue_create(c: Caller, region: int, size: int, kind: int, features: int, doorbell: int, out: int) -> None:
    require(out and region and doorbell and features and kind < _COOPERATIVE)
    c.get(Pool, region, Status.INVALID_REGION)
    _check_size(c, size)
    with c.runtime.lock:
        handle = c.runtime.signals.get(doorbell).handle
        ring = c.runtime.queues.create(c.thread, c.runtime.nodes[0], size, kind, features, handle)
    c.process.pack("Q", out, ring.address)


@call
def hsa_queue_destroy(c: Caller, queue: int) -> None:
    with c.runtime.lock:
        c.runtime.queues.destroy(c.thread, c.runtime.queues.get(queue))


@call
def hsa_queue_inactivate(c: Caller, queue: int) -> None:
    with c.runtime.lock:
        c.runtime.queues.stop(c.runtime.queues.get(queue))


@call
def hsa_amd_queue_set_priority(c: Caller, queue: int, priority: int) -> None:
    """Priorities promise no order, and queues here take equal turns."""
    ring = c.runtime.queues.get(queue)
    require(priority <= 2)
    require(ring.node.gpu, Status.INVALID_QUEUE)


def _hardware_queue(c: Caller, queue: int) -> Ring:
    require(queue and c.runtime.queues.get(queue).node.gpu, Status.INVALID_QUEUE)
    return c.runtime.queues.get(queue)


@call
def hsa_amd_queue_cu_set_mask(c: Caller, queue: int, bits: int, mask: int) -> None:
    """Kept, but it changes no result: waves are not tied to compute units."""
    ring = _hardware_queue(c, queue)
    require(bits % 32 == 0)
    ring.compute_unit_mask = int.from_bytes(c.process.read(mask, bits // 8), "little") if bits else -1


@call
def hsa_amd_queue_cu_get_mask(c: Caller, queue: int, bits: int, mask: int) -> None:
    ring = _hardware_queue(c, queue)
    require(bits and bits % 32 == 0)
    units = min(bits, c.gpu(c.handle(ring.node)).compute_units)
    c.process.write(mask, (ring.compute_unit_mask & (1 << units) - 1).to_bytes(bits // 8, "little"))


@call
def hsa_amd_queue_get_info(c: Caller, queue: int, attribute: int, value: int) -> None:
    ring = _hardware_queue(c, queue)
    c.answer({0: ("Q", c.handle(ring.node)), 1: ("Q", ring.doorbell_handle)}, attribute, value)
