"""Accepts the program's processes and threads, and routes their calls.

Invariant: each connection has a thread of its own here. A process's first connection carries no calls: it stays open
until the process ends or executes another program, and then its runtime is closed.
"""

import contextlib
import dataclasses
import functools
import itertools
import socket
import sys
import threading
from collections.abc import Sequence
from pathlib import Path

from wavepool._runtimes import targets
from wavepool._runtimes.dropin import Attachment, DropIn, Options
from wavepool._runtimes.helper import Helper
from wavepool._runtimes.process import CALL, Gone, Process, Thread


class _Client:
    """One library in one process."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self.attachment: Attachment | None = None
        self._closing = threading.Lock()

    def answer(self, thread: Thread, name: str, arguments: list[int]) -> int:
        self.process.carry_out_posts()
        if name == "await_posts":
            return 0
        if name == "lend_thread":
            self.process.play(thread, arguments[0])
            return 0
        if name == "fork":
            if self.process.on_fork:
                self.process.on_fork(bool(arguments[0]))
            return 0
        assert self.attachment
        return self.attachment.answer(thread, name, arguments)

    def close(self) -> None:
        # The process's end and the launcher's both lead here. The launcher must not exit while the other is at it.
        with self._closing:
            if self.attachment:
                self.attachment.close()


class Service:
    def __init__(
        self, listener: socket.socket, options: Options, offers: Sequence[targets.Offer], drop_ins: Sequence[DropIn]
    ) -> None:
        self._listener, self._options, self._offers = listener, options, offers
        self._drop_ins = {drop_in.name: drop_in for drop_in in drop_ins}
        self._clients: dict[int, _Client] = {}
        self._numbers = itertools.count(1)
        self._sessions = itertools.count(1)
        threading.Thread(target=self._accept, name="wavepool-accept", daemon=True).start()

    def close(self) -> None:
        """End every session, so that traces and profiles are complete."""
        for client in list(self._clients.values()):
            client.close()

    def _next_options(self, process: Process, helper: Helper) -> Options:
        target, warning = targets.choose(process.loaded_files(), self._offers)
        if warning:
            helper.say(warning)
        return dataclasses.replace(self._numbered_options(), target=target)

    def _numbered_options(self) -> Options:
        """The first session writes the trace that was asked for, and later ones `name.2.json` and so on."""
        number, trace = next(self._sessions), self._options.session.get("trace")
        if number == 1 or trace is None:
            return self._options
        numbered = Path(trace).with_suffix(f".{number}{Path(trace).suffix}")
        return dataclasses.replace(self._options, session=self._options.session | {"trace": numbered})

    def _accept(self) -> None:
        while True:
            try:
                link, _ = self._listener.accept()
            except OSError as error:
                if self._listener.fileno() >= 0:
                    print(f"wavepool: cannot accept another of the program's threads: {error}", file=sys.stderr)
                    self._listener.close()
                return
            threading.Thread(target=self._serve, args=(link,), name="wavepool-caller", daemon=True).start()

    def _serve(self, link: socket.socket) -> None:
        with link, contextlib.suppress(Gone, ConnectionError):
            frame, files, _, _ = socket.recv_fds(link, CALL.size, 3, socket.MSG_CMSG_CLOEXEC)
            if len(frame) != CALL.size:
                return
            number, helpers, pid, file_number, *_, name = CALL.unpack(frame)
            if files:
                drop_in = self._drop_ins[name.rstrip(b"\0").decode()]
                self._attach(link, _Client(Process(pid, helpers, file_number, *files)), drop_in)
            elif client := self._clients.get(number):
                Thread(link, client.answer).serve(frame)

    def _attach(self, link: socket.socket, client: _Client, drop_in: DropIn) -> None:
        number, thread = next(self._numbers), Thread(link, client.answer)
        self._clients[number] = client
        try:
            thread.finish(number)  # From now on the process knows its number, which new threads need.
            with contextlib.closing(Helper(client.process, thread)) as helper:
                next_options = functools.partial(self._next_options, client.process, helper)
                client.attachment = drop_in.attach(client.process, helper, next_options)
                thread.finish(0)
                client.process.attend(link)
        finally:
            client.close()
            del self._clients[number]
