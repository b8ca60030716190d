"""The facts about an agent."""

import re

from wavepool._api.context import Context
from wavepool._api.handle import Handle, Mode
from wavepool.v1 import session_pb2 as pb


class AgentInfo(Handle[Mode]):
    """An `Agent`, as its modules and queues know it."""

    def __init__(self, context: Context, position: int, message: pb.Agent) -> None:
        self.context = context
        self.position = position
        """In `session.agents()`, which is how commands name it."""
        self.name: str = message.name
        self.target: str = message.target
        self.wave_size: int = message.wave_size
        self.compute_units: int = message.compute_units
        self.waves_per_compute_unit: int = message.waves_per_compute_unit
        self.lds_bytes: int = message.lds_bytes
        self.cache_line_bytes: int = message.cache_line_bytes
        self.timestamp_hz: int = message.timestamp_hz
        self.max_workgroup_size: int = message.max_workgroup_size
        self.max_scratch_bytes: int = message.max_scratch_bytes
        self.chip: pb.Chip = message.chip
        """Its family, target id, caches, registers and so on."""

    @property
    def isa_version(self) -> tuple[int, int, int]:
        """The major, minor and stepping that its name spells. A generic target has the first that it covers."""
        digits = re.sub(r"(?:-(\d))?-generic", lambda match: f"{match[1] or 0}0", self.target.removeprefix("gfx"))
        return int(digits[:-2]), int(digits[-2], 16), int(digits[-1], 16)

    def __repr__(self) -> str:
        return f"<Agent {self.name}>"
