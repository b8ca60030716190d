"""`wavepool debug`."""

import contextlib
from collections.abc import Sequence

import click

from wavepool._cli import exec, run
from wavepool.errors import InvalidArgument


def arguments_of(words: Sequence[str]) -> list[str]:
    """Those of the `wavepool` command that runs the program: `exec` if nothing but options precede `--`, or `run`."""
    words = list(words)
    end = words.index("--") if "--" in words else len(words)
    with contextlib.suppress(click.UsageError):
        if words[end + 1 :] and exec.command.make_context("exec", [*words[:end], "--", ""]).params["words"] == ("",):
            return ["exec", *words]
    try:
        flags = run.command.make_context("run", list(words)).params["cflags"]
    except click.UsageError as error:
        raise InvalidArgument(error.format_message()) from None
    return ["run", *words[:end], f"--cflags=-g -O0 {flags}", *words[end:]]


class _Command(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Keeps `--`, which click would drop."""
        end = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:end])
        ctx.params["words"] += tuple(args[end:])
        return rest


@click.command("debug", cls=_Command, context_settings={"ignore_unknown_options": True})
@click.argument(
    "words", nargs=-1, type=click.UNPROCESSED, metavar="FILE [RUN'S OPTIONS] | [EXEC'S OPTIONS] -- COMMAND..."
)
@click.option("--ex", "-ex", "commands", multiple=True, metavar="COMMAND", help="A command to carry out first.")
@click.option("--batch", is_flag=True, help="Exit after those, with status 1 if one of them failed.")
def command(words: tuple[str, ...], commands: tuple[str, ...], batch: bool) -> None:
    """Debug FILE, as `run` would run it, or COMMAND, as `exec` would, at a prompt with gdb's commands.

    Source is built with -g -O0, unless --cflags says otherwise.
    """
    from wavepool._debug.prompt import ProgramPrompt

    prompt = ProgramPrompt(arguments_of(words))
    with contextlib.closing(prompt.inferior):
        if prompt.execute_all(commands) and not batch:
            click.echo('Type "break LINE" and "run", or "start". "help" lists the commands.', err=True)
            prompt.loop()
    raise SystemExit(int(batch and prompt.failed))
