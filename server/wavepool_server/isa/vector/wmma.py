"""RDNA's matrix instructions: WMMA and the sparse SWMMAC. D is 16 by 16, and a lane has part of column `lane % 16`."""

from collections.abc import Iterator
from functools import partial

from ...ir.values import F16, I32, U32, Value
from ..families.traits import Wmma
from ..packing import join_fields
from ..registry import Step, register
from . import ieee, integer, matrix
from .frame import Alu, insert
from .matrix import Factors, lanes
from .minifloats import EIGHT_BIT_PAIRS


def _operand(alu: Alu, index: int, format: str) -> list[Value]:
    """A lane's elements of A or B. neg says whether integers are signed; with neg_hi, it negates 16-bit floats."""
    words = alu.words(f"src{index}", inactive=True)
    if format.startswith("iu"):
        return matrix.integers(words, int(format[2:]), alu.flag("neg", index))
    signs = alu.flag("neg", index) << 15 | alu.flag("neg_hi", index) << 31 if format.endswith("16") else 0
    return matrix.unpack(alu, [word ^ signs for word in words], format)


def _repeated(alu: Alu, a: list[Value], b: list[Value], element: int) -> Factors:
    """Every 16 lanes hold all of A by rows and all of B by columns, and take turns at the rows of D."""
    copies = alu.block.wave_size // 16
    row = lanes(lambda lane: lane & ~15 | element * copies + lane // 16)
    return ((alu.block.share(x).at(row), y) for x, y in zip(a, b, strict=True))


def _spread(
    alu: Alu, a: list[Value], b: list[Value], element: int, depth: int, sparse: bool
) -> Iterator[tuple[Value, Value]]:
    """Each group of 16 lanes has part of k, as far as there is enough to go round."""
    share = alu.block.share
    groups = depth // (2 if sparse else 1) // len(a)
    shared_b = [*map(share, b)]

    def row(group: int, lane: int) -> int:
        return 16 * group + 8 * (lane // 16 % 2) + 4 * (lane // 32) + element

    def column(group: int, lane: int) -> int:
        return 16 * group + lane % 16

    for group in range(groups):
        a_lane = lanes(partial(row, group))
        for n, x in enumerate(a):
            if sparse:  # where A fills only half the wave, what its lanes meet of B goes on in the other half
                half, first = divmod(n // 2 * 4, len(b))
                indices = share(alu.words("src2", inactive=True)[0] >> alu.modifier("op_sel") * 2 * len(a) % 32)
                y = matrix.sparse_partner(
                    indices.at(a_lane), n, shared_b[first:][:4], partial(column, group + groups * half)
                )
            else:
                y = shared_b[n].at(partial(column, group))
            yield share(x).at(a_lane), y


def _write_halves(alu: Alu, d: list[Value], format: str) -> None:
    """Repeated operands go with a result in one half of each register, which op_sel chooses."""
    halves = [(alu.round(x).raw if format == "f16" else ieee.to_bfloat(x)).to(U32) for x in d]
    if alu.architecture.wmma is Wmma.SPREAD:
        return matrix.write(alu, join_fields(halves, 16))
    old, start = alu.words("vdst", inactive=True), 16 * alu.flag("op_sel", 2)
    return matrix.write(alu, [insert(word, half, start, 16) for word, half in zip(old, halves, strict=True)])


def _multiply(output: str, depth: int, formats: tuple[str, str], sparse: bool, step: Step) -> None:
    alu, repeated = Alu(step, F16), step.architecture.wmma is Wmma.REPEATED
    alu.rounding = ieee.NEAREST
    a, b = (_operand(alu, index, format) for index, format in enumerate(formats))
    c, d = matrix.elements(alu, "vdst" if sparse else "src2", output), []
    if repeated and output.endswith("16"):
        c = c[alu.flag("op_sel", 2) :: 2]
    for element, x in enumerate(c):
        factors = _repeated(alu, a, b, element) if repeated else _spread(alu, a, b, element, depth, sparse)
        if x.type is I32:
            d.append(integer.add(alu, matrix.integer_sum(factors), x))
        else:
            x = abs(x) if alu.flag("neg_hi", 2) else x
            d.append(matrix.sum_of_products(factors, -x if alu.flag("neg", 2) else x))
    if output.endswith("16"):
        _write_halves(alu, d, output)
    else:
        matrix.write(alu, d)


def _register(output: str, depth: int, *formats: str) -> None:
    pair, end = (formats[0], formats[-1]), "_".join(formats)
    register(f"v_wmma_{output}_16x16x{depth}_{end}", partial(_multiply, output, depth, pair, False))
    register(f"v_swmmac_{output}_16x16x{2 * depth}_{end}", partial(_multiply, output, 2 * depth, pair, True))


for _format in ("f16", "bf16"):
    _register("f32", 16, _format)
    _register(_format, 16, _format)
for _formats in EIGHT_BIT_PAIRS:
    _register("f32", 16, *_formats)
_register("i32", 16, "iu8")
_register("i32", 16, "iu4")
_register("i32", 32, "iu4")
