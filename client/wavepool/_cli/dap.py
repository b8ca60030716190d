"""`wavepool dap`."""

import sys

import click

from wavepool._cli.debug import arguments_of


@click.command("dap")
def command() -> None:
    """Speak the Debug Adapter Protocol on stdin and stdout, for an editor."""
    from wavepool._debug.adapter import Adapter

    # A reader of its own: Python cannot exit in good order while a thread is reading sys.stdin.
    requests = open(sys.stdin.fileno(), "rb", closefd=False)  # noqa: SIM115
    Adapter(sys.stdout.buffer, arguments_of).serve(requests)
