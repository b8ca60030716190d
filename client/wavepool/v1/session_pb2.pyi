from wavepool.v1 import debug_pb2 as _debug_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class SessionRequest(_message.Message):
    __slots__ = ("commands",)
    COMMANDS_FIELD_NUMBER: _ClassVar[int]
    commands: _containers.RepeatedCompositeFieldContainer[Command]
    def __init__(self, commands: _Optional[_Iterable[_Union[Command, _Mapping]]] = ...) -> None: ...

class SessionResponse(_message.Message):
    __slots__ = ("events",)
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[Event]
    def __init__(self, events: _Optional[_Iterable[_Union[Event, _Mapping]]] = ...) -> None: ...

class Command(_message.Message):
    __slots__ = ("id", "open", "submit", "allocate", "free", "write", "read", "copy", "fill", "load_module", "unload_module", "create_signal", "destroy_signal", "update_signal", "wait_signal", "withdraw", "create_queue", "destroy_queue", "publish", "cancel", "diagnose", "read_profile", "host_reply", "mirror", "patch", "collect", "share", "map", "export", "attach", "stage", "read_findings", "read_coverage", "waited", "slices", "debug")
    ID_FIELD_NUMBER: _ClassVar[int]
    OPEN_FIELD_NUMBER: _ClassVar[int]
    SUBMIT_FIELD_NUMBER: _ClassVar[int]
    ALLOCATE_FIELD_NUMBER: _ClassVar[int]
    FREE_FIELD_NUMBER: _ClassVar[int]
    WRITE_FIELD_NUMBER: _ClassVar[int]
    READ_FIELD_NUMBER: _ClassVar[int]
    COPY_FIELD_NUMBER: _ClassVar[int]
    FILL_FIELD_NUMBER: _ClassVar[int]
    LOAD_MODULE_FIELD_NUMBER: _ClassVar[int]
    UNLOAD_MODULE_FIELD_NUMBER: _ClassVar[int]
    CREATE_SIGNAL_FIELD_NUMBER: _ClassVar[int]
    DESTROY_SIGNAL_FIELD_NUMBER: _ClassVar[int]
    UPDATE_SIGNAL_FIELD_NUMBER: _ClassVar[int]
    WAIT_SIGNAL_FIELD_NUMBER: _ClassVar[int]
    WITHDRAW_FIELD_NUMBER: _ClassVar[int]
    CREATE_QUEUE_FIELD_NUMBER: _ClassVar[int]
    DESTROY_QUEUE_FIELD_NUMBER: _ClassVar[int]
    PUBLISH_FIELD_NUMBER: _ClassVar[int]
    CANCEL_FIELD_NUMBER: _ClassVar[int]
    DIAGNOSE_FIELD_NUMBER: _ClassVar[int]
    READ_PROFILE_FIELD_NUMBER: _ClassVar[int]
    HOST_REPLY_FIELD_NUMBER: _ClassVar[int]
    MIRROR_FIELD_NUMBER: _ClassVar[int]
    PATCH_FIELD_NUMBER: _ClassVar[int]
    COLLECT_FIELD_NUMBER: _ClassVar[int]
    SHARE_FIELD_NUMBER: _ClassVar[int]
    MAP_FIELD_NUMBER: _ClassVar[int]
    EXPORT_FIELD_NUMBER: _ClassVar[int]
    ATTACH_FIELD_NUMBER: _ClassVar[int]
    STAGE_FIELD_NUMBER: _ClassVar[int]
    READ_FINDINGS_FIELD_NUMBER: _ClassVar[int]
    READ_COVERAGE_FIELD_NUMBER: _ClassVar[int]
    WAITED_FIELD_NUMBER: _ClassVar[int]
    SLICES_FIELD_NUMBER: _ClassVar[int]
    DEBUG_FIELD_NUMBER: _ClassVar[int]
    id: int
    open: Open
    submit: Submit
    allocate: Allocate
    free: Free
    write: Write
    read: Read
    copy: Copy
    fill: Fill
    load_module: LoadModule
    unload_module: UnloadModule
    create_signal: CreateSignal
    destroy_signal: DestroySignal
    update_signal: UpdateSignal
    wait_signal: WaitSignal
    withdraw: Withdraw
    create_queue: CreateQueue
    destroy_queue: DestroyQueue
    publish: Publish
    cancel: Cancel
    diagnose: Diagnose
    read_profile: ReadProfile
    host_reply: HostReply
    mirror: Mirror
    patch: Patch
    collect: Collect
    share: Share
    map: Map
    export: Export
    attach: Attach
    stage: Stage
    read_findings: ReadFindings
    read_coverage: ReadCoverage
    waited: Waited
    slices: Slices
    debug: _debug_pb2.Debug
    def __init__(self, id: _Optional[int] = ..., open: _Optional[_Union[Open, _Mapping]] = ..., submit: _Optional[_Union[Submit, _Mapping]] = ..., allocate: _Optional[_Union[Allocate, _Mapping]] = ..., free: _Optional[_Union[Free, _Mapping]] = ..., write: _Optional[_Union[Write, _Mapping]] = ..., read: _Optional[_Union[Read, _Mapping]] = ..., copy: _Optional[_Union[Copy, _Mapping]] = ..., fill: _Optional[_Union[Fill, _Mapping]] = ..., load_module: _Optional[_Union[LoadModule, _Mapping]] = ..., unload_module: _Optional[_Union[UnloadModule, _Mapping]] = ..., create_signal: _Optional[_Union[CreateSignal, _Mapping]] = ..., destroy_signal: _Optional[_Union[DestroySignal, _Mapping]] = ..., update_signal: _Optional[_Union[UpdateSignal, _Mapping]] = ..., wait_signal: _Optional[_Union[WaitSignal, _Mapping]] = ..., withdraw: _Optional[_Union[Withdraw, _Mapping]] = ..., create_queue: _Optional[_Union[CreateQueue, _Mapping]] = ..., destroy_queue: _Optional[_Union[DestroyQueue, _Mapping]] = ..., publish: _Optional[_Union[Publish, _Mapping]] = ..., cancel: _Optional[_Union[Cancel, _Mapping]] = ..., diagnose: _Optional[_Union[Diagnose, _Mapping]] = ..., read_profile: _Optional[_Union[ReadProfile, _Mapping]] = ..., host_reply: _Optional[_Union[HostReply, _Mapping]] = ..., mirror: _Optional[_Union[Mirror, _Mapping]] = ..., patch: _Optional[_Union[Patch, _Mapping]] = ..., collect: _Optional[_Union[Collect, _Mapping]] = ..., share: _Optional[_Union[Share, _Mapping]] = ..., map: _Optional[_Union[Map, _Mapping]] = ..., export: _Optional[_Union[Export, _Mapping]] = ..., attach: _Optional[_Union[Attach, _Mapping]] = ..., stage: _Optional[_Union[Stage, _Mapping]] = ..., read_findings: _Optional[_Union[ReadFindings, _Mapping]] = ..., read_coverage: _Optional[_Union[ReadCoverage, _Mapping]] = ..., waited: _Optional[_Union[Waited, _Mapping]] = ..., slices: _Optional[_Union[Slices, _Mapping]] = ..., debug: _Optional[_Union[_debug_pb2.Debug, _Mapping]] = ...) -> None: ...

class Event(_message.Message):
    __slots__ = ("reply", "queue_progress", "queue_failed", "signal_changed", "output", "host_request", "host_call_timed", "closed", "module_part", "changed", "debug_stop")
    REPLY_FIELD_NUMBER: _ClassVar[int]
    QUEUE_PROGRESS_FIELD_NUMBER: _ClassVar[int]
    QUEUE_FAILED_FIELD_NUMBER: _ClassVar[int]
    SIGNAL_CHANGED_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_FIELD_NUMBER: _ClassVar[int]
    HOST_REQUEST_FIELD_NUMBER: _ClassVar[int]
    HOST_CALL_TIMED_FIELD_NUMBER: _ClassVar[int]
    CLOSED_FIELD_NUMBER: _ClassVar[int]
    MODULE_PART_FIELD_NUMBER: _ClassVar[int]
    CHANGED_FIELD_NUMBER: _ClassVar[int]
    DEBUG_STOP_FIELD_NUMBER: _ClassVar[int]
    reply: Reply
    queue_progress: QueueProgress
    queue_failed: QueueFailed
    signal_changed: SignalChanged
    output: Output
    host_request: HostRequest
    host_call_timed: HostCallTimed
    closed: Error
    module_part: Module
    changed: Patch
    debug_stop: _debug_pb2.Stop
    def __init__(self, reply: _Optional[_Union[Reply, _Mapping]] = ..., queue_progress: _Optional[_Union[QueueProgress, _Mapping]] = ..., queue_failed: _Optional[_Union[QueueFailed, _Mapping]] = ..., signal_changed: _Optional[_Union[SignalChanged, _Mapping]] = ..., output: _Optional[_Union[Output, _Mapping]] = ..., host_request: _Optional[_Union[HostRequest, _Mapping]] = ..., host_call_timed: _Optional[_Union[HostCallTimed, _Mapping]] = ..., closed: _Optional[_Union[Error, _Mapping]] = ..., module_part: _Optional[_Union[Module, _Mapping]] = ..., changed: _Optional[_Union[Patch, _Mapping]] = ..., debug_stop: _Optional[_Union[_debug_pb2.Stop, _Mapping]] = ...) -> None: ...

class Reply(_message.Message):
    __slots__ = ("id", "error", "opened", "address", "data", "value", "module", "diagnosis", "profile", "collected", "attached", "findings", "coverage", "debug")
    ID_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    OPENED_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    MODULE_FIELD_NUMBER: _ClassVar[int]
    DIAGNOSIS_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    COLLECTED_FIELD_NUMBER: _ClassVar[int]
    ATTACHED_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    COVERAGE_FIELD_NUMBER: _ClassVar[int]
    DEBUG_FIELD_NUMBER: _ClassVar[int]
    id: int
    error: Error
    opened: Opened
    address: int
    data: bytes
    value: int
    module: Module
    diagnosis: Diagnosis
    profile: Profile
    collected: Collected
    attached: Attached
    findings: Findings
    coverage: Coverage
    debug: _debug_pb2.DebugResult
    def __init__(self, id: _Optional[int] = ..., error: _Optional[_Union[Error, _Mapping]] = ..., opened: _Optional[_Union[Opened, _Mapping]] = ..., address: _Optional[int] = ..., data: _Optional[bytes] = ..., value: _Optional[int] = ..., module: _Optional[_Union[Module, _Mapping]] = ..., diagnosis: _Optional[_Union[Diagnosis, _Mapping]] = ..., profile: _Optional[_Union[Profile, _Mapping]] = ..., collected: _Optional[_Union[Collected, _Mapping]] = ..., attached: _Optional[_Union[Attached, _Mapping]] = ..., findings: _Optional[_Union[Findings, _Mapping]] = ..., coverage: _Optional[_Union[Coverage, _Mapping]] = ..., debug: _Optional[_Union[_debug_pb2.DebugResult, _Mapping]] = ...) -> None: ...

class Error(_message.Message):
    __slots__ = ("code", "message", "kernel", "pc", "instruction", "workgroup", "wave", "lane", "address", "kind", "sources", "exit_status", "host_request", "work_item", "calls")
    class Code(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        CODE_UNSPECIFIED: _ClassVar[Error.Code]
        CODE_KERNEL_FAULT: _ClassVar[Error.Code]
        CODE_UNSUPPORTED_INSTRUCTION: _ClassVar[Error.Code]
        CODE_HAZARD: _ClassVar[Error.Code]
        CODE_DEVICE_EXIT: _ClassVar[Error.Code]
        CODE_INVALID_PACKET: _ClassVar[Error.Code]
        CODE_INVALID_CODE_OBJECT: _ClassVar[Error.Code]
        CODE_INVALID_ARGUMENT: _ClassVar[Error.Code]
        CODE_OUT_OF_MEMORY: _ClassVar[Error.Code]
        CODE_QUOTA_EXCEEDED: _ClassVar[Error.Code]
        CODE_MEMORY_QUOTA_EXCEEDED: _ClassVar[Error.Code]
        CODE_AUTH: _ClassVar[Error.Code]
        CODE_CONNECTION_LOST: _ClassVar[Error.Code]
        CODE_TIMEOUT: _ClassVar[Error.Code]
        CODE_CANCELLED: _ClassVar[Error.Code]
    CODE_UNSPECIFIED: Error.Code
    CODE_KERNEL_FAULT: Error.Code
    CODE_UNSUPPORTED_INSTRUCTION: Error.Code
    CODE_HAZARD: Error.Code
    CODE_DEVICE_EXIT: Error.Code
    CODE_INVALID_PACKET: Error.Code
    CODE_INVALID_CODE_OBJECT: Error.Code
    CODE_INVALID_ARGUMENT: Error.Code
    CODE_OUT_OF_MEMORY: Error.Code
    CODE_QUOTA_EXCEEDED: Error.Code
    CODE_MEMORY_QUOTA_EXCEEDED: Error.Code
    CODE_AUTH: Error.Code
    CODE_CONNECTION_LOST: Error.Code
    CODE_TIMEOUT: Error.Code
    CODE_CANCELLED: Error.Code
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    KERNEL_FIELD_NUMBER: _ClassVar[int]
    PC_FIELD_NUMBER: _ClassVar[int]
    INSTRUCTION_FIELD_NUMBER: _ClassVar[int]
    WORKGROUP_FIELD_NUMBER: _ClassVar[int]
    WAVE_FIELD_NUMBER: _ClassVar[int]
    LANE_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    EXIT_STATUS_FIELD_NUMBER: _ClassVar[int]
    HOST_REQUEST_FIELD_NUMBER: _ClassVar[int]
    WORK_ITEM_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    code: Error.Code
    message: str
    kernel: str
    pc: int
    instruction: str
    workgroup: _containers.RepeatedScalarFieldContainer[int]
    wave: int
    lane: int
    address: int
    kind: str
    sources: _containers.RepeatedCompositeFieldContainer[SourceLine]
    exit_status: int
    host_request: int
    work_item: _containers.RepeatedScalarFieldContainer[int]
    calls: _containers.RepeatedCompositeFieldContainer[SourceLine]
    def __init__(self, code: _Optional[_Union[Error.Code, str]] = ..., message: _Optional[str] = ..., kernel: _Optional[str] = ..., pc: _Optional[int] = ..., instruction: _Optional[str] = ..., workgroup: _Optional[_Iterable[int]] = ..., wave: _Optional[int] = ..., lane: _Optional[int] = ..., address: _Optional[int] = ..., kind: _Optional[str] = ..., sources: _Optional[_Iterable[_Union[SourceLine, _Mapping]]] = ..., exit_status: _Optional[int] = ..., host_request: _Optional[int] = ..., work_item: _Optional[_Iterable[int]] = ..., calls: _Optional[_Iterable[_Union[SourceLine, _Mapping]]] = ...) -> None: ...

class SourceLine(_message.Message):
    __slots__ = ("file", "line")
    FILE_FIELD_NUMBER: _ClassVar[int]
    LINE_FIELD_NUMBER: _ClassVar[int]
    file: str
    line: int
    def __init__(self, file: _Optional[str] = ..., line: _Optional[int] = ...) -> None: ...

class Open(_message.Message):
    __slots__ = ("protocol_version", "check", "seed", "profile", "trace", "agents_per_target", "lds_out_of_range", "keep_going", "suppress", "coverage", "reports_waits", "debug")
    PROTOCOL_VERSION_FIELD_NUMBER: _ClassVar[int]
    CHECK_FIELD_NUMBER: _ClassVar[int]
    SEED_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    TRACE_FIELD_NUMBER: _ClassVar[int]
    AGENTS_PER_TARGET_FIELD_NUMBER: _ClassVar[int]
    LDS_OUT_OF_RANGE_FIELD_NUMBER: _ClassVar[int]
    KEEP_GOING_FIELD_NUMBER: _ClassVar[int]
    SUPPRESS_FIELD_NUMBER: _ClassVar[int]
    COVERAGE_FIELD_NUMBER: _ClassVar[int]
    REPORTS_WAITS_FIELD_NUMBER: _ClassVar[int]
    DEBUG_FIELD_NUMBER: _ClassVar[int]
    protocol_version: int
    check: _containers.RepeatedScalarFieldContainer[str]
    seed: int
    profile: bool
    trace: bool
    agents_per_target: int
    lds_out_of_range: str
    keep_going: bool
    suppress: _containers.RepeatedScalarFieldContainer[str]
    coverage: bool
    reports_waits: bool
    debug: bool
    def __init__(self, protocol_version: _Optional[int] = ..., check: _Optional[_Iterable[str]] = ..., seed: _Optional[int] = ..., profile: _Optional[bool] = ..., trace: _Optional[bool] = ..., agents_per_target: _Optional[int] = ..., lds_out_of_range: _Optional[str] = ..., keep_going: _Optional[bool] = ..., suppress: _Optional[_Iterable[str]] = ..., coverage: _Optional[bool] = ..., reports_waits: _Optional[bool] = ..., debug: _Optional[bool] = ...) -> None: ...

class Opened(_message.Message):
    __slots__ = ("session_id", "agents", "heartbeat_seconds", "clock_ns", "max_object_bytes", "max_queue_size", "memory_bytes", "heap")
    SESSION_ID_FIELD_NUMBER: _ClassVar[int]
    AGENTS_FIELD_NUMBER: _ClassVar[int]
    HEARTBEAT_SECONDS_FIELD_NUMBER: _ClassVar[int]
    CLOCK_NS_FIELD_NUMBER: _ClassVar[int]
    MAX_OBJECT_BYTES_FIELD_NUMBER: _ClassVar[int]
    MAX_QUEUE_SIZE_FIELD_NUMBER: _ClassVar[int]
    MEMORY_BYTES_FIELD_NUMBER: _ClassVar[int]
    HEAP_FIELD_NUMBER: _ClassVar[int]
    session_id: str
    agents: _containers.RepeatedCompositeFieldContainer[Agent]
    heartbeat_seconds: float
    clock_ns: int
    max_object_bytes: int
    max_queue_size: int
    memory_bytes: int
    heap: Heap
    def __init__(self, session_id: _Optional[str] = ..., agents: _Optional[_Iterable[_Union[Agent, _Mapping]]] = ..., heartbeat_seconds: _Optional[float] = ..., clock_ns: _Optional[int] = ..., max_object_bytes: _Optional[int] = ..., max_queue_size: _Optional[int] = ..., memory_bytes: _Optional[int] = ..., heap: _Optional[_Union[Heap, _Mapping]] = ...) -> None: ...

class Agent(_message.Message):
    __slots__ = ("name", "target", "wave_size", "compute_units", "lds_bytes", "cache_line_bytes", "timestamp_hz", "max_workgroup_size", "max_scratch_bytes", "waves_per_compute_unit", "chip")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    WAVE_SIZE_FIELD_NUMBER: _ClassVar[int]
    COMPUTE_UNITS_FIELD_NUMBER: _ClassVar[int]
    LDS_BYTES_FIELD_NUMBER: _ClassVar[int]
    CACHE_LINE_BYTES_FIELD_NUMBER: _ClassVar[int]
    TIMESTAMP_HZ_FIELD_NUMBER: _ClassVar[int]
    MAX_WORKGROUP_SIZE_FIELD_NUMBER: _ClassVar[int]
    MAX_SCRATCH_BYTES_FIELD_NUMBER: _ClassVar[int]
    WAVES_PER_COMPUTE_UNIT_FIELD_NUMBER: _ClassVar[int]
    CHIP_FIELD_NUMBER: _ClassVar[int]
    name: str
    target: str
    wave_size: int
    compute_units: int
    lds_bytes: int
    cache_line_bytes: int
    timestamp_hz: int
    max_workgroup_size: int
    max_scratch_bytes: int
    waves_per_compute_unit: int
    chip: Chip
    def __init__(self, name: _Optional[str] = ..., target: _Optional[str] = ..., wave_size: _Optional[int] = ..., compute_units: _Optional[int] = ..., lds_bytes: _Optional[int] = ..., cache_line_bytes: _Optional[int] = ..., timestamp_hz: _Optional[int] = ..., max_workgroup_size: _Optional[int] = ..., max_scratch_bytes: _Optional[int] = ..., waves_per_compute_unit: _Optional[int] = ..., chip: _Optional[_Union[Chip, _Mapping]] = ...) -> None: ...

class Chip(_message.Message):
    __slots__ = ("family", "target_id", "generic_target", "product", "chip_id", "wave_sizes", "shader_engines", "shader_arrays_per_engine", "simds_per_compute_unit", "workgroups_per_compute_unit", "vgprs_per_simd", "vgpr_granule", "sgprs_per_simd", "sgpr_granule", "lds_granule", "lds_banks", "l1_bytes", "l2_bytes", "l3_bytes", "clock_mhz", "half_arithmetic")
    FAMILY_FIELD_NUMBER: _ClassVar[int]
    TARGET_ID_FIELD_NUMBER: _ClassVar[int]
    GENERIC_TARGET_FIELD_NUMBER: _ClassVar[int]
    PRODUCT_FIELD_NUMBER: _ClassVar[int]
    CHIP_ID_FIELD_NUMBER: _ClassVar[int]
    WAVE_SIZES_FIELD_NUMBER: _ClassVar[int]
    SHADER_ENGINES_FIELD_NUMBER: _ClassVar[int]
    SHADER_ARRAYS_PER_ENGINE_FIELD_NUMBER: _ClassVar[int]
    SIMDS_PER_COMPUTE_UNIT_FIELD_NUMBER: _ClassVar[int]
    WORKGROUPS_PER_COMPUTE_UNIT_FIELD_NUMBER: _ClassVar[int]
    VGPRS_PER_SIMD_FIELD_NUMBER: _ClassVar[int]
    VGPR_GRANULE_FIELD_NUMBER: _ClassVar[int]
    SGPRS_PER_SIMD_FIELD_NUMBER: _ClassVar[int]
    SGPR_GRANULE_FIELD_NUMBER: _ClassVar[int]
    LDS_GRANULE_FIELD_NUMBER: _ClassVar[int]
    LDS_BANKS_FIELD_NUMBER: _ClassVar[int]
    L1_BYTES_FIELD_NUMBER: _ClassVar[int]
    L2_BYTES_FIELD_NUMBER: _ClassVar[int]
    L3_BYTES_FIELD_NUMBER: _ClassVar[int]
    CLOCK_MHZ_FIELD_NUMBER: _ClassVar[int]
    HALF_ARITHMETIC_FIELD_NUMBER: _ClassVar[int]
    family: str
    target_id: str
    generic_target: str
    product: str
    chip_id: int
    wave_sizes: _containers.RepeatedScalarFieldContainer[int]
    shader_engines: int
    shader_arrays_per_engine: int
    simds_per_compute_unit: int
    workgroups_per_compute_unit: int
    vgprs_per_simd: int
    vgpr_granule: int
    sgprs_per_simd: int
    sgpr_granule: int
    lds_granule: int
    lds_banks: int
    l1_bytes: int
    l2_bytes: int
    l3_bytes: int
    clock_mhz: int
    half_arithmetic: bool
    def __init__(self, family: _Optional[str] = ..., target_id: _Optional[str] = ..., generic_target: _Optional[str] = ..., product: _Optional[str] = ..., chip_id: _Optional[int] = ..., wave_sizes: _Optional[_Iterable[int]] = ..., shader_engines: _Optional[int] = ..., shader_arrays_per_engine: _Optional[int] = ..., simds_per_compute_unit: _Optional[int] = ..., workgroups_per_compute_unit: _Optional[int] = ..., vgprs_per_simd: _Optional[int] = ..., vgpr_granule: _Optional[int] = ..., sgprs_per_simd: _Optional[int] = ..., sgpr_granule: _Optional[int] = ..., lds_granule: _Optional[int] = ..., lds_banks: _Optional[int] = ..., l1_bytes: _Optional[int] = ..., l2_bytes: _Optional[int] = ..., l3_bytes: _Optional[int] = ..., clock_mhz: _Optional[int] = ..., half_arithmetic: _Optional[bool] = ...) -> None: ...

class Allocate(_message.Message):
    __slots__ = ("size", "label", "data", "unwritten", "origin", "poison")
    SIZE_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    UNWRITTEN_FIELD_NUMBER: _ClassVar[int]
    ORIGIN_FIELD_NUMBER: _ClassVar[int]
    POISON_FIELD_NUMBER: _ClassVar[int]
    size: int
    label: str
    data: bytes
    unwritten: bool
    origin: str
    poison: int
    def __init__(self, size: _Optional[int] = ..., label: _Optional[str] = ..., data: _Optional[bytes] = ..., unwritten: _Optional[bool] = ..., origin: _Optional[str] = ..., poison: _Optional[int] = ...) -> None: ...

class Free(_message.Message):
    __slots__ = ("address",)
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    address: int
    def __init__(self, address: _Optional[int] = ...) -> None: ...

class Write(_message.Message):
    __slots__ = ("address", "data")
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    address: int
    data: bytes
    def __init__(self, address: _Optional[int] = ..., data: _Optional[bytes] = ...) -> None: ...

class Read(_message.Message):
    __slots__ = ("address", "size")
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    address: int
    size: int
    def __init__(self, address: _Optional[int] = ..., size: _Optional[int] = ...) -> None: ...

class Copy(_message.Message):
    __slots__ = ("destination", "source", "size")
    DESTINATION_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    destination: int
    source: int
    size: int
    def __init__(self, destination: _Optional[int] = ..., source: _Optional[int] = ..., size: _Optional[int] = ...) -> None: ...

class Fill(_message.Message):
    __slots__ = ("address", "size", "pattern")
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    PATTERN_FIELD_NUMBER: _ClassVar[int]
    address: int
    size: int
    pattern: bytes
    def __init__(self, address: _Optional[int] = ..., size: _Optional[int] = ..., pattern: _Optional[bytes] = ...) -> None: ...

class Heap(_message.Message):
    __slots__ = ("handle", "size", "staging_bytes")
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    STAGING_BYTES_FIELD_NUMBER: _ClassVar[int]
    handle: bytes
    size: int
    staging_bytes: int
    def __init__(self, handle: _Optional[bytes] = ..., size: _Optional[int] = ..., staging_bytes: _Optional[int] = ...) -> None: ...

class Stage(_message.Message):
    __slots__ = ("address", "size", "offset", "write")
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    WRITE_FIELD_NUMBER: _ClassVar[int]
    address: int
    size: int
    offset: int
    write: bool
    def __init__(self, address: _Optional[int] = ..., size: _Optional[int] = ..., offset: _Optional[int] = ..., write: _Optional[bool] = ...) -> None: ...

class Share(_message.Message):
    __slots__ = ("address", "tracked", "keep_contents")
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    TRACKED_FIELD_NUMBER: _ClassVar[int]
    KEEP_CONTENTS_FIELD_NUMBER: _ClassVar[int]
    address: int
    tracked: bool
    keep_contents: bool
    def __init__(self, address: _Optional[int] = ..., tracked: _Optional[bool] = ..., keep_contents: _Optional[bool] = ...) -> None: ...

class Map(_message.Message):
    __slots__ = ("address", "mappings")
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    MAPPINGS_FIELD_NUMBER: _ClassVar[int]
    address: int
    mappings: _containers.RepeatedCompositeFieldContainer[Mapping]
    def __init__(self, address: _Optional[int] = ..., mappings: _Optional[_Iterable[_Union[Mapping, _Mapping]]] = ...) -> None: ...

class Mapping(_message.Message):
    __slots__ = ("address", "size", "offset", "read_only", "label")
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    READ_ONLY_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    address: int
    size: int
    offset: int
    read_only: bool
    label: str
    def __init__(self, address: _Optional[int] = ..., size: _Optional[int] = ..., offset: _Optional[int] = ..., read_only: _Optional[bool] = ..., label: _Optional[str] = ...) -> None: ...

class Export(_message.Message):
    __slots__ = ("address",)
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    address: int
    def __init__(self, address: _Optional[int] = ...) -> None: ...

class Attach(_message.Message):
    __slots__ = ("handle", "label")
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    handle: bytes
    label: str
    def __init__(self, handle: _Optional[bytes] = ..., label: _Optional[str] = ...) -> None: ...

class Attached(_message.Message):
    __slots__ = ("address", "size")
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    address: int
    size: int
    def __init__(self, address: _Optional[int] = ..., size: _Optional[int] = ...) -> None: ...

class Mirror(_message.Message):
    __slots__ = ("address",)
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    address: int
    def __init__(self, address: _Optional[int] = ...) -> None: ...

class Patch(_message.Message):
    __slots__ = ("address", "data", "mask", "more")
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    MASK_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    address: int
    data: bytes
    mask: bytes
    more: bool
    def __init__(self, address: _Optional[int] = ..., data: _Optional[bytes] = ..., mask: _Optional[bytes] = ..., more: _Optional[bool] = ...) -> None: ...

class Collect(_message.Message):
    __slots__ = ("start", "final")
    START_FIELD_NUMBER: _ClassVar[int]
    FINAL_FIELD_NUMBER: _ClassVar[int]
    start: int
    final: bool
    def __init__(self, start: _Optional[int] = ..., final: _Optional[bool] = ...) -> None: ...

class Collected(_message.Message):
    __slots__ = ("patches", "next")
    PATCHES_FIELD_NUMBER: _ClassVar[int]
    NEXT_FIELD_NUMBER: _ClassVar[int]
    patches: _containers.RepeatedCompositeFieldContainer[Patch]
    next: int
    def __init__(self, patches: _Optional[_Iterable[_Union[Patch, _Mapping]]] = ..., next: _Optional[int] = ...) -> None: ...

class LoadModule(_message.Message):
    __slots__ = ("agent", "data", "more", "name", "definitions", "argument_types", "strict_target")
    class DefinitionsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    AGENT_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    DEFINITIONS_FIELD_NUMBER: _ClassVar[int]
    ARGUMENT_TYPES_FIELD_NUMBER: _ClassVar[int]
    STRICT_TARGET_FIELD_NUMBER: _ClassVar[int]
    agent: int
    data: bytes
    more: bool
    name: str
    definitions: _containers.ScalarMap[str, int]
    argument_types: bool
    strict_target: bool
    def __init__(self, agent: _Optional[int] = ..., data: _Optional[bytes] = ..., more: _Optional[bool] = ..., name: _Optional[str] = ..., definitions: _Optional[_Mapping[str, int]] = ..., argument_types: _Optional[bool] = ..., strict_target: _Optional[bool] = ...) -> None: ...

class UnloadModule(_message.Message):
    __slots__ = ("address",)
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    address: int
    def __init__(self, address: _Optional[int] = ...) -> None: ...

class Module(_message.Message):
    __slots__ = ("address", "size", "kernels", "variables", "units_left_out")
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    KERNELS_FIELD_NUMBER: _ClassVar[int]
    VARIABLES_FIELD_NUMBER: _ClassVar[int]
    UNITS_LEFT_OUT_FIELD_NUMBER: _ClassVar[int]
    address: int
    size: int
    kernels: _containers.RepeatedCompositeFieldContainer[Kernel]
    variables: _containers.RepeatedCompositeFieldContainer[Variable]
    units_left_out: int
    def __init__(self, address: _Optional[int] = ..., size: _Optional[int] = ..., kernels: _Optional[_Iterable[_Union[Kernel, _Mapping]]] = ..., variables: _Optional[_Iterable[_Union[Variable, _Mapping]]] = ..., units_left_out: _Optional[int] = ...) -> None: ...

class Kernel(_message.Message):
    __slots__ = ("name", "demangled", "object", "arguments", "kernarg_bytes", "kernarg_alignment", "lds_bytes", "scratch_bytes", "dynamic_stack", "wave_size", "max_workgroup_size", "kind", "required_workgroup", "undescribed_arguments", "whole_workgroups", "unit", "vgprs", "grid_sync_offset")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DEMANGLED_FIELD_NUMBER: _ClassVar[int]
    OBJECT_FIELD_NUMBER: _ClassVar[int]
    ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    KERNARG_BYTES_FIELD_NUMBER: _ClassVar[int]
    KERNARG_ALIGNMENT_FIELD_NUMBER: _ClassVar[int]
    LDS_BYTES_FIELD_NUMBER: _ClassVar[int]
    SCRATCH_BYTES_FIELD_NUMBER: _ClassVar[int]
    DYNAMIC_STACK_FIELD_NUMBER: _ClassVar[int]
    WAVE_SIZE_FIELD_NUMBER: _ClassVar[int]
    MAX_WORKGROUP_SIZE_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    REQUIRED_WORKGROUP_FIELD_NUMBER: _ClassVar[int]
    UNDESCRIBED_ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    WHOLE_WORKGROUPS_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    VGPRS_FIELD_NUMBER: _ClassVar[int]
    GRID_SYNC_OFFSET_FIELD_NUMBER: _ClassVar[int]
    name: str
    demangled: str
    object: int
    arguments: _containers.RepeatedCompositeFieldContainer[Argument]
    kernarg_bytes: int
    kernarg_alignment: int
    lds_bytes: int
    scratch_bytes: int
    dynamic_stack: bool
    wave_size: int
    max_workgroup_size: int
    kind: str
    required_workgroup: _containers.RepeatedScalarFieldContainer[int]
    undescribed_arguments: bool
    whole_workgroups: bool
    unit: int
    vgprs: int
    grid_sync_offset: int
    def __init__(self, name: _Optional[str] = ..., demangled: _Optional[str] = ..., object: _Optional[int] = ..., arguments: _Optional[_Iterable[_Union[Argument, _Mapping]]] = ..., kernarg_bytes: _Optional[int] = ..., kernarg_alignment: _Optional[int] = ..., lds_bytes: _Optional[int] = ..., scratch_bytes: _Optional[int] = ..., dynamic_stack: _Optional[bool] = ..., wave_size: _Optional[int] = ..., max_workgroup_size: _Optional[int] = ..., kind: _Optional[str] = ..., required_workgroup: _Optional[_Iterable[int]] = ..., undescribed_arguments: _Optional[bool] = ..., whole_workgroups: _Optional[bool] = ..., unit: _Optional[int] = ..., vgprs: _Optional[int] = ..., grid_sync_offset: _Optional[int] = ...) -> None: ...

class Argument(_message.Message):
    __slots__ = ("name", "offset", "size", "kind", "type_name", "pointee_alignment", "members")
    NAME_FIELD_NUMBER: _ClassVar[int]
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    TYPE_NAME_FIELD_NUMBER: _ClassVar[int]
    POINTEE_ALIGNMENT_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    name: str
    offset: int
    size: int
    kind: str
    type_name: str
    pointee_alignment: int
    members: _containers.RepeatedCompositeFieldContainer[Member]
    def __init__(self, name: _Optional[str] = ..., offset: _Optional[int] = ..., size: _Optional[int] = ..., kind: _Optional[str] = ..., type_name: _Optional[str] = ..., pointee_alignment: _Optional[int] = ..., members: _Optional[_Iterable[_Union[Member, _Mapping]]] = ...) -> None: ...

class Member(_message.Message):
    __slots__ = ("offset", "type")
    OFFSET_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    offset: int
    type: str
    def __init__(self, offset: _Optional[int] = ..., type: _Optional[str] = ...) -> None: ...

class Variable(_message.Message):
    __slots__ = ("name", "demangled", "address", "size", "exported", "unit")
    NAME_FIELD_NUMBER: _ClassVar[int]
    DEMANGLED_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    EXPORTED_FIELD_NUMBER: _ClassVar[int]
    UNIT_FIELD_NUMBER: _ClassVar[int]
    name: str
    demangled: str
    address: int
    size: int
    exported: bool
    unit: int
    def __init__(self, name: _Optional[str] = ..., demangled: _Optional[str] = ..., address: _Optional[int] = ..., size: _Optional[int] = ..., exported: _Optional[bool] = ..., unit: _Optional[int] = ...) -> None: ...

class CreateSignal(_message.Message):
    __slots__ = ("value", "watch")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    WATCH_FIELD_NUMBER: _ClassVar[int]
    value: int
    watch: bool
    def __init__(self, value: _Optional[int] = ..., watch: _Optional[bool] = ...) -> None: ...

class DestroySignal(_message.Message):
    __slots__ = ("handle",)
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    handle: int
    def __init__(self, handle: _Optional[int] = ...) -> None: ...

class UpdateSignal(_message.Message):
    __slots__ = ("handle", "operation", "value", "expected")
    class Operation(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        OPERATION_UNSPECIFIED: _ClassVar[UpdateSignal.Operation]
        OPERATION_LOAD: _ClassVar[UpdateSignal.Operation]
        OPERATION_EXCHANGE: _ClassVar[UpdateSignal.Operation]
        OPERATION_ADD: _ClassVar[UpdateSignal.Operation]
        OPERATION_SUBTRACT: _ClassVar[UpdateSignal.Operation]
        OPERATION_AND: _ClassVar[UpdateSignal.Operation]
        OPERATION_OR: _ClassVar[UpdateSignal.Operation]
        OPERATION_XOR: _ClassVar[UpdateSignal.Operation]
        OPERATION_COMPARE_AND_SWAP: _ClassVar[UpdateSignal.Operation]
    OPERATION_UNSPECIFIED: UpdateSignal.Operation
    OPERATION_LOAD: UpdateSignal.Operation
    OPERATION_EXCHANGE: UpdateSignal.Operation
    OPERATION_ADD: UpdateSignal.Operation
    OPERATION_SUBTRACT: UpdateSignal.Operation
    OPERATION_AND: UpdateSignal.Operation
    OPERATION_OR: UpdateSignal.Operation
    OPERATION_XOR: UpdateSignal.Operation
    OPERATION_COMPARE_AND_SWAP: UpdateSignal.Operation
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    OPERATION_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_FIELD_NUMBER: _ClassVar[int]
    handle: int
    operation: UpdateSignal.Operation
    value: int
    expected: int
    def __init__(self, handle: _Optional[int] = ..., operation: _Optional[_Union[UpdateSignal.Operation, str]] = ..., value: _Optional[int] = ..., expected: _Optional[int] = ...) -> None: ...

class WaitSignal(_message.Message):
    __slots__ = ("handle", "condition", "value")
    class Condition(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        CONDITION_UNSPECIFIED: _ClassVar[WaitSignal.Condition]
        CONDITION_EQ: _ClassVar[WaitSignal.Condition]
        CONDITION_NE: _ClassVar[WaitSignal.Condition]
        CONDITION_LT: _ClassVar[WaitSignal.Condition]
        CONDITION_GE: _ClassVar[WaitSignal.Condition]
    CONDITION_UNSPECIFIED: WaitSignal.Condition
    CONDITION_EQ: WaitSignal.Condition
    CONDITION_NE: WaitSignal.Condition
    CONDITION_LT: WaitSignal.Condition
    CONDITION_GE: WaitSignal.Condition
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    CONDITION_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    handle: int
    condition: WaitSignal.Condition
    value: int
    def __init__(self, handle: _Optional[int] = ..., condition: _Optional[_Union[WaitSignal.Condition, str]] = ..., value: _Optional[int] = ...) -> None: ...

class Withdraw(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: int
    def __init__(self, id: _Optional[int] = ...) -> None: ...

class SignalChanged(_message.Message):
    __slots__ = ("handle", "value")
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    handle: int
    value: int
    def __init__(self, handle: _Optional[int] = ..., value: _Optional[int] = ...) -> None: ...

class CreateQueue(_message.Message):
    __slots__ = ("queue", "agent", "size")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    SIZE_FIELD_NUMBER: _ClassVar[int]
    queue: int
    agent: int
    size: int
    def __init__(self, queue: _Optional[int] = ..., agent: _Optional[int] = ..., size: _Optional[int] = ...) -> None: ...

class DestroyQueue(_message.Message):
    __slots__ = ("queue",)
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    queue: int
    def __init__(self, queue: _Optional[int] = ...) -> None: ...

class Submit(_message.Message):
    __slots__ = ("queue", "packets", "kernargs", "keep_hidden_arguments")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    PACKETS_FIELD_NUMBER: _ClassVar[int]
    KERNARGS_FIELD_NUMBER: _ClassVar[int]
    KEEP_HIDDEN_ARGUMENTS_FIELD_NUMBER: _ClassVar[int]
    queue: int
    packets: bytes
    kernargs: _containers.RepeatedScalarFieldContainer[bytes]
    keep_hidden_arguments: bool
    def __init__(self, queue: _Optional[int] = ..., packets: _Optional[bytes] = ..., kernargs: _Optional[_Iterable[bytes]] = ..., keep_hidden_arguments: _Optional[bool] = ...) -> None: ...

class Publish(_message.Message):
    __slots__ = ("queue", "index", "header_and_setup")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    HEADER_AND_SETUP_FIELD_NUMBER: _ClassVar[int]
    queue: int
    index: int
    header_and_setup: int
    def __init__(self, queue: _Optional[int] = ..., index: _Optional[int] = ..., header_and_setup: _Optional[int] = ...) -> None: ...

class Cancel(_message.Message):
    __slots__ = ("queue", "index")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    queue: int
    index: int
    def __init__(self, queue: _Optional[int] = ..., index: _Optional[int] = ...) -> None: ...

class QueueProgress(_message.Message):
    __slots__ = ("queue", "read_index", "completed", "cancelled", "executed")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    READ_INDEX_FIELD_NUMBER: _ClassVar[int]
    COMPLETED_FIELD_NUMBER: _ClassVar[int]
    CANCELLED_FIELD_NUMBER: _ClassVar[int]
    EXECUTED_FIELD_NUMBER: _ClassVar[int]
    queue: int
    read_index: int
    completed: _containers.RepeatedScalarFieldContainer[int]
    cancelled: _containers.RepeatedScalarFieldContainer[int]
    executed: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, queue: _Optional[int] = ..., read_index: _Optional[int] = ..., completed: _Optional[_Iterable[int]] = ..., cancelled: _Optional[_Iterable[int]] = ..., executed: _Optional[_Iterable[int]] = ...) -> None: ...

class QueueFailed(_message.Message):
    __slots__ = ("queue", "index", "error")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    queue: int
    index: int
    error: Error
    def __init__(self, queue: _Optional[int] = ..., index: _Optional[int] = ..., error: _Optional[_Union[Error, _Mapping]] = ...) -> None: ...

class Diagnose(_message.Message):
    __slots__ = ("explain_after_seconds", "locate")
    EXPLAIN_AFTER_SECONDS_FIELD_NUMBER: _ClassVar[int]
    LOCATE_FIELD_NUMBER: _ClassVar[int]
    explain_after_seconds: float
    locate: bool
    def __init__(self, explain_after_seconds: _Optional[float] = ..., locate: _Optional[bool] = ...) -> None: ...

class Diagnosis(_message.Message):
    __slots__ = ("stuck", "stuck_seconds", "explanation", "sources", "running")
    STUCK_FIELD_NUMBER: _ClassVar[int]
    STUCK_SECONDS_FIELD_NUMBER: _ClassVar[int]
    EXPLANATION_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    RUNNING_FIELD_NUMBER: _ClassVar[int]
    stuck: bool
    stuck_seconds: float
    explanation: _containers.RepeatedScalarFieldContainer[str]
    sources: _containers.RepeatedCompositeFieldContainer[SourceLine]
    running: _containers.RepeatedCompositeFieldContainer[RunningDispatch]
    def __init__(self, stuck: _Optional[bool] = ..., stuck_seconds: _Optional[float] = ..., explanation: _Optional[_Iterable[str]] = ..., sources: _Optional[_Iterable[_Union[SourceLine, _Mapping]]] = ..., running: _Optional[_Iterable[_Union[RunningDispatch, _Mapping]]] = ...) -> None: ...

class RunningDispatch(_message.Message):
    __slots__ = ("kernel", "workgroups", "workgroups_done")
    KERNEL_FIELD_NUMBER: _ClassVar[int]
    WORKGROUPS_FIELD_NUMBER: _ClassVar[int]
    WORKGROUPS_DONE_FIELD_NUMBER: _ClassVar[int]
    kernel: str
    workgroups: int
    workgroups_done: int
    def __init__(self, kernel: _Optional[str] = ..., workgroups: _Optional[int] = ..., workgroups_done: _Optional[int] = ...) -> None: ...

class ReadProfile(_message.Message):
    __slots__ = ("listing",)
    LISTING_FIELD_NUMBER: _ClassVar[int]
    listing: bool
    def __init__(self, listing: _Optional[bool] = ...) -> None: ...

class Profile(_message.Message):
    __slots__ = ("kernels",)
    KERNELS_FIELD_NUMBER: _ClassVar[int]
    kernels: _containers.RepeatedCompositeFieldContainer[KernelProfile]
    def __init__(self, kernels: _Optional[_Iterable[_Union[KernelProfile, _Mapping]]] = ...) -> None: ...

class KernelProfile(_message.Message):
    __slots__ = ("kernel", "dispatches", "wave_size", "instructions", "places", "target", "vgprs", "sgprs", "vgpr_spills", "sgpr_spills", "lds_bytes", "scratch_bytes", "waves_per_compute_unit", "limited_by", "operations", "listing")
    KERNEL_FIELD_NUMBER: _ClassVar[int]
    DISPATCHES_FIELD_NUMBER: _ClassVar[int]
    WAVE_SIZE_FIELD_NUMBER: _ClassVar[int]
    INSTRUCTIONS_FIELD_NUMBER: _ClassVar[int]
    PLACES_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    VGPRS_FIELD_NUMBER: _ClassVar[int]
    SGPRS_FIELD_NUMBER: _ClassVar[int]
    VGPR_SPILLS_FIELD_NUMBER: _ClassVar[int]
    SGPR_SPILLS_FIELD_NUMBER: _ClassVar[int]
    LDS_BYTES_FIELD_NUMBER: _ClassVar[int]
    SCRATCH_BYTES_FIELD_NUMBER: _ClassVar[int]
    WAVES_PER_COMPUTE_UNIT_FIELD_NUMBER: _ClassVar[int]
    LIMITED_BY_FIELD_NUMBER: _ClassVar[int]
    OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    LISTING_FIELD_NUMBER: _ClassVar[int]
    kernel: str
    dispatches: int
    wave_size: int
    instructions: _containers.RepeatedCompositeFieldContainer[ProfileRow]
    places: _containers.RepeatedCompositeFieldContainer[ProfileRow]
    target: str
    vgprs: int
    sgprs: int
    vgpr_spills: int
    sgpr_spills: int
    lds_bytes: int
    scratch_bytes: int
    waves_per_compute_unit: int
    limited_by: str
    operations: int
    listing: _containers.RepeatedCompositeFieldContainer[ProfileRow]
    def __init__(self, kernel: _Optional[str] = ..., dispatches: _Optional[int] = ..., wave_size: _Optional[int] = ..., instructions: _Optional[_Iterable[_Union[ProfileRow, _Mapping]]] = ..., places: _Optional[_Iterable[_Union[ProfileRow, _Mapping]]] = ..., target: _Optional[str] = ..., vgprs: _Optional[int] = ..., sgprs: _Optional[int] = ..., vgpr_spills: _Optional[int] = ..., sgpr_spills: _Optional[int] = ..., lds_bytes: _Optional[int] = ..., scratch_bytes: _Optional[int] = ..., waves_per_compute_unit: _Optional[int] = ..., limited_by: _Optional[str] = ..., operations: _Optional[int] = ..., listing: _Optional[_Iterable[_Union[ProfileRow, _Mapping]]] = ...) -> None: ...

class ProfileRow(_message.Message):
    __slots__ = ("name", "executions", "lanes", "source", "lds_conflict_cycles", "bytes_requested", "bytes_moved")
    NAME_FIELD_NUMBER: _ClassVar[int]
    EXECUTIONS_FIELD_NUMBER: _ClassVar[int]
    LANES_FIELD_NUMBER: _ClassVar[int]
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    LDS_CONFLICT_CYCLES_FIELD_NUMBER: _ClassVar[int]
    BYTES_REQUESTED_FIELD_NUMBER: _ClassVar[int]
    BYTES_MOVED_FIELD_NUMBER: _ClassVar[int]
    name: str
    executions: int
    lanes: int
    source: SourceLine
    lds_conflict_cycles: int
    bytes_requested: int
    bytes_moved: int
    def __init__(self, name: _Optional[str] = ..., executions: _Optional[int] = ..., lanes: _Optional[int] = ..., source: _Optional[_Union[SourceLine, _Mapping]] = ..., lds_conflict_cycles: _Optional[int] = ..., bytes_requested: _Optional[int] = ..., bytes_moved: _Optional[int] = ...) -> None: ...

class ReadFindings(_message.Message):
    __slots__ = ("final",)
    FINAL_FIELD_NUMBER: _ClassVar[int]
    final: bool
    def __init__(self, final: _Optional[bool] = ...) -> None: ...

class Findings(_message.Message):
    __slots__ = ("findings", "more", "dropped")
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FIELD_NUMBER: _ClassVar[int]
    findings: _containers.RepeatedCompositeFieldContainer[Error]
    more: bool
    dropped: int
    def __init__(self, findings: _Optional[_Iterable[_Union[Error, _Mapping]]] = ..., more: _Optional[bool] = ..., dropped: _Optional[int] = ...) -> None: ...

class ReadCoverage(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class Coverage(_message.Message):
    __slots__ = ("files", "more")
    FILES_FIELD_NUMBER: _ClassVar[int]
    MORE_FIELD_NUMBER: _ClassVar[int]
    files: _containers.RepeatedCompositeFieldContainer[FileCoverage]
    more: bool
    def __init__(self, files: _Optional[_Iterable[_Union[FileCoverage, _Mapping]]] = ..., more: _Optional[bool] = ...) -> None: ...

class FileCoverage(_message.Message):
    __slots__ = ("file", "lines", "branches")
    FILE_FIELD_NUMBER: _ClassVar[int]
    LINES_FIELD_NUMBER: _ClassVar[int]
    BRANCHES_FIELD_NUMBER: _ClassVar[int]
    file: str
    lines: _containers.RepeatedScalarFieldContainer[int]
    branches: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, file: _Optional[str] = ..., lines: _Optional[_Iterable[int]] = ..., branches: _Optional[_Iterable[int]] = ...) -> None: ...

class Waited(_message.Message):
    __slots__ = ("queue", "index")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    queue: int
    index: int
    def __init__(self, queue: _Optional[int] = ..., index: _Optional[int] = ...) -> None: ...

class Slices(_message.Message):
    __slots__ = ("queue", "index", "extents")
    QUEUE_FIELD_NUMBER: _ClassVar[int]
    INDEX_FIELD_NUMBER: _ClassVar[int]
    EXTENTS_FIELD_NUMBER: _ClassVar[int]
    queue: int
    index: int
    extents: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, queue: _Optional[int] = ..., index: _Optional[int] = ..., extents: _Optional[_Iterable[int]] = ...) -> None: ...

class HostCallTimed(_message.Message):
    __slots__ = ("name", "start_ns", "end_ns")
    NAME_FIELD_NUMBER: _ClassVar[int]
    START_NS_FIELD_NUMBER: _ClassVar[int]
    END_NS_FIELD_NUMBER: _ClassVar[int]
    name: str
    start_ns: int
    end_ns: int
    def __init__(self, name: _Optional[str] = ..., start_ns: _Optional[int] = ..., end_ns: _Optional[int] = ...) -> None: ...

class Output(_message.Message):
    __slots__ = ("stream", "data")
    STREAM_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    stream: int
    data: bytes
    def __init__(self, stream: _Optional[int] = ..., data: _Optional[bytes] = ...) -> None: ...

class HostRequest(_message.Message):
    __slots__ = ("id", "calls")
    ID_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    id: int
    calls: _containers.RepeatedCompositeFieldContainer[HostCall]
    def __init__(self, id: _Optional[int] = ..., calls: _Optional[_Iterable[_Union[HostCall, _Mapping]]] = ...) -> None: ...

class HostCall(_message.Message):
    __slots__ = ("operation", "handle", "number", "whence", "data", "detail")
    class Operation(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
        __slots__ = ()
        OPERATION_UNSPECIFIED: _ClassVar[HostCall.Operation]
        SERVICE: _ClassVar[HostCall.Operation]
        OPEN: _ClassVar[HostCall.Operation]
        CLOSE: _ClassVar[HostCall.Operation]
        READ: _ClassVar[HostCall.Operation]
        READ_LINE: _ClassVar[HostCall.Operation]
        WRITE: _ClassVar[HostCall.Operation]
        SEEK: _ClassVar[HostCall.Operation]
        TELL: _ClassVar[HostCall.Operation]
        FLUSH: _ClassVar[HostCall.Operation]
        AT_END: _ClassVar[HostCall.Operation]
        HAS_ERROR: _ClassVar[HostCall.Operation]
        CLEAR_ERROR: _ClassVar[HostCall.Operation]
        UNREAD: _ClassVar[HostCall.Operation]
        REMOVE: _ClassVar[HostCall.Operation]
        RENAME: _ClassVar[HostCall.Operation]
    OPERATION_UNSPECIFIED: HostCall.Operation
    SERVICE: HostCall.Operation
    OPEN: HostCall.Operation
    CLOSE: HostCall.Operation
    READ: HostCall.Operation
    READ_LINE: HostCall.Operation
    WRITE: HostCall.Operation
    SEEK: HostCall.Operation
    TELL: HostCall.Operation
    FLUSH: HostCall.Operation
    AT_END: HostCall.Operation
    HAS_ERROR: HostCall.Operation
    CLEAR_ERROR: HostCall.Operation
    UNREAD: HostCall.Operation
    REMOVE: HostCall.Operation
    RENAME: HostCall.Operation
    OPERATION_FIELD_NUMBER: _ClassVar[int]
    HANDLE_FIELD_NUMBER: _ClassVar[int]
    NUMBER_FIELD_NUMBER: _ClassVar[int]
    WHENCE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    DETAIL_FIELD_NUMBER: _ClassVar[int]
    operation: HostCall.Operation
    handle: int
    number: int
    whence: int
    data: bytes
    detail: bytes
    def __init__(self, operation: _Optional[_Union[HostCall.Operation, str]] = ..., handle: _Optional[int] = ..., number: _Optional[int] = ..., whence: _Optional[int] = ..., data: _Optional[bytes] = ..., detail: _Optional[bytes] = ...) -> None: ...

class HostReply(_message.Message):
    __slots__ = ("id", "results", "error")
    ID_FIELD_NUMBER: _ClassVar[int]
    RESULTS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    id: int
    results: _containers.RepeatedCompositeFieldContainer[HostResult]
    error: str
    def __init__(self, id: _Optional[int] = ..., results: _Optional[_Iterable[_Union[HostResult, _Mapping]]] = ..., error: _Optional[str] = ...) -> None: ...

class HostResult(_message.Message):
    __slots__ = ("value", "data", "error_number")
    VALUE_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    ERROR_NUMBER_FIELD_NUMBER: _ClassVar[int]
    value: int
    data: bytes
    error_number: int
    def __init__(self, value: _Optional[int] = ..., data: _Optional[bytes] = ..., error_number: _Optional[int] = ...) -> None: ...
