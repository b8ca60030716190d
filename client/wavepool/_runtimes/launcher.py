"""Runs a command with drop-in libraries in place of ROCm's, and serves it until it ends."""

import contextlib
import os
import re
import resource
import signal
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import wavepool
from wavepool._runtimes.dropin import DropIn, Options, prepend
from wavepool._runtimes.service import Service
from wavepool._runtimes.targets import Offer

# The rest keep their usual effect on the launcher, and job control reaches the program through the process group.
_FORWARDED = (
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
)
_FROM_TERMINAL = (signal.SIGINT, signal.SIGQUIT)


class NotRunnable(Exception):
    def __init__(self, command: str, error: OSError) -> None:
        super().__init__(f"cannot run {command}: {error.strerror}")
        self.status = 127 if isinstance(error, FileNotFoundError) else 126


def launch(command: Sequence[str], options: Options, drop_ins: Sequence[DropIn]) -> int:
    """Returns the command's status, which is negative if a signal ended it."""
    with _folder() as folder, _listener(folder) as listener:
        child: subprocess.Popen[bytes] | None = None
        early: list[int] = []

        def forward(number: int, _: object) -> None:
            if child is None:
                early.append(number)
            elif number not in _FROM_TERMINAL or not _in_foreground():  # A terminal has told it already.
                os.kill(child.pid, number)

        environment = _prepare(folder, drop_ins)
        offers = _offers(options)
        for number in _FORWARDED:
            if signal.getsignal(number) != signal.SIG_IGN:
                signal.signal(number, forward)
        try:
            child = subprocess.Popen(command, env=environment, close_fds=False)
        except OSError as error:
            raise NotRunnable(command[0], error) from None
        try:
            for missed in early:
                os.kill(child.pid, missed)
            _allow_all_descriptors()
            with contextlib.closing(Service(listener, options, offers, drop_ins)):
                return _wait_for_end(child.pid)
        finally:
            os.kill(child.pid, signal.SIGKILL)


@contextlib.contextmanager
def serving(options: Options, drop_ins: Sequence[DropIn]) -> Iterator[Path]:
    """Serves a program that is running already. Gives the value for its WAVEPOOL_EXEC_SOCKET."""
    _allow_all_descriptors()
    with (
        _folder() as folder,
        _listener(folder) as listener,
        contextlib.closing(Service(listener, options, _offers(options), drop_ins)),
    ):
        yield folder / "socket"


def _listener(folder: Path) -> socket.socket:
    listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    listener.bind(str(folder / "socket"))
    listener.listen(socket.SOMAXCONN)
    return listener


def _wait_for_end(pid: int) -> int:
    """Reaps nothing: the process's id stays its own, and its stops are left for the thread that has frozen it."""
    while (result := os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)) is None or result.si_code == os.CLD_TRAPPED:
        time.sleep(0.001)
    return result.si_status if result.si_code == os.CLD_EXITED else -result.si_status


@contextlib.contextmanager
def _folder() -> Iterator[Path]:
    """Private, with a path that fits a socket address and survives LD_PRELOAD's splitting."""
    usable = re.fullmatch(r"/[\w./+-]{0,60}", tempfile.gettempdir(), re.ASCII)
    with tempfile.TemporaryDirectory(prefix="wavepool-exec-", dir=None if usable else "/tmp") as folder:
        yield Path(folder)


def _prepare(folder: Path, drop_ins: Sequence[DropIn]) -> dict[str, str]:
    environment = dict(os.environ)
    environment.setdefault("PATH", os.defpath)
    environment["WAVEPOOL_EXEC_SOCKET"] = str(folder / "socket")
    prepend(environment, "LD_LIBRARY_PATH", folder)
    prepend(environment, "ASAN_OPTIONS", "verify_asan_link_order=0")
    for drop_in in drop_ins:
        drop_in.install(folder, environment)
    return environment


def _offers(options: Options) -> list[Offer]:
    """Also fails now on a wrong server or target: a program that finds no GPU may quietly fall back to the host."""
    keywords = options.session.copy()
    keywords["profile"] = False
    with wavepool.connect(devices=options.devices, **keywords) as session:
        agents = [session.agent(options.target)] if options.target else session.agents()
        return list(dict.fromkeys(map(Offer.of, agents)))


def _allow_all_descriptors() -> None:
    """Each of the program's threads costs one here."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    with contextlib.suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def _in_foreground() -> bool:
    try:
        with open("/dev/tty", "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False
