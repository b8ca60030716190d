"""The debugger's traffic on a session's connection: for this process's own code, or for a front end in another."""

import contextlib
import os
import threading
from multiprocessing.connection import Client

from wavepool._wire.connection import Connection
from wavepool._wire.waiting import Pending, Steps
from wavepool.errors import ConnectionLost, Error
from wavepool.v1 import debug_pb2 as pb
from wavepool.v1 import session_pb2

FRONT_END = "WAVEPOOL_DEBUGGER"
"""The variable in which `wavepool debug` tells the sessions of its program where its socket is."""


class Stops:
    def __init__(self, connection: Connection, *, post_mortem: bool) -> None:
        """With `post_mortem`, faults and findings are raised at once, and their waves kept to be looked at."""
        self.latest: pb.Stop | None = None
        self.taken = False
        """Whether the session is stopped, and this process's code has been told."""
        self.arrival = Pending()
        self._connection, self._post_mortem = connection, post_mortem
        self._waiting: pb.Stop | None = None
        self._lock = threading.Lock()
        connection.listen("debug_stop", self._on_stop)
        connection.listen("ended", lambda _: self.arrival.finish())

    def take(self) -> pb.Stop | None:
        """If there is none, `arrival` will be finished by the next."""
        with self._lock:
            stop, self._waiting = self._waiting, None
            self.taken |= stop is not None
            if self.arrival.done and not self._connection.error:
                self.arrival = Pending()
            return stop

    def ask(self, command: pb.Debug) -> Steps[pb.DebugResult]:
        result: pb.DebugResult = (yield from self._connection.call(session_pb2.Command(debug=command)).get()).debug
        if result.HasField("stop"):
            self.latest = result.stop
        return result

    def send(self, command: pb.Debug) -> None:
        self._connection.call(session_pb2.Command(debug=command), lambda _: None)

    def move(self, stop: int, kind: pb.Move.Kind) -> Steps[pb.Stop]:
        try:
            return (yield from self.ask(pb.Debug(move=pb.Move(stop=stop, kind=kind)))).stop
        except (KeyboardInterrupt, GeneratorExit):  # or the wave would go on being stepped, with nobody waiting
            with contextlib.suppress(Error):
                self.send(pb.Debug(interrupt=pb.Interrupt()))
            raise

    def resume(self, stop: int) -> Steps[None]:
        with self._lock:
            was_taken, self.taken = self.taken, False
        try:
            yield from self.ask(pb.Debug(move=pb.Move(stop=stop, kind=pb.Move.KIND_RESUME)))
        except Error:
            self.taken |= was_taken
            raise

    def _on_stop(self, stop: pb.Stop) -> None:
        if stop.id:
            self.latest = stop
        if self._post_mortem and stop.reason in ("fault", "hazard"):
            self.send(pb.Debug(move=pb.Move(stop=stop.id, kind=pb.Move.KIND_RESUME)))
            return
        with self._lock:
            self._waiting = stop if stop.id else None
            self.taken &= bool(stop.id)
            arrival = self.arrival
        arrival.finish()


class Attachment:
    """Lets a front end command the session's debugger. Their socket carries the session protocol's own messages."""

    def __init__(self, connection: Connection) -> None:
        """Returns when the front end has set its breakpoints, which it says with an empty Command."""
        try:
            self._socket = Client(os.environ[FRONT_END], "AF_UNIX")
        except OSError as error:
            raise ConnectionLost(f"cannot reach the debugger that ${FRONT_END} names: {error}") from None
        self._connection = connection
        self._ready = threading.Event()
        connection.listen("debug_stop", self._on_stop)
        connection.listen("ended", lambda _: self._send(session_pb2.Event(closed=session_pb2.Error())))
        threading.Thread(target=self._serve, name="wavepool-debugger", daemon=True).start()
        self._ready.wait()

    def _on_stop(self, stop: pb.Stop) -> None:
        self._send(session_pb2.Event(debug_stop=stop))

    def _serve(self) -> None:
        with contextlib.suppress(EOFError, OSError, Error):
            while True:
                command = session_pb2.Command.FromString(self._socket.recv_bytes())
                if command.HasField("debug"):
                    self._forward(command.id, command.debug)
                else:
                    self._ready.set()
        self._connection.abort(ConnectionLost("the debugger has gone"))
        self._ready.set()

    def _forward(self, id: int, command: pb.Debug) -> None:
        def answer(reply: session_pb2.Reply) -> None:
            event = session_pb2.Event(reply=reply)
            event.reply.id = id
            self._send(event)

        self._connection.call(session_pb2.Command(debug=command), answer)

    def _send(self, event: session_pb2.Event) -> None:
        """On the reader thread."""
        with contextlib.suppress(OSError):
            self._socket.send_bytes(event.SerializeToString())
