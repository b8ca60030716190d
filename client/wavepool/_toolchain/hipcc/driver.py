"""The steps of a HIP build: a device pass for each target, a bundle of their code, the host pass, and the link."""

import dataclasses
import hashlib
import mmap
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from wavepool._toolchain.hipcc import bundle
from wavepool._toolchain.hipcc.arguments import Arguments, Goal, Source
from wavepool._toolchain.host import Host, hide_other_hip_headers
from wavepool._toolchain.tools import HOSTED_HIP, INCLUDE, Tools, target_flags
from wavepool.errors import CompileError

# What the host half of a -fgpu-rdc object leaves for the link to define.
_FATBIN_SYMBOL = re.compile(rb"__hip_(?:fatbin|gpubin_handle)(?:_[0-9a-f]+)?(?=\0)")
# How ROCm 6.2 spells them for a unit with no id, and so how a build that bundles its own code may define them.
_SUFFIXED_SYMBOLS = ("__hip_fatbin_", "__hip_gpubin_handle_")
_CXX_SYMBOL = re.compile(rb"_Z\w{0,6}(?:St|10__cxxabi)|_Z[nd][wal]|__cxa_(?!atexit)|__gxx_personality|_Unwind_")
_HOST_STEPS = {Goal.PREPROCESS: "-E", Goal.CHECK: "-fsyntax-only", Goal.ASSEMBLY: "-S"}


class StepFailed(Exception):
    """A tool failed, and has said why."""

    def __init__(self, status: int) -> None:
        super().__init__(status)
        self.status = status


def build(arguments: Arguments, runtime: Callable[[], Path], *, list_inputs: bool = False) -> set[Path]:
    """Do as hipcc would. `runtime` gives the folder of libamdhip64. Returns the files read, if asked to list them."""
    _check(arguments)
    with tempfile.TemporaryDirectory(prefix="wavepool-hipcc-") as folder:
        job = _Build(arguments, Path(folder), list_inputs)
        if not arguments.host:
            for source in arguments.sources:
                job.device_only(source)
        elif arguments.goal < Goal.ARCHIVE:
            for source in arguments.sources:
                job.compile(source, _output(arguments, source))
        elif arguments.goal is Goal.ARCHIVE:
            job.archive()
        else:
            job.link(runtime())
        read = {path for listing in Path(folder).glob("*.headers") for path in _prerequisites(listing)}
        linked = job.files([each for each in arguments.inputs if isinstance(each, str)])
        return read | {path.absolute() for path in linked}


def _check(arguments: Arguments) -> None:
    separate = arguments.goal < Goal.ARCHIVE or not arguments.host
    if not (arguments.sources if separate else arguments.inputs):
        raise CompileError("no input files")
    if separate and arguments.output and len(arguments.sources) > 1:
        raise CompileError("-o names one file, and there would be an output for each source")
    for source in arguments.sources:
        if str(source.path) != "-" and not source.path.is_file():
            raise CompileError(f"no such file: {source.path}")
        if arguments.output and Path(arguments.output).resolve() == source.path.resolve():
            raise CompileError(f"the output would overwrite {source.path}")


def _output(arguments: Arguments, source: Source) -> str:
    if arguments.output or arguments.goal <= Goal.CHECK:
        return arguments.output or "-"
    return source.path.stem + (".s" if arguments.goal is Goal.ASSEMBLY else ".o")


def _prerequisites(listing: Path) -> Iterator[Path]:
    """Read a rule as clang writes it for make."""
    text = os.fsdecode(listing.read_bytes()).replace("\\\n", " ").partition(": ")[2]
    for word in re.findall(r"(?:\\ |\S)+", text):
        yield Path(re.sub(r"\\([ #])|\$(\$)", r"\1\2", word)).absolute()


class _Build:
    def __init__(self, arguments: Arguments, folder: Path, list_inputs: bool) -> None:
        self.arguments, self.folder, self.list_inputs = arguments, folder, list_inputs
        self.tools = Tools.find()
        self.host = Host.find(self.tools)
        searched = arguments.values("-I", "-isystem", "-idirafter")
        self.hiding = hide_other_hip_headers(searched, folder / "overlay.json")
        if "-fopenmp" in arguments.flags and (serial := self.host.serial_openmp(arguments.values("-L"))):
            print("hipcc: warning: there is no libomp, so the host's OpenMP runs on one thread", file=sys.stderr)
            self.arguments = dataclasses.replace(arguments, flags=[*arguments.flags, *serial])
        self.standard_input: bytes | None = None
        if any(str(source.path) == "-" for source in arguments.sources):
            self.standard_input = sys.stdin.buffer.read()  # Every pass reads it.

    def compile(self, source: Source, output: str) -> None:
        """Make a host object with the device code inside, or stop at an earlier step."""
        arguments = self.arguments
        step = [_HOST_STEPS.get(arguments.goal, "-c"), *self._dependency_flags(source)]
        if source.language == "hip":
            step += ["--offload-host-only", f"--offload-arch={arguments.targets[0]}"]
            step += target_flags(arguments.targets[0], arguments.flags)
        if source.language == "hip" and arguments.device and arguments.goal is not Goal.PREPROCESS:
            images = self._for_each_target(lambda target: self._device_image(source, target))
            packed = self._temporary(".hipfb")
            packed.write_bytes(bundle.pack(bundle.RELOCATABLE if arguments.relocatable else bundle.LINKED, images))
            if arguments.relocatable:
                step += ["-Xclang", f"-fembed-offload-object={packed}"]
            embedded = os.devnull if arguments.relocatable else str(packed)  # The device link makes the real one.
            step += ["-Xclang", "-fcuda-include-gpubinary", "-Xclang", embedded]
        self._clang(source, step, output)

    def device_only(self, source: Source) -> None:
        arguments, goal = self.arguments, self.arguments.goal
        bitcode = "-emit-llvm" in arguments.flags
        if goal > Goal.ASSEMBLY and not bitcode:
            images = self._for_each_target(lambda target: self._device_image(source, target))
        else:
            step = [_HOST_STEPS.get(goal, "-c")]
            images = self._for_each_target(lambda target: self._device_pass(source, target, step).read_bytes())
        if goal is Goal.CHECK:
            return
        if arguments.bundle or (arguments.bundle is None and goal > Goal.ASSEMBLY and not bitcode):
            packed = bundle.pack(bundle.RELOCATABLE if arguments.relocatable else bundle.LINKED, images)
            _write(arguments.output or f"{source.path.name}-hip-amdgcn-amd-amdhsa.hipfb", packed)
            return
        if arguments.output and len(images) > 1:
            raise CompileError("-o names one file, and there would be an output for each target")
        suffix = (".ll" if bitcode else ".s") if goal is Goal.ASSEMBLY else ".bc" if bitcode else ".out"
        for target, image in images.items():
            default = "-" if goal is Goal.PREPROCESS else _device_name(source, target, suffix)
            _write(arguments.output or default, image)

    def archive(self) -> None:
        output = Path(self.arguments.output or "a.out")
        inputs = self._objects()
        members = [word for word in [*inputs, *self._device_link(inputs)] if not word.startswith("-")]
        if output.is_file():  # or its old members would stay
            output.unlink()
        self._run([*self.tools.ar, "rcsD", str(output), *members])

    def link(self, runtime: Path) -> None:
        inputs = self._objects()
        if "-r" not in self.arguments.flags:
            inputs += self._device_link(inputs)
            inputs += [f"-L{runtime}", f"-Wl,-rpath,{runtime}", "-Wl,--as-needed", "-lamdhip64", "-lhiprtc", "-pthread"]
        # The bundled libc++ takes minutes to build the first time, which a program that does without it is spared.
        cxx = not self.host.bundled or any(_CXX_SYMBOL.search(path.read_bytes()) for path in self.files(inputs))
        words = [*self.arguments.flags, *inputs, "-o", self.arguments.output or "a.out"]
        self._run(self.host.link_command(words, cxx=cxx))

    def _objects(self) -> list[str]:
        """The link's inputs, with each source compiled."""
        inputs = []
        for each in self.arguments.inputs:
            if isinstance(each, Source):
                self.compile(each, compiled := str(self._temporary(f"-{each.path.stem}.o")))
            inputs.append(compiled if isinstance(each, Source) else each)
        return inputs

    def _device_image(self, source: Source, target: str) -> bytes:
        """A code object, or with -fgpu-rdc the bitcode for one."""
        if self.arguments.goal is Goal.CHECK:
            return self._device_pass(source, target, ["-fsyntax-only"]).read_bytes()
        if self.arguments.save_temporaries:
            _write(_device_name(source, target, ".s"), self._device_pass(source, target, ["-S", "-w"]).read_bytes())
        if self.arguments.relocatable:
            return self._device_pass(source, target, ["-c", "-emit-llvm"]).read_bytes()
        # With -c clang would link by itself, and it cannot start the linker inside zig.
        return self._code_object([str(self._device_pass(source, target, ["-S", "-Xclang", "-emit-obj"]))])

    def _device_pass(self, source: Source, target: str, step: list[str]) -> Path:
        output = self._temporary(".device")
        options = ["--offload-device-only", "--no-gpu-bundle-output", f"--offload-arch={target}", *step]
        options += ["-fhip-kernel-arg-name", *target_flags(target, self.arguments.flags)]
        if not any(re.match(r"-g(?!pu)", flag) for flag in self.arguments.flags):
            options.append("-gline-tables-only")  # so that a fault names its line
        if not self.arguments.host:
            options += self._dependency_flags(source)
        options += self.arguments.device_flags
        self._clang(source, [*options, "-fno-builtin-printf"], str(output))
        return output

    def _code_object(self, inputs: list[str]) -> bytes:
        output = self._temporary(".hsaco")
        flags = ["-shared", "--no-undefined", *self.arguments.device_link_flags]
        self._run([*self.tools.lld, *flags, *inputs, "-o", str(output)])
        return output.read_bytes()

    def _device_link(self, inputs: list[str]) -> list[str]:
        """Link the device halves of the -fgpu-rdc objects among the inputs. Returns more inputs for the host's link."""
        units: dict[str, dict[bytes, None]] = {}
        symbols: set[str] = set()
        aliases: list[str] = []
        for path in self.files(inputs):
            with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
                if found := list(bundle.relocatable_images(data)):
                    symbols.update(name.decode() for name in _FATBIN_SYMBOL.findall(data))
                    for target, image in found:
                        units.setdefault(target, {})[image] = None
                elif data.find(_SUFFIXED_SYMBOLS[0].encode() + b"\0") >= 0:
                    aliases = [f"-Wl,--defsym={name[:-1]}={name}" for name in _SUFFIXED_SYMBOLS]
        if not symbols:
            return aliases

        def link(target: str) -> bytes:
            files = [self._temporary(".bc") for _ in units[target]]
            for file, image in zip(files, units[target], strict=True):
                file.write_bytes(image)
            chip, *features = target.split(":")
            flags = [f"-plugin-opt=mcpu={chip}", "-plugin-opt=-amdgpu-internalize-symbols", "--lto-O3"]
            flags += [f"-plugin-opt=-mattr={feature[-1]}{feature[:-1]}" for feature in features]
            return self._code_object([*flags, *map(str, files)])

        packed, assembly, output = self._temporary(".hipfb"), self._temporary(".s"), self._temporary(".o")
        packed.write_bytes(bundle.pack(bundle.LINKED, {target: link(target) for target in units}))
        assembly.write_text(_fatbin_assembly(sorted(symbols), packed.name))
        self._run(
            [*self.tools.clang, *self.host.flags, "-w", f"-I{self.folder}", "-c", str(assembly), "-o", str(output)]
        )
        return [str(output)]

    def files(self, inputs: list[str]) -> Iterator[Path]:
        """The objects and archives that the inputs name."""
        folders = [Path(folder) for folder in self.arguments.values("-L")]
        for word in inputs:
            if word.startswith("-l"):
                names = [word[3:]] if word[2] == ":" else [f"lib{word[2:]}.so", f"lib{word[2:]}.a"]
                candidates = [folder / name for folder in folders for name in names]
            else:
                candidates = [Path(word)]
            path = next((each for each in candidates if each.is_file()), None)
            if path and ".so" not in path.suffixes and path.stat().st_size:
                yield path

    def _dependency_flags(self, source: Source) -> list[str]:
        flags = list(self.arguments.dependency_flags)
        if {"-MD", "-MMD"} & set(flags):
            # Left to itself, clang would name these after a temporary file.
            final = self.arguments.output or source.path.stem + ".o"
            if not any(flag.startswith(("-MT", "-MQ")) for flag in flags):
                flags += ["-MQ", final]
            if not any(flag.startswith("-MF") for flag in flags):
                flags += ["-MF", str(Path(final).with_suffix(".d"))]
        return flags

    def _clang(self, source: Source, step: list[str], output: str) -> None:
        flags = self.arguments.flags
        options = ["-O3", "-Qunused-arguments", "-D__HIP_PLATFORM_AMD__=1", *self.hiding, "-isystem", str(INCLUDE)]
        if source.language == "hip":
            options += ["-nogpuinc", "-nogpulib", *self._unit_id(source), *HOSTED_HIP]
            options += ["-fgpu-rdc"] * self.arguments.relocatable
            # The headers need C++14, which accepts what was written for C++11.
            flags = [re.sub(r"^(--?std=\w+\+\+)(11|0x)$", r"\g<1>14", flag) for flag in flags]
        if self.list_inputs:
            options += ["-MD", "-MF", str(self._temporary(".headers"))]
        options += [*flags, *self.host.header_flags(source.language), *step]
        self._run([*self.tools.clang, *options, "-x", source.language, str(source.path), "-o", output])

    def _unit_id(self, source: Source) -> list[str]:
        """The same in all passes over a file, which use it to agree on the names of its static symbols."""
        if not (self.arguments.host and self.arguments.device) or self.arguments.values("-fuse-cuid=", "-cuid="):
            return ["-fuse-cuid=none"]  # The passes are the user's, who may say otherwise.
        identity = [os.path.abspath(source.path), self.arguments.output or "", *self.arguments.flags]
        return ["-cuid=" + hashlib.sha256(os.fsencode("\0".join(identity))).hexdigest()[:16]]

    def _for_each_target(self, step: Callable[[str], bytes]) -> dict[str, bytes]:
        targets = self.arguments.targets
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            return dict(zip(targets, pool.map(step, targets), strict=True))

    def _temporary(self, suffix: str) -> Path:
        descriptor, name = tempfile.mkstemp(suffix, "", self.folder)
        os.close(descriptor)
        return Path(name)

    def _run(self, command: Sequence[str]) -> None:
        if self.arguments.verbose:
            # Build systems look here for a linker by its name, to learn the libraries that it is given unasked.
            shown = command[1:] if command[1:2] == ["ld.lld"] else command
            print("", shlex.join(shown), file=sys.stderr, flush=True)
        if status := subprocess.run(command, input=self.standard_input).returncode:
            raise StepFailed(status if status > 0 else 128 - status)


def _device_name(source: Source, target: str, suffix: str) -> str:
    return f"{source.path.stem}-hip-amdgcn-amd-amdhsa-{target}{suffix}"


def _write(name: str, data: bytes) -> None:
    if name == "-":
        sys.stdout.buffer.write(data)
    else:
        Path(name).write_bytes(data)


def _fatbin_assembly(symbols: list[str], packed: str) -> str:
    """Every unit's names for the bundle, and for the runtime's handle to it, are the same two addresses."""

    def labels(prefix: str) -> str:
        return "".join(f".globl {name}\n.hidden {name}\n{name}:\n" for name in symbols if name.startswith(prefix))

    return (
        f'.section .hip_fatbin,"a"\n.balign {bundle.ALIGNMENT}\n{labels("__hip_fatbin")}.incbin "{packed}"\n'
        f".bss\n.balign 8\n{labels('__hip_gpubin_handle')}.zero 8\n"
        '.section .note.GNU-stack,""\n'
    )
