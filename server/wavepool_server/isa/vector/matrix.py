"""Matrix multiply-accumulate, D = A B + C: CDNA's MFMA and sparse SMFMAC, and gfx1100's WMMA.

These ignore EXEC and the rounding mode. Each lane widens its own elements of A and B once, and then builds its elements
of D with one fused multiply-add per product, in rising order of k.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

from ...ir.values import F16, F32, F64, I32, U32, Value, copysign, fma, pack, select
from . import ieee, integer
from .dot import integer_fields
from .float8 import FLOAT8
from .frame import Alu, half_of, insert, irregular

Unpack = Callable[[list[Value]], list[Value]]


def _bytes_of(name: str) -> Unpack:
    return lambda words: [FLOAT8[name].decode(word.field(start, 8)) for word in words for start in range(0, 32, 8)]


def _integers(words: list[Value], width: int = 8, signed: int = 1) -> list[Value]:
    # A run of these products is small enough to sum exactly in F32, where hosts have a fused multiply-add.
    return [field.to(F32) for word in words for field in integer_fields(word, width, signed)]


# From an operand's registers to its elements, in the type that they are summed in.
_UNPACK: dict[str, Unpack] = {
    "f64": lambda words: [pack(*words[n : n + 2]).view(F64) for n in range(0, len(words), 2)],
    "f32": lambda words: [word.view(F32) for word in words],
    "xf32": lambda words: [select(x != x, x, (x.raw & 0xFFFFE000).view(F32)) for x in _UNPACK["f32"](words)],
    "f16": lambda words: [half_of(word, high).view(F16).to(F32) for word in words for high in (0, 1)],
    "bf16": lambda words: [half.view(F32) for word in words for half in (word << 16, word & 0xFFFF0000)],
    "i32": lambda words: [word.view(I32) for word in words],
    "i8": _integers,
    "fp8": _bytes_of("fp8"),
    "bf8": _bytes_of("bf8"),
}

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


def _sum_of_products(alu: Alu, factors: Iterable[tuple[Value, Value]], c: Value) -> Value:
    total = c if c.type.floating else F32(0)
    for a, b in factors:
        total = fma(a, b, total)
    return total if c.type.floating else integer.add(alu, total.to(I32), c)


def _elements(alu: Alu, role: str, format: str) -> list[Value]:
    return _UNPACK[format](alu.words(role, inactive=True))


def _write(alu: Alu, elements: list[Value]) -> None:
    words = [word for x in elements for word in ((x.low, x.high) if x.type is F64 else (x.raw,))]
    alu.write_words(words, all_lanes=True)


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


def _tabulated(function: Callable[[int], int]) -> Callable[[int], int]:
    return [function(lane) for lane in range(64)].__getitem__


def _dense(names: str, tiles: Tiles, output: str, a_format: str, b_format: str) -> None:
    @irregular(names)
    def multiply(alu: Alu) -> None:
        a, b, c = _elements(alu, "src0", a_format), _elements(alu, "src1", b_format), _elements(alu, "src2", output)
        cbsz, abid, blgp = (alu.step.modifier(name) for name in ("cbsz", "abid", "blgp"))
        if tiles.double:  # these cannot broadcast, and gfx942 uses blgp to negate A, B and C
            negate = blgp if alu.block.target.family == "gfx942" else 0
            a, b, c = ([-x if negate >> n & 1 else x for x in matrix] for n, matrix in enumerate((a, b, c)))
            cbsz = abid = blgp = 0
        flushes_all = a_format in ("f16", "bf16") and alu.block.target.family == "gfx90a"
        if flushes_all or (a_format == "f32" and not alu.denormals(F32) & 1):
            smallest = 2.0**-14 if a_format == "f16" else 2.0**-126
            a, b = ([select(abs(x) < smallest, copysign(0, x), x) for x in matrix] for matrix in (a, b))
        c = [*map(ieee.flush, c)] if flushes_all else c
        shared = [(alu.block.share(x), alu.block.share(y)) for x, y in zip(a, b, strict=True)]

        def factors(element: int) -> Iterator[tuple[Value, Value]]:
            for group in range(tiles.groups):
                a_lane = _tabulated(partial(tiles.a_lane, element, group, cbsz=cbsz, abid=abid))
                b_lane = _tabulated(partial(tiles.b_lane, element, group, blgp=blgp))
                yield from ((x.at(a_lane), y.at(b_lane)) for x, y in shared)

        d = [_sum_of_products(alu, factors(element), x) for element, x in enumerate(c)]
        _write(alu, [*map(ieee.flush, d)] if flushes_all else d)


def _sparse(names: str, tiles: Tiles, output: str, a_format: str, b_format: str) -> None:
    """Two of every four elements of A are given, and two bits of src2 for each say which element of B it meets."""

    @irregular(names)
    def multiply(alu: Alu) -> None:
        a, b = _elements(alu, "src0", a_format), _elements(alu, "src1", b_format)
        index_set = 0 if alu.step.modifier("cbsz") & 3 else alu.step.modifier("abid")
        indices = alu.block.share(alu.words("src2", inactive=True)[0] >> index_set * 2 * len(a) % 32)
        shared_a, shared_b = [*map(alu.block.share, a)], [*map(alu.block.share, b)]

        def factors(element: int) -> Iterator[tuple[Value, Value]]:
            for group in range(tiles.groups):
                a_lane, b_lane = (_tabulated(partial(lane, element, group)) for lane in (tiles.a_lane, tiles.b_lane))
                for n, x in enumerate(shared_a):
                    odd, upper = (indices.at(a_lane).bit(2 * n + bit) for bit in (0, 1))
                    y = [y.at(b_lane) for y in shared_b[n // 2 * 4 :][:4]]
                    yield x.at(a_lane), select(upper, select(odd, y[3], y[2]), select(odd, y[1], y[0]))

        c = _elements(alu, "vdst", output)
        _write(alu, [_sum_of_products(alu, factors(element), x) for element, x in enumerate(c)])


def _register_cdna() -> None:
    # Each shape as its size, k and number of blocks.
    four_bytes = ((32, 4, 2), (16, 4, 4), (4, 4, 16), (32, 8, 1), (16, 16, 1))
    eight_bytes = ((32, 16, 1), (16, 32, 1))
    shapes = {
        "f64": ((16, 4, 1), (4, 4, 4)),
        "f32": ((32, 1, 2), (16, 1, 4), (4, 1, 16), (32, 2, 1), (16, 4, 1)),
        "xf32": ((32, 4, 1), (16, 8, 1)),
        "f16": four_bytes,
        "bf16": four_bytes,
        "i8": four_bytes + eight_bytes,
    }
    for format, rows in shapes.items():
        output = {"f64": "f64", "i8": "i32"}.get(format, "f32")
        for size, k, blocks in rows:
            stem = f"v_mfma_{output}_{size}x{size}x{k}"
            on_gfx90a = f"{stem}{format}_1k" if format == "bf16" else f"{stem}{format}"
            on_gfx942 = f"{stem}_{blocks}b_{format}" if blocks > 1 else f"{stem}_{format}"
            _dense(f"{on_gfx90a} {on_gfx942}", Tiles(size, blocks, format == "f64"), output, format, format)
    for size, k, blocks in four_bytes:  # gfx90a's older bf16 forms, with half the depth
        _dense(f"v_mfma_f32_{size}x{size}x{k // 2}bf16", Tiles(size, blocks), "f32", "bf16", "bf16")

    for size, k, _ in eight_bytes:
        tiles, stem = Tiles(size), f"{size}x{size}"
        for format in ("f16", "bf16"):
            _sparse(f"v_smfmac_f32_{stem}x{k}_{format}", tiles, "f32", format, format)
        _sparse(f"v_smfmac_i32_{stem}x{2 * k}_i8", tiles, "i32", "i8", "i8")
        for a, b in product(FLOAT8, repeat=2):
            _dense(f"v_mfma_f32_{stem}x{k}_{a}_{b}", tiles, "f32", a, b)
            _sparse(f"v_smfmac_f32_{stem}x{2 * k}_{a}_{b}", tiles, "f32", a, b)


_register_cdna()


def _wave_product(alu: Alu, a: list[Value], b: list[Value], c: list[Value]) -> list[Value]:
    """Every 16 lanes hold all of A by rows and all of B by columns, and take turns at the rows of D."""
    shared, copies = [*map(alu.block.share, a)], alu.block.wave_size // 16

    def factors(element: int) -> Iterator[tuple[Value, Value]]:
        row = _tabulated(lambda lane: lane & ~15 | element * copies + lane // 16)
        return ((x.at(row), y) for x, y in zip(shared, b, strict=True))

    return [_sum_of_products(alu, factors(element), x) for element, x in enumerate(c)]


def _wave_floats(alu: Alu, format: str, c: list[Value]) -> list[Value]:
    a, b = (
        _UNPACK[format]([word ^ signs for word in alu.words(f"src{n}", inactive=True)])
        for n in (0, 1)
        for signs in [alu.flag("neg", n) << 15 | alu.flag("neg_hi", n) << 31]
    )
    c = [abs(x) if alu.flag("neg_hi", 2) else x for x in c]
    return _wave_product(alu, a, b, [-x if alu.flag("neg", 2) else x for x in c])


def _wave_float_forms(format: str, narrow: Callable[[Value], Value]) -> None:
    @irregular(f"v_wmma_f32_16x16x16_{format}")
    def into_singles(alu: Alu) -> None:
        _write(alu, _wave_floats(alu, format, _elements(alu, "src2", "f32")))

    @irregular(f"v_wmma_{format}_16x16x16_{format}")
    def into_halves(alu: Alu) -> None:
        high = alu.flag("op_sel", 2)
        d = _wave_floats(alu, format, _elements(alu, "src2", format)[high::2])
        old = alu.words("vdst", inactive=True)
        _write(alu, [insert(word, narrow(x).raw.to(U32), 16 * high, 16) for word, x in zip(old, d, strict=True)])


def _wave_integer_form(width: int) -> None:
    @irregular(f"v_wmma_i32_16x16x16_iu{width}")
    def multiply(alu: Alu) -> None:
        a, b = (_integers(alu.words(f"src{n}", inactive=True), width, alu.flag("neg", n)) for n in (0, 1))
        _write(alu, _wave_product(alu, a, b, _elements(alu, "src2", "i32")))


_wave_float_forms("f16", lambda x: x.to(F16))
_wave_float_forms("bf16", ieee.to_bfloat)
_wave_integer_form(8)
_wave_integer_form(4)
