"""Finds a module's kernels and variables by symbol, or by C++ name however loosely it is spelt."""

import re
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Generic, Protocol, TypeVar

from wavepool.errors import InvalidArgument

_LISTED_NAMES = 50
_LENGTH = re.compile(r"[0-9]{1,9}")
_RESPELLINGS = (
    (r"\([\w ]{1,24}\)(?=-?\d)|(?<=\d)[uUlL]{1,3}\b", ""),  # the type of a number
    (r"\bconst ([\w: ]{1,64}?) ?(?=[*&,>])", r"\1 const"),
    (r"\bunsigned\b(?! (char|short|int|long|__int128))", "unsigned int"),
    (r"\b(short|long) int\b", r"\1"),
    (r"\bunsigned (char|short|int|long)\b(?! long)", r"u\1"),
    (r"\b(?:std::)?(u?)int8_t\b", r"\1char"),
    (r"\b(?:std::)?(u?)int16_t\b", r"\1short"),
    (r"\b(?:std::)?(u?)int32_t\b", r"\1int"),
    (r"\b(?:std::)?(u?)int64_t\b", r"\1long"),
    (r"\b(?:std::)?size_t\b", "ulong"),
    (r"(?<!un)signed char\b", "char"),
    (r"\b__half", "half"),
    (r"HIP_vector_type<(\w+), (\d)> ?", r"\1\2"),
)


class Named(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def demangled(self) -> str: ...

    @property
    def unit(self) -> int: ...


_Entry = TypeVar("_Entry", bound=Named)


class Index(Generic[_Entry]):
    def __init__(self, what: str, entries: Iterable[_Entry], note: str = "") -> None:
        """`note` ends the message for a name that is not there."""
        self._what, self._note = what, note
        self._copies: dict[str, list[_Entry]] = {}
        for entry in entries:
            self._copies.setdefault(entry.name, []).append(entry)
        self._by_symbol = {name: copies[0] for name, copies in self._copies.items()}

    def find(self, name: str, unit: int | None = None) -> list[_Entry]:
        """Each translation unit's copy, or that of the one given."""
        copies = [each for each in self._copies[self._first(name).name] if unit in (None, each.unit)]
        if not copies:
            raise InvalidArgument(f"translation unit {unit!r} of the module has no {self._what} {name!r}")
        return copies

    def _first(self, name: str) -> _Entry:
        what = self._what
        if not isinstance(name, str):
            raise InvalidArgument(f"the name of a {what} is a str, not a {type(name).__name__}")
        if name in self._by_symbol:
            return self._by_symbol[name]
        exact, usual = name.replace(" ", ""), _usual(name)
        for table, spelling in zip(self._by_spelling, (exact, exact, usual, usual, exact, exact), strict=True):
            found = table.get(spelling, ())
            if len(found) == 1:
                return found[0]
            if found:
                raise InvalidArgument(f"{name!r} could be any of these {what}s: {_listing(found)}")
        raise InvalidArgument(f"no {what} named {name!r}; the module has {self._contents}{self._note}")

    @cached_property
    def _by_spelling(self) -> list[dict[str, list[_Entry]]]:
        tables: list[dict[str, list[_Entry]]] = [{} for _ in range(6)]
        for entry in self._by_symbol.values():
            for table, spelling in zip(tables, _spellings(entry.demangled), strict=True):
                table.setdefault(spelling, []).append(entry)
        return tables

    @cached_property
    def _contents(self) -> str:
        return _listing(self._by_symbol.values()) or "none"


def has_internal_linkage(symbol: str) -> bool:
    """Whether it is declared static, or in an unnamed namespace."""
    if not symbol.startswith("_Z"):
        return False
    at = 3 if symbol.startswith("_ZN") else 2
    while length := _LENGTH.match(symbol, at):  # of the name of a namespace
        at = length.end() + int(length[0])
    return symbol[at : at + 1] == "L" or "_GLOBAL__N_" in symbol


def ambiguous(what: str, name: str, copies: Sequence[Named]) -> InvalidArgument:
    units = ", ".join(str(each.unit) for each in copies[:_LISTED_NAMES])
    advice = "unit=kernel.unit picks the one that a kernel uses" if what == "variable" else "pick one with unit="
    return InvalidArgument(
        f"translation units {units} of the module each have a {what} {name!r} of their own: {advice}"
    )


def _listing(entries: Iterable[Named]) -> str:
    names = sorted(each.name if each.name == each.demangled else f"{each.demangled} [{each.name}]" for each in entries)
    rest = f" and {len(names) - _LISTED_NAMES} more" if len(names) > _LISTED_NAMES else ""
    return ", ".join(names[:_LISTED_NAMES]) + rest


def _spellings(demangled: str) -> tuple[str, ...]:
    """Ever looser: `ns::f<(int)4>(int*)`, `ns::f<(int)4>`, `ns::f<4>`, `f<4>`, `ns::f` and `f`."""
    signature = demangled.removeprefix("void ").replace("(anonymous namespace)::", "")
    plain = _without_last(signature, "(", ")")
    template = _without_last(plain, "<", ">")
    bare = re.sub(r".*::", "", template)
    usual = _usual(plain), _usual(bare + plain[len(template) :])
    return tuple(each.replace(" ", "") for each in (signature, plain, *usual, template, bare))


def _usual(name: str) -> str:
    """One spelling for the many in which template arguments are written."""
    for pattern, replacement in _RESPELLINGS if "<" in name else ():
        name = re.sub(pattern, replacement, name)
    return name.replace(" ", "")


def _without_last(text: str, opening: str, closing: str) -> str:
    """Cut off the bracketed part that the text ends with, if it does."""
    depth = 0
    if text.endswith(closing):
        for at in reversed(range(len(text))):
            depth += (text[at] == closing) - (text[at] == opening)
            if not depth:
                return text[:at]
    return text
