"""Write the opcode tables in wavepool_server/isa/decoding/opcodes by asking LLVM's disassembler about every opcode.

Each register field of a probe holds its own number, so the printed operands show which fields an opcode uses, how wide
they are and what they accept. Where LLVM has no disassembler, its assembler is asked about the rows of other families.
Usage: derive_opcodes.py [FAMILY...], with $LLVM_MC or llvm-mc-22. isa/decoding/tables.py describes the rows.
"""

import itertools
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from wavepool_server.isa.decoding import formats, tables
from wavepool_server.isa.decoding.formats import Format
from wavepool_server.isa.families import FAMILIES, TARGETS
from wavepool_server.isa.families.traits import Target

LLVM_MC = os.environ.get("LLVM_MC", "llvm-mc-22")
MARKS = {"vdst": 16, "sdst": 24, "src0": 32, "base": 40, "src1": 48, "soffset": 56, "src2": 64, "addr": 72, "data": 80}
MARKS |= {"data1": 88, "saddr": 92, "resource": 96}
FIELD_OF = {number: field for field, number in MARKS.items()}
SOURCES = ("src0", "src1", "src2")
LITERAL, ONE = 0x12345678, 242
# An operand's type, by what 1.0 becomes in it.
TYPES = {0x3C00: "f16", 0x3C003C00: "f16", 0x3F80: "bf16", 0x3F800000: "b32", 0x3FF0000000000000: "b64"}
# Hints count too: they would otherwise make a Shape of every value.
NUMBERS = re.compile(
    "s_(c?branch|c?movk|cmpk|addk|mulk|call|subvector|nop|sleep|setprio|clause|delay_alu|waitcnt_depctr|wait_alu"
    "|.*prefetch)"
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


def disassemble(target: Target, wave_size: int, codes: list[bytes]) -> list[str]:
    """For each code its first instruction, followed by LLVM's view of the operands; empty if there is none."""
    separator = b"\xff\xff\x7f\xb0"  # s_movk_i32 exec_hi, 0xffff
    text = "".join(f"[{' '.join(map(hex, part))}]\n" for code in codes for part in (code, separator))
    halves = ",+real-true16" * any(form.name == "vopd" for form in target.architecture.formats)
    features = f"-mattr=+wavefrontsize{wave_size}{halves}"
    command = [LLVM_MC, "-triple=amdgcn", f"-mcpu={target.name}", features, "--disassemble"]
    output = subprocess.run([*command, "--show-inst"], input=text, capture_output=True, text=True).stdout
    answers = re.split(r"\ts_movk_i32 exec_hi, 0xffff.*\n(?: +;.*\n)*", output)[:-1]
    assert len(answers) == len(codes), f"{LLVM_MC} stopped early on {target.name}"
    firsts = (answer.partition("\n\t")[0].strip() for answer in answers)
    return ["" if "nvalid" in first else first for first in firsts]


def probes(form: Format, target: Target) -> Iterator[Probe]:
    """Settings of the fields, among which every opcode of the format accepts at least one."""
    choices: dict[str, tuple[int, ...]] = {name: (MARKS[name], 0) for name in form.fields if name in MARKS}
    for name in SOURCES:
        if name in form.fields and form.fields[name][1] == 0x1FF:
            choices[name] = (256 + MARKS[name], MARKS[name], 0)
    off = target.architecture.null_code or 127
    special = {
        "vop3": {"vdst": (16, 126, 0)},
        "vopd": {"vdst": (8,)},
        "smem": {"base": (20, 0), "soffset": (0,), "imm": (1, 0), "glc": (0, 1)},
        "ds": {"gds": (0, 1), "offset": (0x101, 0)},
        "flat": {"saddr": (off, 0), "glc": (1, 0), "th": (1, 0), "sve": (0, 1)},
        "mubuf": {"resource": (24, 0), "offen": (1, 0), "glc": (0, 1), "th": (0, 1), "lds": (0, 1)},
        "mtbuf": {"resource": (24,), "offen": (1,)},
        "mimg": {"dmask": (1, 3, 15), "unorm": (0, 1), "r128": (0, 1)},
        "vsample": {"dmask": (1, 15)},
        "vop3p": {"op_sel_hi": (3, 0), "op_sel_hi2": (1, 0)},
    }.get(form.name, {})
    choices |= {name: values for name, values in special.items() if name in form.fields}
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
    if encoding in ("smem", "mubuf", "mtbuf") and re.search("load|memtime|memrealtime|waveid", mnemonic):
        return ["vdst" if field == "data" else field for field in found]
    if encoding == "sop2":
        return found if "literal" not in found else ["sdst", "src0", "src1", "src2"]
    if not encoding.startswith("vop"):
        return ["src0" if field == "literal" else field for field in found]
    results = found[: found.index("src0")] if "src0" in found else found
    names = ["sdst" if field == "vcc" or mnemonic.startswith("v_cmp") else field for field in results]
    return names + [f"src{index}" for index in range(len(found) - len(results))]


def constant_type(mnemonic: str, answer: str) -> str:
    found = next((TYPES[int(value)] for value in re.findall(r"Imm:(\d+)", answer) if int(value) in TYPES), "")
    if found and (wmma := re.match("v_wmma_(b?f16)?", mnemonic)):  # LLVM sizes these by the whole matrix
        return wmma[1] or "b32"
    if found and re.fullmatch(r"s_\w+_f16", mnemonic):  # LLVM has some of these as integers
        return "f16"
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
        "blind": "atomic" in mnemonic and not any(re.search(" glc| sc0|_RETURN", answer) for answer in answers),
        "matrix": bool(re.match("v_s?mfmac?_[fi]", mnemonic)),
        "formats": mnemonic.endswith("f8f6f4"),
        "scales": "ld_scale" in mnemonic,
        "truth": "bitop3" in mnemonic,
        "number": "simm16" in form.fields and bool(NUMBERS.match(mnemonic)),
        "selector": mnemonic.startswith(
            ("s_sendmsg_rtn", "s_set_gpr_idx_on", "ds_swizzle", "s_atc_probe", "s_prefetch", "s_buffer_prefetch")
        ),
    }
    yield from (f"+{flag}" for flag, present in flags.items() if present)


def disassembled(target: Target, form: Format, segment: int) -> Iterator[str]:
    def ask(groups: list[list[Probe]], wave_size: int = target.wave_size) -> list[list[str]]:
        answers = iter(disassemble(target, wave_size, [encode(form, probe) for group in groups for probe in group]))
        return [[next(answers) for _ in group] for group in groups]

    count = form.fields["op"][1] + 1 if form.fields else 1
    opcodes = [
        {"op": op, "op_high": op // count, "segment": segment}
        for op in range(2 * count if "op_high" in form.fields else count)
        if tables.format_of(target.architecture, int.from_bytes(encode(form, {"op": op})[:4], "little")) is form
    ]
    tried = [[probe | opcode for probe in probes(form, target)] for opcode in opcodes]
    known = [(group, answers) for group, answers in zip(tried, ask(tried), strict=True) if any(answers)]
    bests = [max(zip(group, answers, strict=True), key=lambda pair: detail(pair[1])) for group, answers in known]
    wide = ask([[probe] for probe, _ in bests], 64)
    varied = ask([list(variations(probe).values()) for probe, _ in bests])
    for (_, answers), (probe, best), (wave64,), texts in zip(known, bests, wide, varied, strict=True):
        line = " ".join(row(form, answers, best, wave64, dict(zip(variations(probe), texts, strict=True))))
        yield f"{form.encodings[segment]} {probe['op']} {line}"
        if "+formats" in line:  # LLVM takes this and its prefix for one instruction
            yield f"{form.name} {probe['op'] + tables.SCALED} {line.replace('v_mfma', 'v_mfma_scale')}"


# gfx7 has no disassembler. Its instructions are those of later families, and these, each with one of like operands.
DONORS = ("gcn3", "rdna1")
ONLY_GFX7 = {
    r"v_(add|sub|subrev)_u32": r"v_\1_i32",
    r"v_(lshl|lshr|ashr)rev_([bi](32|64))": r"v_\1_\2",
    r"v_(min|max|mac|rcp|rsq)_f32": r"v_\1_legacy_f32",
    r"v_(log|rcp|rsq)_(f32|f64)": r"v_\1_clamp_\2",
    r"v_cmp(x?_[a-z]+_f(32|64))": r"v_cmps\1",
    r"v_mul_lo_u32": "v_mul_lo_i32",
}
GFX7_LANE_ACCESS = {
    "v_readlane_b32": "vdst:s:1 src0:v:1 src1:sc:1:b32",
    "v_writelane_b32": "vdst:v:1 src0:sc:1:b32 src1:sc:1:b32",
}
IMAGE_OPERANDS = [
    f"{data}, {address}, s[8:15]{sampler} dmask:{mask} unorm"
    for data, mask in (("v0", 1), ("v[0:1]", 3), ("v[0:3]", 1))
    for address in ("v4", "v[4:5]", "v[4:7]")
    for sampler in ("", ", s[16:19]")
]
INTERPOLATION_OPERANDS = ["v0, v1, attr0.x", "v0, p10, attr0.x"]


def spellings(line: str) -> Iterator[tuple[str, list[str]]]:
    """The words of a row that gfx7 might have, with assembly for it."""
    encoding, _, mnemonic, *words = line.split()
    words = [word for word in words if word[0] != "=" and word not in ("+sdwa", "+dpp", "+dpp8")]
    names = {mnemonic: words}
    for pattern, replacement in ONLY_GFX7.items():
        if match := re.fullmatch(pattern, mnemonic):
            names[match.expand(replacement)] = words
            if "rev_" in pattern and "64" in mnemonic:  # the count comes second
                names[match.expand(replacement)] = [words[0], "src0" + words[2][4:], "src1" + words[1][4:]]
    for name, its_words in names.items():
        operands = []
        for each in tables.parse(encoding, 0, " ".join([name, *its_words])).operands:
            first, width, file = MARKS.get(each.field, 0), each.width64, each.accepts[0]
            text = f"{file}{first}" if width == 1 else f"{file}[{first}:{first + width - 1}]"
            operands.append({"vcc": "vcc", "literal": hex(LITERAL)}.get(each.field, text))
        text = ", ".join(operands)
        texts = {
            "mimg": IMAGE_OPERANDS,
            "vintrp": INTERPOLATION_OPERANDS,
            "exp": ["mrt0 v0, v0, v0, v0"],
            "smem": [text, f"{text}, 0"],
            "sopk": [f"{text}, 1", f"1, {text}"],
            "sopp": ["", "1"],
            "ds": [text, f"{text} gds"],
            "flat": [text, f"{text} glc"],
            "mubuf": [text, f"{text} offen"],
            "mtbuf": [f"{text} offen"],
        }.get(encoding, ["v0, s0, 0" if name == "v_writelane_b32" else text])
        suffixes = ("_e32", "_e64", "") if encoding.startswith("vop") else ("",)
        yield " ".join([name, *its_words]), [f"{name}{suffix} {each}" for suffix in suffixes for each in texts]


def assembled(target: Target) -> Iterator[str]:
    lines = [line for family in DONORS for line in (tables.DIRECTORY / f"{family}.txt").read_text().splitlines()]
    tried = [(line.split()[0], words, text) for line in lines for words, texts in spellings(line) for text in texts]
    source = "".join(f"{text}\nprobe{number}:\n" for number, (*_, text) in enumerate(tried))
    command = [LLVM_MC, "-triple=amdgcn", f"-mcpu={target.name}", "-show-encoding"]
    answers = re.split(r"probe\d+:", subprocess.run(command, input=source, capture_output=True, text=True).stdout)
    found: dict[tuple[str, int], str] = {}
    for (donor, words, _), answer in zip(tried, answers, strict=False):
        name = words.split()[0]
        if match := re.search(rf"\t{name}(?:_e32|_e64)? .*encoding: \[(.*)\]", answer):
            bits = int.from_bytes(bytes(int(byte, 16) for byte in match[1].replace("A", "0").split(",")), "little")
            form = tables.format_of(target.architecture, bits & 0xFFFFFFFF)
            assert form
            low, mask = form.fields.get("op", (0, 0))
            if name in GFX7_LANE_ACCESS:
                words = f"{name} {GFX7_LANE_ACCESS[name]}"
            elif donor == "vop3" and form.name == "vop2" and "sdst" not in words and "src2" not in words:
                words = re.sub(r"src1:\S*", "src1:v:1", words)
            elif donor != form.name:
                continue
            found.setdefault((form.name, bits >> low & mask), words)
    order = [form.name for form in target.architecture.formats]
    for encoding, opcode in sorted(found, key=lambda key: (order.index(key[0]), key[1])):
        yield f"{encoding} {opcode} {found[encoding, opcode]}"


def lines_of(target: Target) -> list[str]:
    if target.family == "gcn2":
        return list(assembled(target))
    parts = [(form, segment) for form in target.architecture.formats for segment in range(len(form.encodings))]
    return [line for form, segment in parts for line in disassembled(target, form, segment)]


def table(family: str) -> Iterator[str]:
    chips = dict.fromkeys(target.instruction_set for target in TARGETS.values() if target.family == family)
    holders: dict[str, list[str]] = {}
    for chip in chips:
        for line in lines_of(TARGETS[chip]):
            holders.setdefault(line, []).append(f" ={chip}")
    for line, marks in holders.items():
        yield line + "".join(marks) * (len(marks) < len(chips)) + "\n"


if __name__ == "__main__":
    for family in sys.argv[1:] or reversed(FAMILIES):  # the oldest borrows from the others
        Path(tables.DIRECTORY, f"{family}.txt").write_text("".join(table(family)))
