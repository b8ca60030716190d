"""Runs rows on the product, through its public interface.

A row is some assembly, the state that it starts from, and what it must change. Rows are assembled into one kernel,
and each gets a workgroup of one wave and a record in memory. The wave loads its record into registers, LDS and
scratch, jumps to the row's code, and stores everything back. State that a row does not give is random, and state
that it does not expect must come back untouched.

Rows may use s0-s31, the VGPRs and AGPRs that they name in `given` or `expect` (v0-v15 at least), VCC, EXEC, SCC and
M0. s40-s63 and v100-v107 are theirs too, and unwatched. On chips that have one, s[80:83] is the scratch descriptor.
"""

import random
import re
from functools import cache
from typing import NamedTuple

import numpy as np

import wavepool
from isa.assembly import code_object, kernel
from isa.formats import DEFAULT, Loose, ones, show, unsettled_bits

WINDOW = 4096  # bytes of global memory, and of LDS, that a row may use
PRIVATE = 64  # bytes of scratch in each lane; a row sees them as one string, lane after lane
SPECIAL = {"vcc": 32, "vcc_lo": 32, "vcc_hi": 33, "exec": 34, "exec_lo": 34, "m0": 36, "scc": 37, "finished": 38}
ENTRY = 39
VECTORS = 256  # where a record's vector registers start, after its scalars
MEMORIES = ("global", "lds", "scratch")
WARM_LAUNCHES = 20  # after which the eager tier runs even a lone row as a region


class Pointer(NamedTuple):
    """A register value to which the address of the row's global memory is added."""

    offset: int


class Row:
    """Keys are registers ("v1", "s[4:5]", "vcc", "scc") or memories ("global", "lds", "scratch").

    A vector register takes one value, a list of one a lane, or a function of the lane. Inactive lanes are expected to
    keep theirs, unless `every_lane`. A memory is given as bytes and expected as {(offset, size): value}.
    `raises` is an error's class and a pattern for its message. `on` holds beginnings of the chips' names.
    """

    def __init__(self, text, given=(), *, expect=(), mode=DEFAULT, on="gfx", every_lane=False, raises=None, **more):
        self.text, self.given, self.expect = text, dict(given, **more), dict(expect)
        self.mode, self.on, self.every_lane, self.raises = mode, on, every_lane, raises

    @property
    def mnemonics(self):
        return _mnemonics(self.text)


@cache
def _mnemonics(text):
    words = re.findall(r"(?:^|\n|::|\d: )\s*([a-z]\w+)", text)
    return {re.sub("_(e32|e64|dpp|sdwa|e64_dpp)$", "", word) for word in words}


@cache
def parse_registers(key):
    """(file, first, count) of a register's name."""
    match = re.fullmatch(r"([vsa])\[?(\d+)(?::(\d+)\])?", key)
    return match and (match[1], int(match[2]), int(match[3] or match[2]) - int(match[2]) + 1)


class Layout(NamedTuple):
    """What the records of one kernel hold."""

    lanes: int
    vgprs: int
    agprs: int
    memories: tuple

    @classmethod
    def of(cls, chip, row):
        keys = row.given.keys() | row.expect.keys()
        counts = {"v": 16, "a": 0, "s": 0}
        for file, first, count in filter(None, map(parse_registers, keys)):
            counts[file] = max(counts[file], -(-(first + count) // 16) * 16)
        return cls(chip.lanes, counts["v"], counts["a"], tuple(name for name in MEMORIES if name in keys))

    @property
    def lane_bytes(self):
        return 4 * (self.vgprs + self.agprs)

    def start(self, memory):
        return VECTORS + self.lanes * self.lane_bytes + WINDOW * self.memories.index(memory)

    @property
    def size(self):
        return VECTORS + self.lanes * self.lane_bytes + WINDOW * len(self.memories)

    def places(self, key, value, active):
        """(offset, size, value) of each piece of a record that `key` stands for."""
        if key in MEMORIES:
            pieces = value.items() if isinstance(value, dict) else [((0, len(value)), int.from_bytes(value, "little"))]
            return [(self.start(key) + at, size, each) for (at, size), each in pieces]
        if key in SPECIAL:
            return [(4 * SPECIAL[key], self.lanes // 8 if key in ("vcc", "exec") else 4, value)]
        file, first, count = parse_registers(key)
        if file == "s":
            return [(4 * first, 4 * count, value)]
        if not isinstance(value, list):
            value = list(map(value, range(self.lanes))) if callable(value) else [value] * self.lanes
        start, stride = VECTORS + 4 * (first + self.vgprs * (file == "a")), self.lane_bytes
        return [(start + lane * stride, 4 * count, value[lane]) for lane in range(self.lanes) if active >> lane & 1]

    def describe(self, offset):
        """The name of the dword at `offset`, and its lane if it has one."""
        if offset < VECTORS:
            return {35: "exec_hi", **{at: name for name, at in SPECIAL.items()}}.get(offset // 4, f"s{offset // 4}"), 0
        lane, at = divmod(offset - VECTORS, self.lane_bytes)
        if lane < self.lanes:
            return f"lane {lane} " + (f"v{at // 4}" if at // 4 < self.vgprs else f"a{at // 4 - self.vgprs}"), lane
        memory, at = divmod(offset - self.start(self.memories[0]), WINDOW)
        return f"{self.memories[memory]}[{at}]", 0


def _transfer(chip, layout, store):
    """Moves vector registers, LDS and scratch from or to the record at s[64:65]."""
    lines = []

    def point(stride, start):
        lines.extend([f"v_mov_b32 v113, {stride}", f"s_add_u32 s70, s64, {start}", "v_mov_b32 v119, s65"])

    def move(registers, offset):
        operands = f"v[118:119], {registers}" if store else f"{registers}, v[118:119]"
        lines.extend([f"s_add_u32 s69, s70, {offset}", "v_mad_u32_u24 v118, v112, v113, s69"])
        lines.extend([chip.access("store_dwordx4" if store else "load_dwordx4", operands), "s_waitcnt 0"])

    def through(load_text, store_text, offset):
        lines.extend([load_text, "s_waitcnt 0"] * store)
        move("v[108:111]", offset)
        lines.extend([store_text, "s_waitcnt 0"] * (not store))

    point(layout.lane_bytes, VECTORS)
    for at in range(0, layout.vgprs, 4):
        move(f"v[{at}:{at + 3}]", 4 * at)
    for at in range(0, layout.agprs, 4):
        reads = "\n".join(f"v_accvgpr_read_b32 v{108 + n}, a{at + n}" for n in range(4))
        writes = "\n".join(f"v_accvgpr_write_b32 a{at + n}, v{108 + n}" for n in range(4))
        through(reads, writes, 4 * (layout.vgprs + at))
    if "lds" in layout.memories:
        point(WINDOW // chip.lanes, layout.start("lds"))
        lines += ["s_mov_b32 m0, -1", f"v_mul_u32_u24 v114, {WINDOW // chip.lanes}, v112"]
        for at in range(0, WINDOW // chip.lanes, 16):
            through(f"ds_read_b128 v[108:111], v114 offset:{at}", f"ds_write_b128 v114, v[108:111] offset:{at}", at)
    if "scratch" in layout.memories:
        point(PRIVATE, layout.start("scratch"))
        lines.append("v_mov_b32 v114, 0")
        for at in range(0, PRIVATE, 16):
            load, save = "scratch_load_dwordx4 v[108:111], v114, off", "scratch_store_dwordx4 v114, v[108:111], off"
            if chip.generation < 9:
                load, save = (f"buffer_{verb}_dwordx4 v[108:111], off, s[80:83], 0" for verb in ("load", "store"))
            through(f"{load} offset:{at}", f"{save} offset:{at}", at)
    return "\n".join(lines)


def _source(chip, name, layout, mode, texts):
    """A kernel whose arguments are the records' address and their size. A record names its row by number."""
    wave = f"b{chip.lanes}"
    first = 0 if chip.architected_scratch else 4  # the kernel's arguments come after the scratch descriptor
    group = "ttmp9" if chip.generation == 12 else "s2" if chip.architected_scratch else "s8"
    scratch = "scratch" in layout.memories
    scalars = [f"s{at}" for at in range(32)] + ["vcc_lo", "vcc_hi", "s72", "s73", "s71", "s74", "1"]
    bodies = [re.sub(r"\bvcc\b", chip.vcc, text) for text in texts]
    # The empty branch makes two blocks of a row, and so a region. The jump keeps what follows out of it.
    rows = "\n".join(f".L{name}_{at}:\n{text}\ns_branch 0\ns_setpc_b64 s[66:67]" for at, text in enumerate(bodies))
    table = "\n".join(f".long .L{name}_{at} - .L{name}_here" for at in range(len(texts)))
    save = "\n".join(f"v_writelane_b32 v{115 + at // 32}, {each}, {at % 32}" for at, each in enumerate(scalars))
    body = f"""
        s_load_dwordx4 s[64:67], s[{first}:{first + 1}], 0
        {chip.scratch_setup if scratch else ""}
        s_waitcnt 0
        s_mul_i32 s66, s66, {group}
        s_add_u32 s64, s64, s66
        s_addc_u32 s65, s65, 0
        v_mov_b32 v112, v0
        {_transfer(chip, layout, store=False)}
        s_load_dwordx16 s[0:15], s[64:65], 0
        s_load_dwordx16 s[16:31], s[64:65], {chip.bytes(64)}
        s_load_dwordx8 s[72:79], s[64:65], {chip.bytes(128)}
        s_waitcnt 0
        s_getpc_b64 s[68:69]
    .L{name}_here:
        s_add_u32 s66, s68, .L{name}_end - .L{name}_here
        s_addc_u32 s67, s69, 0
        s_lshl_b32 s79, s79, 2
        s_add_u32 s79, s79, .L{name}_table - .L{name}_here
        s_load_dword s79, s[68:69], s79
        s_waitcnt 0
        s_add_u32 s68, s68, s79
        s_addc_u32 s69, s69, 0
        s_mov_b64 vcc, s[72:73]
        s_mov_{wave} {chip.exec}, {chip.mask(74)}
        s_mov_b32 m0, s76
        s_cmp_lg_u32 s77, 0
        s_setpc_b64 s[68:69]
        {rows}
    .L{name}_end:
        s_waitcnt 0
        s_cselect_b32 s74, 1, 0
        s_mov_b32 s71, m0
        s_mov_b32 s73, 0
        s_mov_{wave} {chip.mask(72)}, {chip.exec}
        s_mov_{wave} {chip.exec}, -1
        {_transfer(chip, layout, store=True)}
        {save}
        v_mad_u32_u24 v118, v112, 4, s64
        s_bfm_b64 s[72:73], 32, 0
        s_mov_{wave} {chip.exec}, {chip.mask(72)}
        {chip.access("store_dword", "v[118:119], v115")}
        s_add_u32 s64, s64, 128
        v_mad_u32_u24 v118, v112, 4, s64
        s_mov_b32 exec_lo, {ones(len(scalars) - 32)}
        {chip.access("store_dword", "v[118:119], v116")}
        s_endpgm
    .L{name}_table:
        {table}
    """
    settings = {"user_sgpr_kernarg_segment_ptr": 1, "system_sgpr_workgroup_id_x": 1}
    if not chip.architected_scratch:
        settings |= {"user_sgpr_private_segment_buffer": 1, "user_sgpr_flat_scratch_init": 1}
    lds = WINDOW * ("lds" in layout.memories)
    return kernel(chip, name, body, settings, mode=mode, arguments=(8, 8), lds=lds, scratch=PRIVATE * scratch)


@cache
def _noise(size):
    return random.Random(size).randbytes(size)


class Batch:
    """The rows that share one kernel."""

    def __init__(self, chip, name, layout, mode, rows):
        self.chip, self.name, self.layout, self.rows = chip, name, layout, rows
        self.numbers = {text: number for number, text in enumerate(dict.fromkeys(row.text for row in rows))}
        self.source = _source(chip, name, layout, mode, list(self.numbers))

    def record(self, row, address):
        record, everyone = bytearray(_noise(self.layout.size)), ones(self.chip.lanes)
        record[4 * SPECIAL["exec"] : 4 * ENTRY + 4] = bytes(20) + self.numbers[row.text].to_bytes(4, "little")
        for key, value in {"exec": everyone, "m0": -(self.chip.generation < 9), **row.given}.items():
            for at, size, each in self.layout.places(key, value, everyone):
                if type(each) is Pointer:
                    each = each.offset + address + self.layout.start("global")
                record[at : at + size] = (each & ones(8 * size)).to_bytes(size, "little")
        return record

    def complaint(self, row, before, after):
        """What is wrong with the record that `row` left, or None."""
        wanted, loose = bytearray(before), {}
        active = -1 if row.every_lane else row.given.get("exec", -1)
        for key, value in {"finished": 1, **row.expect}.items():
            for at, size, each in self.layout.places(key, value, active):
                if type(each) is not Loose:
                    wanted[at : at + size] = (each & ones(8 * size)).to_bytes(size, "little")
                elif each.accepts(int.from_bytes(after[at : at + size], "little")):
                    wanted[at : at + size] = after[at : at + size]
                else:
                    loose[at] = size, each
        if not loose and wanted == after:
            return None
        differing = np.flatnonzero(np.frombuffer(wanted, "<u4") != np.frombuffer(after, "<u4"))
        wrong = {
            4 * int(at): (4, int.from_bytes(wanted[4 * at : 4 * at + 4], "little"))
            for at in differing
            if not any(start <= 4 * at < start + size for start, (size, _) in loose.items())
        }
        wrong |= loose
        lines = [self._explain(row, before, after, at, *wrong[at]) for at in sorted(wrong)[:3]]
        return f"{len(wrong)} wrong\n" + "\n".join(lines)

    def _explain(self, row, before, after, offset, size, expected):
        name, lane = self.layout.describe(offset)
        inputs = [
            f"{key}={int.from_bytes(before[at : at + length], 'little'):#x}"
            for key in row.given
            if key not in MEMORIES
            for at, length, _ in self.layout.places(key, 0, 1 << lane)
        ]
        got = int.from_bytes(after[offset : offset + size], "little")
        if name in ("vcc_lo", "vcc_hi", "exec_lo", "exec_hi") and not isinstance(expected, Loose):
            name += f" (bits {got ^ expected:#x})"
        return f"    {name} is {got:#x}, not {show(expected)}, from {' '.join(inputs)}"

    def run(self, gpu, module, rows, launches):
        """Yields (row, complaint, the bits of its record that changed). A row that faults spoils no other."""
        size = self.layout.size
        memory = gpu.zeros(size * len(rows), np.uint8)
        before = [self.record(row, memory.address + size * at) for at, row in enumerate(rows)]
        lanes = self.chip.lanes
        try:
            for _ in range(launches):
                memory.write(np.frombuffer(b"".join(before), np.uint8))
                module.kernel(self.name).launch(lanes * len(rows), lanes, [memory, size]).wait()
        except (wavepool.KernelFault, wavepool.UnsupportedInstruction, wavepool.Deadlock) as error:
            texts = list(dict.fromkeys(row.text for row in rows))
            if len(texts) > 1:
                half = set(texts[: len(texts) // 2])
                yield from self.run(gpu, module, [row for row in rows if row.text in half], launches)
                yield from self.run(gpu, module, [row for row in rows if row.text not in half], launches)
            else:
                kind, pattern = rows[0].raises or ((), "")
                expected = isinstance(error, kind) and re.search(pattern, str(error))
                yield rows[0], None if expected else f"{type(error).__name__}: {error}", None
            return
        after = memory.numpy().reshape(len(rows), size)
        for row, old, new in zip(rows, before, after, strict=True):
            complaint = f"no {row.raises[0].__name__}" if row.raises else self.complaint(row, old, new.tobytes())
            yield row, complaint, new ^ np.frombuffer(old, np.uint8)

    def difference(self, row, one, other):
        """Where the changes that two tiers made differ, or None."""
        differing = bytearray(one ^ other)
        if (one != other).any():
            for key, value in row.expect.items():
                for at, size, each in self.layout.places(key, value, row.given.get("exec", -1)):
                    settled = int.from_bytes(differing[at : at + size], "little") & ~unsettled_bits(each)
                    if re.search(r"neg_|-\|?v|v_sub", row.text) and "NaN" in show(each):
                        # Where it sees both, LLVM makes a + -b into a - b, which leaves a NaN's sign alone.
                        settled &= ~0x8000_8000_8000_8000
                    differing[at : at + size] = settled.to_bytes(size, "little")
        places = np.flatnonzero(np.frombuffer(differing, np.uint8))
        return f"the tiers differ in {self.layout.describe(int(places[0]))[0]}" if len(places) else None


def _batches(chip, rows):
    groups, parts, lines = {}, {}, 0
    for row in rows:
        if row.text not in parts:
            lines += row.text.count("\n") + 3
            parts[row.text] = lines // 10_000
        groups.setdefault((Layout.of(chip, row), row.mode, parts[row.text]), []).append(row)
    return [Batch(chip, f"rows{at}", *key[:2], group) for at, (key, group) in enumerate(groups.items())]


def check(chip, rows, runs, folder):
    """Runs `rows` and returns the complaints, one for each faulty text.

    `runs` maps a tier's name to its session and to a test of which rows it runs. Where two tiers run a row, they
    must agree bit for bit even on what the manuals leave open, unless the row reads a clock or a wave's id.
    The exceptions are which NaN comes out where two meet, and the sign of one that is negated.
    """
    batches = _batches(chip, rows)
    code = code_object(chip, [batch.source for batch in batches], folder)
    complaints, changes = {}, {}
    for tier, (session, chosen) in runs.items():
        gpu = session.agent(chip.target)
        module = gpu.load(code)
        for batch in batches:
            mine = list(filter(chosen, batch.rows))
            launches = [[row for row in mine if not row.raises]] + [[row] for row in mine if row.raises]
            for launch in filter(None, launches):
                for row, complaint, change in batch.run(gpu, module, launch, WARM_LAUNCHES if tier == "eager" else 1):
                    if not complaint and change is not None and not _varies(row):
                        if row in changes:
                            complaint = batch.difference(row, changes.pop(row), change)
                        else:
                            changes[row] = change
                    if complaint:
                        mode = "" if row.mode == DEFAULT else f" in {row.mode}"
                        text = "; ".join(line.strip() for line in row.text.strip().splitlines())
                        complaints.setdefault((text, mode), f"{text}{mode} [{tier}]: {complaint}")
        module.close()
    return list(complaints.values())


def _varies(row):
    return re.search("CYCLES|HW_ID", row.text)
