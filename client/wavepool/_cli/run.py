"""`wavepool run`."""

import math
import os
import re
import shlex
import signal
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import click

import wavepool
from wavepool._cli import exec as exec_
from wavepool._cli.options import gathering, session_options
from wavepool._options import DEFAULT_TARGET, Options
from wavepool._terminal import escape_controls
from wavepool._toolchain import LANGUAGES, bounds, build
from wavepool._toolchain.hipcc import driver, programs

if TYPE_CHECKING:
    from wavepool import Agent, Kernel, Module, Session

_DEFAULT_WORKGROUP = 256
Sizes = tuple[int, ...]


def _sizes(context: click.Context, option: click.Parameter, text: str | None) -> Sizes | None:
    if text is None:
        return None
    if not re.fullmatch(r"[1-9]\d{0,9}([,x][1-9]\d{0,9}){0,2}", text):
        raise click.BadParameter(f"{text!r} is not one to three positive numbers, such as 1024 or 64,64")
    return tuple(int(size) for size in re.split("[,x]", text))


@click.command("run")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="[-- ARGS...]")
@click.option(
    "--target", envvar="WAVEPOOL_TARGET", help=f"The GPU. By default a code object's own, or {DEFAULT_TARGET}."
)
@click.option("--grid", callback=_sizes, metavar="N[,N[,N]]", help="Work-items in all. By default one workgroup.")
@click.option("--workgroup", callback=_sizes, metavar="N[,N[,N]]", help="Work-items in a workgroup.")
@click.option("--kernel", "name", metavar="NAME", help="The kernel to launch, if there are several.")
@click.option(
    "--arg",
    "values",
    multiple=True,
    metavar="VALUE",
    help="The kernel's next argument: 7, 2.5, float32:2, null, FILE.npy (saved back if the kernel changes it), "
    "in:FILE.npy (never saved) or out:TYPE:SHAPE:FILE.npy (starts as zeros).",
)
@click.option("--dynamic-lds", type=click.IntRange(0), default=0, metavar="BYTES", help="LDS for `extern __shared__`.")
@click.option("--cflags", default="", metavar="FLAGS", help="Flags for clang, as in --cflags '-O0 -DN=4'.")
@click.option("-g", is_flag=True, hidden=True, expose_value=False)  # accepted out of habit: lines are always built
@click.option("--timeout", type=click.FloatRange(0), metavar="SECONDS", help="Fail if the device takes longer.")
@session_options
def command(
    file: Path,
    words: tuple[str, ...],
    target: str | None,
    grid: Sizes | None,
    workgroup: Sizes | None,
    name: str | None,
    values: tuple[str, ...],
    dynamic_lds: int,
    cflags: str,
    timeout: float | None,
    url: str | None,
    **options: Unpack[Options],
) -> None:
    """Run FILE's `main`, or one of its kernels, and exit with its status. ARGS go to `main`.

    FILE is source (.hip, .cu, .c, .cpp, .s) or a code object. A HIP program's `main` runs on the host, as under `exec`,
    and any other on the device. Stdout carries only what FILE prints.
    """
    try:
        flags = ["-gline-tables-only", *shlex.split(cflags)]
    except ValueError as error:
        raise click.BadParameter(str(error), param_hint="--cflags") from None
    flags += [bounds.FLAG] * bounds.is_wanted(options["check"])
    if not (name or grid or workgroup or values) and programs.has_host_main(file):
        flags += [f"--offload-arch={target}"] if target else []
        _run_program(file, flags, words, timeout, {"target": target, "url": url, **options})
        return
    with ThreadPoolExecutor(1) as pool, gathering(options) as reports:
        # The compiler works while the server starts.
        is_source = file.suffix.lower() in LANGUAGES
        building = pool.submit(build, file, target or DEFAULT_TARGET, flags) if is_source else None
        with wavepool.connect(url, **(options | {"reports": reports})) as session:
            if building:
                gpu = session.agent(target or DEFAULT_TARGET)
                code, warnings, _ = building.result()
                click.echo(escape_controls(warnings), err=True, nl=False)
            else:
                code = file.read_bytes()
                gpu = session.agent(target or _target_of(code, session))
            try:
                # LLVM's GPU libc runs the constructors itself, in _begin.
                module = gpu.load(code if building else file, init=bool(name) or b"_begin.kd\0" not in code)
                kernel = _choose(module, name, file)
                launch = _Launch(kernel, grid, workgroup, dynamic_lds, timeout)
                if kernel.name == "_start" and not values:
                    status = _run_main(gpu, launch, [str(file), *words])
                elif words:
                    raise click.UsageError("ARGS are for a program's main; give a kernel its arguments with --arg")
                else:
                    status = _run_kernel(gpu, launch, values)
            except wavepool.DeviceExit as ending:
                status = ending.status
    raise SystemExit(status % 256 or int(bool(reports.results)))


def _run_program(
    file: Path, flags: list[str], words: tuple[str, ...], timeout: float | None, options: dict[str, object]
) -> None:
    from wavepool._runtimes.hip import library

    def expire() -> None:
        click.echo(f"wavepool: Timeout: the program was still running after {timeout:g} s", err=True)
        os.kill(os.getpid(), signal.SIGTERM)  # which exec hands on to it

    try:
        with programs.built(file, flags, library.folder()) as program:
            if timeout is not None:
                timer = threading.Timer(timeout, expire)
                timer.daemon = True
                timer.start()
            click.get_current_context().invoke(exec_.command, words=(str(program), *words), **options)
    except driver.StepFailed as failure:
        raise SystemExit(failure.status) from None


def _target_of(code: bytes, session: "Session") -> str:
    named = {name.decode() for name in re.findall(rb"amdgcn-amd-amdhsa--(gfx\w+(?:-\d)?(?:-generic)?)", code)}
    return next((agent.target for agent in session.agents() if agent.target in named), DEFAULT_TARGET)


def _choose(module: "Module", name: str | None, file: Path) -> "Kernel":
    if name is None and "_start" in module.kernels:
        name = "_start"
    if name is None and len(module.kernels) != 1:
        listing = ", ".join(module.kernel(each).demangled for each in module.kernels)
        problem = f"several kernels; pick one with --kernel: {listing}" if listing else "neither a main nor a kernel"
        raise wavepool.InvalidArgument(f"{file} has {problem}")
    return module.kernel(name or module.kernels[0])


class _Launch:
    def __init__(
        self, kernel: "Kernel", grid: Sizes | None, workgroup: Sizes | None, dynamic_lds: int, timeout: float | None
    ) -> None:
        self.kernel, self.dynamic_lds, self.timeout = kernel, dynamic_lds, timeout
        self.grid = grid or workgroup or kernel.required_workgroup or (1,)
        self.workgroup = workgroup or kernel.required_workgroup or self._fit_workgroup()

    def __call__(self, arguments: Sequence[object]) -> None:
        kernel = self.kernel
        # A single wave can afford all the stack there is, which recursive programs are glad of.
        roomy = kernel.dynamic_stack and math.prod(self.grid) <= kernel.wave_size
        stack = max(0, kernel.agent.max_scratch_bytes - kernel.scratch_bytes) if roomy else None
        kernel.launch(self.grid, self.workgroup, arguments, dynamic_lds=self.dynamic_lds, stack=stack).wait(
            self.timeout
        )

    def _fit_workgroup(self) -> Sizes:
        room, sizes = min(_DEFAULT_WORKGROUP, self.kernel.max_workgroup_size), []
        for size in self.grid:
            sizes.append(min(size, room))
            room //= sizes[-1]
        return tuple(sizes)


def _run_main(gpu: "Agent", launch: _Launch, words: list[str]) -> int:
    import numpy as np

    strings = [os.fsencode(word) + b"\0" for word in words]
    text = gpu.array(np.frombuffer(b"".join(strings), np.uint8), name="the strings of argv")
    starts = np.cumsum([0, *map(len, strings[:-1])]) + text.address
    argv = gpu.array(np.array([*starts, 0], np.uint64), name="argv")
    arguments = [len(words), argv, gpu.zeros(1, np.uint64, name="envp")]
    status = gpu.zeros(1, np.int32)
    module = launch.kernel.module
    if "_begin" in module.kernels:
        module.kernel("_begin").launch(1, 1, arguments).wait(launch.timeout)
    launch([*arguments, status])
    result = int(status.numpy()[0])
    if "_end" in module.kernels:
        end = module.kernel("_end")
        end.launch(1, 1, [result][: len(end.arguments)]).wait(launch.timeout)  # before LLVM 22 it takes the status
    return result


def _run_kernel(gpu: "Agent", launch: _Launch, texts: tuple[str, ...]) -> int:
    from wavepool._cli.kernel_arguments import ArrayFile, parse_all

    values = parse_all(texts)
    files = {id(value): value for value in values if isinstance(value, ArrayFile)}
    arrays = {key: gpu.array(file.values, name=str(file.path)) for key, file in files.items()}
    launch([arrays.get(id(value), value) for value in values])
    for key, file in files.items():
        if file.mode != "in" and file.save(arrays[key].numpy()):
            click.echo(escape_controls(f"wavepool: wrote {file.path}"), err=True)
    return 0
