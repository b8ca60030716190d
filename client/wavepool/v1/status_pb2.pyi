from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class StatusRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class StatusResponse(_message.Message):
    __slots__ = ("version", "uptime_seconds", "draining", "open_sessions", "waiting_sessions", "max_sessions", "load", "cores", "sessions")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    UPTIME_SECONDS_FIELD_NUMBER: _ClassVar[int]
    DRAINING_FIELD_NUMBER: _ClassVar[int]
    OPEN_SESSIONS_FIELD_NUMBER: _ClassVar[int]
    WAITING_SESSIONS_FIELD_NUMBER: _ClassVar[int]
    MAX_SESSIONS_FIELD_NUMBER: _ClassVar[int]
    LOAD_FIELD_NUMBER: _ClassVar[int]
    CORES_FIELD_NUMBER: _ClassVar[int]
    SESSIONS_FIELD_NUMBER: _ClassVar[int]
    version: str
    uptime_seconds: float
    draining: bool
    open_sessions: int
    waiting_sessions: int
    max_sessions: int
    load: float
    cores: int
    sessions: _containers.RepeatedCompositeFieldContainer[SessionStatus]
    def __init__(self, version: _Optional[str] = ..., uptime_seconds: _Optional[float] = ..., draining: _Optional[bool] = ..., open_sessions: _Optional[int] = ..., waiting_sessions: _Optional[int] = ..., max_sessions: _Optional[int] = ..., load: _Optional[float] = ..., cores: _Optional[int] = ..., sessions: _Optional[_Iterable[_Union[SessionStatus, _Mapping]]] = ...) -> None: ...

class SessionStatus(_message.Message):
    __slots__ = ("id", "token", "peer", "waiting", "age_seconds", "idle_seconds", "cpu_seconds", "load", "memory_bytes", "queues", "signals", "dispatches", "faults", "allocations")
    ID_FIELD_NUMBER: _ClassVar[int]
    TOKEN_FIELD_NUMBER: _ClassVar[int]
    PEER_FIELD_NUMBER: _ClassVar[int]
    WAITING_FIELD_NUMBER: _ClassVar[int]
    AGE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    IDLE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    CPU_SECONDS_FIELD_NUMBER: _ClassVar[int]
    LOAD_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    QUEUES_FIELD_NUMBER: _ClassVar[int]
    SIGNALS_FIELD_NUMBER: _ClassVar[int]
    DISPATCHES_FIELD_NUMBER: _ClassVar[int]
    FAULTS_FIELD_NUMBER: _ClassVar[int]
    ALLOCATIONS_FIELD_NUMBER: _ClassVar[int]
    id: str
    token: str
    peer: str
    waiting: bool
    age_seconds: float
    idle_seconds: float
    cpu_seconds: float
    load: float
    memory_bytes: int
    queues: int
    signals: int
    dispatches: int
    faults: int
    allocations: int
    def __init__(self, id: _Optional[str] = ..., token: _Optional[str] = ..., peer: _Optional[str] = ..., waiting: _Optional[bool] = ..., age_seconds: _Optional[float] = ..., idle_seconds: _Optional[float] = ..., cpu_seconds: _Optional[float] = ..., load: _Optional[float] = ..., memory_bytes: _Optional[int] = ..., queues: _Optional[int] = ..., signals: _Optional[int] = ..., dispatches: _Optional[int] = ..., faults: _Optional[int] = ..., allocations: _Optional[int] = ...) -> None: ...
