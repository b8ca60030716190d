"""Stops a process's threads for a moment, as a debugger would, so that its memory can change all at once."""

import contextlib
import ctypes
import os
from collections.abc import Iterator
from pathlib import Path

_DETACH, _SEIZE, _INTERRUPT = 17, 0x4206, 0x4207
_ANY_THREAD = 0x40000000  # __WALL
_EVENT_STOP = 128

_ptrace = ctypes.CDLL(None).ptrace
_ptrace.argtypes = [ctypes.c_long] * 4


@contextlib.contextmanager
def frozen(pid: int, spared: int) -> Iterator[bool]:
    """Every thread but `spared`. Gives False if some could not be stopped, as when a debugger has them already."""
    held: dict[int, int] = {}  # by thread, the signal that it was about to take
    try:
        yield _stop_all(pid, spared, held)
    finally:
        for thread, number in held.items():
            if _ptrace(_DETACH, thread, 0, number) and thread != pid:  # It has been killed, and is ours to reap.
                with contextlib.suppress(ChildProcessError):
                    os.waitpid(thread, _ANY_THREAD)


def _stop_all(pid: int, spared: int, held: dict[int, int]) -> bool:
    seen, complete = {spared}, True
    while complete and (threads := _threads(pid) - seen):  # again, for threads that were started meanwhile
        seen |= threads
        seized = []
        for thread in threads:
            if _ptrace(_SEIZE, thread, 0, 0) == 0:
                _ptrace(_INTERRUPT, thread, 0, 0)
                seized.append(thread)
            elif _alive(pid, thread):
                complete = False
        for thread in seized:
            if (number := _await_stop(pid, thread)) is not None:
                held[thread] = number
    return complete


def _await_stop(pid: int, thread: int) -> int | None:
    """None if it has ended. The exit status of the process is left for its parent, which may be the launcher."""
    with contextlib.suppress(ChildProcessError):
        result = os.waitid(os.P_PID, thread, os.WEXITED | os.WSTOPPED | os.WNOWAIT | _ANY_THREAD)
        if result and result.si_code == os.CLD_TRAPPED:
            os.waitid(os.P_PID, thread, os.WSTOPPED | os.WNOHANG | _ANY_THREAD)
            return 0 if result.si_status >> 8 == _EVENT_STOP else result.si_status
        if thread != pid or _status(pid, pid)[1:2] != [str(os.getpid())]:
            os.waitpid(thread, _ANY_THREAD)
    return None


def _threads(pid: int) -> set[int]:
    try:
        return set(map(int, os.listdir(f"/proc/{pid}/task")))
    except OSError:
        return set()


def _status(pid: int, thread: int) -> list[str]:
    """Its state, its parent, and so on. Empty if it has gone."""
    try:
        return Path(f"/proc/{pid}/task/{thread}/stat").read_bytes().rpartition(b")")[2].decode().split()
    except OSError:
        return []


def _alive(pid: int, thread: int) -> bool:
    return _status(pid, thread)[:1] not in ([], ["Z"], ["X"])
