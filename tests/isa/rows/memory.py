"""Global, flat, scratch and scalar memory, in each way of forming an address."""

import re

from isa.assembly import registers
from isa.formats import join
from isa.harness import PRIVATE, WINDOW, Pointer, Row
from isa.rows.access import Atomic, Transfer, Where, active_lanes, atomic, contended, patterns, read, spread, transfer
from isa.rows.buffer import descriptor
from isa.rows.inputs import opcodes, partial, sampled, seeded, tried, words


def aperture(chip, space):
    """Leaves in v[100:101] the flat address of the offset in v2."""
    return f"{base_of(chip, space, 40)}v_mov_b32 v100, v2\nv_mov_b32 v101, s41\n"


def base_of(chip, space, first):
    """Before gfx9 no operand gives an aperture. These are what the queue and the hidden arguments say."""
    if chip.generation < 9:
        return f"s_mov_b32 s{first + 1}, {0x1_0000 if space == 'shared' else 0x2_0000}\n"
    return f"s_mov_b64 s[{first}:{first + 1}], src_{space}_base\n"


def forms(chip, name):
    space = name.split("_")[0]
    if space == "scratch":
        return ["vector", "scalar"] + ["both", "neither"] * chip.architected_scratch
    if space == "flat":
        return ["vector", "lds"] + ["private"] * ("atomic" not in name)
    return ["vector", "scalar"]


def addressing(chip, name, form, offsets, store):
    """(code to run first, Where). Scratch offsets wrap within a lane's few bytes."""
    space = name.split("_")[0]
    step = 24 if space == "flat" and chip.generation < 12 else -24  # older flat offsets are not signed
    memory = {"lds": "lds", "private": "scratch"}.get(form, "scratch" if space == "scratch" else "global")
    before, given, base = "", {}, ""
    if memory == "scratch":
        step = 8
        offsets = [8 + (16 if form in ("scalar", "neither") else each % 37) for each in offsets]
        if form == "neither":
            step = offsets[0]
    step *= chip.generation >= 9  # before which there is no offset
    held = [each - step for each in offsets]
    if space == "scratch":
        vector, scalar = form in ("vector", "both"), form in ("scalar", "both")
        address, base = "v2" if vector else "off", ", s4" if scalar else ", off"
        given = {"v2": held, "s4": held[0]}
        if form == "both":
            given = {"v2": [each + 4 * (each < 4) - 4 for each in held], "s4": 4}
            offsets = [each + 4 + step for each in given["v2"]]
    elif memory != "global":
        before, address, given = aperture(chip, "shared" if form == "lds" else "private"), "v[100:101]", {"v2": held}
    elif form == "scalar":
        address, base, given = "v2", ", s[4:5]", {"v2": [each + 1000 for each in held], "s[4:5]": Pointer(-1000)}
    else:
        address, base, given = "v[2:3]", ", off" * (space == "global"), {"v[2:3]": list(map(Pointer, held))}
    operands = {True: f"{address}, {{}}", False: f"{{}}, {address}", None: address}[store]
    stride = PRIVATE * (memory == "scratch")
    return before, Where(
        f"{operands}{base}" + f" offset:{step}" * bool(step), given, memory, lambda n, at: stride * n + offsets[n] + at
    )


def prefixed(before, row):
    row.text = before + row.text
    return row


def chosen_forms(chip, name):
    usual = seeded(chip, name).choice(forms(chip, name))
    return [form for form in forms(chip, name) if form == usual or sampled(0.15, chip, name, form)]


def transfers(chip, name):
    kind, rng = Transfer.of(name), seeded(name)
    for form in chosen_forms(chip, name):
        file = "a" if chip.since_gfx90a and sampled(0.1, name, form) and form == "scalar" else "v"
        for pattern, active in patterns(chip, name):
            before, where = addressing(chip, name, form, spread(chip, rng, kind.size, pattern), kind.store)
            if where.memory == "scratch" and pattern != "unaligned":
                offsets = [rng.randrange(0, 36, min(kind.size, 4)) for _ in range(chip.lanes)]
                before, where = addressing(
                    chip, name, form, offsets[:1] * 64 if pattern == "contiguous" else offsets, kind.store
                )
            yield prefixed(before, transfer(chip, name, where, active, rng, file))


def atomics(chip, name):
    kind, rng = Atomic.of(name), seeded(name)
    width = kind.type.width
    data, result = registers("v", 8, width * kind.operands), registers("v", 0, width)
    blind = "blind" in opcodes(chip.target)[name][name.split("_")[0]]
    for form in chosen_forms(chip, name):
        if form == "lds" and not re.search("swap|add|and|or|min|max|sub|inc|dec", kind.operation):
            continue
        before, where = addressing(chip, name, form, spread(chip, rng, 8, "scattered"), True)
        text = f"{before}{name} {result}, {where.text.format(data)}{chip.returning}"
        if not blind:
            yield from atomic(chip, name, where, text, 0)
        if kind.operation not in ("csub", "subclamp", "condsub") and (
            kind.operation == "add" or sampled(0.15, chip, name)
        ):
            text = f"{before}{name} {where.text.format(data)}"
            yield from atomic(chip, name, where, text, None)
            yield from contended(
                chip, name, addressing(chip, name, form, spread(chip, rng, 8, "shared"), True)[1], text
            )


def to_lds(chip, name, tail=""):
    """Each lane's value goes to LDS at M0 + the instruction's offset + 4 times the lane, or 16 times if it is wide."""
    kind, rng = Transfer.of(name), seeded(name)
    _, where = addressing(
        chip,
        name,
        "vector",
        [each // 4 * 4 % 36 if "scratch" in name else each for each in spread(chip, rng, 4, "scattered")],
        None,
    )
    memory, active, step = rng.randbytes(WINDOW), partial(chip, rng), int(where.text.rsplit(":")[-1])
    size, stride = (4, 4) if kind.size <= 4 else (kind.size, 16)
    loaded = {
        (256 + step + stride * n, size): kind.loaded(read(memory, where, n, kind.size))
        for n in active_lanes(chip, active)
    }
    given = {**where.given, where.memory: memory, "exec": active, "m0": 256}
    return Row(f"{name} {where.text}{tail}", given, expect={"lds": loaded})


def by_lane(chip, name):
    store = "store" in name
    where = Where("{}, s[4:5] offset:40", {"s[4:5]": Pointer(8)}, "global", lambda lane, at: 48 + 4 * lane + at)
    return transfer(chip, name, where, partial(chip, seeded(store)), seeded(name))


def block(chip, name):
    """M0 chooses among 32 registers and as many dwords. The rest of both stay."""
    rng, chosen, space = seeded(name), 0x8A63, name.split("_")[0]
    memory, data = rng.randbytes(WINDOW), words(chip, rng, 32 * 32)
    address, base = ("v2", "s[4:5]") if space == "global" else ("v3", "off")
    given = {"v2": lambda lane: 64 * lane, "s[4:5]": Pointer(0)} if space == "global" else {"v3": 0}
    given |= {"m0": chosen, space: memory, "v[16:47]": data}
    moved = [n for n in range(32) if chosen >> n & 1]
    if "store" in name:
        stored = {(64 * lane + 4 * n, 4): data[lane] >> 32 * n for lane in range(chip.lanes) for n in moved}
        return Row(f"{name} {address}, v[16:47], {base}", given, expect={space: stored})
    loaded = {f"v{16 + n}": lambda lane, n=n: join(8, memory[64 * lane + 4 * n :][:4]) for n in moved}
    return Row(f"{name} v[16:47], {address}, {base}", given, expect=loaded)


def mixed_apertures(chip):
    """One flat access whose lanes go to global memory, LDS and scratch."""
    before = aperture(chip, "shared") + base_of(chip, "private", 42) + "v_mov_b32 v102, s43\n"
    before += "v_cmp_eq_u32_e64 {0}, 1, v4\nv_cndmask_b32_e64 v101, v3, v101, {0}\n".format(chip.mask(44))
    before += "v_cmp_eq_u32_e64 {0}, 2, v4\nv_cndmask_b32_e64 v101, v101, v102, {0}\n".format(chip.mask(44))
    rng, everyone, names = seeded("mixed"), range(chip.lanes), ("global", "lds", "scratch")
    given = {name: rng.randbytes(WINDOW) for name in names}
    given["v[2:3]"] = [[Pointer(8 * lane), 8 * lane, 12][lane % 3] for lane in everyone]
    places = [(names[lane % 3], PRIVATE * lane + 12 if lane % 3 == 2 else 8 * lane) for lane in everyone]
    given |= {"v4": lambda lane: lane % 3, "v[8:9]": lambda lane: (lane + 1) * 0x1_0000_0003}
    load, store = ("b64", "b64") if chip.generation >= 11 else ("dwordx2", "dwordx2")
    loaded = [join(8, given[name][at : at + 8]) for name, at in places]
    yield Row(f"{before}flat_load_{load} v[0:1], v[100:101]", given, expect={"v[0:1]": loaded})
    stored = {
        name: {(at, 8): given["v[8:9]"](n) for n, (each, at) in enumerate(places) if each == name} for name in names
    }
    yield Row(f"{before}flat_store_{store} v[100:101], v[8:9]", given, expect=stored)


def scalar_addressing(chip, name):
    """Yields (operands, given, the offset that they make). The two low bits of an offset are ignored."""
    if "buffer" in name:
        base, given = "s[4:7]", {"s[4:7]": descriptor(chip, 64, 1000)}
    else:
        base, given = "s[4:5]", {"s[4:5]": Pointer(64)}
    yield f"{base}, {chip.bytes(0x28)}", given, 104
    if chip.generation == 7:  # which takes a literal
        yield f"{base}, 0x102", {base: descriptor(chip, 0, WINDOW) if "buffer" in name else Pointer(0)}, 0x408
    if re.search("_[iu](8|16)$", name):
        yield f"{base}, s8 offset:0x11", {**given, "s8": 1 + 3 * name.endswith("8")}, 82 + 3 * name.endswith("8")
        return
    if "scratch" in name:  # whose register counts 64 bytes
        yield f"{base}, s8", {**given, "s8": 2}, 192
    elif sampled(0.3, chip, name):
        yield f"{base}, s8", {**given, "s8": 128 + 3 * ("atomic" not in name)}, 192
        if chip.generation < 9:
            return
        yield f"{base}, s8 offset:0x10", {**given, "s8": 128}, 208
        if "buffer" not in name:
            yield f"{base}, -0x20", given, 32


def scalar_transfers(chip, name):
    kind, rng = Transfer.of(name), seeded(name)
    data, memory, value = registers("s", 16, 8 * kind.size), rng.randbytes(WINDOW), rng.getrandbits(8 * kind.size)
    for operands, given, at in scalar_addressing(chip, name):
        expect = (
            {"global": {(at, kind.size): value}}
            if kind.store
            else {data: kind.loaded(join(8, memory[at:][: kind.size]))}
        )
        yield Row(f"{name} {data}, {operands}", {**given, "global": memory, data: value}, exec=0, expect=expect)
    if "buffer_load" in name:  # each dword past the end reads as zero
        given = {"s[4:7]": descriptor(chip, 64, 0x28 + kind.size // 8 * 4), "global": memory}
        yield Row(
            f"{name} {data}, s[4:7], {chip.bytes(0x28)}",
            given,
            expect={data: join(8, memory[104 : 104 + kind.size // 8 * 4])},
        )


def scalar_atomics(chip, name):
    kind = Atomic.of(name)
    width = kind.type.width
    data = registers("s", 16, width * kind.operands)
    operands, given, at = next(scalar_addressing(chip, name))
    for returns in [True] + [False] * sampled(0.2, chip, name):
        for bits in kind.inputs(192)[::13]:
            memory = bytes(at) + bits[0].to_bytes(width // 8, "little")
            expect = {"global": {(at, width // 8): kind.apply(*bits)}}
            expect |= {registers("s", 16, width): bits[0]} if returns else {}
            state = {**given, "global": memory, data: join(width, bits[1:])}
            yield Row(f"{name} {data}, {operands}" + " glc" * returns, state, expect=expect)


def rows(chip):
    for name, encodings in tried(chip).items():
        if "smem" in encodings and re.search("load|store|atomic", name):
            yield from (scalar_atomics if "atomic" in name else scalar_transfers)(chip, name)
        elif not name.startswith(("global_", "flat_", "scratch_")) or re.search("_(inv|wb|wbinv)$|_tr_|ordered", name):
            continue
        elif name.endswith("_block"):
            yield block(chip, name)
        elif "atomic" in name:
            yield from atomics(chip, name)
        elif "addtid" in name:
            yield by_lane(chip, name)
        elif "_lds_" in name:
            yield to_lds(chip, name)
        else:
            yield from transfers(chip, name)
    if chip.generation in (9, 10) and not chip.since_gfx940:
        for name in ("global_load_dword", "global_load_ubyte", "global_load_sshort", "scratch_load_dword"):
            yield to_lds(chip, name, " lds")
    yield from mixed_apertures(chip)
