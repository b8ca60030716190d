"""Between a loaded code object's addresses and its source: frames, and where breakpoints belong.

Addresses here are the session's. Code from the toolchain's own headers counts as part of the line that called it.
"""

import contextlib
import itertools
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from elftools.dwarf.die import DIE

from wavepool.errors import Error, InvalidArgument
from wavepool_server.engine.listing import Listing
from wavepool_server.hsa.loader import Image
from wavepool_server.loader import dwarf
from wavepool_server.loader.debug_info import OutOfTime, is_library, time_limit
from wavepool_server.loader.dwarf import Lines, Row, Scope, inherited, name_of, number_of
from wavepool_server.loader.layout import Symbol
from wavepool_server.loader.names import demangle, plain_name

_MAX_SECONDS = 60.0  # for one question


class Frame(NamedTuple):
    function: str
    file: str
    line: int
    scopes: tuple[Scope, ...]
    inlined: bool

    @property
    def scope(self) -> Scope | None:
        return self.scopes[0] if self.scopes else None

    @property
    def is_own(self) -> bool:
        return bool(self.line) and not is_library(self.file)


Position = tuple[Frame, ...]
"""Where a wave is within one call: the function, then those inlined into it, as far as the user's last."""


class Resolution(NamedTuple):
    addresses: dict[int, Scope | None]  # and the function or inlined call that each was found in, if that is known
    file: str = ""
    line: int = 0


@contextlib.contextmanager
def reading_dwarf() -> Iterator[None]:
    try:
        with time_limit(_MAX_SECONDS):
            yield
    except OutOfTime:
        raise InvalidArgument(f"reading the debug information took more than {_MAX_SECONDS:.0f} s") from None
    except Error:
        raise
    except Exception as error:
        raise InvalidArgument(f"the debug information cannot be read: {error!r}") from None


class Source:
    def __init__(self, image: Image, listing: Listing) -> None:
        self.image, self.base, self.listing = image, image.base, listing
        self._positions: dict[int, Position] = {}

    @cached_property
    def lines(self) -> Lines | None:
        with reading_dwarf():
            return self.image.debug.lines()

    def frames(self, pc: int) -> list[Frame]:
        """Innermost first, with the toolchain's. Never empty."""
        symbol = self.image.debug.function(pc - self.base)
        outermost = plain_name(symbol.name) if symbol else f"{pc:#x}"
        row = self.lines and self.lines.row(pc - self.base, self.image.debug.extent(pc - self.base))
        if not (self.lines and row):
            return [Frame(outermost, "", 0, (), False)]
        with reading_dwarf():
            *inlined, last = self.lines.frames(row, pc - self.base)
            return [
                *(Frame(_function_name(each.scopes[0]), *each, True) for each in inlined),
                Frame(outermost, *last, False),
            ]

    def position(self, pc: int) -> Position:
        """Empty unless a step may end here: at a statement of the user's, with its frame and EXEC in place."""
        if pc not in self._positions:
            row = self.lines and self.lines.row(pc - self.base)
            ready = row and row.line and self._is_statement(row) and pc >= self.body(pc) and self._settled(pc) == pc
            self._positions[pc] = own_part(self.frames(pc)) if ready else ()
        return self._positions[pc]

    def body(self, pc: int) -> int:
        """Where the prologue ends of the function that an address is in."""
        start = self.image.debug.extent(pc - self.base).start
        return max(self.base + self._prologue_ends.get(start, start), self._entries.get(start, 0))

    @cached_property
    def _entries(self) -> dict[int, int]:
        """Waves that get their arguments in registers start further on than their kernel does."""
        return {
            each.entry: self.listing.entry(self.base + each.descriptor) for each in self.image.code.kernels.values()
        }

    @cached_property
    def _prologue_ends(self) -> dict[int, int]:
        rows = reversed(self.lines.rows if self.lines else [])
        return {self.image.debug.extent(row.start).start: row.start for row in rows if row.ends_prologue}

    def _is_statement(self, row: Row) -> bool:
        """Even unoptimised, a constant that two lines share is set up in the midst of one, under the other's number."""
        assert self.lines
        if not row.is_statement:
            return False
        following = next((each for each in self.lines.within(range(row.end, row.end + 256)) if each.line), None)
        goes_back = following and following.file == row.file and following.line < row.line
        return not (goes_back and self.listing.only_prepares(self._placed(range(row.start, row.end))))

    def _settled(self, pc: int) -> int:
        """Where lanes rejoin after a branch, the line starts with the instruction that switches them on. Skips it."""
        lines, settled = self.lines, pc
        first = lines and lines.row(pc - self.base)
        for following, rejoins in self.listing.block_prologue(pc):
            row = lines and lines.row(following - 4 - self.base)
            if not (first and row) or row.line not in (0, first.line):
                break
            settled = following if rejoins and row.line else settled
        return settled

    # Breakpoints.

    def resolve_line(self, file: str, line: int) -> Resolution:
        """Where the line has no code, the next that has some in the same function stands in."""
        lines, wanted = self.lines, posixpath.normpath(file.replace("\\", "/"))
        if lines is None:
            return Resolution({})
        found: dict[int, list[tuple[Row, dwarf.Frame]]] = defaultdict(list)
        with reading_dwarf():
            units = {row.unit for row in lines.rows if _is_same_file(lines.file(row.unit, row.file), wanted)}
            for row in (row for row in lines.rows if row.unit in units and row.line):
                for frame in lines.frames(row, row.start):
                    if frame.line >= line and _is_same_file(frame.file, wanted):
                        found[frame.line].append((row, frame))
            if not found:
                return Resolution({})
            nearest = min(found)
            rows = [(row, frame) for row, frame in found[nearest] if nearest == line or _starts_by(frame, line)]
        instances: dict[tuple[int, Scope | None], list[Row]] = defaultdict(list)
        for row, frame in rows:
            instances[self.image.debug.extent(row.start).start, frame.scopes[0] if frame.scopes else None].append(row)
        addresses = {pc: scope for (entry, scope), each in instances.items() for pc in self._first_of(entry, each)}
        return Resolution(addresses, rows[0][1].file, nearest) if rows else Resolution({})

    def resolve_function(self, name: str) -> Resolution:
        symbols = self.image.code.symbols.values()
        entries = [self.base + each.address for each in symbols if each.is_function and _is_called(each, name)]
        addresses = {pc: self.frames(pc)[-1].scope for pc in map(self.body, entries)}
        if lines := self.lines:
            with reading_dwarf():
                calls = [
                    scope
                    for scope in _all_scopes(lines.units)
                    if scope.entry.tag == "DW_TAG_inlined_subroutine" and name in _spellings(_function_name(scope))
                ]
            for scope in calls:
                rows = [row for span in scope.ranges for row in lines.within(span) if row.line]
                entry = self.image.debug.extent(scope.ranges[0].start).start
                addresses.update(dict.fromkeys(self._first_of(entry, rows), scope))
        frames = (frame for pc, scope in addresses.items() for frame in self.frames(pc) if frame.scope is scope)
        first = next(frames, None)
        return Resolution(addresses, first.file, first.line) if first else Resolution(addresses)

    def resolve_kernels(self) -> Resolution:
        """The program's own, without those of the HIP runtime and of constructors."""
        kernels = self.image.code.kernels.values()
        own = (each for each in kernels if each.kind == "normal" and not each.name.startswith("__amd_rocclr_"))
        return Resolution({pc: self.frames(pc)[-1].scope for pc in (self.body(self.base + each.entry) for each in own)})

    def _first_of(self, entry: int, rows: list[Row]) -> list[int]:
        """Of the rows of one line, those that a wave can come to without passing another, so that it stops once."""
        statements = [row for row in rows if self._is_statement(row)] or rows
        body = self.body(self.base + entry)
        starts = {max(self.base + row.start, body) for row in self._without_hoisted(statements, rows)}
        return sorted({self._settled(pc) for pc in self.listing.first_reached(body, starts) or sorted(starts)[:1]})

    def _without_hoisted(self, statements: list[Row], rows: list[Row]) -> list[Row]:
        """Arithmetic that the optimiser has moved above earlier lines is no place to stop: those have yet to run."""
        assert self.lines
        kept = sorted(statements, key=lambda row: row.start)
        for index, (row, later) in enumerate(itertools.pairwise(kept)):
            span = range(row.start, later.start)
            own = [each for each in rows if each.start in span]
            if not self.listing.is_straight(self._placed(span)) or not all(
                self.listing.only_computes(self._placed(range(each.start, each.end))) for each in own
            ):
                break
            line = self._own_line(row)
            if any(0 < self._own_line(each) < line for each in self.lines.within(span) if each.line):
                statements = kept[index + 1 :]
        return statements

    def _own_line(self, row: Row) -> int:
        position = own_part(self.frames(self.base + row.start))
        return position[-1].line if position else 0

    def _placed(self, span: range) -> range:
        return range(self.base + span.start, self.base + span.stop)

    # Variables.

    def is_premature(self, register: int, span: range) -> bool:
        """The scheduler can leave the claim that a variable is in a register ahead of what puts it there."""
        row = self.lines and self.lines.row(span.start - 1 - self.base)
        return bool(row and self.listing.holds_nothing(register, span, self.base + row.start))

    @cached_property
    def globals(self) -> dict[str, list[DIE]]:
        """By each name that they go by, such as `ns::limit` and `limit`."""
        found: dict[str, list[DIE]] = defaultdict(list)

        def collect(parent: DIE, prefix: str) -> None:
            for entry in parent.iter_children():
                if entry.tag == "DW_TAG_variable" and "DW_AT_declaration" not in entry.attributes:
                    for name in {name_of(entry), prefix + name_of(entry), "::" + prefix + name_of(entry)}:
                        found[name].append(entry)
                elif entry.tag == "DW_TAG_namespace":
                    collect(entry, f"{prefix}{name_of(entry)}::" if name_of(entry) else prefix)

        for unit in self.lines.units if self.lines else ():
            collect(unit.entry, "")
        return found


def own_part(frames: list[Frame]) -> Position:
    return tuple(reversed(list(itertools.dropwhile(lambda frame: not frame.is_own, frames))))


def _function_name(scope: Scope) -> str:
    linkage = name_of(scope.entry, "DW_AT_linkage_name")
    return plain_name(linkage) if linkage else name_of(scope.entry)


def _is_same_file(recorded: str, wanted: str) -> bool:
    return recorded == wanted or recorded.endswith("/" + wanted)


def _starts_by(frame: dwarf.Frame, line: int) -> bool:
    """Whether the frame's function begins no later than a line. True if that is not recorded."""
    holder = inherited(frame.scopes[0].entry, "DW_AT_decl_line") if frame.scopes else None
    return not holder or number_of(holder, "DW_AT_decl_line") <= line


def _spellings(name: str) -> set[str]:
    """`ns::f<int>` is also `ns::f`, `f<int>` and `f`."""
    plain = name.partition("<")[0]
    return {name, plain, re.sub(r".*::", "", plain), re.sub(r"^[^<]*::", "", name)}


def _is_called(symbol: Symbol, name: str) -> bool:
    return name in (symbol.name, demangle(symbol.name)) or name in _spellings(plain_name(symbol.name))


def _all_scopes(scopes: Iterable[Scope]) -> Iterator[Scope]:
    for scope in scopes:
        yield scope
        yield from _all_scopes(scope.children)
