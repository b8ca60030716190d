"""A profile as one page with no scripts and nothing to fetch: the source, shaded by cost, beside its instructions."""

import html
from collections import defaultdict
from collections.abc import Iterator, Sequence

from wavepool._reports.profile import KernelProfile, ProfileRow
from wavepool._reports.sources import printable, source_lines

_CONTEXT = 3  # lines shown around each that ran
_STYLE = """
:root { color-scheme: light dark; font: 14px system-ui, sans-serif }
body { margin: 1.5rem } h2 { margin: 2rem 0 .3rem; overflow-wrap: anywhere } p { margin: .2rem 0 }
table { border-collapse: collapse; width: 100%; margin-top: .8rem }
th { position: sticky; top: 0; background: Canvas; text-align: left; border-bottom: 1px solid GrayText }
td, th { padding: 0 .5rem; vertical-align: top } .number { text-align: right; white-space: nowrap }
td { font: 12px/1.5 ui-monospace, monospace } .code { white-space: pre-wrap; tab-size: 4 }
.gap td { border-top: 1px dotted GrayText } summary { cursor: pointer }
"""
_HEADINGS = ("executed", "lanes", "conflict cycles", "bytes requested", "bytes moved")


def render(kernels: Sequence[KernelProfile]) -> str:
    body = [part for kernel in kernels for part in _kernel(kernel)] or ["<p>No kernel ran.</p>"]
    head = (
        f'<!doctype html><html lang="en"><meta charset="utf-8"><title>wavepool profile</title><style>{_STYLE}</style>'
    )
    note = "<p>A line's shade is its cost: wave instructions, plus the cycles that LDS bank conflicts add.</p>"
    return "\n".join([head, "<h1>wavepool profile</h1>", note, *body, "</html>\n"])


def _text(text: str) -> str:
    return html.escape(printable(text))


def _cost(rows: Sequence[ProfileRow]) -> int:
    return sum(row.executions + row.lds_conflict_cycles for row in rows)


def _kernel(kernel: KernelProfile) -> Iterator[str]:
    yield f"<h2>{_text(kernel.kernel)} on {_text(kernel.target)}</h2>"
    yield from (f"<p>{_text(line)}</p>" for line in kernel.summary())
    files: defaultdict[str, defaultdict[int, list[ProfileRow]]] = defaultdict(lambda: defaultdict(list))
    for position, row in enumerate(kernel.listing):
        files[row.file or ""][row.line or position].append(row)
    dearest = max((_cost(rows) for lines in files.values() for rows in lines.values()), default=1)
    for file, lines in files.items():
        source = source_lines(file, 1, max(lines) + _CONTEXT)
        numbers = "".join(f'<th class="number">{heading}' for heading in _HEADINGS)
        yield f"<table><tr><th><th>{_text(file) or 'no source line (-g gives them)'}{numbers}<th>instructions"
        near = {
            line + step for line in lines for step in range(-_CONTEXT, _CONTEXT + 1) if 0 < line + step <= len(source)
        }
        shown = near | lines.keys()
        for line in sorted(shown):
            rows, text = lines.get(line, []), source[line - 1] if 0 < line <= len(source) else ""
            shade = f' style="background: rgb(255 96 0 / {0.6 * _cost(rows) / dearest:.3f})"' if rows else ""
            gap = "" if line - 1 in shown else ' class="gap"'
            yield f'<tr{gap}{shade}><td class="number">{line if file else ""}<td class="code">{_text(text)}'
            yield _figures(rows) if rows else '<td colspan="6">'
        yield "</table>"


def _figures(rows: Sequence[ProfileRow]) -> str:
    executions = sum(row.executions for row in rows)
    lanes = sum(row.lane_utilisation * row.executions for row in rows) / executions
    sums = [
        sum(getattr(row, name) for row in rows) for name in ("lds_conflict_cycles", "bytes_requested", "bytes_moved")
    ]
    cells = [f"{executions:,}", f"{lanes:.0%}", *(f"{each:,}" if each else "" for each in sums)]
    listing = "\n".join(f"{row.executions:>9,}  {_text(row.name)}" for row in rows)
    if len(rows) > 8:
        listing = f"<details><summary>{len(rows)} instructions</summary>{listing}</details>"
    return "".join(f'<td class="number">{cell}' for cell in cells) + f'<td class="code">{listing}'
