"""The flags that `run` and `exec` pass on to their session."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

import click

from wavepool._options import flags, split_names
from wavepool._reports.collected import Reports

_Command = TypeVar("_Command", bound=Callable[..., object])
_TYPES: dict[str, click.ParamType] = {
    "integer": click.INT,
    "text": click.STRING,
    "file": click.Path(dir_okay=False),
    "folder": click.Path(exists=True, file_okay=False),
}


def session_options(command: _Command) -> _Command:
    """Gives a command `--url` and every flag of `Options`, as keywords that `connect` takes."""
    command = click.option("--url", help="The server. By default $WAVEPOOL_URL, or else a private one.")(command)
    for name, flag in reversed(flags().items()):
        spelling = f"--{name.replace('_', '-')}"
        if flag.kind == "switch":
            option = click.option(spelling, is_flag=True, help=flag.help)
        elif flag.kind == "names":
            option = click.option(spelling, multiple=True, callback=_split, metavar=flag.metavar, help=flag.help)
        else:
            option = click.option(spelling, type=_TYPES[flag.kind], metavar=flag.metavar, help=flag.help)
        command = option(command)
    return command


@contextlib.contextmanager
def gathering(options: Mapping[str, object]) -> Iterator[Reports]:
    """For all the sessions of a command. The files are written however it ends."""
    reports = Reports(options)
    try:
        yield reports
    finally:
        reports.write()
    if count := len(reports.results):
        click.echo(f"wavepool: {count:,} finding{'s' * (count > 1)}", err=True)


def _split(context: click.Context, option: click.Parameter, groups: tuple[str, ...]) -> list[str]:
    return split_names(groups)
