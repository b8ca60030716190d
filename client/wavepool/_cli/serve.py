"""`wavepool serve`"""

import os
import sys

import click

from wavepool_server import settings

_METAVARS = {settings.size: "SIZE", settings.duration: "TIME", settings.count: "N", settings.path: "PATH"}


def _option(name: str) -> click.Option:
    about = settings.FIELDS[name].metadata
    default = f"  [default: {about['default']}]" if isinstance(about["default"], str) else ""
    flag, summary = settings.flag(name), about["summary"] + default
    if about["parse"] is settings.switch:
        return click.Option([f"{flag}/--no-{flag[2:]}"], default=None, help=summary)
    return click.Option([flag], metavar=_METAVARS.get(about["parse"], "TEXT"), help=summary)


@click.command(
    params=[
        click.Option(["--config"], metavar="PATH", help="Read settings from this TOML file."),
        *map(_option, sorted(settings.FIELDS, key=settings.LIMITS.__contains__)),
    ]
)
def command(**flags: object) -> None:
    """Run the server.

    Prints `listening on HOST:PORT` when ready, and logs JSON to stderr. SIGTERM drains it, and SIGINT stops it.

    Each option has a variable, such as WAVEPOOL_SESSION_MEMORY, and a key in the file, such as session_memory. A flag
    wins over a variable, and a variable over the file.
    """
    if sys.platform != "linux":
        raise click.ClickException("the server needs Linux")
    from wavepool_server.gateway import start

    try:
        start.shared(settings.load(flags, os.environ))
    except settings.SettingsError as error:
        raise click.ClickException(str(error)) from None
