"""`wavepool info`."""

import json

import click

import wavepool
from wavepool._terminal import escape_controls

_COLUMNS = {
    "family": "family",
    "target": "target",
    "name": "name",
    "wave_size": "wave",
    "compute_units": "compute units",
    "lds_bytes": "LDS bytes",
    "cache_line_bytes": "cache line",
    "timestamp_hz": "clock Hz",
}


@click.command("info")
@click.option("--url", help="The server. By default $WAVEPOOL_URL, or else a private one.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON list, with an object for each agent.")
def command(url: str | None, as_json: bool) -> None:
    """List the agents on offer, by family."""
    with wavepool.connect(url) as session:
        agents = [
            {field: getattr(agent.chip if field == "family" else agent, field) for field in _COLUMNS}
            for agent in session.agents()
        ]
    if as_json:
        click.echo(json.dumps(agents, indent=2))
        return
    agents.sort(key=lambda agent: agent["family"])
    rows = [list(_COLUMNS.values()), *([str(value) for value in agent.values()] for agent in agents)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo(escape_controls("  ".join(map(str.ljust, row, widths)).rstrip()))
