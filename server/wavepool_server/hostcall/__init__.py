"""The host's end of the calls that device code makes: LLVM libc's RPC and ROCm's hostcall."""

from wavepool_server.hostcall.call import Stop
from wavepool_server.hostcall.service import Caller, Channel, HostCalls

__all__ = ["Caller", "Channel", "HostCalls", "Stop"]
