import errno
import json
import resource
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import wavepool
from service.harness import kernel, small_job, start_endless


def test_an_address_means_nothing_in_another_session(shared, new_token):
    with shared.connect(new_token("1")) as owner, shared.connect(new_token("2")) as other:
        secrets = [owner.agent("gfx942").array(np.full(4, 0x5EC2E7, np.int32)) for _ in range(50)]
        foreign, copy = secrets[-1].address, kernel(other, "copy_word")
        own = other.agent("gfx942").zeros(1, np.int32)
        for arguments in ([own, np.uint64(foreign)], [np.uint64(foreign), own]):
            with pytest.raises(wavepool.KernelFault) as fault:
                copy.launch(1, 1, arguments).wait()
            assert fault.value.address == foreign
        with pytest.raises(wavepool.InvalidArgument):
            other.read_into(foreign, bytearray(4))
        assert own.numpy()[0] == 0
        assert (secrets[-1].numpy() == 0x5EC2E7).all()


def test_a_small_job_finishes_beside_endless_kernels(shared, new_token):
    token = new_token()
    with shared.connect(token) as first, shared.connect(token) as second, shared.connect(token) as third:
        running = [start_endless(session, 1024) for session in (first, second)]
        small_job(third, target="gfx1100")
        assert not any(each.done for each in running)


def test_every_thread_of_workers_and_translators_is_confined(shared, new_token):
    with shared.connect(new_token(session_memory="1GiB")) as session:
        small_job(session)
        workers = shared.pids("wp-worker")
        assert workers
        for pid in workers | shared.pids("wp-translator"):
            for thread in Path(f"/proc/{pid}/task").iterdir():
                assert "Seccomp:\t2" in (thread / "status").read_text()
            assert resource.prlimit(pid, resource.RLIMIT_DATA)[1] != resource.RLIM_INFINITY


ATTEMPTS = """
import json, mmap, os, resource, socket, sys, threading
from wavepool_server.worker import confine
confine.enter(1 << 30)
outcomes = {}
for attempt in sys.argv[1:]:
    try:
        eval(attempt)
        outcomes[attempt] = 0
    except OSError as error:
        outcomes[attempt] = error.errno
print(json.dumps(outcomes))
"""


def test_what_confinement_allows(tmp_path):
    (tmp_path / "file").write_text("x")
    expected = {
        "open('file')": errno.EPERM,
        "open('new', 'w')": errno.EPERM,
        "os.unlink('file')": errno.EPERM,
        "socket.socket()": errno.EPERM,
        "os.fork()": errno.EPERM,
        "os.execv('file', ['file'])": errno.EPERM,
        "os.kill(os.getppid(), 0)": errno.EPERM,
        "mmap.mmap(-1, 4096, flags=mmap.MAP_SHARED)": errno.EPERM,
        "mmap.mmap(-1, 2 << 30, flags=mmap.MAP_PRIVATE)": errno.ENOMEM,
        "mmap.mmap(-1, 1 << 20, flags=mmap.MAP_PRIVATE)": 0,
        "threading.Thread().start()": 0,
    }
    result = subprocess.run([sys.executable, "-c", ATTEMPTS, *expected], cwd=tmp_path, capture_output=True, timeout=60)
    assert json.loads(result.stdout) == expected


LEFT_OUT = """
import pkgutil, sys, wavepool_server
from wavepool_server.worker import roles
roles.preload(confined=True)
loaded = set(sys.modules)
assert "grpc" not in loaded
print(*{each.name for each in pkgutil.walk_packages(wavepool_server.__path__, "wavepool_server.")} - loaded)
"""


def test_workers_have_all_their_code_before_they_are_confined():
    result = subprocess.run([sys.executable, "-c", LEFT_OUT], capture_output=True, text=True, timeout=60, check=True)
    others = (
        "wavepool_server.engine.inspection",
        "wavepool_server.gateway",
        "wavepool_server.ir.printer",
        "wavepool_server.ir.verifier",
        "wavepool_server.isa.survey",
        "wavepool_server.logs",
        "wavepool_server.translator.cache",
        "wavepool_server.worker.forkserver",
    )
    assert [name for name in result.stdout.split() if not name.startswith(others)] == []
