"""The HSA calls, each a function of the C function's name. Arguments arrive as unsigned 64-bit words."""

from wavepool._runtimes.hsa.calls import (  # noqa: F401 (importing them registers their calls)
    agents,
    executables,
    images,
    isas,
    loader,
    memory,
    pools,
    queues,
    readers,
    sharing,
    signals,
    system,
)
from wavepool._runtimes.hsa.calls.registry import CALLS, Caller

__all__ = ["CALLS", "Caller"]
