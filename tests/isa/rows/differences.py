"""Where a mnemonic keeps its name and changes its meaning, a row for each side. Every run tries these on every chip."""

from isa.assembly import BEFORE_GFX12, SINCE_GFX9, SINCE_GFX11
from isa.formats import FLUSHING, Mode, join
from isa.harness import Row
from isa.rows.buffer import STRUCTURED, descriptor

ONE, TWO, LARGEST, INFINITY, SIGNALLING = 0x3F80_0000, 0x4000_0000, 0x7F7F_FFFF, 0x7F80_0000, 0x7F80_0001
CLAMPING = Mode(f16_overflow=1)
WORDS = b"".join((100 + n).to_bytes(4, "little") for n in range(256))


def arithmetic(chip):
    old = chip.generation < 9
    yield Row("v_add_u32 v0, vcc, v1, v1", v1=-1, expect={"v0": -2, "vcc": -1}, on="gfx8")
    yield Row("v_add_u32 v0, v1, v1", v1=-1, expect={"v0": -2}, on="gfx9")
    yield Row("v_sub_i32 v0, vcc, 1, v1", v1=2, expect={"v0": -1, "vcc": -1}, on="gfx7")
    yield Row("v_sub_i32 v0, 1, v1", v1=2, expect={"v0": -1}, on="gfx9")
    low = ".l" * (chip.generation >= 11)
    yield Row(f"v_mad_u16 v0{low}, 2, 3, 4", v0=-1, expect={"v0": 10 if old else 0xFFFF_000A})
    yield Row(f"v_add_f16 v0{low}, 1.0, v1{low}", v0=-1, v1=0, expect={"v0": 0x3C00 if chip.gcn else 0xFFFF_3C00})
    yield Row("v_max_f32 v0, 0, v1", v1=1, mode=FLUSHING, expect={"v0": int(old)})
    yield Row("s_max_u32 s0, 5, 5", expect={"s0": 5, "scc": int(chip.since_gfx940 or chip.generation >= 11)})
    first_nan = chip.generation >= 11
    yield Row("v_max_f32 v0, v1, v2", v1=0x7FC0_0001, v2=0x7FC0_0002, expect={"v0": 0x7FC0_0002 - first_nan})
    yield Row("v_max_f32 v0, 1.0, v1", v1=SIGNALLING, expect={"v0": 0x7FC0_0001})
    yield Row("v_max_num_f32 v0, 1.0, v1", v1=SIGNALLING, expect={"v0": ONE})
    yield Row("v_mul_f32 v0, 1.0, v1 mul:2", v1=ONE, expect={"v0": ONE}, on=BEFORE_GFX12)
    yield Row("v_mul_f32 v0, 1.0, v1 mul:2", v1=ONE, expect={"v0": TWO}, on="gfx12")
    for bit, indexes, skips in [(27, chip.generation in (8, 9), False), (28, False, chip.gcn)]:  # of MODE
        switch = f"s_setreg_imm32_b32 hwreg(HW_REG_MODE, {bit}, 1), "
        given = {"m0": 0x1001, "v0": 9, "v1": 1, "v2": 2}
        yield Row(f"{switch}1\nv_mov_b32 v0, v1\n{switch}0", given, expect={"v0": 9 if skips else 1 + indexes})
    # 0x40 is 1 with a bias of 8 and 2 with one of 7; 0x80 is a NaN or -0.
    fnuz = chip.target == "gfx942"
    yield Row("v_cvt_f32_fp8 v0, v1", v1=0x40, expect={"v0": ONE if fnuz else TWO})
    yield Row("v_cvt_f32_bf8 v0, v1", v1=0x80, expect={"v0": 0xFFC0_0000 if fnuz else 0x8000_0000})


def inline_constants(chip):
    """(1, 1) or (1, 0), times (2, 3)."""
    pairs, both = {"v0": 0, "v1": 0x4200_4000}, chip.generation >= 11
    constant = "0x3c003c00" if both else "1.0"  # which the assembler makes inline
    yield Row(f"v_pk_fmac_f16 v0, {constant}, v1", pairs, expect={"v0": 0x4200_4000 if both else 0x4000})
    yield Row("v_dot2c_f32_f16 v0, 1.0, v1", pairs, expect={"v0": TWO})
    yield Row("v_dot2acc_f32_f16 v0, 1.0, v1", pairs, expect={"v0": 0x40A0_0000})
    yield Row("v_dot2_f16_f16 v0.l, 1.0, v1, 1.0", pairs, expect={"v0": 0x4600})
    yield Row("v_dot2_bf16_bf16 v0.l, v1, 1.0, 0", v0=0, v1=0x4040_4000, expect={"v0": 0x40A0})
    yield Row("v_dot2_f32_bf16 v0, v1, 1.0, 0", v1=0x4040_4000, expect={"v0": 0x40A0_0000}, on=SINCE_GFX11)
    if chip.lanes == 32:
        dual = "v_dual_dot2acc_f32_f16 v0, 1.0, v1 :: v_dual_mov_b32 v3, 1.0"
        yield Row(dual, pairs, expect={"v0": 0x40A0_0000, "v3": ONE})


def matrices(chip):
    ends = ("_16b_f32", "_16b_i8", "_16b_f16") if chip.since_gfx940 else ("f32", "i8", "f16")
    floats = f"v_mfma_f32_4x4x1{ends[0]} a[0:3], v0, v1, a[0:3]"
    integers = f"v_mfma_i32_4x4x4{ends[1]} a[0:3], v0, v1, a[0:3]"

    def four(value):
        return {"a[0:3]": join(32, [value] * 4)}

    for mode, clamps in [(Mode(), False), (CLAMPING, chip.since_gfx940)]:
        yield Row(floats, four(LARGEST), v0=ONE, v1=LARGEST, mode=mode, expect=four(LARGEST if clamps else INFINITY))
        yield Row(floats, four(0), v0=ONE, v1=INFINITY, mode=mode, expect=four(INFINITY))
        top = 0x7FFF_FFFF
        yield Row(integers, four(top), v0=0x0101_0101, v1=0x0101_0101, mode=mode, expect=four(top + 4 * (not clamps)))
    halves = f"v_mfma_f32_4x4x4{ends[2]} a[0:3], v[0:1], v[2:3], a[0:3]"  # 2^-24 times 1
    yield Row(
        halves, {"v[0:1]": 1, "v[2:3]": 0x3C00, **four(0)}, expect=four(0 if chip.target == "gfx90a" else 0x3380_0000)
    )


def buffers(chip):
    one, four = ("b32", "b128") if chip.generation >= 11 else ("dword", "dwordx4")

    def load(name, result, records, offsets, soffset=0, **more):
        given = {"s[4:7]": descriptor(chip, 0, records), "s8": soffset, "v2": offsets, "global": WORDS}
        return Row(f"buffer_load_{name} {result}, v2, s[4:7], s8 offen", given, **more)

    def lanes(count, first):
        return lambda lane: first + lane if lane < count else 0

    for offset in (-1, -4, -12):  # nothing wraps round to the buffer's start
        yield load(four, "v[4:7]", 1024, offset, expect={"v[4:7]": 0})
    given = {"s[4:7]": descriptor(chip, 0, 1024), "s8": 0, "v2": -4, "global": WORDS}
    yield Row(f"buffer_store_{four} v[4:7], v2, s[4:7], s8 offen", given)
    yield load(one, "v0", 64, lambda lane: 4 * lane, 32, expect={"v0": lanes(8, 108)})  # the scalar offset counts
    yield load(one, "v0", 64, lambda lane: 4 * lane, 128, expect={"v0": 0})
    yield load(one, "v0", 62, lambda lane: 4 * lane, expect={"v0": lanes(15, 100)})  # a dword must end inside
    # With an index, the size counts records, except on gfx8. On gfx12 a field multiplies the stride.
    given = {
        "s[4:7]": descriptor(chip, 0, 8, stride=4, check=STRUCTURED),
        "s8": 0,
        "v2": lambda lane: lane,
        "global": WORDS,
    }
    indexed = f"buffer_load_{one} v0, v2, s[4:7], s8 idxen"
    yield Row(indexed, given, expect={"v0": lanes(2 if chip.generation == 8 else 8, 100)})
    scaled = descriptor(chip, 0, 8, stride=1, check=STRUCTURED, form=20 | 1 << 6)
    yield Row(indexed, given | {"s[4:7]": scaled}, expect={"v0": lanes(8, 100)}, on="gfx12")


def local_memory(chip):
    read, write = ("ds_load", "ds_store") if chip.generation >= 11 else ("ds_read", "ds_write")
    given, reached = {"m0": 16, "v2": lambda lane: 4 * lane, "lds": WORDS}, 4 if chip.generation < 9 else chip.lanes
    yield Row(f"{read}_b32 v0, v2", given, expect={"v0": lambda lane: 100 + lane if lane < reached else 0})
    yield Row(f"{write}_b32 v2, v2", given, expect={"lds": {(4 * n, 4): 4 * n for n in range(reached)}})
    expect = {"lds": {(4 * n, 4): 107 + n for n in range(reached)}, "v0": lambda n: (100 + n) * (n < reached)}
    yield Row("ds_add_rtn_u32 v0, v2, v1", given, v1=7, expect=expect)
    kept = 0 if chip.clears_d16 else 0x5555
    yield Row(f"{read}_u16_d16 v0, v2", v0=0x5555_5555, v2=0, lds=WORDS, expect={"v0": kept << 16 | 100}, on=SINCE_GFX9)
    yield Row(
        f"{read}_u8_d16_hi v0, v2", v0=0x5555_5555, v2=0, lds=WORDS, expect={"v0": 100 << 16 | kept}, on=SINCE_GFX9
    )
    source = 40 % chip.lanes
    reach = {"v0": lambda lane: source % 32 + lane // 32 * 32 if chip.generation in (10, 11) else source}
    yield Row("ds_bpermute_b32 v0, v2, v1", v1=lambda lane: lane, v2=4 * source, expect=reach)


def rows(chip):
    for group in (arithmetic, inline_constants, matrices, buffers, local_memory):
        yield from group(chip)
