"""The HSA API, as programs built against AMD's own headers and library use it."""

import contextlib
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import threading

import pytest

import wavepool
from exec.tools import ROOT, build_c, command, need_hsa_headers
from service.harness import Server
from wavepool._runtimes.hsa.calls import CALLS
from wavepool._runtimes.hsa.library import SHIM

DECLARED = (SHIM.sources / "calls.h").read_text()
QUIET_CASES = [
    ["life_cycle", "forked_child", "queue_reuse"],
    ["signal_operations", "handlers", "timestamps"],
    ["producers", "late_header"],
    ["neighbouring_writes", "running_kernel"],
    ["copies", "pointer_info", "symbols"],
]


@pytest.mark.parametrize("names", QUIET_CASES, ids="+".join)
def test_cases_pass_quietly(run, cases, names):
    done = run(*cases, *names)
    assert (done.stdout, done.stderr, done.returncode) == ("".join(f"{name} passed\n" for name in names), "", 0)


def test_bad_and_missing_calls_say_why(run, cases):
    done = run(*cases, "bad_arguments", "unimplemented")
    assert done.stdout == "bad_arguments passed\nunimplemented passed\n"
    assert "hsa_queue_create: a queue's size must be a power of two" in done.stderr
    assert "hsa_amd_interop_unmap_buffer: this call is not implemented" in done.stderr


def test_faults_reach_the_programs_handlers(run, cases):
    done = run(*cases, "handled_faults")
    assert (done.stdout, done.returncode) == ("handled_faults passed\n", 0)
    assert "KERNEL(store) { data[n] = 1; }" in done.stderr
    assert "InvalidPacket" in done.stderr


@pytest.mark.parametrize(
    ("options", "name", "status", "message"),
    [
        ([], "unhandled_fault", -signal.SIGABRT, "past the end"),
        ([], "device_exit", 9, "exit(9)"),
        (["--check", "fence"], "narrow_release", -signal.SIGABRT, 'released at scope "agent"'),
        (["--deadlock-after", "0.2"], "wait_for_ever", -signal.SIGABRT, "a barrier-AND, waits"),
        (["--deadlock-after", "0.2"], "no_doorbell", -signal.SIGABRT, "no doorbell has reached it"),
    ],
)
def test_what_ends_a_program(run, cases, options, name, status, message):
    done = run(*options, *cases, name)
    assert done.returncode == status and message in done.stderr and "passed" not in done.stdout


def test_device_shares_the_programs_streams(run, cases, tmp_path):
    redirected = ["--", "sh", "-c", f'"$@" > {tmp_path}/out', "sh", *cases[1:]]
    assert run(*redirected, "echo", stdin="one\ntwo\n").stdout == ""
    assert (tmp_path / "out").read_text() == "host read one\ndevice read two\necho passed\n"


def test_trace_and_profile(run, cases, tmp_path):
    done = run("--trace", tmp_path / "trace.json", "--profile", "--seed", 3, *cases, "copies", "symbols")
    assert done.returncode == 0 and "add_one" in done.stderr and "global_atomic_add" in done.stderr
    first, second = (
        json.loads((tmp_path / name).read_text())["traceEvents"] for name in ("trace.json", "trace.2.json")
    )
    assert {"add_one", "barrier-AND", "upload"} <= {event["name"] for event in first}
    assert "use_globals" in {event["name"] for event in second}


def test_a_lost_server_ends_a_waiting_program(cases):
    with Server() as server:
        arguments = command("--url", server.url, "--deadlock-after", 0, *cases, "wait_for_ever")
        with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as launcher:
            assert launcher.stdout.readline() == "waiting\n"
            server.process.kill()
            assert launcher.wait(60) == -signal.SIGABRT
            assert "ConnectionLost" in launcher.stderr.read()


def test_a_killed_launcher_ends_a_waiting_program(server, cases, tmp_path):
    arguments = command("--url", server.url, "--deadlock-after", 0, *cases, "wait_for_ever")
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment) as launcher:
        assert launcher.stdout.readline() == b"waiting\n"
        launcher.kill()
        assert b"cannot reach `wavepool exec`" in launcher.communicate(timeout=60)[1]


@contextlib.contextmanager
def counting_relay(url):
    """A loopback port that leads to the server, and the sizes of all that passed."""
    sizes, (host, port) = [], url.rsplit(":", 1)

    def pump(source, sink):
        with contextlib.suppress(OSError), sink:
            while data := source.recv(1 << 16):
                sizes.append(len(data))
                sink.sendall(data)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                ends = [listener.accept()[0], socket.create_connection((host, int(port)))]
                for pair in (ends, ends[::-1]):
                    pair[0].setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=pump, args=pair, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield f"127.0.0.1:{listener.getsockname()[1]}", sizes


def test_only_changes_travel(run, server, cases):
    with counting_relay(server.url) as (url, sizes):
        assert run(*cases, "sparse_changes", url=url).stdout == "sparse_changes passed\n"
    assert sum(sizes) < cases[2].stat().st_size + 50_000


def test_example_runs_even_with_a_run_path_to_the_real_runtime(run, tmp_path):
    folder = ROOT / "examples" / "hsa"
    run_path = "-Wl,--disable-new-dtags,-rpath,/usr/lib/x86_64-linux-gnu"
    program = build_c(folder / "dispatch.c", tmp_path / "dispatch", run_path)
    (tmp_path / "kernel.hsaco").write_bytes(wavepool.compile(folder / "kernel.hip", target="gfx1100"))
    done = run("--target", "gfx1100", "--", program, tmp_path / "kernel.hsaco", url=None)
    printed = [f"work-item {i} computed {(i + 1) ** 2}" for i in range(4)]
    assert done.stdout.splitlines() == ["opening the barrier", *printed, "the host sees 1 4 9 16"]


@pytest.mark.skipif(not shutil.which("rocminfo"), reason="needs rocminfo")
def test_rocminfo_lists_the_agents(run):
    done = run("--target", "gfx90a", "--devices", 2, "--", "rocminfo")
    assert (done.stderr, done.returncode) == ("", 0)
    assert re.findall(r"^  Name: +(gfx\w+)", done.stdout, re.MULTILINE) == ["gfx90a", "gfx90a"]
    assert "amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack-" in done.stdout


def test_declarations_agree_with_amds_headers():
    need_hsa_headers()
    prelude = """
        #include <hsa/hsa_ext_amd.h>
        #include <hsa/hsa_ven_amd_loader.h>
        #define CALL_RETURNING(result, name, ...) result name(__VA_ARGS__);
        #define CALL(name, ...) hsa_status_t name(__VA_ARGS__);
        #define IMAGE_CALL(name)
        #define MISSING(name)
    """
    subprocess.run(["cc", "-fsyntax-only", "-xc", "-"], input=prelude + DECLARED, text=True, check=True)


def test_every_declared_call_is_answered():
    declared = set(re.findall(r"^\w*CALL\w*\((?:uint32_t, )?(hsa_\w+)", DECLARED, re.MULTILINE))
    assert declared | {"hsa_amd_signal_async_handler"} == {name for name in CALLS if name.startswith("hsa_")}
