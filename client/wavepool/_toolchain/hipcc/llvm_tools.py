"""The uses of ROCm's LLVM programs by which a build takes hipcc's steps itself. Run as `-m MODULE NAME ARGS`."""

import argparse
import subprocess
import sys
from pathlib import Path

from wavepool._toolchain.hipcc import bundle
from wavepool._toolchain.tools import Tools


def _assemble(parser: argparse.ArgumentParser, words: list[str]) -> int:
    parser.add_argument("-triple", "--triple", required=True)
    parser.add_argument("-mcpu", "--mcpu")
    parser.add_argument("-filetype", "--filetype", choices=["obj"], required=True)
    parser.add_argument("-o", required=True)
    parser.add_argument("input")
    given = parser.parse_args(words)
    chip = [f"-mcpu={given.mcpu}"] if given.mcpu else []
    return _clang(f"--target={given.triple}", *chip, "-c", "-x", "assembler", given.input, "-o", given.o)


def _disassemble(parser: argparse.ArgumentParser, words: list[str]) -> int:
    parser.add_argument("-o")
    parser.add_argument("input", type=Path)
    given = parser.parse_args(words)
    unchanged = ["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes", "--target=amdgcn-amd-amdhsa", "-nogpulib"]
    return _clang(*unchanged, "-x", "ir", str(given.input), "-o", given.o or str(given.input.with_suffix(".ll")))


def _bundle(parser: argparse.ArgumentParser, words: list[str]) -> int:
    parser.add_argument("-type", "--type", choices=["o", "bc"], required=True)
    parser.add_argument("-bundle-align", "--bundle-align", type=int, choices=[bundle.ALIGNMENT])
    parser.add_argument("-targets", "--targets", required=True)
    parser.add_argument("-input", "--input", type=Path, action="append", required=True)
    parser.add_argument("-output", "--output", type=Path, required=True)
    given = parser.parse_args(words)
    if len(names := given.targets.split(",")) != len(given.input):
        parser.error("give one -input for each of the -targets")
    given.output.write_bytes(
        bundle.join({name: path.read_bytes() for name, path in zip(names, given.input, strict=True)})
    )
    return 0


def _clang(*arguments: str) -> int:
    return subprocess.run([*Tools.find().clang, "-Qunused-arguments", *arguments]).returncode


PROGRAMS = {"llvm-mc": _assemble, "llvm-dis": _disassemble, "clang-offload-bundler": _bundle}

if __name__ == "__main__":
    name, *rest = sys.argv[1:]
    try:
        sys.exit(PROGRAMS[name](argparse.ArgumentParser(name), rest))
    except OSError as error:
        sys.exit(f"{name}: {error}")
