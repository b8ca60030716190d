"""`wavepool token`"""

import json
from pathlib import Path

import click

from wavepool._terminal import escape_controls
from wavepool_server.gateway import tokens
from wavepool_server.settings import SettingsError

_file_option = click.option(
    "--tokens",
    "file",
    required=True,
    envvar="WAVEPOOL_TOKENS",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The server's token file.",
)


class _Group(click.Group):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except SettingsError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Group)
def command() -> None:
    """Manage a server's access tokens. A running server follows the file."""


@command.command()
@click.argument("name")
@_file_option
@click.option("--admin", is_flag=True, help="Let it see every token's sessions.")
@click.option("--limit", "limits", multiple=True, metavar="NAME=VALUE", help="Its own limit: session_memory=1GiB.")
def add(name: str, file: Path, admin: bool, limits: tuple[str, ...]) -> None:
    """Print a new token and store its hash."""
    click.echo(tokens.add(file, name, admin=admin, limits=dict(limit.partition("=")[::2] for limit in limits)))


@command.command()
@click.argument("name")
@_file_option
def revoke(name: str, file: Path) -> None:
    """Remove a token, which also ends its sessions."""
    tokens.revoke(file, name)


@command.command("list")
@_file_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_(file: Path, as_json: bool) -> None:
    """Show the tokens' names and limits."""
    found = tokens.read(file)
    if as_json:
        click.echo(json.dumps([{"name": each.name, "admin": each.admin, "limits": each.limits} for each in found]))
        return
    for token in found:
        notes = ["admin"] * token.admin + [f"{name}={value}" for name, value in token.limits.items()]
        click.echo("\t".join([escape_controls(token.name), *notes]))
