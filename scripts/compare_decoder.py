"""Compare the decoder with LLVM on every instruction of some code objects, and check that each has a meaning.

Usage: compare_decoder.py FOLDER..., each named for a target, with -w64 for wave64 where that is not the default.
LLVM's disassembler must print what we do. Where there is none, its assembler must turn our text into the same bytes.
"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from wavepool_server.isa import registry, targets
from wavepool_server.isa.decoding.decoder import decode
from wavepool_server.isa.decoding.text import disassemble
from wavepool_server.isa.instruction import Instruction
from wavepool_server.isa.targets import Target
from wavepool_server.loader import code_object

WITHOUT_DISASSEMBLER = "gcn2"
Sample = tuple[bytes, str]  # an instruction, as bytes and as LLVM's text


def disassembled(target: Target, wave_size: int, files: list[Path]) -> Iterator[Sample]:
    halves = ",+real-true16" * ("sdwa" not in target.architecture.extension_words)
    command = ["llvm-objdump-22", "-d", f"--mattr=+wavefrontsize{wave_size}{halves}", *map(str, files)]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    for text, words in set(re.findall(r"^\t(\S.*?) *// [0-9A-F]+:((?: [0-9A-F]{8})+)", listing, re.MULTILINE)):
        yield b"".join(int(word, 16).to_bytes(4, "little") for word in words.split()), text


def functions(file: Path) -> Iterator[memoryview]:
    parsed = code_object.parse(file.read_bytes())
    code = next(segment for segment in parsed.segments if segment.executable)
    for symbol in parsed.symbols.values():
        if symbol.is_function:
            yield code.data[symbol.address - code.address :][: symbol.size]


def reassembled(target: Target, wave_size: int, files: list[Path]) -> Iterator[Sample]:
    found = {}
    for code in (code for file in files for code in functions(file)):
        offset = 0
        while offset < len(code):
            instruction = decode(target, wave_size, code, offset)
            found[bytes(code[offset : offset + instruction.size])] = with_literal(instruction, code[offset:])
            offset += instruction.size
    command = ["llvm-mc-22", "-triple=amdgcn", f"-mcpu={target.name}", "-show-encoding"]
    listing = subprocess.run(command, input="\n".join(found.values()), stdout=subprocess.PIPE, text=True, check=True)
    for (original, text), again in zip(found.items(), re.findall(r"encoding: \[(.*)\]", listing.stdout), strict=True):
        same = bytes(int(byte, 16) for byte in again.split(",")) == original
        yield original, text if same else f"something else: it assembles that as {again}"


def with_literal(instruction: Instruction, code: memoryview) -> str:
    """The linker leaves literals that could have been inline constants, and decoded ones do not say which they were."""
    text = disassemble(instruction)
    if instruction.size == 8 and instruction.shape.encoding == "sop2":
        return re.sub(", (0|-1)$", f", lit({int.from_bytes(code[4:8], 'little'):#x})", text)
    return text


def differences(folder: Path) -> Iterator[str]:
    name, _, wide = folder.name.partition("-w")
    target = targets.target(name)
    wave_size, files = int(wide or target.wave_size), sorted(folder.glob("*.hsaco"))
    samples = list((reassembled if target.family == WITHOUT_DISASSEMBLER else disassembled)(target, wave_size, files))
    print(f"{folder.name}: {len(samples)} distinct instructions")
    if not samples:
        yield "no instructions"
    for code, expected in samples:
        instruction = decode(target, wave_size, code)
        text = disassemble(instruction)
        if text != expected.replace("lit(0xffffffff)", "-1").replace("lit(0x0)", "0") or instruction.size != len(code):
            yield f"{code.hex()} is {text}, but for LLVM {expected}"
        if not registry.implemented(target, instruction.shape):
            yield f"{text} has no meaning"


if __name__ == "__main__":
    found = [f"{folder}: {each}" for folder in sys.argv[1:] for each in differences(Path(folder))]
    sys.exit("\n".join(found) or None)
