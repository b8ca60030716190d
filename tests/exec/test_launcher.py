"""`wavepool exec` as a way to run a command. These need no compiler but the bundled one."""

import signal
import subprocess
import sys

import pytest

from exec.tools import command

LIST_AGENTS = """
import ctypes
hsa = ctypes.CDLL("libhsa-runtime64.so")

@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_uint64, ctypes.c_void_p)
def show(agent, data):
    name = ctypes.create_string_buffer(64)
    hsa.hsa_agent_get_info(ctypes.c_uint64(agent), 0, name)
    print(name.value.decode())
    return 0

assert hsa.hsa_init() == 0 and hsa.hsa_iterate_agents(show, None) == 0
assert not any("/usr/lib" in line and "libhsa-runtime" in line for line in open("/proc/self/maps"))
"""


def test_child_processes_find_the_agents_through_a_shim_that_is_built_once(run, tmp_path):
    script = tmp_path / "agents.py"
    script.write_text(LIST_AGENTS)
    twice = f'"$0" {script} | tail -n 1 & LD_LIBRARY_PATH=/usr/lib "$0" {script} | tail -n 1; wait'
    awkward = tmp_path / "a b:c"
    awkward.mkdir()
    built = set()
    for target in ("gfx1030", "gfx1100"):
        done = run("--target", target, "sh", "-c", twice, sys.executable, XDG_CACHE_HOME=awkward, TMPDIR=awkward)
        assert (done.stdout, done.stderr) == (f"{target}\n" * 2, "")
        built.add(frozenset((path, path.stat().st_mtime_ns) for path in awkward.rglob("*.so")))
    assert len(built) == 1 and built.pop()


def test_status_and_stdin_pass_through(run):
    done = run("--", "sh", "-c", "cat; echo --help >&2; exit 7", stdin="text\n")
    assert (done.stdout, done.stderr, done.returncode) == ("text\n", "--help\n", 7)


def test_signals_pass_both_ways(server):
    script = "trap 'echo caught; kill -USR2 $$' TERM; echo ready; while :; do sleep 0.05; done"
    with subprocess.Popen(command("--url", server.url, "sh", "-c", script), stdout=subprocess.PIPE) as launcher:
        assert launcher.stdout.readline() == b"ready\n"
        launcher.terminate()
        assert (launcher.stdout.read(), launcher.wait()) == (b"caught\n", -signal.SIGUSR2)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["./no-such-program"], 127, "cannot run ./no-such-program"),
        (["--target", "gfx9000", "echo", "ran"], 1, "unknown target 'gfx9000'"),
        (["--url", "unix:/nonexistent/socket", "echo", "ran"], 1, "ConnectionLost"),
    ],
)
def test_refuses_before_running_anything(run, arguments, status, message):
    done = run(*arguments)
    assert (done.stdout, done.returncode) == ("", status) and message in done.stderr
