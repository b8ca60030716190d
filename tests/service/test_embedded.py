import signal
import subprocess
import sys
from pathlib import Path

import pytest

from service.harness import Stream, alive, descendants, environment, eventually, start_client
from wavepool._wire import embedded as _embedded


@pytest.mark.parametrize("killed", [False, True])
def test_it_ends_with_its_owner_even_while_waves_spin(kernels_file, killed):
    owner, _ = start_client("", kernels_file)
    with owner:
        family = descendants(owner.pid)
        assert "wp-worker" in family.values()
        if killed:
            owner.send_signal(signal.SIGKILL)
    if killed:
        eventually(lambda: not any(map(alive, family)))
    assert not any(map(alive, family))


def test_sessions_share_one_server_which_only_its_owner_can_use():
    target, token = _embedded.endpoint()
    assert _embedded.endpoint() == (target, token)
    assert f"@{target.partition(':')[2]}" in Path("/proc/net/unix").read_text()
    with Stream(target, "guess") as stream, pytest.raises(Exception, match="UNAUTHENTICATED"):
        stream.open()


SCRIPT = """
import os, wavepool
first = wavepool.connect()
os.environ["WAVEPOOL_COMPUTE_UNITS"] = "3"
print(wavepool.connect().agent().compute_units, first.agent().compute_units, first.signal(5).load())
os.environ["WAVEPOOL_THREADS"] = "many"
try:
    wavepool.connect()
except wavepool.InvalidArgument as error:
    print(error)
"""


def test_it_follows_the_environment_and_open_sessions_go_on():
    result = subprocess.run(
        [sys.executable, "-c", SCRIPT], capture_output=True, text=True, timeout=60, env=environment()
    )
    assert result.stdout.startswith("3 8 5\n"), result.stderr
    assert "WAVEPOOL_THREADS: 'many'" in result.stdout


def test_a_forked_child_does_not_keep_it_alive():
    script = "import os, sys; from wavepool._wire import embedded as e; e.endpoint()\n"
    script += "os.fork() or print(os.getpid()); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-uc", script], env=environment(), **pipes) as owner:
        child = int(owner.stdout.readline())
        family = descendants(owner.pid).keys() - {child}
        owner.kill()
        eventually(lambda: family and not any(map(alive, family)))
        assert alive(child)
