"""A session's device memory: the address space, arenas within it, and signals."""

from wavepool_server.memory.arena import Arena, Block
from wavepool_server.memory.signals import Signals
from wavepool_server.memory.space import AddressSpace, Allocation, Quota

__all__ = ["AddressSpace", "Allocation", "Arena", "Block", "Quota", "Signals"]
