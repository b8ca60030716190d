"""CDNA's matrix instructions: MFMA, its scaled forms, and the sparse SMFMAC. Sums go in rising order of k."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from ...ir.values import F32, I32, Value, copysign, saturating_add, select
from ..instruction import CONSTANT
from . import ieee, matrix
from .frame import Alu, irregular
from .matrix import Factors, elements, lanes
from .minifloats import EIGHT_BIT_PAIRS

_SMALL_FORMATS = ("fp8", "bf8", "fp6", "bf6", "fp4")  # by cbsz or blgp
_SCALED_BLOCK = 32  # the products that share a scale

# The lane whose B a lane uses, for each value of blgp.
_B_PATTERNS: tuple[Callable[[int], int], ...] = (
    lambda n: n,
    lambda n: n % 32,
    lambda n: n % 32 + 32,
    lambda n: (n + 16) % 64,
    lambda n: n % 16,
    lambda n: n % 16 + 16,
    lambda n: n % 16 + 32,
    lambda n: n % 16 + 48,
)


class Tiles(NamedTuple):
    """`blocks` independent products, whose results are `size` by `size`.

    The wave's lanes form `groups` groups. Each holds one run of k, with a lane for every row of A, or column of B, of
    every block.
    """

    size: int
    blocks: int = 1
    double: bool = False

    @property
    def groups(self) -> int:
        return 64 // (self.size * self.blocks)

    def output(self, element: int, lane: int) -> tuple[int, int]:
        """The block and row of a lane's element of C or D. Its column is the lane modulo `size`."""
        if self.double:
            return lane // self.size % self.blocks, 4 * element + lane // 16
        # Four rows lie in four registers; the next four lie in the next lanes, and then in the next registers.
        return divmod(4 * (element // 4 * (64 // self.size) + lane // self.size) + element % 4, self.size)

    def a_lane(self, element: int, group: int, lane: int, cbsz: int = 0, abid: int = 0) -> int:
        block, row = self.output(element, lane)
        broadcast = ((1 << cbsz) - 1) % self.blocks
        return (group * self.blocks + (block & ~broadcast | abid & broadcast)) * self.size + row

    def b_lane(self, element: int, group: int, lane: int, blgp: int = 0) -> int:
        block, _ = self.output(element, lane)
        return _B_PATTERNS[blgp]((group * self.blocks + block) * self.size + lane % self.size)

    def holder(self, k: int, count: int, registers: int) -> tuple[int, int]:
        """The group that has an operand's kth element among its `count`, and which of those it is.

        An operand of eight registers is laid out as two of four, each with half of k.
        """
        run = count // 2 if registers == 8 else count
        half, rest = divmod(k, run * self.groups)
        return rest // run, half * run + rest % run


def _clamps(alu: Alu) -> bool:
    return alu.mode.fp16_overflow and alu.architecture.mfma_clamps_overflow


def _without_overflow(total: Value, inputs: list[Value]) -> Value:
    """An infinity that none of the inputs brought becomes the largest F32."""
    overflowed = abs(total) == ieee.INFINITY
    for x in inputs:
        overflowed &= ieee.is_finite(x)
    return (total.raw - overflowed.to(total.raw.type)).view(F32)


def _accumulate(alu: Alu, factors: Factors, c: Value) -> Value:
    if c.type is I32:
        total = matrix.integer_sum(factors)
        return saturating_add(total, c) if _clamps(alu) else total + c
    if not _clamps(alu) or c.type is not F32:
        return matrix.sum_of_products(factors, c)
    pairs = list(factors)
    return _without_overflow(matrix.sum_of_products(pairs, c), [c, *(x for pair in pairs for x in pair)])


class _Product:
    """The factors of a dense product, given each lane's elements of A and B."""

    def __init__(self, alu: Alu, tiles: Tiles, a: list[Value], b: list[Value], controls: tuple[int, ...] = (0, 0, 0)):
        self._tiles, self._controls = tiles, controls
        self._a, self._b = [*map(alu.block.share, a)], [*map(alu.block.share, b)]
        self._registers = alu.step["src0"].width, alu.step["src1"].width

    def factors(self, element: int) -> list[tuple[Value, Value]]:
        tiles, (cbsz, abid, blgp), count = self._tiles, self._controls, len(self._a)
        a_lanes = [lanes(partial(tiles.a_lane, element, group, cbsz=cbsz, abid=abid)) for group in range(tiles.groups)]
        b_lanes = [lanes(partial(tiles.b_lane, element, group, blgp=blgp)) for group in range(tiles.groups)]
        holders = ([tiles.holder(k, count, width) for width in self._registers] for k in range(count * tiles.groups))
        return [(self._a[m].at(a_lanes[g]), self._b[n].at(b_lanes[h])) for (g, m), (h, n) in holders]


def _dense(names: str, tiles: Tiles, output: str, a_format: str, b_format: str) -> None:
    @irregular(names)
    def multiply(alu: Alu) -> None:
        a, b, c = elements(alu, "src0", a_format), elements(alu, "src1", b_format), elements(alu, "src2", output)
        controls = tuple(alu.modifier(name) for name in ("cbsz", "abid", "blgp"))
        if tiles.double:  # these cannot broadcast, and may use blgp to negate A, B and C
            negate = controls[2] if alu.architecture.mfma_negates_f64 else 0
            a, b, c = ([-x if negate >> n & 1 else x for x in each] for n, each in enumerate((a, b, c)))
            controls = (0, 0, 0)
        flushes_all = a_format in ("f16", "bf16") and alu.architecture.mfma_flushes_16_bit_floats
        if flushes_all or (a_format == "f32" and not alu.denormals(F32) & 1):
            smallest = 2.0**-14 if a_format == "f16" else 2.0**-126
            a, b = ([select(abs(x) < smallest, copysign(0, x), x) for x in each] for each in (a, b))
        c = [*map(ieee.flush, c)] if flushes_all else c
        product = _Product(alu, tiles, a, b, controls)
        d = [_accumulate(alu, product.factors(element), x) for element, x in enumerate(c)]
        matrix.write(alu, [*map(ieee.flush, d)] if flushes_all else d)


def _scale_exponent(alu: Alu, index: int) -> Value:
    """The byte that op_sel and op_sel_hi choose, or the exponent of a constant."""
    role, byte = f"scale{index}", alu.flag("op_sel", index) + 2 * alu.flag("op_sel_hi", index)
    return alu.words(role, inactive=True)[0].field(23 if alu.step[role].kind == CONSTANT else 8 * byte, 8)


def _small_floats(stem: str, tiles: Tiles) -> None:
    """Each group of lanes has the scales for one block of k. They count only if bit 0 of abid is set."""

    @irregular(f"v_mfma_{stem} v_mfma_scale_{stem}")
    def multiply(alu: Alu) -> None:
        a, b = (elements(alu, f"src{n}", _SMALL_FORMATS[alu.modifier(f)]) for n, f in enumerate(("cbsz", "blgp")))
        product, c = _Product(alu, tiles, a, b), elements(alu, "src2", "f32")
        if not (alu.step.operand("scale0") and alu.flag("abid", 0)):
            return matrix.write(alu, [_accumulate(alu, product.factors(element), x) for element, x in enumerate(c)])
        a_scales, b_scales = (alu.block.share(_scale_exponent(alu, n).view(I32)) for n in (0, 1))

        def scaled(element: int, total: Value) -> Value:
            factors, inputs = product.factors(element), [total]
            for group in range(tiles.groups):
                x, y = (
                    a_scales.at(partial(tiles.a_lane, element, group)),
                    b_scales.at(partial(tiles.b_lane, element, group)),
                )
                block = matrix.sum_of_products(factors[_SCALED_BLOCK * group :][:_SCALED_BLOCK], F32(-0.0))
                inputs.append(block)
                total += select(
                    (x == 255) | (y == 255), ieee.default_nan(F32), ieee.ldexp(block, x + y - 254, ieee.NEAREST)
                )
            return _without_overflow(total, inputs) if _clamps(alu) else total

        return matrix.write(alu, [scaled(element, x) for element, x in enumerate(c)])


def _sparse(names: str, tiles: Tiles, output: str, a_format: str, b_format: str) -> None:
    @irregular(names)
    def multiply(alu: Alu) -> None:
        a = [*map(alu.block.share, elements(alu, "src0", a_format))]
        b = [*map(alu.block.share, elements(alu, "src1", b_format))]
        index_set = 0 if alu.modifier("cbsz") & 3 else alu.modifier("abid")
        indices = alu.block.share(alu.words("src2", inactive=True)[0] >> index_set * 2 * len(a) % 32)

        def factors(element: int) -> Iterator[tuple[Value, Value]]:
            b_lanes = [lanes(partial(tiles.b_lane, element, group)) for group in range(tiles.groups)]
            for group in range(tiles.groups):
                a_lane = lanes(partial(tiles.a_lane, element, group))
                for n, x in enumerate(a):
                    other, first = tiles.holder(group * len(b) + n // 2 * 4, len(b), alu.step["src1"].width)
                    yield x.at(a_lane), matrix.sparse_partner(indices.at(a_lane), n, b[first:][:4], b_lanes[other])

        c = elements(alu, "vdst", output)
        matrix.write(alu, [_accumulate(alu, factors(element), x) for element, x in enumerate(c)])


def _register() -> None:
    # Each shape as its size, k and number of blocks, by the elements that a lane has of A.
    four = ((32, 4, 2), (16, 4, 4), (4, 4, 16), (32, 8, 1), (16, 16, 1))
    eight = ((32, 16, 1), (16, 32, 1))
    sixteen = ((32, 32, 1), (16, 64, 1))
    shapes = {
        "f64": ((16, 4, 1), (4, 4, 4)),
        "f32": ((32, 1, 2), (16, 1, 4), (4, 1, 16), (32, 2, 1), (16, 4, 1)),
        "xf32": ((32, 4, 1), (16, 8, 1)),
        "f16": four + eight,
        "bf16": four + eight,
        "i8": four + eight + sixteen,
    }
    for format, rows in shapes.items():
        output = {"f64": "f64", "i8": "i32"}.get(format, "f32")
        for size, k, blocks in rows:
            stem = f"v_mfma_{output}_{size}x{size}x{k}"
            older = f"{stem}{format}_1k" if format == "bf16" else f"{stem}{format}"
            newer = f"{stem}_{blocks}b_{format}" if blocks > 1 else f"{stem}_{format}"
            _dense(f"{older} {newer}", Tiles(size, blocks, format == "f64"), output, format, format)
    for size, k, blocks in four:  # the first bf16 forms, with half the depth
        _dense(f"v_mfma_f32_{size}x{size}x{k // 2}bf16", Tiles(size, blocks), "f32", "bf16", "bf16")

    for size, k, _ in eight:
        _small_floats(f"f32_{size}x{size}x{4 * k}_f8f6f4", Tiles(size))
        for a, b in EIGHT_BIT_PAIRS:
            _dense(f"v_mfma_f32_{size}x{size}x{k}_{a}_{b}", Tiles(size), "f32", a, b)
    for size, k, _ in eight + sixteen:
        tiles, stem = Tiles(size), f"{size}x{size}"
        for format in ("f16", "bf16"):
            _sparse(f"v_smfmac_f32_{stem}x{k}_{format}", tiles, "f32", format, format)
        _sparse(f"v_smfmac_i32_{stem}x{2 * k}_i8", tiles, "i32", "i8", "i8")
        for a, b in EIGHT_BIT_PAIRS:
            _sparse(f"v_smfmac_f32_{stem}x{2 * k}_{a}_{b}", tiles, "f32", a, b)


_register()
