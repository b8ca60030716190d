"""The cache, and the lanes' scheduling. Here a thread stands in for each process, so that jobs can be held up."""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import msgpack
import pytest

import wavepool
from wavepool_server.gateway import translators
from wavepool_server.gateway.processes import Child
from wavepool_server.translator import build, link
from wavepool_server.translator.cache import CodeCache


def files(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_the_cache_outlives_a_server_but_not_its_fingerprint(tmp_path):
    first = CodeCache(tmp_path, 1 << 20, b"one")
    first.put(first.key(b"job"), b"code")
    same, other = CodeCache(tmp_path, 1 << 20, b"one"), CodeCache(tmp_path, 1 << 20, b"two")
    assert same.get(same.key(b"job")) == b"code"
    assert other.get(other.key(b"job")) is None


def test_changing_any_file_of_the_server_changes_the_fingerprint(tmp_path):
    package = tmp_path / "server"
    shutil.copytree(Path(build.__file__).parents[1], package, ignore=shutil.ignore_patterns("__pycache__"))
    assert build.fingerprint(package) == build.fingerprint()
    seen = {build.fingerprint()}
    for file in {(path.parent, path.suffix): path for path in files(package)}.values():
        file.write_bytes(file.read_bytes() + b"\n")
        changed = build.fingerprint.__wrapped__(package)
        assert changed not in seen, file
        seen.add(changed)


def test_a_failed_write_leaves_no_file(tmp_path):
    script = f"""
import pathlib, resource, signal
from wavepool_server.translator.cache import CodeCache
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
cache = CodeCache(pathlib.Path({str(tmp_path)!r}), 1 << 20, b"")
cache.put(cache.key(b"job"), bytes(1000))
assert cache.get(cache.key(b"job")) == bytes(1000)
"""
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)
    assert files(tmp_path) == []


def test_a_damaged_file_is_a_miss(tmp_path):
    cache = CodeCache(tmp_path, 1 << 20, b"")
    cache.put(cache.key(b"job"), b"code")
    (file,) = files(tmp_path)
    file.write_bytes(file.read_bytes()[:-1])
    assert CodeCache(tmp_path, 1 << 20, b"").get(cache.key(b"job")) is None


def test_the_cache_stays_within_its_size_and_leaves_other_files_alone(tmp_path):
    (tmp_path / "notes").write_text("mine")
    cache = CodeCache(tmp_path, 1 << 20, b"")
    for number in range(2000):
        cache.put(cache.key(b"%d" % number), bytes(1500))
    assert 1 << 19 < sum(file.stat().st_size for file in files(tmp_path)) <= 1 << 20
    assert CodeCache(tmp_path, 1 << 20, b"").get(cache.key(b"1999")) == bytes(1500)
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_folder_that_is_unusable_or_open_to_others_is_not_used(tmp_path):
    (tmp_path / "file").touch()
    (tmp_path / "code-v1").mkdir()
    (tmp_path / "code-v1").chmod(0o777)
    for folder in (tmp_path, tmp_path / "file"):
        cache = CodeCache(folder, 1 << 20, b"")
        cache.put(cache.key(b"job"), b"code")
        assert cache.get(cache.key(b"job")) == b"code"
    assert files(tmp_path) == [tmp_path / "file"]


class Rig:
    def __init__(self, folder):
        self.seen, self.spawned, self.gate = [], 0, threading.Event()
        self.pool = translators.TranslatorPool(self, CodeCache(folder, 0, b""), 1)

    def spawn(self, role, arguments, descriptors):
        self.spawned += 1
        child = Child()
        child.ended(-9, 0)
        threading.Thread(target=self._translate, args=descriptors, daemon=True).start()
        return child

    def _translate(self, descriptor):
        with open(descriptor, "rb", buffering=0) as line:
            for job in msgpack.Unpacker(line):
                self.seen.append(job)
                if job == b"fatal":
                    return
                if job == b"slow":
                    self.gate.wait(30)
                os.write(descriptor, msgpack.packb((job.upper(), 0.1)))

    async def session(self):
        ours, theirs = socket.socketpair()
        await asyncio.get_running_loop().create_unix_connection(lambda: translators.Account(self.pool, ""), sock=ours)
        return link.Translators(theirs)


@pytest.fixture
def rig(tmp_path):
    return Rig(tmp_path)


async def collect_all(line):
    done = []
    while line.pending:
        await asyncio.sleep(0.005)
        done += line.collect()
    return done


async def test_urgent_jobs_pass_the_background_and_a_newcomer_passes_a_backlog(rig):
    greedy, modest = await rig.session(), await rig.session()
    backlog = [b"slow", *(b"job %d" % number for number in range(20))]
    greedy.submit(backlog)
    assert await asyncio.to_thread(greedy.fetch, [b"b", b"a", b"b"]) == [b"B", b"A", b"B"]
    modest.submit([b"small", b"slow"])
    await asyncio.to_thread(modest.fetch, [])
    assert greedy.collect() == []
    rig.gate.set()
    assert await collect_all(greedy) == [(job, job.upper()) for job in backlog]
    assert await collect_all(modest) == [(b"small", b"SMALL"), (b"slow", b"SLOW")]
    assert rig.seen.index(b"small") < rig.seen.index(b"job 0")
    assert len(rig.seen) == len(set(rig.seen))


async def test_a_job_that_kills_its_translator_fails_alone(rig):
    line = await rig.session()
    with pytest.raises(wavepool.Error, match="translator process was killed"):
        await asyncio.to_thread(line.fetch, [b"fatal"])
    line.submit([b"fatal", b"fine"])
    (_, failure), fine = await collect_all(line)
    assert isinstance(failure, link.TranslationFailed) and fine == (b"fine", b"FINE")
    assert rig.pool.outcomes["failed"] == 2


async def test_processes_start_on_demand_and_are_recycled(rig, monkeypatch):
    monkeypatch.setattr(translators, "JOBS_PER_PROCESS", 4)
    line = await rig.session()
    assert rig.spawned == 0
    await asyncio.to_thread(line.fetch, [b"%d" % number for number in range(10)])
    assert rig.spawned == 3
