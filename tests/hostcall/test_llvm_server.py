"""Our device code against LLVM 19's own RPC server, so that our two ends cannot share a mistake."""

import ctypes
import shutil
import subprocess
import threading
from pathlib import Path

import numpy as np
import pytest

import wavepool
from hostcall.rig import BUILDS, Rig

ARCHIVE = Path("/usr/lib/llvm-19/lib/libllvmlibc_rpc_server.a")
SOURCE = Path(__file__).with_name("for_llvm.hip")
PORTS = 2
DIGITS = "0123456789" * 7

pytestmark = pytest.mark.skipif(not (ARCHIVE.exists() and shutil.which("g++")), reason="needs libllvmlibc-19-dev, g++")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    library = tmp_path_factory.mktemp("llvm") / "server.so"
    subprocess.run(
        ["g++", "-shared", "-Wl,--whole-archive", ARCHIVE, "-Wl,--no-whole-archive", "-o", library], check=True
    )
    return ctypes.CDLL(str(library))


def run_against(server, rig, kernel, grid, *args):
    """Runs a kernel while copying each port between the device's buffer and the server's, as it changes hands."""
    lanes = rig.module.kernel(kernel).wave_size
    theirs = np.zeros((24 + 64 * lanes) * PORTS // 4, np.uint32)
    ours, device = rig.gpu.zeros(len(theirs), np.uint32), ctypes.c_void_p()
    allocate = ctypes.CFUNCTYPE(ctypes.c_void_p, ctypes.c_uint64, ctypes.c_void_p)(lambda *_: theirs.ctypes.data)
    assert server.rpc_server_init(ctypes.byref(device), ctypes.c_uint64(PORTS), lanes, allocate, None) == 0
    # The server lays out the client's structure; only its pointers have to move.
    server.rpc_get_client_buffer.restype = ctypes.c_void_p
    client = np.frombuffer(ctypes.string_at(server.rpc_get_client_buffer(device), server.rpc_get_client_size()), "u8")
    client = np.array(
        [PORTS, *(int(pointer) - theirs.ctypes.data + ours.address for pointer in client[1:5]), *client[5:]], "u8"
    )
    rig.module.variable("test_client", np.uint64).write(client)

    dispatch, serving, finished = rig.start(kernel, *args, grid=grid), None, False
    while not finished:
        try:
            dispatch.wait(0.001)
            finished = True
        except wavepool.Timeout:
            pass
        seen = ours.numpy()
        for port in range(PORTS):
            header = slice(2 * PORTS + 4 * port, 2 * PORTS + 4 * port + 4)
            packets = slice(6 * PORTS + 16 * lanes * port, 6 * PORTS + 16 * lanes * (port + 1))
            if seen[PORTS + port] != theirs[PORTS + port]:
                theirs[header], theirs[packets] = seen[header], seen[packets]
                theirs[PORTS + port] = seen[PORTS + port]
            elif seen[port] != theirs[port]:
                ours[packets].write(theirs[packets])
                ours[port : port + 1].write(theirs[port : port + 1])
        if not (serving and serving.is_alive()):  # it spins inside a call until the call is over
            serving = threading.Thread(target=server.rpc_handle_server, args=[device], daemon=True)
            serving.start()
    serving.join()
    ctypes.CDLL(None).fflush(None)


@pytest.mark.parametrize("build", ["gfx942", "gfx1100"])
def test_llvm_serves_our_device_code(server, build, capfd, tmp_path):
    with Rig(SOURCE, *BUILDS[build]) as rig:
        counts, results = rig.gpu.zeros(70, np.int32), rig.gpu.zeros(128, np.int8)
        run_against(server, rig, "print", 70, counts)
        lines = {id: f"{id} {id / 4:.2f} {DIGITS[id:]}|{-(2**40)} end" for id in range(0, 70, 3)}
        lines |= {id: DIGITS[id:] for id in range(1, 70, 3)}
        assert sorted(capfd.readouterr().out.splitlines()) == sorted(lines.values())
        assert counts.numpy().tolist() == [len(lines[id]) + 1 if id in lines else 0 for id in range(70)]

        run_against(server, rig, "use_file", 1, rig.text(str(tmp_path / "file")), results)
        text = b"7\nsecond\n".rjust(108, b"0")
        assert (tmp_path / "file").read_bytes() == text
        assert results.numpy()[:8].tolist() == [100, 108, -1, 1, 0, ord("u"), 0, 0]
        assert results.numpy()[8:].tobytes() == text[1:].ljust(120, b"\0")
        assert rig.lines() == []
