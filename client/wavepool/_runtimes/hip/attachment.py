"""Routes one process's HIP calls, and turns their errors into statuses."""

import inspect
import sys
import threading
import traceback
from collections.abc import Callable

from wavepool._runtimes.dropin import Options
from wavepool._runtimes.helper import Helper
from wavepool._runtimes.hip import abi, repeats
from wavepool._runtimes.hip.caller import Caller
from wavepool._runtimes.hip.calls import CALLS
from wavepool._runtimes.hip.program import Program
from wavepool._runtimes.hip.runtime import Runtime
from wavepool._runtimes.hip.status import Refusal, Status, require, unsupported
from wavepool._runtimes.process import BadAddress, Gone, Process, Thread
from wavepool.errors import Error, InvalidArgument, OutOfMemory, QuotaExceeded

_PER_THREAD = "_spt"


class HipAttachment:
    def __init__(self, process: Process, helper: Helper, next_options: Callable[[], Options]) -> None:
        self._process, self._helper, self._next_options = process, helper, next_options
        self.runtime: Runtime | None = None
        self._failed = self._verbose = False
        self._said: set[str] = set()
        self._local = threading.local()  # Each of the program's threads is answered by one of ours.
        process.on_posts = self._on_posts

    def answer(self, thread: Thread, name: str, arguments: list[int]) -> int:
        if name == "introduce":
            self._program = Program(self._process, self._helper, *arguments[:2])
            self._verbose = self._program.getenv(thread, "AMD_LOG_LEVEL") not in (None, "", "0")
            return 0
        if self.runtime and self.runtime.ending_thread == threading.get_ident():  # SIGABRT's handler may call exit.
            return Status.hipErrorLaunchFailure
        try:
            with self._program.lock:
                return self._route(thread, name, arguments) or 0
        except Refusal as error:
            refusal = error
        except Error as error:
            if self.runtime and (lost := self.runtime.session.context.connection.error):
                self.runtime.fail(lost)
            refusal = _refusal(name, error)
        except Gone:
            raise
        except Exception:
            refusal = Refusal(Status.hipErrorUnknown, f"internal error\n{traceback.format_exc()}", loud=True)
        message = f"{name}: {refusal.reason}"
        if refusal.reason and (self._verbose or (refusal.loud and message not in self._said)):
            self._said.add(message)
            self._helper.say(message)
        return refusal.status

    def close(self) -> None:
        try:
            if self.runtime:
                self.runtime.close()
        except Error as error:
            print(f"wavepool: {type(error).__name__}: {error}", file=sys.stderr)

    def _on_posts(self, posts: list[tuple[int, ...]]) -> None:
        assert self.runtime
        try:
            with self._program.lock:
                repeats.carry_out(self.runtime, posts)
        except (Error, Refusal) as error:  # The call has long returned.
            self.runtime.fail(error)

    def _route(self, thread: Thread, name: str, arguments: list[int]) -> int | None:
        caller: Caller | None = getattr(self._local, "caller", None)
        if caller is None:
            caller = self._local.caller = Caller(thread, self._program, self)
        caller.call, caller.per_thread = name.removesuffix(_PER_THREAD), name.endswith(_PER_THREAD)
        function = CALLS.get(caller.call)
        if function is None:
            raise unsupported("this call is not implemented")
        code = function.__code__
        return function(
            caller, *(arguments if code.co_flags & inspect.CO_VARARGS else arguments[: code.co_argcount - 1])
        )

    def start(self, thread: Thread) -> Runtime:
        if self.runtime is None and not self._failed:
            try:
                self.runtime = Runtime(self._program, thread, self._next_options())
            except Error as error:
                self._failed = True
                raise Refusal(Status.hipErrorNoDevice, f"{type(error).__name__}: {error}", loud=True) from None
        require(self.runtime and self.runtime.devices, Status.hipErrorNoDevice)
        assert self.runtime
        return self.runtime


def _refusal(name: str, error: Error) -> Refusal:
    if name.startswith("hiprtc"):
        return Refusal(abi.HIPRTC_ERROR_INVALID_INPUT, str(error))
    if isinstance(error, BadAddress):  # ROCm would crash, unless the pointer is null.
        return Refusal(reason=str(error), loud=bool(error.address))
    if isinstance(error, InvalidArgument):
        return Refusal(reason=str(error))
    if isinstance(error, OutOfMemory | QuotaExceeded):
        return Refusal(Status.hipErrorOutOfMemory, str(error), loud=isinstance(error, QuotaExceeded))
    return Refusal(Status.hipErrorUnknown, f"{type(error).__name__}: {error}", loud=True)
