"""Values by lane, and honesty about those that cannot be known."""

import numpy as np
import pytest

import wavepool
from debugger.subject import PATIENCE, Tour, at, line
from wavepool_server.debug import locations
from wavepool_server.isa.block import PRIVATE_APERTURE, SHARED_APERTURE


@pytest.fixture(scope="module", params=["gfx90a", "gfx1100"])
def stopped(request):
    with wavepool.connect(debug=True) as session:
        session.debugger.break_at(at("diverges"), workgroup=(1, 0, 0))
        tour = Tour(session, request.param)
        tour.launch()
        stop = session.debugger.wait(PATIENCE)
        yield stop, tour, tour.lanes(stop)


def test_every_kind_of_expression(stopped):
    stop, tour, i = stopped
    assert stop.active.nonzero()[0].tolist() == [0, 1, 2, 3, 4]
    for expression, expected, dtype in [
        ("total", 3 * tour.inlined[i], "i4"),
        ("half", i / 2, "f8"),
        ("colour", i % 2, "u4"),
        ("p.x", i / 4, "f4"),
        ("p.tags", np.outer(i, [1, 10, 100]), "i4"),
        ("p.tags[i % 3]", i * 10 ** (i % 3), "i4"),
        ("p.flag", i % 8, "u4"),
        ("p.trim", -3, "i4"),
        ("p.next->next.y", -i - 2, "f4"),
        ("(*points).tags[2]", 0, "i4"),
        ("points[i - 1].tags[1]", 10 * i - 10, "i4"),
        ("*(log + threadIdx.x)", 2 * tour.inlined[i], "i4"),
        ("out", tour.out.address, "u8"),
        ("&out[i]", tour.out.address + 4 * i, "u8"),
        ("*&half", i / 2, "f8"),
        ("table", [1, 2, 3, 4], "i4"),
        ("ns::scale", 2.5, "f4"),
        ("blockIdx.x * blockDim.x + threadIdx.x", i, "i8"),
    ]:
        value = stop.variable(expression)
        assert (type(value), len(value), value.dtype) == (np.ndarray, len(i), dtype), expression
        assert (value == expected).all(), expression


def test_structs_are_structured_arrays(stopped):
    stop, _, i = stopped
    found = stop.locals()
    assert list(found) == ["out", "log", "points", "i", "p", "colour", "half", "total"]
    point = found["p"]
    assert point.dtype.names == ("x", "y", "tags", "flag", "trim", "next")
    assert (point["tags"][:, 2] == 100 * i).all() and (point["flag"] == i % 8).all() and (point["trim"] == -3).all()


def test_registers(stopped):
    stop, _, _ = stopped
    assert (stop.register("exec") == 0b11111).all()
    pair = stop.register("v[0:1]")
    assert (pair == stop.register("v0") | stop.register("v1").astype("u8") << 32).all()
    assert stop.register("s[0:3]").shape == (len(stop.active), 4)


def test_mistakes_are_named(stopped):
    stop, _, _ = stopped
    for expression, complaint in [
        ("totl", "no variable is called 'totl' here; those in scope are out, log"),
        ("p.z", "Point has no member 'z'; it has x, y"),
        ("half[0]", "double is neither a pointer nor an array"),
        ("out[half]", "double is not an integer"),
        ("p.", "its end is unexpected"),
        ("i i", "'i' is unexpected"),
        ("(" * 1000, "at most"),
        ("p.tags[3]", r"index 3 is outside int\[3\]"),
        ("out[256]", "past the end of"),
    ]:
        with pytest.raises(wavepool.InvalidArgument, match=complaint):
            stop.variable(expression)
    with pytest.raises(wavepool.InvalidArgument, match="no register v256"):
        stop.register("v256")
    assert stop.variable("p.tags[threadIdx.x]").mask.tolist() == [False] * 3 + [True] * (len(stop.active) - 3)


@pytest.mark.parametrize("target", ["gfx942", "gfx1030"])
def test_optimised_code_shows_the_right_value_or_none(session, debugger, target):
    tour = Tour(session, target, "-O2")
    debugger.break_at("tour", workgroup=(1, 0, 0), wave=1)
    tour.launch()
    stop, shown, withheld = debugger.wait(PATIENCE), set(), set()
    i = tour.lanes(stop)
    inlined = tour.inlined[i]
    possible = {"i": [i], "half": [i / 2], "colour": [i % 2], "total": [inlined, 3 * inlined, tour.result[i]]}
    possible |= {"a": [i], "b": [i % 4 + 1], "sum": [i + i % 4 + 1], "v": [inlined], "doubled": [2 * inlined]}
    possible |= {"out": [tour.out.address], "log": [tour.log.address]}
    while not stop.ending:
        for name, value in stop.locals().items():
            if name in possible and np.ma.is_masked(value):
                withheld.add(name)
            elif name in possible and stop.active.all():
                assert any((value == each).all() for each in possible[name]), (name, stop.line, value)
                shown.add(name)
        stop = stop.step_instruction()
    assert {"total", "doubled"} <= shown and withheld
    with pytest.raises(wavepool.Unavailable, match="optimised out"):
        stop.variable("half")
    assert stop.line >= line("stores")


class Lane:
    """Lane 3 of a wave whose s33 is 0x400, whose v2 holds 100 plus the lane, and whose memory holds its address."""

    number = 3

    def register(self, number):
        return {65: np.uint32(0x400), 66: np.uint32(-5 % 2**32), 2562: np.arange(100, 164, dtype="u4")}[
            number
        ].tobytes()

    def memory(self, address, size):
        return address.to_bytes(8, "little")[:size]


S33, V2 = "90 41", "90 82 14"


@pytest.mark.parametrize(
    ("expression", "size", "expected"),
    [
        # ROCm's: a frame in private memory; a lane of a vector register; LDS; and two pieces.
        (f"{S33} 94 04 36 25 23 08 35 e9 02", 8, PRIVATE_APERTURE << 32 | 0x400 // 64 + 8),
        (f"{V2} e9 03 34 1e e9 04", 4, 103),
        (f"{V2} e2 34 1e e3", 4, 103),
        (V2, 4, 103),
        ("10 20 33 e9 02 e9 05 04", 8, SHARED_APERTURE << 32 | 36),
        ("35 e9 09 41 7c", 8, PRIVATE_APERTURE << 32 | 0x3FC),
        (f"{V2} 93 04 {S33} 93 04 e9 0a", 8, 0x400 << 32 | 103),
        ("e9 08", 4, "optimised out"),
        ("e9 07 41", 4, "DW_OP_LLVM_call_frame_entry_reg is not understood"),
        ("e9 7f", 4, "DW_OP_LLVM_user 0x7f is not understood"),
        # Upstream LLVM's: a value in a register; one computed from it; and a register that points who knows where.
        ("92 82 14 00 31 16 18", 4, 103),
        ("92 82 14 00 32 1e 31 16 18 9f", 4, 206),
        ("92 82 14 00 31 16 18", 16, "optimised out"),
        # Whether -5 is greater than 3 depends on a sign that the expression does not state.
        ("92 42 00 33 2b 9f", 1, "optimised out"),
        ("9c", 4, "DW_OP_call_frame_cfa is not understood"),
        ("22", 4, "malformed"),
        ("2f fd ff", 4, "does not end"),
    ],
)
def test_dwarf_expressions(expression, size, expected):
    """Encoded by hand, from DWARF 5 and LLVM's "DWARF Extensions For Heterogeneous Debugging"."""
    runs = locations.read(locations.locate(bytes.fromhex(expression), size, Lane(), None), size, Lane())
    if isinstance(expected, int):
        assert b"".join(runs) == expected.to_bytes(size, "little")
    else:
        assert expected in runs[0][1]
