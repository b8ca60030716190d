"""`wavepool status`"""

import json
import os

import click
import grpc
from rich.console import Console
from rich.filesize import decimal
from rich.table import Table
from rich.text import Text

from wavepool._terminal import escape_controls
from wavepool._wire import channel as _channel
from wavepool.v1 import status_pb2, status_pb2_grpc

_TIMEOUT_SECONDS = 10


@click.command()
@click.option("--url", help="The server.  [default: $WAVEPOOL_URL]")
@click.option("--token", help="Its token.  [default: $WAVEPOOL_TOKEN]")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def command(url: str | None, token: str | None, as_json: bool) -> None:
    """Show a server's sessions and load. A token sees only its own sessions, unless it is an admin's."""
    url = url or os.environ.get("WAVEPOOL_URL")
    if not url:
        raise click.UsageError("name a server with --url or WAVEPOOL_URL")
    route = _channel.find_route(url, token)
    with route.open() as channel:
        try:
            ask = status_pb2_grpc.StatusServiceStub(channel).Status
            status = ask(status_pb2.StatusRequest(), metadata=route.metadata, timeout=_TIMEOUT_SECONDS)
        except grpc.RpcError as error:
            raise _channel.translate(error, url) from None
    if as_json:
        click.echo(json.dumps(_fields(status) | {"sessions": [_fields(each) for each in status.sessions]}, indent=2))
    else:
        _show(status)


def _fields(message: status_pb2.StatusResponse | status_pb2.SessionStatus) -> dict[str, object]:
    return {field.name: getattr(message, field.name) for field in message.DESCRIPTOR.fields}


def _show(status: status_pb2.StatusResponse) -> None:
    click.echo(
        f"wavepool {escape_controls(status.version)}, {'draining' if status.draining else 'serving'}, "
        f"up {status.uptime_seconds:.0f} s\n"
        f"{status.open_sessions} of {status.max_sessions} sessions open, {status.waiting_sessions} waiting; "
        f"load {status.load:.2f} of {status.cores} cores"
    )
    if not status.sessions:
        return
    table = Table("session", "token", "state", "age", "CPU", "memory", "queues", "dispatches", "faults", box=None)
    for each in status.sessions:
        state = "waiting" if each.waiting else "idle" if each.idle_seconds > 1 else "active"
        usage = (f"{each.age_seconds:.0f} s", f"{each.cpu_seconds:.1f} s", decimal(each.memory_bytes))
        cells = (each.id, each.token, state, *usage, each.queues, each.dispatches, each.faults)
        table.add_row(*(Text(escape_controls(str(cell))) for cell in cells))
    console = Console()
    Console(width=max(console.width, 120 if console.is_terminal else 240)).print(table)
