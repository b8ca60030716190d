"""A dispatch that has been started."""

from wavepool.errors import Error

from .code import Program
from .launch import Launch, Residence
from .reports import Fault


class Run:
    __slots__ = (
        "busy",
        "executed",
        "fault",
        "finished",
        "key",
        "launch",
        "parked_at",
        "programs",
        "residence",
        "seconds",
        "steady",
        "total",
    )

    def __init__(self, launch: Launch, residence: Residence, key: object, total: int) -> None:
        self.launch, self.key, self.total = launch, key, total
        self.residence: Residence | None = residence  # until it ends
        self.programs: dict[int, Program] = {residence.table.program.address: residence.table.program}
        self.fault: Fault | Error | None = None  # an Error is what the service could not do for it
        self.parked_at = -1  # the epoch in which all its waves were found parked
        self.busy = False  # whether it used up its last slice
        self.steady = False  # whether it is alone, in hot code, and finishing workgroups
        self.finished = 0
        self.seconds = 0.0  # of its slices, while code may be getting hot
        self.executed = [0, 0, 0]  # instructions on each of the TIERS

    @property
    def workgroups_done(self) -> int:
        return self.residence.dispatch.finished if self.residence else self.finished
