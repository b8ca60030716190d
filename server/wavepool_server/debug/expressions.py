"""Evaluates expressions in every lane at once: names, `.member`, `->`, `[n]`, `*`, `&`, and `+ - * / %` on integers."""

import re
from collections.abc import Callable

from wavepool.errors import InvalidArgument
from wavepool_server.debug import locations
from wavepool_server.debug.locations import Implicit, Location, Memory, Missing, Unknown
from wavepool_server.debug.types import LONG, Kind, Member, Type
from wavepool_server.debug.variables import Variable, Variables

MAX_LENGTH = 500

_TOKEN = re.compile(r"0[xX][0-9a-fA-F]+|[0-9]+|(?:::)?[^\W\d]\w*(?:::[^\W\d]\w*)*|->|\S")
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1),
    "%": lambda a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
}


def evaluate(text: str, variables: Variables) -> Variable:
    if len(text) > MAX_LENGTH or text.count("(") + text.count("[") > 50:
        raise InvalidArgument(f"an expression has at most {MAX_LENGTH} characters and 50 brackets")
    return _Parser(text, variables).whole()


def referent(variable: Variable, variables: Variables) -> Variable:
    """What a reference stands for. Any other variable is itself."""
    return _Parser("", variables).plain(variable)


class _Parser:
    def __init__(self, text: str, variables: Variables) -> None:
        self._text, self._variables = text, variables
        self._tokens = ["", *reversed(_TOKEN.findall(text))]

    def whole(self) -> Variable:
        result = self._sum()
        self._expect("")
        return result

    def plain(self, variable: Variable) -> Variable:
        return self._followed(variable) if variable.type.kind is Kind.REFERENCE else variable

    def _take(self, *wanted: str) -> str | None:
        return self._tokens.pop() if self._tokens[-1] in wanted else None

    def _expect(self, token: str) -> None:
        if self._take(token) is None:
            raise self._unexpected()

    def _unexpected(self) -> InvalidArgument:
        found = repr(self._tokens[-1]) if self._tokens[-1] else "its end"
        return InvalidArgument(f"cannot evaluate {self._text!r}: {found} is unexpected there")

    def _sum(self) -> Variable:
        result = self._product()
        while symbol := self._take("+", "-"):
            result = self._arithmetic(symbol, result, self._product())
        return result

    def _product(self) -> Variable:
        result = self._unary()
        while symbol := self._take("*", "/", "%"):
            result = self._arithmetic(symbol, result, self._unary())
        return result

    def _unary(self) -> Variable:
        match self._take("*", "&", "-"):
            case "*":
                return self._element(self._unary(), self._constant(0))
            case "&":
                return self._address(self._unary())
            case "-":
                return self._arithmetic("-", self._constant(0), self._unary())
        result = self._primary()
        while symbol := self._take(".", "->", "["):
            if symbol == "[":
                result = self._element(result, self._sum())
                self._expect("]")
            elif self._tokens[-1].isidentifier():
                result = self._member(result, self._tokens.pop())
            else:
                raise self._unexpected()
        return result

    def _primary(self) -> Variable:
        if self._take("("):
            result = self._sum()
            self._expect(")")
            return result
        token = self._tokens[-1]
        if re.fullmatch(r"0[xX][0-9a-fA-F]+|[0-9]+", token):
            return self._constant(int(self._tokens.pop(), 16 if token[:2].lower() == "0x" else 10))
        if not token.replace("::", "").isidentifier():
            raise self._unexpected()
        name, variables = self._tokens.pop(), self._variables
        if found := variables.find(name):
            return self.plain(found)
        if (this := variables.find("this")) and any(each.name == name for each in this.type.target.members):
            return self._member(this, name)
        names = ", ".join(variables.locals())
        hint = f"those in scope are {names}" if names else "this code has none, or was built without -g"
        raise InvalidArgument(f"no variable is called {name!r} here; {hint}")

    def _constant(self, value: int) -> Variable:
        return Variable(LONG, [_implicit(value)] * len(self._variables.lanes))

    def _member(self, record: Variable, name: str) -> Variable:
        if record.type.kind is Kind.POINTER:
            record = self._followed(record)
        member = next((each for each in record.type.members if each.name == name), None)
        if member is None:
            names = ", ".join(each.name for each in record.type.members) or "none"
            raise InvalidArgument(f"{record.type.name} has no member {name!r}; it has {names}")
        moved = Variable(member.type, [locations.moved(place, member.offset) for place in record.places])
        return self._bit_field(moved, member) if member.bits else self.plain(moved)

    def _bit_field(self, storage: Variable, member: Member) -> Variable:
        assert member.bits
        first, width, signed = member.bits.start, len(member.bits), member.type.dtype.startswith("i")
        wide = Variable(Type(Kind.NUMBER, "", (member.bits.stop + 7) // 8, "u"), storage.places)

        def extract(value: int) -> Location:
            field = value >> first & (1 << width) - 1
            return _implicit(field - (field >> width - 1 << width) * signed)

        return Variable(
            member.type, [each if isinstance(each, Missing) else extract(each) for each in self._integers(wide)]
        )

    def _element(self, array: Variable, index: Variable) -> Variable:
        if array.type.kind not in (Kind.ARRAY, Kind.POINTER):
            raise InvalidArgument(f"{array.type.name} is neither a pointer nor an array")
        first = array if array.type.kind is Kind.ARRAY else self._followed(array)
        element, count = array.type.target, array.type.count
        if element.kind is Kind.OPAQUE:
            raise InvalidArgument(f"nothing is known of what {array.type.name} points to")

        def at(place: Location, number: int | Missing) -> Location:
            if isinstance(number, Missing):
                return number
            if count and not 0 <= number < count:
                return Missing(f"index {number} is outside {array.type.name}")
            return locations.moved(place, number * element.size)

        return Variable(element, list(map(at, first.places, self._integers(index))))

    def _followed(self, pointer: Variable) -> Variable:
        upper = pointer.type.aperture << 32
        places = [each if isinstance(each, Missing) else Memory(upper | each) for each in self._integers(pointer)]
        return Variable(pointer.type.target, list(places))

    def _address(self, variable: Variable) -> Variable:
        elsewhere = Missing("it is not in memory")
        places = [_implicit(each.address) if isinstance(each, Memory) else elsewhere for each in variable.places]
        return Variable(variable.type.pointer(), places)

    def _arithmetic(self, symbol: str, left: Variable, right: Variable) -> Variable:
        if left.type.kind in (Kind.POINTER, Kind.ARRAY) and symbol in "+-" and right.type.kind is Kind.NUMBER:
            return self._address(self._element(left, self._arithmetic(symbol, self._constant(0), right)))
        if Kind.POINTER in (left.type.kind, right.type.kind):
            raise InvalidArgument("only an integer can be added to a pointer, or taken from it")

        def apply(a: int | Missing, b: int | Missing) -> Location:
            if isinstance(a, Missing):
                return a
            if isinstance(b, Missing):
                return b
            return Missing("division by zero") if symbol in "/%" and not b else _implicit(_ARITHMETIC[symbol](a, b))

        return Variable(LONG, list(map(apply, self._integers(left), self._integers(right))))

    def _integers(self, variable: Variable) -> list[int | Missing]:
        type, found = variable.type, list[int | Missing]()
        if not type.dtype.startswith(("i", "u", "b")):
            raise InvalidArgument(f"{type.name} is not an integer")
        for place, lane in zip(variable.places, self._variables.lanes, strict=True):
            try:
                data = locations.read_all(place, type.size, lane)
                found.append(int.from_bytes(data, "little", signed=type.dtype.startswith("i")))
            except Unknown as reason:
                found.append(Missing(str(reason)))
        return found


def _implicit(value: int) -> Location:
    return Implicit((value % (1 << 64)).to_bytes(8, "little"))
