"""The HSA calls, each a function of the C function's name. Arguments arrive as unsigned 64-bit words."""

from wavepool._runtimes.hsa.calls import agents, executables, memory, queues, sharing, signals
from wavepool._runtimes.hsa.calls.registry import CALLS, Caller

__all__ = ["CALLS", "Caller", "agents", "executables", "memory", "queues", "sharing", "signals"]
