"""Every error that wavepool raises."""

from wavepool._terminal import escape_controls


class Error(Exception):
    """The base of all wavepool errors."""

    def __init__(self, *args: object) -> None:
        # Messages quote names from code objects and text from device code, and end up on terminals.
        super().__init__(*(escape_controls(each) if isinstance(each, str) else each for each in args))


class DeviceError(Error):
    """An error in device code. Attributes that do not apply, or are not known, are None."""

    kind: str | None = None
    kernel: str | None = None
    pc: int | None = None
    instruction: str | None = None
    workgroup: tuple[int, int, int] | None = None
    wave: int | None = None
    lane: int | None = None
    address: int | None = None
    sources: tuple[tuple[str, int], ...] = ()
    """(file, line) of the instruction, then of the other one that a hazard involves. Needs `-g`."""
    calls: tuple[tuple[str, int], ...] = ()
    """(file, line) of the inlined calls that led to the instruction's line, innermost first."""
    work_item: tuple[int, int, int] | None = None
    """HIP's `threadIdx`, as `workgroup` is its `blockIdx`."""
    host_request: int = 0

    @property
    def file(self) -> str | None:
        return self.sources[0][0] if self.sources else None

    @property
    def line(self) -> int | None:
        return self.sources[0][1] if self.sources else None


class KernelFault(DeviceError):
    """A bad address, a trap, a failed `assert`, `abort()` or a failed host service."""


class DeviceExit(KernelFault):
    """Device code called `exit` with a status other than 0."""

    status: int = 1


class UnsupportedInstruction(DeviceError):
    """A wave reached an instruction that is not implemented, or bytes that are none."""


class Hazard(DeviceError):
    """An optional checker fired. `kind` is its name."""


class Deadlock(Error):
    """A wait found nothing able to advance. Nothing has been cancelled."""


class Cancelled(Error):
    """What was waited for has been cancelled, or its queue closed."""


class InvalidPacket(Error):
    """A field of an AQL packet is wrong."""


class InvalidCodeObject(Error):
    """A file is not a code object that the agent can run."""


class InvalidArgument(Error):
    """An argument of a call or of a kernel is wrong."""


class Unavailable(InvalidArgument):
    """The debugger cannot know a value, usually because it has been optimised out."""


class CompileError(Error):
    """Device code did not build."""


class CompileWarning(UserWarning):
    """What the compiler said of device code that did build."""


class OutOfMemory(Error):
    """There is not enough device memory."""


class QuotaExceeded(Error):
    """A limit of the session or of its token has been reached."""


class MemoryQuotaExceeded(OutOfMemory, QuotaExceeded):
    """There is not enough device memory, because of a limit of the session or of its token."""


class AuthError(Error):
    """The server did not accept the token."""


class ConnectionLost(Error):
    """The server cannot be reached, or the session has ended."""


class Timeout(Error):
    """A wait ran out of time. Nothing has been cancelled."""
