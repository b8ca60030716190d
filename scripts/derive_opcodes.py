"""Write the opcode tables in wavepool_server/isa/opcodes by asking LLVM's disassembler about every opcode.

Each register field of a probe holds its own number, so the printed operands show which fields an opcode uses, how wide
they are and what they accept. Usage: derive_opcodes.py [LLVM_MC]. isa/tables.py describes the rows.
"""

import itertools
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from wavepool_server.isa.decoding import formats, tables
from wavepool_server.isa.decoding.formats import Format
from wavepool_server.isa.targets import RDNA

LLVM_MC = sys.argv[1] if len(sys.argv) > 1 else "llvm-mc-22"
MARKS = {"vdst": 16, "sdst": 24, "src0": 32, "base": 40, "src1": 48, "soffset": 56, "src2": 64, "addr": 72, "data": 80}
MARKS |= {"data1": 88, "saddr": 92, "resource": 96}
FIELD_OF = {number: field for field, number in MARKS.items()}
SOURCES = ("src0", "src1", "src2")
LITERAL, ONE = 0x12345678, 242
# An operand's type, by what 1.0 becomes in it.
TYPES = {0x3C00: "f16", 0x3C003C00: "f16", 0x3F80: "bf16", 0x3F800000: "b32", 0x3FF0000000000000: "b64"}
# Hints count too: they would otherwise make a Shape of every value.
NUMBERS = re.compile(
    "s_(c?branch|c?movk|cmpk|addk|mulk|call|subvector|nop|sleep|setprio|clause|delay_alu|waitcnt_depctr|.*prefetch)"
)
SIGNED_64 = re.compile(r"_i64(_i32)?$")
Probe = dict[str, int]


def encode(form: Format, probe: Probe) -> bytes:
    bits = int(form.prefix, 2) << 32 - len(form.prefix)
    for name, value in probe.items():
        if name in form.fields:
            low, mask = form.fields[name]
            bits |= (value & mask) << low
    if form.name == "vopd":
        bits |= 8 << 22 | 0x101 | 1 << 56  # the first half is v_dual_mov_b32 v1, v1
    return bits.to_bytes(form.size, "little") + probe.get("next", LITERAL).to_bytes(4, "little")


def disassemble(family: str, wave_size: int, codes: list[bytes]) -> list[str]:
    """For each code its first instruction, followed by LLVM's view of the operands; empty if there is none."""
    separator = b"\xff\xff\x7f\xb0"  # s_movk_i32 exec_hi, 0xffff
    text = "".join(f"[{' '.join(map(hex, part))}]\n" for code in codes for part in (code, separator))
    command = [LLVM_MC, "-triple=amdgcn", f"-mcpu={family}", f"-mattr=+wavefrontsize{wave_size}", "--disassemble"]
    output = subprocess.run([*command, "--show-inst"], input=text, capture_output=True, text=True).stdout
    answers = re.split(r"\ts_movk_i32 exec_hi, 0xffff.*\n(?: +;.*\n)*", output)[:-1]
    assert len(answers) == len(codes), f"{LLVM_MC} stopped early on {family}"
    firsts = (answer.partition("\n\t")[0].strip() for answer in answers)
    return ["" if "nvalid" in first else first for first in firsts]


def probes(form: Format, family: str) -> Iterator[Probe]:
    """Settings of the fields, among which every opcode of the format accepts at least one."""
    choices: dict[str, tuple[int, ...]] = {name: (MARKS[name], 0) for name in form.fields if name in MARKS}
    for name in SOURCES:
        if name in form.fields and form.fields[name][1] == 0x1FF:
            choices[name] = (256 + MARKS[name], MARKS[name], 0)
    off = {"gfx1030": 125, "gfx1100": 124}.get(family, 127)
    choices |= {
        "vop3": {"vdst": (16, 126, 0)},
        "vopd": {"vdst": (8,)},
        "smem": {"base": (20, 0), "soffset": (0,), "imm": (1, 0), "glc": (0, 1)},
        "ds": {"gds": (0, 1), "offset": (0x101, 0)},
        "flat": {"saddr": (off, 0), "glc": (1, 0), "sve": (0, 1)},
        "mubuf": {"resource": (24, 0), "offen": (1, 0), "glc": (0, 1), "lds": (0, 1)},
        "mtbuf": {"resource": (24,), "offen": (1,)},
        "mimg": {"dmask": (1, 3, 15), "unorm": (0, 1), "r128": (0, 1)},
        "vop3p": {"op_sel_hi": (3, 0), "op_sel_hi2": (1, 0)},
    }.get(form.name, {})
    for values in itertools.product(*choices.values()):
        yield dict(zip(choices, values, strict=True))


def split(answer: str) -> tuple[str, list[str]]:
    line = answer.partition(";")[0].rpartition("::")[2]
    mnemonic, *words = line.replace(",", " ").split()
    return mnemonic, words


def registers(answer: str) -> list[tuple[str, str, int, bool]]:
    """The field, kind, width and halfness of each operand that came from a marked field."""
    found = []
    for word in split(answer)[1] if answer else ():
        if match := re.fullmatch(r"([vsa])\[?(\d+)(?::(\d+)\])?(\.[lh])?", word):
            first = int(match[2])
            if first in FIELD_OF:
                found.append((FIELD_OF[first], match[1], int(match[3] or first) - first + 1, bool(match[4])))
        elif word in ("vcc", "vcc_lo"):
            found.append(("vcc", "s", 2 if word == "vcc" else 1, False))
        elif word in (hex(LITERAL), hex(LITERAL & 0xFFFF)):
            found.append(("literal", "c", 1, False))
    return found


def detail(answer: str) -> tuple[bool, int, int]:
    found = registers(answer)
    return bool(answer), len(found), sum(half for *_, half in found)


def roles(encoding: str, mnemonic: str, found: list[str]) -> list[str]:
    """The role of each field that was found, in order."""
    if encoding in ("smem", "mubuf", "mtbuf") and re.search("load|memtime|memrealtime", mnemonic):
        return ["vdst" if field == "data" else field for field in found]
    if not encoding.startswith("vop"):
        return ["src0" if field == "literal" else field for field in found]
    results = found[: found.index("src0")] if "src0" in found else found
    names = ["sdst" if field == "vcc" or mnemonic.startswith("v_cmp") else field for field in results]
    return names + [f"src{index}" for index in range(len(found) - len(results))]


def constant_type(mnemonic: str, answer: str) -> str:
    found = next((TYPES[int(value)] for value in re.findall(r"Imm:(\d+)", answer) if int(value) in TYPES), "")
    if found and (wmma := re.match("v_wmma_(b?f16)?", mnemonic)):  # LLVM sizes these by the whole matrix
        return wmma[1] or "b32"
    if found == "b64" and "f64" in mnemonic:
        return "f64"
    if found == "b64" and SIGNED_64.search(mnemonic):
        return "i64"
    if found == "f16" and "1.0" not in split(answer)[1] and "_pk_" not in mnemonic:
        return "i16"
    return "mix" if found and re.match("v_(fma|mad)_mix", mnemonic) else found


def variations(best: Probe) -> dict[str, Probe]:
    """A probe with 1.0 for each source in turn, and with each extension word."""
    return {source: best | {source: ONE} for source in SOURCES} | {
        "sdwa": best | {"src0": 0xF9, "next": 0x06060620 if best.get("src1") else 0x00060620},
        "dpp": best | {"src0": 0xFA, "next": 0xFF015120},
        "dpp8": best | {"src0": 0xE9, "next": 0x20},
    }


def row(form: Format, answers: list[str], best: str, wave64: str, varied: dict[str, str]) -> Iterator[str]:
    """The words of one opcode's row, after its number."""
    mnemonic, words = split(best)
    mnemonic = re.sub("_e(32|64)$", "", mnemonic)
    yield mnemonic
    if form.name in formats.GRAPHICS:
        return
    operands = registers(best)
    names = roles(form.name, mnemonic, [field for field, *_ in operands])
    kinds = {(field, kind) for answer in answers for field, kind, *_ in registers(answer)}
    widths = [width for _, _, width, _ in registers(wave64 or best)]
    for role, (field, _, width, half), width64 in zip(names, operands, widths, strict=True):
        constant = constant_type(mnemonic, varied.get(field, ""))
        accepts = "".join(kind for kind in "vasc" if (field, kind) in kinds) + ("c" if constant else "")
        if accepts == "vs":  # a lane mask, which LLVM's disassembler does not check
            accepts, constant = "sc", "b64"
        size = "h" if half else str(width) if width == width64 else f"{width}/{width64}"
        yield f"{role}{'' if role == field else '@' + field}:{accepts}:{size}:{constant}".rstrip(":")
    yield from (f"+{name}" for name in ("sdwa", "dpp", "dpp8") if re.search("_sdwa|_dpp", varied[name]))
    flags = {
        "pair": "offset1:1" in words,
        "atomic": "atomic" in mnemonic,
        "swap": "cmpswap" in mnemonic,
        "matrix": bool(re.match("v_s?mfma", mnemonic)),
        "number": "simm16" in form.fields and bool(NUMBERS.match(mnemonic)),
        "selector": mnemonic.startswith(("s_sendmsg_rtn", "s_set_gpr_idx_on", "ds_swizzle", "s_atc_probe")),
    }
    yield from (f"+{flag}" for flag, present in flags.items() if present)


def table(family: str, form: Format, segment: int) -> Iterator[str]:
    def ask(groups: list[list[Probe]], wave_size: int = 32 if family in RDNA else 64) -> list[list[str]]:
        answers = iter(disassemble(family, wave_size, [encode(form, probe) for group in groups for probe in group]))
        return [[next(answers) for _ in group] for group in groups]

    count = form.fields["op"][1] + 1 if form.fields else 1
    opcodes = [
        {"op": op, "op_high": op // count, "segment": segment}
        for op in range(2 * count if "op_high" in form.fields else count)
        if tables.format_of(family, int.from_bytes(encode(form, {"op": op})[:4], "little")) is form
    ]
    tried = [[probe | opcode for probe in probes(form, family)] for opcode in opcodes]
    known = [(group, answers) for group, answers in zip(tried, ask(tried), strict=True) if any(answers)]
    bests = [max(zip(group, answers, strict=True), key=lambda pair: detail(pair[1])) for group, answers in known]
    wide = ask([[probe] for probe, _ in bests], 64)
    varied = ask([list(variations(probe).values()) for probe, _ in bests])
    encoding = formats.SEGMENTS[segment] if form.name == "flat" else form.name
    for (_, answers), (probe, best), (wave64,), texts in zip(known, bests, wide, varied, strict=True):
        words = row(form, answers, best, wave64, dict(zip(variations(probe), texts, strict=True)))
        yield f"{encoding} {probe['op']} {' '.join(words)}\n"


if __name__ == "__main__":
    for name, forms in formats.FORMATS.items():
        parts = [(form, segment) for form in forms for segment in range(3 if form.name == "flat" else 1)]
        lines = [line for form, segment in parts for line in table(name, form, segment)]
        Path(tables.DIRECTORY, f"{name}.txt").write_text("".join(lines))
