"""What the engine needs of whatever watches waves run. `translator.tracing` says what generated code tells it."""

from typing import TYPE_CHECKING, Protocol

from wavepool.errors import Error

from ..abi.layout import Dispatch
from .code import Program
from .linker import Linker

if TYPE_CHECKING:
    from .run import Run


class Observer(Protocol):
    probes: tuple[str, ...]
    single_threaded: bool

    def load(self, linker: Linker) -> int:
        """The address of the routine that generated code calls."""

    def group_bytes(self, dispatch: Dispatch, waves: int) -> int:
        """What it keeps for each resident workgroup, from `Dispatch.shadow_at` on."""

    def before_slice(self, run: "Run") -> None: ...

    def after_slice(self) -> Error | None:
        """Why the dispatch cannot go on. A wave that it has stopped has the status HAZARD."""

    def forget(self, program: Program) -> None: ...
