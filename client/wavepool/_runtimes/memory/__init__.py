"""A program's device memory, and the memory that it shares with kernels, on a local server or a remote one."""

from wavepool._runtimes.memory.blocks import DEVICE_ADDRESSES, Block, Memory
from wavepool._runtimes.memory.registered import Registration
from wavepool._runtimes.memory.transfers import Transfers
from wavepool._runtimes.memory.virtual import Access, VirtualMemory

__all__ = ["DEVICE_ADDRESSES", "Access", "Block", "Memory", "Registration", "Transfers", "VirtualMemory"]
