"""All that a process has once it has used a device."""

from collections.abc import Sequence

from wavepool._runtimes.dropin import Options
from wavepool._runtimes.hip.backend import Backend
from wavepool._runtimes.hip.capture import Capture
from wavepool._runtimes.hip.modules import Registry
from wavepool._runtimes.hip.pools import DevicePools
from wavepool._runtimes.hip.program import Program
from wavepool._runtimes.hip.streams import Device, Event, Stream
from wavepool._runtimes.process import Thread
from wavepool._wire.waiting import Pending


class Runtime(Backend):
    def __init__(self, program: Program, thread: Thread, options: Options) -> None:
        listed = program.getenv(thread, "HIP_VISIBLE_DEVICES") or program.getenv(thread, "CUDA_VISIBLE_DEVICES")
        super().__init__(program, options)
        agents = [self.session.agent(options.target, index) for index in _visible(listed, options.devices)]
        self.devices = [Device(self, number, agent) for number, agent in enumerate(agents)]
        self.pools = {device: DevicePools(device) for device in self.devices}
        self.registry = Registry(self)
        self.captures: list[Capture] = []

    def capture_of(self, part: Stream | Event) -> Capture | None:
        for capture in self.captures:
            if part in capture.tails or part in capture.events:
                return capture
        return None

    def synchronize(self, operations: Sequence[Pending]) -> None:
        """A wait that the program has asked for, after which pools give memory back."""
        self.wait(operations)
        self.allocations.collect()
        for pools in self.pools.values():
            for pool in pools.all:
                if pool.usage.reserved > pool.usage.used:
                    pool.trim(pool.threshold)


def _visible(listed: str | None, count: int) -> list[int]:
    """As on ROCm, the list ends at the first entry that names no device."""
    if not listed:
        return list(range(count))
    indices: list[int] = []
    for entry in listed.split(","):
        if not (entry.strip().isdecimal() and int(entry) < count):
            break
        indices.append(int(entry))
    return [*dict.fromkeys(indices)]
