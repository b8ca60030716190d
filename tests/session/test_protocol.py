"""The documented programs, and the protocol as a client without our library meets it."""

import itertools
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest

import wavepool
from wavepool import aql
from wavepool._wire import connection as _connection
from wavepool.v1 import session_pb2 as pb
from wavepool.v1 import session_pb2_grpc

ROOT = Path(__file__).parents[2]
OPEN = pb.Command(id=1, open=pb.Open(protocol_version=1))


@pytest.fixture(scope="module")
def url():
    command = [sys.executable, "-m", "wavepool", "serve", "--listen=127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield server.stdout.readline().split()[-1]
        server.terminate()


def python(*arguments):
    return subprocess.run([sys.executable, *arguments], stdout=subprocess.PIPE, text=True, check=True).stdout


def test_the_client_in_the_manual(url, tmp_path):
    program = re.search(r"```python\n(.*?)```", (ROOT / "docs/protocol.md").read_text(), re.DOTALL)[1]
    code = tmp_path / "saxpy.hsaco"
    code.write_bytes(wavepool.compile(ROOT / "examples/saxpy.hip", target="gfx942"))
    assert python("-c", program, url, code).endswith("(2.0, 4.0, 6.0, 8.0)\n")


def test_the_pipeline_example(url, monkeypatch):
    monkeypatch.setenv("WAVEPOOL_URL", url)
    assert "the totals are right" in python(ROOT / "examples/pipeline.py")


def events(url, *commands):
    """What the server says, up to the end of the session, to one request after which the client waits."""

    def requests():
        yield pb.SessionRequest(commands=commands)
        ended.wait()

    ended = threading.Event()
    with grpc.insecure_channel(url) as channel:
        try:
            for response in session_pb2_grpc.SessionServiceStub(channel).Session(requests(), timeout=60):
                yield from response.events
        finally:
            ended.set()


def test_breaking_the_protocol_ends_the_session_with_the_reason(url):
    create = pb.Command(create_queue=pb.CreateQueue(queue=1, size=2))
    for commands, words in (
        ([pb.Command(id=1, read=pb.Read())], "first command"),
        ([pb.Command(id=1, open=pb.Open(protocol_version=2))], "version 2.*version 1"),
        ([OPEN, pb.Command()], "no such command"),
        ([OPEN, pb.Command(free=pb.Free(address=1 << 40))], "cannot free"),
        ([OPEN, create, create], "must be above 1"),
        ([OPEN, create, pb.Command(submit=pb.Submit(queue=1, packets=aql.barrier_or([]) * 3))], "do not fit the ring"),
    ):
        reason = next(event.closed for event in events(url, *commands) if event.HasField("closed"))
        assert re.search(words, reason.message)


def test_an_error_in_a_command_with_an_id_is_only_its_reply(url):
    commands = (
        pb.Command(id=2, read=pb.Read(address=8, size=1 << 21)),
        pb.Command(id=3, create_queue=pb.CreateQueue(queue=1, agent=999, size=2)),
        pb.Command(id=4, update_signal=pb.UpdateSignal(handle=64, operation=1)),
        pb.Command(id=5, allocate=pb.Allocate(size=1)),
    )
    replies = [event.reply for event in itertools.islice(events(url, OPEN, *commands), 5)]
    assert [reply.id for reply in replies] == [1, 2, 3, 4, 5]
    assert [reply.error.code for reply in replies[1:4]] == [pb.Error.CODE_INVALID_ARGUMENT] * 3
    assert replies[4].address


def test_a_server_that_falls_silent_ends_every_wait(monkeypatch):
    class Silent(session_pb2_grpc.SessionServiceServicer):
        def Session(self, requests, context):
            opened = pb.Opened(heartbeat_seconds=0.05)
            yield pb.SessionResponse(events=[pb.Event(reply=pb.Reply(id=1, opened=opened))])
            over.wait()  # and reads nothing, so that the client's sending blocks too

    over, server = threading.Event(), grpc.server(ThreadPoolExecutor(1))
    session_pb2_grpc.add_SessionServiceServicer_to_server(Silent(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    monkeypatch.setattr(_connection, "_SILENT_SECONDS", 0.3)
    monkeypatch.setattr(_connection, "_WATCH_SECONDS", 0.05)
    try:
        with wavepool.connect(f"127.0.0.1:{port}") as session, pytest.raises(wavepool.ConnectionLost, match="silent"):
            session.write(1 << 40, bytes(32 << 20))
    finally:
        over.set()
        server.stop(None).wait()
