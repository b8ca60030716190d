"""The server's end of LLVM libc's RPC, packet by packet."""

import struct
from pathlib import Path

import numpy as np
import pytest

import wavepool
from hostcall.rig import Rig, built

SOURCE = Path(__file__).with_name("foreign.c")
LANE, RECV = 31, None


@pytest.fixture(params=[("gfx942", ()), ("gfx1100", ("-DLLVM19",))], ids=["22-wave64", "19-wave32"])
def rig(request, tmp_path):
    with Rig(SOURCE, *request.param, files=tmp_path) as rig:
        yield rig


def words(*values):
    return struct.pack(f"<{len(values)}Q", *values)


def send_n(data):
    framed = words(len(data)) + data
    return [framed[at : at + 64] for at in range(0, len(framed), 64)]


def converse(rig, call, *steps):
    """Each step is a packet to send, or RECV. Returns the packets received, as arrays of words."""
    packets = np.zeros((len(steps), 64, 8), np.uint64)
    for row, step in zip(packets, steps, strict=True):
        row[LANE] = np.frombuffer((step or b"").ljust(64, b"\xee"), np.uint64)
    script, packets = "".join("r" if step is RECV else "s" for step in steps), rig.gpu.array(packets)
    rig.run("converse", call, rig.text(script), packets, 1 << LANE, grid=32)
    return packets.numpy()[[step is RECV for step in steps], LANE]


@pytest.mark.parametrize(("call", "layout"), [(21, "<i4xdQ"), (24, "<idQ")], ids=["aligned", "packed"])
def test_printf(rig, call, layout):
    arguments, string = struct.pack(layout, -7, 0.5, 0x1234), b"s" * 130
    script = [*send_n(b"%d %f %s\n\0"), RECV, *send_n(arguments), RECV, *send_n(string + b"\0"), RECV]
    size, wanted, result = converse(rig, call, *script)
    assert (size[0], wanted[1], result[0], result[1]) == (len(arguments), 0x1234, 143, 0)
    assert rig.lines() == ["-7 0.500000 " + string.decode()]


def test_files(rig, tmp_path):
    data = bytes(range(11, 141))
    handle = int(converse(rig, 8, *send_n(b"file\0"), b"w+\0", RECV)[0, 0])
    assert handle and handle % 4 == 0
    assert converse(rig, 4, words(handle), *send_n(data), RECV)[0, 0] == 130
    assert converse(rig, 17, words(handle, 2, 0), RECV)[0, 0] == 0
    *packets, count = converse(rig, 6, words(500, handle), RECV, RECV, RECV, RECV)
    assert (np.array(packets).tobytes()[:136], count[0]) == (words(128) + data[2:], 128)
    assert converse(rig, 7, words(10, handle), RECV)[0, 0] == 0
    assert converse(rig, 9, words(handle), RECV)[0, 0] == 0
    assert converse(rig, 19, words(0xABC0 + 2), RECV)[0, 0] == 0  # stdout, by its low bits
    assert (tmp_path / "file").read_bytes() == data


def test_slabs_are_aligned_and_a_last_free_is_not_lost(rig):
    slab = int(converse(rig, 10, words(2 << 20), RECV)[0, 0])
    assert slab and slab % (2 << 20) == 0
    converse(rig, 11, words(slab))
    with pytest.raises(wavepool.KernelFault, match="already free"):
        converse(rig, 11, words(slab))


def test_the_calls_that_llvm_tests_itself_with(rig):
    converse(rig, 0, b"")
    assert converse(rig, 0x8000, words(41), RECV)[0, 0] == 42
    assert converse(rig, 0x8002, *send_n(b"e" * 60), RECV, RECV).tobytes()[:68] == words(60) + b"e" * 60


def test_exit_counts_though_the_wave_has_ended(rig):
    with pytest.raises(wavepool.DeviceExit) as ending:
        converse(rig, 1, b"", RECV, words(0xFFFF_0000_0005))
    assert ending.value.status == 5


@pytest.mark.parametrize(
    ("call", "first", "cause"),
    [(13, b"", "abort"), (29, b"", "never"), (12, b"", "never"), (99, b"", "unknown"), (2, words(2**63), "limit")],
)
def test_calls_that_end_the_dispatch(rig, call, first, cause):
    with pytest.raises(wavepool.KernelFault, match=cause):
        converse(rig, call, first, RECV)
    assert converse(rig, 5, *send_n(b"still here"), RECV)[0, 0] == 11


def test_an_unknown_version_is_refused():
    with wavepool.connect() as session, pytest.raises(wavepool.InvalidCodeObject, match="560 bytes"):
        session.agent("gfx942").load(built(SOURCE, "gfx942", ("-DUNKNOWN_VERSION",)))
