"""The process that workers and translators are forked from. It has imported their code, and never gRPC.

It reads [role, arguments] with descriptors from its line to the gateway, and answers ["started", pid] or
["failed", reason]. It also sends ["ready", fingerprint] once, and ["exited", pid, status, CPU seconds] for each child.

Invariant: it has one thread and never sees a tenant's data or a secret, so a child inherits neither. When the line
closes, however the gateway ended, it kills every child, whatever that is doing.
"""

import contextlib
import gc
import os
import select
import signal
import socket
import sys
import traceback
from collections.abc import Callable
from typing import NoReturn

import msgpack

_MAX_DESCRIPTORS = 8


def main(line: socket.socket, confined: bool) -> None:
    # A terminal or a service manager signals the whole group, and it is the gateway that decides what ends when.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    gc.disable()
    from wavepool_server.worker import roles

    fingerprint = roles.preload(confined)
    gc.freeze()  # or each child's collector would write to, and so copy, every page of objects

    alarm, bell = socket.socketpair()
    bell.setblocking(False)
    signal.set_wakeup_fd(bell.fileno(), warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    children: set[int] = set()
    try:
        line.send(msgpack.packb(("ready", fingerprint)))
        while True:
            readable = select.select([line, alarm], [], [])[0]
            if alarm in readable:
                alarm.recv(4096)
                _reap(line, children)
            if line in readable:
                request, descriptors, _, _ = socket.recv_fds(line, 1 << 16, _MAX_DESCRIPTORS)
                if not request:
                    break
                role, arguments = msgpack.unpackb(request)
                try:
                    pid = os.fork()
                except OSError as error:
                    answer: tuple[str, object] = ("failed", error.strerror)
                else:
                    if pid == 0:
                        _become(roles.ROLES[role], arguments, descriptors, [line, alarm, bell])
                    children.add(pid)
                    answer = ("started", pid)
                for descriptor in descriptors:
                    os.close(descriptor)
                line.send(msgpack.packb(answer))
    except ConnectionError:
        pass
    finally:
        for pid in children:
            os.kill(pid, signal.SIGKILL)
        for pid in children:
            os.waitpid(pid, 0)


def _reap(line: socket.socket, children: set[int]) -> None:
    while children:
        pid, status, usage = os.wait4(-1, os.WNOHANG)
        if not pid:
            return
        children.discard(pid)
        line.send(msgpack.packb(("exited", pid, os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime)))


def _become(
    role: Callable[..., None], arguments: dict[str, object], descriptors: list[int], inherited: list[socket.socket]
) -> NoReturn:
    """Runs a role in a new child. The first descriptor takes the place of the server's own log."""
    status = 1
    try:
        signal.set_wakeup_fd(-1)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        for end in inherited:
            end.close()
        os.dup2(descriptors[0], 1)
        os.dup2(descriptors[0], 2)
        os.close(descriptors[0])
        gc.enable()
        role(*descriptors[1:], **arguments)
        status = 0
    except BaseException:
        with contextlib.suppress(OSError):
            os.write(2, traceback.format_exc().encode(errors="backslashreplace"))
    finally:
        os._exit(status)


if __name__ == "__main__":
    main(socket.socket(fileno=int(sys.argv[1])), sys.argv[2] == "confined")
    os._exit(0)
