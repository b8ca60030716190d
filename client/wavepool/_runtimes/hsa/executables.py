"""What a program has loaded: executables, the code objects in them, and their symbols."""

from dataclasses import dataclass, field
from typing import ClassVar

from wavepool._api.module import Kernel, Module, Variable
from wavepool._runtimes.hsa.status import Status
from wavepool._runtimes.hsa.topology import Node
from wavepool._runtimes.process import Shared


@dataclass(eq=False)
class Source:
    unknown: ClassVar = Status.INVALID_CODE_OBJECT_READER
    data: bytes
    uri: str
    address: int = 0
    """Of the data in the program; 0 if it came from `file`."""
    file: int = -1
    offset: int = 0


@dataclass(eq=False)
class Symbol:
    unknown: ClassVar = Status.INVALID_EXECUTABLE_SYMBOL
    name: str
    node: Node | None
    """None for a variable that the program defined for every agent."""
    meaning: Kernel | Variable
    read_only: bool = False


@dataclass(eq=False)
class Executable:
    unknown: ClassVar = Status.INVALID_EXECUTABLE
    profile: int
    rounding: int
    frozen: bool
    loaded: list["Loaded"] = field(default_factory=list)
    symbols: dict[tuple[Node | None, str], Symbol] = field(default_factory=dict)


@dataclass(eq=False)
class Loaded:
    unknown: ClassVar = Status.INVALID_CODE_OBJECT
    executable: Executable
    node: Node
    source: Source
    module: Module
    image: Shared | None = None
    """A copy in the program, made when it first asks for one."""
