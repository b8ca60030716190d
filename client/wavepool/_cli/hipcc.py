"""`wavepool hipcc`."""

import os
import shlex
import subprocess
import sys

import click

from wavepool._runtimes.hip.library import folder as runtime_folder
from wavepool._toolchain.hipcc import arguments, driver, sdk
from wavepool._toolchain.tools import Tools
from wavepool.errors import InvalidArgument

_QUESTIONS = ("-print-", "--print-", "-dumpversion", "-dumpmachine")


class _Verbatim(click.Command):
    """Leaves every argument to the driver: click would find its own options inside clang's."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        super().parse_args(ctx, ["--help"] if args in (["--help"], ["-h"]) else ["--", *args])
        return []


@click.command("hipcc", cls=_Verbatim)
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="ARGS...")
def command(words: tuple[str, ...]) -> None:
    """Build HIP programs, host and device code together. ARGS are hipcc's, and no ROCm is needed.

    \b
      wavepool hipcc app.hip -o app
      wavepool hipcc --offload-arch=gfx942 --offload-arch=gfx1100 -c kernels.hip
      wavepool hipcc --genco kernels.hip -o kernels.co
    """
    if sys.platform != "linux":
        raise InvalidArgument("hipcc builds Linux programs, so it needs Linux")
    before, after = (shlex.split(os.environ.get(f"HIPCC_{kind}_FLAGS_APPEND", "")) for kind in ("COMPILE", "LINK"))
    parsed = arguments.parse([*words, *before, *after])
    questions = [flag for flag in parsed.flags if flag == "--version" or flag.startswith(_QUESTIONS)]
    if questions or (parsed.verbose and not parsed.inputs):
        raise SystemExit(_answer(questions or ["--version"], parsed.verbose))
    try:
        driver.build(parsed, runtime_folder)
    except driver.StepFailed as failure:
        raise SystemExit(failure.status) from None


def _answer(questions: list[str], verbose: bool) -> int:
    if "--version" in questions:
        click.echo(f"HIP version: {sdk.hip_version()}")
    if verbose:  # CMake learns from this line where HIP's packages are.
        click.echo(f"Found HIP installation: {sdk.install(runtime_folder())}, version {sdk.hip_version()}", err=True)
    return subprocess.run([*Tools.find().clang, *questions]).returncode
