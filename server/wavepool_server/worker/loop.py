"""A worker's main loop: carry out commands, run the device for a moment, send what happened.

Invariant: one thread does all of it, and waves run only inside the engine's step. So a command may free, cancel or
overwrite anything without a lock.
"""

import contextlib
import socket
from collections.abc import Callable

from wavepool.errors import ConnectionLost, Error, InvalidArgument
from wavepool.v1 import session_pb2 as pb
from wavepool.v1 import wire
from wavepool_server.files import FileLine
from wavepool_server.ledger import Ledger
from wavepool_server.translator.link import Translators
from wavepool_server.worker.session import Session
from wavepool_server.worker.settings import Settings
from wavepool_server.worker.stream import Disconnected, Stream

_FAREWELL_SECONDS = 5.0


def serve(
    connection: socket.socket,
    settings: Settings,
    ledger: Ledger,
    translators: Translators,
    files: FileLine,
    confine: Callable[[], None],
) -> None:
    """Returns when the socket closes or the client breaks the protocol. Only Open is acted on before `confine`."""
    stream = Stream(connection, files)
    try:
        first = _first_command(stream)
        session = Session(first.open, settings, ledger, translators, files, stream)
        confine()
        session.greet(first.id)
        while True:
            command = None
            for command in stream.commands():
                session.execute(command)
            if not (isinstance(command, pb.Command) and command.HasField("submit")):
                stream.flush()  # Otherwise a short kernel's end can go in the same message as the replies.
            busy = session.run()
            had_room = stream.room
            stream.flush()
            if not busy and had_room == stream.room:
                stream.wait(session.pause)
    except Disconnected:
        pass
    except Error as error:
        _say_why(stream, error)
    except Exception as error:
        _say_why(stream, ConnectionLost(f"the session's worker failed, which is a bug in wavepool: {error!r}"))
        raise


def _first_command(stream: Stream) -> pb.Command:
    while (command := next(stream.commands(), None)) is None:
        stream.wait()
    if not isinstance(command, pb.Command) or not command.HasField("open"):
        raise InvalidArgument("the first command of a session must be Open")
    return command


def _say_why(stream: Stream, error: Error) -> None:
    with contextlib.suppress(Disconnected):
        stream.event().closed.CopyFrom(wire.encode_error(error))
        stream.drain(_FAREWELL_SECONDS)
