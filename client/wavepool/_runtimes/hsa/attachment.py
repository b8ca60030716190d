"""Routes one process's HSA calls, and turns their errors into statuses."""

import sys
import threading
import traceback
from collections.abc import Callable
from functools import partial

from wavepool._runtimes.dropin import Options
from wavepool._runtimes.helper import Helper
from wavepool._runtimes.hsa.calls import CALLS, Caller
from wavepool._runtimes.hsa.calls.signals import carry_out_posts
from wavepool._runtimes.hsa.runtime import Runtime
from wavepool._runtimes.hsa.status import Refusal, Status
from wavepool._runtimes.process import BadAddress, Gone, Process, Thread
from wavepool.errors import ConnectionLost, Error, InvalidArgument, OutOfMemory, QuotaExceeded

_CLOSE_SECONDS = 10.0


class HsaAttachment:
    def __init__(self, process: Process, helper: Helper, next_options: Callable[[], Options]) -> None:
        self.process, self.helper, self._next_options = process, helper, next_options
        self._runtime: Runtime | None = None
        self._references = 0
        self._lock = threading.Lock()
        process.on_posts = self._carry_out_posts

    def _carry_out_posts(self, posts: list[tuple[int, ...]]) -> None:
        if runtime := self._runtime:
            self._attempt("signal_store", partial(carry_out_posts, runtime, posts))

    def answer(self, thread: Thread, name: str, arguments: list[int]) -> int:
        return self._attempt(name, partial(self._route, thread, name, arguments))

    def _attempt(self, name: str, action: Callable[[], int | None]) -> int:
        try:
            return action() or 0
        except Refusal as refusal:
            status, reason = refusal.status, refusal.reason
        except BadAddress as error:
            status, reason = Status.INVALID_ARGUMENT, str(error) if error.address else ""
        except Error as error:
            status, reason = _status(error), f"{type(error).__name__}: {error}"
            if self._runtime and self._runtime.connection.error:
                return status  # The runtime reports a lost session, once.
        except Gone:
            return Status.NOT_INITIALIZED
        except Exception:
            status, reason = Status.FATAL, f"internal error\n{traceback.format_exc()}"
        if reason:
            self.helper.say(f"{name}: {reason}")
        if name.startswith("signal_") and self._runtime:  # These have no status to return.
            self.helper.abort()
        return status

    def _route(self, thread: Thread, name: str, arguments: list[int]) -> int | None:
        if function := CALLS.get(name):
            if self._runtime is None:
                return Status.NOT_INITIALIZED
            caller = Caller(thread, self.process, self._runtime)
            return function(caller, *arguments[: function.__code__.co_argcount - 1])
        if name == "hsa_init":
            self._initialise(thread)
        elif name == "hsa_shut_down":
            self._shut_down(thread)
        elif self._runtime is None:
            return Status.NOT_INITIALIZED
        elif name == "at_exit":
            self._runtime.check_later_libraries()
        else:
            raise Refusal(Status.ERROR, "this call is not implemented")
        return None

    def _initialise(self, thread: Thread) -> None:
        with self._lock:
            if not self._references:
                try:
                    self._runtime = Runtime(self.process, self.helper, thread, self._next_options())
                except Error as error:  # ROCR has this one status for a machine without a usable GPU.
                    raise Refusal(Status.OUT_OF_RESOURCES, f"{type(error).__name__}: {error}") from None
            self._references += 1

    def _shut_down(self, thread: Thread) -> None:
        with self._lock:
            if not self._references:
                raise Refusal(Status.NOT_INITIALIZED)
            self._references -= 1
            if not self._references:
                self._close_runtime(thread)

    def _close_runtime(self, thread: Thread | None) -> None:
        runtime, self._runtime = self._runtime, None
        if runtime:
            runtime.close(thread)

    def close(self) -> None:
        if not self._lock.acquire(timeout=_CLOSE_SECONDS):  # An hsa_init may be waiting for a place on a full server.
            return
        try:
            self._close_runtime(None)
        except Error as error:
            print(f"wavepool: {type(error).__name__}: {error}", file=sys.stderr)
        finally:
            self._lock.release()


def _status(error: Error) -> Status:
    if isinstance(error, OutOfMemory | QuotaExceeded):
        return Status.OUT_OF_RESOURCES
    if isinstance(error, ConnectionLost):
        return Status.FATAL
    return Status.INVALID_ARGUMENT if isinstance(error, InvalidArgument) else Status.ERROR
