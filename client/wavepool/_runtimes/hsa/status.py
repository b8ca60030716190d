"""HSA's status codes."""

import enum


class Status(enum.IntEnum):
    text: str

    def __new__(cls, value: int, text: str = "") -> "Status":
        status = int.__new__(cls, value)
        status._value_, status.text = value, text
        return status

    SUCCESS = 0x0, "The call succeeded."
    INFO_BREAK = 0x1, "A callback ended the traversal early."
    INVALID_MEMORY_POOL = 40, "There is no such memory pool."
    MEMORY_APERTURE_VIOLATION = 41, "A kernel used an address beyond the largest legal one."
    ILLEGAL_INSTRUCTION = 42, "A kernel reached an instruction that cannot be executed."
    MEMORY_FAULT = 43, "A kernel used an address that it has no access to."
    CU_MASK_REDUCED = 44, "The compute unit mask was reduced."
    ERROR = 0x1000, "The call failed."
    INVALID_ARGUMENT = 0x1001, "An argument is not valid."
    INVALID_QUEUE_CREATION = 0x1002, "The agent has no such queues."
    INVALID_ALLOCATION = 0x1003, "The allocation is not valid."
    INVALID_AGENT = 0x1004, "There is no such agent."
    INVALID_REGION = 0x1005, "There is no such region."
    INVALID_SIGNAL = 0x1006, "There is no such signal."
    INVALID_QUEUE = 0x1007, "There is no such queue."
    OUT_OF_RESOURCES = 0x1008, "A resource has run out."
    INVALID_PACKET_FORMAT = 0x1009, "An AQL packet is malformed."
    RESOURCE_FREE = 0x100A, "A resource could not be released."
    NOT_INITIALIZED = 0x100B, "hsa_init has not been called."
    REFCOUNT_OVERFLOW = 0x100C, "A reference count has reached its limit."
    INCOMPATIBLE_ARGUMENTS = 0x100D, "The arguments do not fit together."
    INVALID_INDEX = 0x100E, "The index is out of range."
    INVALID_ISA = 0x100F, "There is no such instruction set."
    INVALID_CODE_OBJECT = 0x1010, "The code object is not valid."
    INVALID_EXECUTABLE = 0x1011, "There is no such executable."
    FROZEN_EXECUTABLE = 0x1012, "The executable is frozen."
    INVALID_SYMBOL_NAME = 0x1013, "No symbol has that name."
    VARIABLE_ALREADY_DEFINED = 0x1014, "The variable is defined already."
    VARIABLE_UNDEFINED = 0x1015, "A variable is undefined."
    EXCEPTION = 0x1016, "A kernel raised an exception."
    INVALID_ISA_NAME = 0x1017, "No instruction set has that name."
    INVALID_CODE_SYMBOL = 0x1018, "There is no such code object symbol."
    INVALID_EXECUTABLE_SYMBOL = 0x1019, "There is no such executable symbol."
    INVALID_FILE = 0x1020, "The file descriptor is not valid."
    INVALID_CODE_OBJECT_READER = 0x1021, "There is no such code object reader."
    INVALID_CACHE = 0x1022, "There is no such cache."
    INVALID_WAVEFRONT = 0x1023, "There is no such wavefront."
    INVALID_SIGNAL_GROUP = 0x1024, "There is no such signal group."
    INVALID_RUNTIME_STATE = 0x1025, "The runtime is not in a state that allows this."
    FATAL = 0x1026, "The runtime cannot go on."

    @property
    def c_name(self) -> str:
        plain = self.name in ("SUCCESS", "INFO_BREAK", "ERROR", "CU_MASK_REDUCED")
        return f"HSA_STATUS_{self.name}" if plain else f"HSA_STATUS_ERROR_{self.name}"


class Refusal(Exception):
    """Ends a call with a status. A reason goes to the program's stderr."""

    def __init__(self, status: int, reason: str = "") -> None:
        super().__init__(reason)
        self.status, self.reason = status, reason


def require(condition: object, status: Status = Status.INVALID_ARGUMENT, reason: str = "") -> None:
    if not condition:
        raise Refusal(status, reason)
