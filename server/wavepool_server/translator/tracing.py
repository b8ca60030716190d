"""The trace that generated code keeps when something observes it.

Each *stretch*, a straight run of instructions under one EXEC, writes the values that the variant's probes ask for to a
buffer, and then calls the observer once. The call also passes a constant table, which says what is where. Code with no
probes has none of this.
"""

import enum
import hashlib
import re
import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import msgpack

from ..abi.layout import QUIET_STRETCHES, SLOT_SCALE, Shared
from ..ir.graph import Node
from ..ir.ops import Op
from ..ir.values import BOOL, F32, F64, U32, U64, Value, is_nan, select
from ..isa import registry
from ..isa.block import EXEC, Access, Block, Space
from ..isa.instruction import SCALAR, VECTOR, Shape
from ..isa.step import Step
from ..isa.vector.frame import MASK, Alu
from .analysis.passes import operands

# The probes. Any of them brings the call; the four after the first add entries.
STRETCHES = "stretches"  # even those that are only _UNEVENTFUL
ACCESSES = "accesses"
DATA = "data"  # what stores write
CHOICES = "choices"  # what decides which operand, or which lane, a result comes from
NANS = "nans"
REGISTERS = "registers"  # the observer reads the wave's own, which a region does not keep up to date
PRECISE = "precise"  # this one is the debugger's, and brings no call: see `backend.precise`

SCALAR_PITCH = 64
SCALAR_WINDOW = 8  # the offset of the upper half that the addresses of all its scalar loads have, or else of -1
ANY_NAN = 64  # the offset of a row that joins the first fields of all the stretch's NAN entries
_FULL_BYTES = 24 << 10  # a longer trace would leave the host's first cache
_HEADER = struct.Struct("<QI")  # a digest of the table's body, and its length

_MAKES_NANS = re.compile(
    r"[sv]_(s_|pk_|dual_)?(add|sub|subrev|mul|fma|fmac|fmaak|fmamk|mad|mac|madak|madmk|rsq|sqrt|log|sin|cos|fract"
    r"|div_fixup)(_legacy)?_(?P<type>b?f16|f32|f64)|v_(fma|mad)_mix(lo|hi)?_(?P<mix>f16|f32)"
    r"|v_(dual_)?(dot\d\w*?|mfma|smfmac|wmma|swmmac)_(?P<sum>b?f16|f32|f64)_(\w*?\d_?)?(?P<factors>b?f16|x?f32|f64)(_1k)?"
)
_NARROW_INFINITY = {"f16": 0x7C00, "bf16": 0x7F80}
MASK_LOGIC = re.compile(r"s_(?P<op>and|or)(?P<negated>n2|_not1)?_(?P<saves>saveexec_)?b(32|64)")
_UNEVENTFUL = ("s_cbranch_exec", "s_branch", "s_endpgm")
_CROSSES_LANES = ("ds_bpermute_", "ds_swizzle_", "v_readlane_", "v_readfirstlane_")


class Kind(enum.IntEnum):
    """Of an entry, with its fields. A field is a dword for each lane, or a scalar; one that is absent is at 0."""

    LOAD = 0  # the address's halves, and the predicate as a sign mask
    STORE = 1  # likewise, and then the data
    ATOMIC = 2
    EXCHANGE = 3  # an atomic that ignores the old value
    CHOICE = 4  # the mask of a select; or the two operands of mask logic, as scalars
    SOURCE_LANE = 5
    NAN = 6  # where the result is a NaN and no operand is, as a sign mask; then the operands' dwords


class Entry(NamedTuple):
    instruction: int  # its position in the stretch
    kind: int
    fields: Sequence[int]  # offsets in the trace
    space: int = 0
    size: int = 0
    scalar: bool = False
    # If its addresses step evenly in each half of the wave, their rows are left out. The first holds two U64s instead:
    # the address of lane 0, and what that would be, to judge by the upper half.
    step: int | None = None

    @property
    def is_scalar_load(self) -> bool:
        return self.scalar and self.kind == Kind.LOAD and self.space <= Space.FLAT


class Trace:
    """Of one stretch, as it is being translated."""

    def __init__(self, block: Block, probes: Sequence[str], start: int) -> None:
        self.start = start  # the first instruction's offset in the block
        self.size = self._header = ANY_NAN + 4 * block.wave_size * (NANS in probes)
        self._any_nan: Value | None = None
        self._rows: list[tuple[int, Node]] = []
        self._scalar_window: Value | None = None
        self._scalars: list[tuple[int, Node]] = []
        self.block, self._probes = block, probes
        self._entries: list[Entry] = []
        self._count, self._tells_something = 0, False

    def execute(self, shape: Shape, numbers: Sequence[Value]) -> None:
        """Apply an instruction that has begun, and retire it. If that raises, nothing is traced."""
        block, first_effect = self.block, len(self.block.effects)
        registry.execute(block, shape, numbers)
        steps = [Step(block, part, numbers) for part in shape.parts or (shape,)]
        choices = [_choice(step) for step in steps if CHOICES in self._probes]
        floats = [_Floats(step) for step in steps if NANS in self._probes and _makes_nans(step)]
        block.retire()
        for effect in block.effects[first_effect:] if ACCESSES in self._probes else ():
            if isinstance(effect.attr, Access):
                self._access(effect)
        for step, choice in zip(steps, choices, strict=False):
            if choice:
                self._add(Kind.CHOICE, choice, scalar=len(choice) == 2)
            elif shape.mnemonic.startswith(_CROSSES_LANES) and (lane := _source_lane(step)):
                self._add(Kind.SOURCE_LANE, lane)
        for each in floats:
            if (made := each.made_nan()) is not None:
                self._add(Kind.NAN, [made, *each.words])
                self._note_nan(made)
        self._count += 1
        self._tells_something |= STRETCHES in self._probes or not shape.mnemonic.startswith(_UNEVENTFUL)
        block.closed |= self.size > _FULL_BYTES

    def extend(self, other: "Trace", convert: Callable[[Node], Node]) -> None:
        """Take in an instruction that was traced by itself, with its values converted."""
        shift = self.size - self._header
        for entry in other._entries:
            fields = [field and field + shift for field in entry.fields]
            self._entries.append(entry._replace(instruction=self._count, fields=fields))
        self._rows += [(offset + shift, convert(n)) for offset, n in other._rows]
        self._scalars += [(offset + shift, convert(n)) for offset, n in other._scalars]
        if other._any_nan is not None:
            self._note_nan(Value(convert(other._any_nan.node), BOOL))
        if other._scalar_window is not None:
            self._note_window(Value(convert(other._scalar_window.node), U32))
        self.size, self._count = other.size + shift, self._count + 1
        self._tells_something |= other._tells_something

    def without_nans(self) -> Value | None:
        """Leave out the entries for NaNs. Returns the lanes in which any is made, for a guard to exclude."""
        made, self._any_nan = self._any_nan, None
        fields = {field for entry in self._entries if entry.kind == Kind.NAN for field in entry.fields}
        self._entries = [entry for entry in self._entries if entry.kind != Kind.NAN]
        self._rows = [row for row in self._rows if row[0] not in fields]
        return made

    def _note_nan(self, made: Value) -> None:
        self._any_nan = made if self._any_nan is None else self._any_nan | made

    def _note_window(self, window: Value) -> None:
        before = self._scalar_window
        self._scalar_window = window if before is None else select(window == before, window, U32(-1))

    @property
    def is_observed(self) -> bool:
        return bool(set(self._probes) - {PRECISE}) and self._tells_something

    @property
    def rows(self) -> list[tuple[int, Node]]:
        return self._rows if self._any_nan is None else [*self._rows, (ANY_NAN, self._any_nan.node)]

    @property
    def scalars(self) -> list[tuple[int, Node]]:
        window = self._scalar_window
        return self._scalars if window is None else [*self._scalars, (SCALAR_WINDOW, window.node)]

    @property
    def addresses(self) -> list[tuple[int, int]]:
        """The two rows of each access to device memory that all active lanes make."""
        plain = (each for each in self._entries if each.kind <= Kind.EXCHANGE and not (each.scalar or each.fields[2]))
        return [(each.fields[0], each.fields[1]) for each in plain if each.space <= Space.FLAT]

    def table(self, steps: Mapping[int, int] | None = None) -> tuple[int, ...]:
        """`steps` are those of the `addresses` that have one, by their first rows."""
        entries = [each._replace(step=(steps or {}).get(each.fields[0])) for each in self._entries]
        body = msgpack.packb((self._count, entries))
        digest = int.from_bytes(hashlib.blake2b(body, digest_size=8).digest(), "little")
        data = _HEADER.pack(digest, len(body)) + body + bytes(-len(body) % 4)
        return struct.unpack(f"<{len(data) // 4}I", data)

    def _access(self, effect: Node) -> None:
        access: Access = effect.attr
        address, where, *data = effect.args
        if access.space <= Space.FLAT:
            values: list[Value | None] = [Value(address, U64).low, Value(address, U64).high]
        else:
            values = [Value(address, U32), None]
        values.append(None if where.op is Op.CONST and where.attr else Value(where, BOOL))
        if access.old is not None:
            kind = Kind.EXCHANGE if operands(data[0], access.old) == data else Kind.ATOMIC
        else:
            kind = Kind.STORE if effect.op is Op.STORE else Kind.LOAD
            values += [Value(dword, U32) for dword in data if DATA in self._probes]
        self._add(kind, values, access.space, access.size, scalar=not effect.varying)
        if self._entries[-1].is_scalar_load:
            self._note_window(Value(address, U64).high)

    def _add(
        self, kind: Kind, values: Sequence[Value | None], space: int = 0, size: int = 0, *, scalar: bool = False
    ) -> None:
        fields = []
        for value in values:
            fields.append(0 if value is None else self.size)
            if value is not None:
                value = 0 - value.to(U32) if scalar and value.type is BOOL else value
                (self._scalars if scalar else self._rows).append((self.size, value.node))
                self.size += SCALAR_PITCH if scalar else 4 * self.block.wave_size
        self._entries.append(Entry(self._count, kind, fields, space, size, scalar))


def allows_regions(probes: Sequence[str]) -> bool:
    """With a debugger, a finding must stop the wave at its instruction."""
    return REGISTERS not in probes and (PRECISE not in probes or len(probes) == 1)


def quiet_entry(shared: Value, slot: Value, digest: Value) -> tuple[Value, Value]:
    """Where the observer notes that no checker wants a stretch unless its wave is stepping, and with what word.
    Regions then neither trace it nor tell of it. The cache is direct-mapped, and lasts for a slice."""
    index = slot >> (4 * SLOT_SCALE).bit_length() - 1 & QUIET_STRETCHES - 1
    return shared + Shared.quiet.offset + 8 * index, slot + digest


def read_table(head: bytes) -> int:
    """The length of the body that follows a table's first HEAD_BYTES."""
    return int(_HEADER.unpack(head)[1])


HEAD_BYTES = _HEADER.size


def read_entries(body: bytes) -> tuple[int, list[Entry]]:
    """The number of instructions, and their entries."""
    count, entries = msgpack.unpackb(body)
    return count, [Entry(*entry) for entry in entries]


def _choice(step: Step) -> list[Value]:
    mnemonic, block = step.shape.mnemonic, step.block
    if "_cndmask_" in mnemonic:
        return [Alu(step).source(2, MASK)]
    if mnemonic.startswith("s_cselect_"):
        return [block.scc]
    if logic := MASK_LOGIC.fullmatch(mnemonic):
        type = U64 if mnemonic.endswith("64") else U32
        second = block.mask(EXEC) if logic["saves"] else step.get("src1", type)
        return [step.get("src0", type).to(U64), second.to(U64)]
    return []


def _result(step: Step) -> list[Value]:
    """The words of the destination, once the instruction has retired. Empty under relative indexing."""
    operand = step.operand("vdst") or step.operand("sdst")
    if operand is None or operand.kind not in (VECTOR, SCALAR) or step.block.mode.redirects_operands:
        return []
    indices = [(step.numbers[operand.position] + n).node for n in range(operand.width)]
    if operand.kind == SCALAR:
        return [Value(step.block.scalars[index], U32) for index in indices]
    return [Value(step.block.vectors[index].value, U32) for index in indices]


def _source_lane(step: Step) -> list[Value]:
    pending = [word.node for word in _result(step)]
    for n in pending:
        if n.op is Op.AT:
            return [Value(n.args[1], U32)]
        pending += n.args if n.op is Op.SELECT else ()
    return []


def _makes_nans(step: Step) -> bool:
    return bool(_MAKES_NANS.fullmatch(step.shape.mnemonic))


def _nans(words: Sequence[Value], type: str) -> Iterator[Value]:
    """Whether each element of an operand is a NaN."""
    if type == "f64":
        for low, high in zip(words[::2], words[1::2], strict=True):
            yield is_nan((low.to(U64) | high.to(U64) << 32).view(F64))
    elif type in _NARROW_INFINITY:
        yield from (word >> shift & 0x7FFF > _NARROW_INFINITY[type] for word in words for shift in (0, 16))
    else:
        yield from (is_nan(word.view(F32)) for word in words)


def _any(conditions: Sequence[Value]) -> Value:
    return conditions[0] | _any(conditions[1:]) if conditions else BOOL(0)


class _Floats:
    """A floating-point instruction's operands, read before it retires."""

    def __init__(self, step: Step) -> None:
        shape, alu = step.shape, Alu(step)
        found = _MAKES_NANS.fullmatch(shape.mnemonic)
        assert found
        self._step, self._type = step, found["type"] or found["mix"] or found["sum"]
        self._packed = "_pk_" in shape.mnemonic
        self._matrix = bool(found["sum"]) and "dot" not in shape.mnemonic
        roles = [role for role in ("src0", "src1", "src2") if step.operand(role)]
        if "div_fixup" in shape.mnemonic:
            roles = ["src2", "src1"]  # the quotient is a NaN whenever an operand is special
        elif re.search("smfmac|swmmac", shape.mnemonic):
            roles[2:] = ["vdst"]  # src2 has the indices
        elif re.search(r"mac_|dot\d(ac)?c_", shape.mnemonic):
            roles.append("vdst" if step.operand("vdst") else "sdst")
        self.words: list[Value] = []
        self._inputs: list[Value] = []
        for role in roles:
            words = alu.words(role)
            self._inputs += self._elements(found, role, words)
            self.words += [] if self._matrix else words

    def _elements(self, found: re.Match[str], role: str, words: list[Value]) -> list[Value]:
        modifiers = dict(self._step.shape.modifiers)
        index = int(role[3]) if role.startswith("src") else 3
        low, high = (modifiers.get(name, 0) >> index & 1 for name in ("op_sel", "op_sel_hi"))
        if found["sum"]:
            return list(_nans(words, found["factors"] if index < 2 else found["sum"]))
        type = ("f16" if high else "f32") if found["mix"] else self._type
        nans = list(_nans(words, type))
        if self._packed:
            return [nans[low], nans[high]] if self._step.shape.encoding == "vop3p" else nans
        return [nans[low if type in _NARROW_INFINITY else 0]]

    def made_nan(self) -> Value | None:
        shape, block = self._step.shape, self._step.block
        results = list(_nans(_result(self._step), self._type))
        if not results:
            return None
        if self._matrix:
            return _any(results) & (block.ballot(_any(self._inputs)) == 0)
        if self._packed:
            return _any([result & ~_any(self._inputs[half::2]) for half, result in enumerate(results)])
        modifiers = dict(shape.modifiers)
        in_high_half = "mixhi" in shape.mnemonic or modifiers.get("op_sel", 0) & 8 or modifiers.get("dst_sel") == 5
        return results[bool(in_high_half) and len(results) > 1] & ~_any(self._inputs)
