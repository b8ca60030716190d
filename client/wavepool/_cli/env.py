"""`wavepool env`."""

import shlex

import click

from wavepool._runtimes.hip.library import folder as runtime_folder
from wavepool._toolchain.hipcc import sdk


@click.command("env")
def command() -> None:
    """Print the shell variables with which Make and CMake find wavepool's hipcc and HIP runtime.

    \b
      eval "$(wavepool env)"
    """
    for name, value in sdk.variables(sdk.install(runtime_folder())).items():
        click.echo(f"export {name}={shlex.quote(value)}")
