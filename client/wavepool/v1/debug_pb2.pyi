from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Debug(_message.Message):
    __slots__ = ("set_breakpoint", "set_watchpoint", "remove", "move", "evaluate", "list_locals", "read_registers", "read_lds", "disassemble", "list_waves", "select_wave", "interrupt")
    SET_BREAKPOINT_FIELD_NUMBER: _ClassVar[int]
    SET_WATCHPOINT_FIELD_NUMBER: _ClassVar[int]
    REMOVE_FIELD_NUMBER: _ClassVar[int]
    MOVE_FIELD_NUMBER: _ClassVar[int]
    EVALUATE_FIELD_NUMBER: _ClassVar[int]
    LIST_LOCALS_FIELD_NUMBER: _ClassVar[int]
    READ_REGISTERS_FIELD_NUMBER: _ClassVar[int]
    READ_LDS_FIELD_NUMBER: _ClassVar[int]
    DISASSEMBLE_FIELD_NUMBER: _ClassVar[int]
    LIST_WAVES_FIELD_NUMBER: _ClassVar[int]
    SELECT_WAVE_FIELD_NUMBER: _ClassVar[int]
    INTERRUPT_FIELD_NUMBER: _ClassVar[int]
    set_breakpoint: SetBreakpoint
    set_watchpoint: SetWatchpoint
    remove: int
    move: Move
    evaluate: Evaluate
    list_locals: ListLocals
    read_registers: ReadRegisters
    read_lds: ReadLds
    disassemble: Disassemble
    list_waves: ListWaves
    select_wave: WaveId
    interrupt: Interrupt
    def __init__(self, set_breakpoint: _Optional[_Union[SetBreakpoint, _Mapping]] = ..., set_watchpoint: _Optional[_Union[SetWatchpoint, _Mapping]] = ..., remove: _Optional[int] = ..., move: _Optional[_Union[Move, _Mapping]] = ..., evaluate: _Optional[_Union[Evaluate, _Mapping]] = ..., list_locals: _Optional[_Union[ListLocals, _Mapping]] = ..., read_registers: _Optional[_Union[ReadRegisters, _Mapping]] = ..., read_lds: _Optional[_Union[ReadLds, _Mapping]] = ..., disassemble: _Optional[_Union[Disassemble, _Mapping]] = ..., list_waves: _Optional[_Union[ListWaves, _Mapping]] = ..., select_wave: _Optional[_Union[WaveId, _Mapping]] = ..., interrupt: _Optional[_Union[Interrupt, _Mapping]] = ...) -> None: ...

class DebugResult(_message.Message):
    __slots__ = ("resolved", "stop", "values", "lds", "instructions", "waves")
    RESOLVED_FIELD_NUMBER: _ClassVar[int]
    STOP_FIELD_NUMBER: _ClassVar[int]
    VALUES_FIELD_NUMBER: _ClassVar[int]
    LDS_FIELD_NUMBER: _ClassVar[int]
    INSTRUCTIONS_FIELD_NUMBER: _ClassVar[int]
    WAVES_FIELD_NUMBER: _ClassVar[int]
    resolved: Resolved
    stop: Stop
    values: _containers.RepeatedCompositeFieldContainer[Value]
    lds: bytes
    instructions: _containers.RepeatedCompositeFieldContainer[DisassembledInstruction]
    waves: _containers.RepeatedCompositeFieldContainer[WaveSummary]
    def __init__(self, resolved: _Optional[_Union[Resolved, _Mapping]] = ..., stop: _Optional[_Union[Stop, _Mapping]] = ..., values: _Optional[_Iterable[_Union[Value, _Mapping]]] = ..., lds: _Optional[bytes] = ..., instructions: _Optional[_Iterable[_Union[DisassembledInstruction, _Mapping]]] = ..., waves: _Optional[_Iterable[_Union[WaveSummary, _Mapping]]] = ...) -> None: ...

class SetBreakpoint(_message.Message):
    __slots__ = ("id", "place", "workgroup", "wave")
    ID_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    WORKGROUP_FIELD_NUMBER: _ClassVar[int]
    WAVE_FIELD_NUMBER: _ClassVar[int]
    id: int
    place: str
    workgroup: _containers.RepeatedScalarFieldContainer[int]
    wave: int
    def __init__(self, id: _Optional[int] = ..., place: _Optional[str] = ..., workgroup: _Optional[_Iterable[int]] = ..., wave: _Optional[int] = ...) -> None: ...

class Resolved(_message.Message):
    __slots__ = ("addresses", "file", "line")
    ADDRESSES_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    addresses: int
    file: str
    line: int
    def __init__(self, addresses: _Optional[int] = ..., file: _Optional[str] = ..., line: _Optional[int] = ...) -> None: ...

class SetWatchpoint(_message.Message):
    __slots__ = ("id", "address", "size", "to_end")
    ID_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    TO_END_FIELD_NUMBER: _ClassVar[int]
    id: int
    address: int
    size: int
    to_end: bool
    def __init__(self, id: _Optional[int] = ..., address: _Optional[int] = ..., size: _Optional[int] = ..., to_end: _Optional[bool] = ...) -> None: ...

class Move(_message.Message):
    __slots__ = ("stop", "kind")
    class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        KIND_UNSPECIFIED: _ClassVar[Move.Kind]
        KIND_RESUME: _ClassVar[Move.Kind]
        KIND_STEP: _ClassVar[Move.Kind]
        KIND_NEXT: _ClassVar[Move.Kind]
        KIND_FINISH: _ClassVar[Move.Kind]
        KIND_INSTRUCTION: _ClassVar[Move.Kind]
        KIND_BACK: _ClassVar[Move.Kind]
    KIND_UNSPECIFIED: Move.Kind
    KIND_RESUME: Move.Kind
    KIND_STEP: Move.Kind
    KIND_NEXT: Move.Kind
    KIND_FINISH: Move.Kind
    KIND_INSTRUCTION: Move.Kind
    KIND_BACK: Move.Kind
    STOP_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    stop: int
    kind: Move.Kind
    def __init__(self, stop: _Optional[int] = ..., kind: _Optional[_Union[Move.Kind, str]] = ...) -> None: ...

class Evaluate(_message.Message):
    __slots__ = ("stop", "frame", "expression")
    STOP_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    EXPRESSION_FIELD_NUMBER: _ClassVar[int]
    stop: int
    frame: int
    expression: str
    def __init__(self, stop: _Optional[int] = ..., frame: _Optional[int] = ..., expression: _Optional[str] = ...) -> None: ...

class ListLocals(_message.Message):
    __slots__ = ("stop", "frame")
    STOP_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    stop: int
    frame: int
    def __init__(self, stop: _Optional[int] = ..., frame: _Optional[int] = ...) -> None: ...

class ReadRegisters(_message.Message):
    __slots__ = ("stop", "names")
    STOP_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    stop: int
    names: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, stop: _Optional[int] = ..., names: _Optional[_Iterable[str]] = ...) -> None: ...

class ReadLds(_message.Message):
    __slots__ = ("stop",)
    STOP_FIELD_NUMBER: _ClassVar[int]
    stop: int
    def __init__(self, stop: _Optional[int] = ...) -> None: ...

class Disassemble(_message.Message):
    __slots__ = ("stop", "before", "after")
    STOP_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    stop: int
    before: int
    after: int
    def __init__(self, stop: _Optional[int] = ..., before: _Optional[int] = ..., after: _Optional[int] = ...) -> None: ...

class ListWaves(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Interrupt(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class WaveId(_message.Message):
    __slots__ = ("queue", "packet", "workgroup", "wave")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    PACKET_FIELD_NUMBER: _ClassVar[int]
    WORKGROUP_FIELD_NUMBER: _ClassVar[int]
    WAVE_FIELD_NUMBER: _ClassVar[int]
    queue: int
    packet: int
    workgroup: _containers.RepeatedScalarFieldContainer[int]
    wave: int
    def __init__(self, queue: _Optional[int] = ..., packet: _Optional[int] = ..., workgroup: _Optional[_Iterable[int]] = ..., wave: _Optional[int] = ...) -> None: ...

class WaveSummary(_message.Message):
    __slots__ = ("id", "kernel", "place")
    ID_FIELD_NUMBER: _ClassVar[int]
    KERNEL_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    id: WaveId
    kernel: str
    place: str
    def __init__(self, id: _Optional[_Union[WaveId, _Mapping]] = ..., kernel: _Optional[str] = ..., place: _Optional[str] = ...) -> None: ...

class Stop(_message.Message):
    __slots__ = ("id", "reason", "wave", "kernel", "pc", "wave_size", "active", "lane", "frames", "message", "point", "ending")
    ID_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    WAVE_FIELD_NUMBER: _ClassVar[int]
    KERNEL_FIELD_NUMBER: _ClassVar[int]
    PC_FIELD_NUMBER: _ClassVar[int]
    WAVE_SIZE_FIELD_NUMBER: _ClassVar[int]
    ACTIVE_FIELD_NUMBER: _ClassVar[int]
    LANE_FIELD_NUMBER: _ClassVar[int]
    FRAMES_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    POINT_FIELD_NUMBER: _ClassVar[int]
    ENDING_FIELD_NUMBER: _ClassVar[int]
    id: int
    reason: str
    wave: WaveId
    kernel: str
    pc: int
    wave_size: int
    active: int
    lane: int
    frames: _containers.RepeatedCompositeFieldContainer[StackFrame]
    message: str
    point: int
    ending: bool
    def __init__(self, id: _Optional[int] = ..., reason: _Optional[str] = ..., wave: _Optional[_Union[WaveId, _Mapping]] = ..., kernel: _Optional[str] = ..., pc: _Optional[int] = ..., wave_size: _Optional[int] = ..., active: _Optional[int] = ..., lane: _Optional[int] = ..., frames: _Optional[_Iterable[_Union[StackFrame, _Mapping]]] = ..., message: _Optional[str] = ..., point: _Optional[int] = ..., ending: _Optional[bool] = ...) -> None: ...

class StackFrame(_message.Message):
    __slots__ = ("function", "file", "line", "pc", "inlined")
    FUNCTION_FIELD_NUMBER: _ClassVar[int]
    FILE_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    PC_FIELD_NUMBER: _ClassVar[int]
    INLINED_FIELD_NUMBER: _ClassVar[int]
    function: str
    file: str
    line: int
    pc: int
    inlined: bool
    def __init__(self, function: _Optional[str] = ..., file: _Optional[str] = ..., line: _Optional[int] = ..., pc: _Optional[int] = ..., inlined: _Optional[bool] = ...) -> None: ...

class Value(_message.Message):
    __slots__ = ("name", "type", "shape", "dtype", "data", "unknown", "problem", "members", "is_pointer", "enumerators")
    class EnumeratorsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: int
        value: str
        def __init__(self, key: _Optional[int] = ..., value: _Optional[str] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    SHAPE_FIELD_NUMBER: _ClassVar[int]
    DTYPE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    UNKNOWN_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    IS_POINTER_FIELD_NUMBER: _ClassVar[int]
    ENUMERATORS_FIELD_NUMBER: _ClassVar[int]
    name: str
    type: str
    shape: _containers.RepeatedScalarFieldContainer[int]
    dtype: str
    data: bytes
    unknown: bytes
    problem: str
    members: _containers.RepeatedCompositeFieldContainer[Value]
    is_pointer: bool
    enumerators: _containers.ScalarMap[int, str]
    def __init__(self, name: _Optional[str] = ..., type: _Optional[str] = ..., shape: _Optional[_Iterable[int]] = ..., dtype: _Optional[str] = ..., data: _Optional[bytes] = ..., unknown: _Optional[bytes] = ..., problem: _Optional[str] = ..., members: _Optional[_Iterable[_Union[Value, _Mapping]]] = ..., is_pointer: _Optional[bool] = ..., enumerators: _Optional[_Mapping[int, str]] = ...) -> None: ...

class DisassembledInstruction(_message.Message):
    __slots__ = ("address", "text", "place")
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    PLACE_FIELD_NUMBER: _ClassVar[int]
    address: int
    text: str
    place: str
    def __init__(self, address: _Optional[int] = ..., text: _Optional[str] = ..., place: _Optional[str] = ...) -> None: ...
