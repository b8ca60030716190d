"""The `wavepool` command. Each subcommand is the `command` of the module named after it."""

import importlib
import os
import signal
import sys

import click

from wavepool.errors import Error

# Summaries live here so that `wavepool --help` imports none of the commands.
COMMANDS = {
    "run": "Build a program or kernel and run it.",
    "exec": "Run an unmodified HSA program against the service.",
    "hipcc": "Build HIP programs, with hipcc's arguments.",
    "env": "Print the variables with which Make and CMake find hipcc.",
    "debug": "Debug a kernel or program at a prompt.",
    "dap": "Serve the Debug Adapter Protocol to an editor.",
    "cc": "Compile device code to a code object.",
    "inspect": "Show a code object's kernels and unsupported instructions.",
    "info": "List the agents on offer.",
    "serve": "Run the server.",
    "token": "Manage a server's access tokens.",
    "status": "Show a server's sessions and load.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return importlib.import_module(f"{__name__}.{cmd_name}").command if cmd_name in COMMANDS else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("wavepool: interrupted", err=True)
            ctx.exit(128 + signal.SIGINT)
        except BrokenPipeError:
            # The reader has gone, as after `| head`. Keep Python from flushing into the pipe at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            ctx.exit(141)
        except (Error, OSError) as error:
            from wavepool._terminal import escape_controls

            kind = f"{type(error).__name__}: " if isinstance(error, Error) else ""
            click.echo(escape_controls(f"wavepool: {kind}{error}"), err=True)
            ctx.exit(1)


@click.group(cls=_Commands, name="wavepool", context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="wavepool")
def main() -> None:
    """An AMD GPU on the network for people who have none."""
