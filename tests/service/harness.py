"""A real `wavepool serve` on loopback, and ways to look at it from outside."""

import contextlib
import functools
import http.client
import json
import os
import queue
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import grpc
import numpy as np
from prometheus_client.parser import text_string_to_metric_families

import wavepool
from wavepool.v1 import session_pb2 as pb
from wavepool.v1 import wire

WAVEPOOL = (sys.executable, "-m", "wavepool")
KERNELS = Path(__file__).with_name("kernels.hip")


def environment(**extra):
    """This process's, without settings that would change what a test is about."""
    shared = ("WAVEPOOL_CACHE", "WAVEPOOL_STRICT_TRANSLATION", "WAVEPOOL_HOST_CPU", "WAVEPOOL_HOST_LANES")
    return {key: value for key, value in os.environ.items() if not key.startswith("WAVEPOOL_") or key in shared} | extra


def cli(*arguments, **variables):
    command = [*WAVEPOOL, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=60, env=environment(**variables))


def eventually(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not true after {seconds} s"
        time.sleep(0.02)
    return result


def _stat(pid):
    """(name, state, parent), or None if it has gone."""
    try:
        name, _, rest = Path(f"/proc/{pid}/stat").read_text().partition("(")[2].rpartition(") ")
    except OSError:
        return None
    return name, rest.split()[0], int(rest.split()[1])


def alive(pid):
    return (_stat(pid) or "ZZ")[1] != "Z"


def descendants(root):
    """{pid: name} of the live processes below one."""
    table = {int(pid): stat for pid in os.listdir("/proc") if pid.isdigit() and (stat := _stat(pid))}
    found, parents = {}, {root}
    while parents := {pid for pid, (_, _, parent) in table.items() if parent in parents}:
        found |= {pid: table[pid][0] for pid in parents if table[pid][1] != "Z"}
    return found


class Server:
    def __init__(self, *options, **variables):
        self._log = tempfile.NamedTemporaryFile()  # noqa: SIM115
        command = [*WAVEPOOL, "serve", "--listen=127.0.0.1:0", "--metrics=127.0.0.1:0", *map(str, options)]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=self._log, text=True, env=environment(**variables)
        )
        line = self.process.stdout.readline()
        assert line.startswith("listening on "), Path(self._log.name).read_text()
        self.url = line.split()[-1]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGINT)
        try:
            self.process.wait(20)
        finally:
            self.process.kill()
            self.process.stdout.close()
            self._log.close()

    def connect(self, token=None, **options):
        return wavepool.connect(self.url, token=token, **options)

    def events(self, event=None, **fields):
        """Log records. Every whole line must be JSON."""
        records = map(json.loads, Path(self._log.name).read_text().split("\n")[:-1])
        wanted = fields | ({"event": event} if event else {})
        return [record for record in records if wanted.items() <= record.items()]

    def ending(self, session_id):
        return eventually(lambda: self.events("session ended", session=session_id))[0]["reason"]

    def get(self, path):
        with contextlib.closing(http.client.HTTPConnection(self.events("listening")[0]["metrics"], timeout=20)) as link:
            link.request("GET", path)
            response = link.getresponse()
            return response.status, response.read().decode()

    def metric(self, name, **labels):
        samples = (
            each for family in text_string_to_metric_families(self.get("/metrics")[1]) for each in family.samples
        )
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())

    def pids(self, name):
        return {pid for pid, found in descendants(self.process.pid).items() if found == name}

    def footprint(self):
        """(bytes of PSS, open descriptors) of all its processes."""
        memory = descriptors = 0
        for pid in (self.process.pid, *descendants(self.process.pid)):
            with contextlib.suppress(OSError, IndexError):
                memory += 1024 * int(Path(f"/proc/{pid}/smaps_rollup").read_text().split("\nPss:")[1].split()[0])
                descriptors += len(os.listdir(f"/proc/{pid}/fd"))
        return memory, descriptors


class Stream:
    """A session with no client library behind it: no heartbeats, and nothing read unless asked for."""

    def __init__(self, url, token=None, timeout=60):
        self._channel = grpc.insecure_channel(url, [("grpc.use_local_subchannel_pool", 1)])
        self._outbox = queue.SimpleQueue()
        self.call = self._channel.stream_stream("/wavepool.v1.SessionService/Session")(
            iter(self._outbox.get, None), metadata=[("authorization", f"Bearer {token}")], timeout=timeout
        )
        self.send_bytes = self._outbox.put

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._outbox.put(None)
        self._channel.close()

    def send(self, *commands):
        self.send_bytes(pb.SessionRequest(commands=commands).SerializeToString())

    def events(self):
        for message in self.call:
            yield from pb.SessionResponse.FromString(message).events

    def ask(self, **command):
        """The reply, or the event that closed the session."""
        self.send(pb.Command(id=1, **command))
        event = next(each for each in self.events() if each.HasField("reply") or each.HasField("closed"))
        return event.reply if event.HasField("reply") else pb.Reply(error=event.closed)

    def open(self, **fields):
        return self.ask(open=pb.Open(protocol_version=wire.PROTOCOL_VERSION, **fields)).opened


@functools.cache
def kernels(target="gfx942"):
    return wavepool.compile(KERNELS, target=target)


def kernel(session, name, target="gfx942"):
    return session.agent(target).load(kernels(target)).kernel(name)


def small_job(session, scale=3, target="gfx942"):
    """Runs a kernel and checks its result."""
    values = np.arange(1000, dtype=np.int32)
    data = session.agent(target).array(values)
    launcher = kernel(session, "affine", target)
    launcher.launch(1024, 256, [data, scale, 7, 1000]).wait(timeout=120)
    np.testing.assert_array_equal(data.numpy(), values * scale + 7)
    launcher.module.close()


def start_endless(session, grid=64):
    """Returns the dispatch once its waves are running."""
    counters = session.agent("gfx942").zeros(grid, np.uint32)
    dispatch = kernel(session, "endless").launch(grid, 64, [counters])
    first = bytearray(4)
    eventually(lambda: session.read_into(counters.address, first) or any(first), 120)
    return dispatch


def start_client(url, code_object, token=""):
    """A process that leaves an endless kernel running, and the id of its session."""
    script = (
        "import sys, wavepool\n"
        "session = wavepool.connect(); gpu = session.agent('gfx942')\n"
        "running = gpu.load(sys.argv[1]).kernel('endless').launch(64, 64, [gpu.zeros(64, 'u4')])\n"
        "session.signal(); print(session.id, flush=True); sys.stdin.read()\n"
    )
    process = subprocess.Popen(
        [sys.executable, "-c", script, str(code_object)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=environment(WAVEPOOL_URL=url, WAVEPOOL_TOKEN=token),
    )
    return process, process.stdout.readline().strip()
