"""What a program can ask about memory pools, and about regions, which are the same things under HSA's own name."""

from wavepool._runtimes.hsa.calls.registry import Attribute, Caller, call
from wavepool._runtimes.hsa.status import Status, require
from wavepool._runtimes.hsa.topology import GLOBAL_SEGMENT, Node, Pool

_PAGE = 4096
_NEVER, _BY_DEFAULT, _ON_REQUEST = 0, 1, 2
# Latencies and bandwidths; 32- and 64-bit atomics, without which HIP runs no kernel that prints; coherence; PCIe;
# the NUMA distance.
_LINK = ("4I3?xII", 0, 0, 0, 0, True, True, False, 2, 20)


@call
def hsa_amd_agent_iterate_memory_pools(c: Caller, agent: int, callback: int, data: int) -> int:
    return c.visit(c.get(Node, agent).pools, callback, data)


@call
def hsa_agent_iterate_regions(c: Caller, agent: int, callback: int, data: int) -> int:
    """A GPU's regions include the host's. Its fine-grained pool is not among them, as by default on ROCm."""
    node, cpu = c.get(Node, agent), c.runtime.nodes[0]
    return c.visit([*(pool for pool in node.pools if not pool.host_visible), *cpu.pools], callback, data)


def _common(pool: Pool, largest_allocation: int) -> dict[int, Attribute]:
    """The last argument is the number of that attribute, which differs between pools and regions."""
    allocates = pool.segment == GLOBAL_SEGMENT
    return {
        0: ("I", pool.segment),
        1: ("I", pool.flags),
        2: ("Q", pool.size),
        5: ("?", allocates),
        6: ("Q", _PAGE * allocates),  # granule
        7: ("Q", _PAGE * allocates),  # alignment
        largest_allocation: ("Q", pool.size * allocates),
    }


@call
def hsa_amd_memory_pool_get_info(c: Caller, handle: int, attribute: int, value: int) -> None:
    pool = c.get(Pool, handle)
    attributes = _common(pool, 16)
    attributes[15] = ("?", pool.owner.gpu is None)  # accessible by all
    attributes[18] = attributes[6]  # recommended granule
    if pool.segment == GLOBAL_SEGMENT:
        attributes[17] = ("I", pool.owner.gpu is not None)  # location
    c.answer(attributes, attribute, value)


@call
def hsa_region_get_info(c: Caller, handle: int, attribute: int, value: int) -> None:
    pool = c.get(Pool, handle, Status.INVALID_REGION)
    attributes = _common(pool, 4)
    attributes[0xA000] = ("?", pool.owner.gpu is None)  # the host reaches it
    attributes[0xA001] = ("Q", 0)  # base
    attributes[0xA002] = ("I", 64)  # bus width
    attributes[0xA003] = ("I", 1000)  # MHz
    c.answer(attributes, attribute, value)


def _access(node: Node, pool: Pool) -> int:
    if node is pool.owner:
        return _BY_DEFAULT
    # As without a large BAR. Were the CPU told "on request", HIP would write to device memory without asking.
    reachable = pool.segment == GLOBAL_SEGMENT and (node.gpu or pool.host_visible)
    return _ON_REQUEST if reachable else _NEVER


@call
def hsa_amd_agent_memory_pool_get_info(c: Caller, agent: int, handle: int, attribute: int, value: int) -> None:
    access = _access(c.get(Node, agent), c.get(Pool, handle))
    hops = int(access == _ON_REQUEST)
    # With no hops, a caller's array of links may be empty.
    c.answer({0: ("I", access), 1: ("I", hops), 2: _LINK if hops else ("",)}, attribute, value)


@call
def hsa_amd_memory_pool_can_migrate(c: Caller, source: int, destination: int, result: int) -> int:
    """ROCR migrates nothing either, and says so with this status."""
    require(result)
    c.get(Pool, source), c.get(Pool, destination)
    c.process.pack("?", result, False)
    return Status.OUT_OF_RESOURCES


@call
def hsa_amd_memory_migrate(c: Caller, address: int, pool: int, flags: int) -> int:
    require(address and not flags)
    c.get(Pool, pool)
    return Status.OUT_OF_RESOURCES
