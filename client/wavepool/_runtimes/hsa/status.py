"""HSA's status codes. Their texts are in shim/status.c."""

import enum


class Status(enum.IntEnum):
    SUCCESS = 0x0
    INFO_BREAK = 0x1
    INVALID_MEMORY_POOL = 40
    MEMORY_APERTURE_VIOLATION = 41
    ILLEGAL_INSTRUCTION = 42
    MEMORY_FAULT = 43
    CU_MASK_REDUCED = 44
    OUT_OF_REGISTERS = 45
    RESOURCE_BUSY = 46
    NOT_SUPPORTED = 47
    ERROR = 0x1000
    INVALID_ARGUMENT = 0x1001
    INVALID_QUEUE_CREATION = 0x1002
    INVALID_ALLOCATION = 0x1003
    INVALID_AGENT = 0x1004
    INVALID_REGION = 0x1005
    INVALID_SIGNAL = 0x1006
    INVALID_QUEUE = 0x1007
    OUT_OF_RESOURCES = 0x1008
    INVALID_PACKET_FORMAT = 0x1009
    RESOURCE_FREE = 0x100A
    NOT_INITIALIZED = 0x100B
    REFCOUNT_OVERFLOW = 0x100C
    INCOMPATIBLE_ARGUMENTS = 0x100D
    INVALID_INDEX = 0x100E
    INVALID_ISA = 0x100F
    INVALID_CODE_OBJECT = 0x1010
    INVALID_EXECUTABLE = 0x1011
    FROZEN_EXECUTABLE = 0x1012
    INVALID_SYMBOL_NAME = 0x1013
    VARIABLE_ALREADY_DEFINED = 0x1014
    VARIABLE_UNDEFINED = 0x1015
    EXCEPTION = 0x1016
    INVALID_ISA_NAME = 0x1017
    INVALID_CODE_SYMBOL = 0x1018
    INVALID_EXECUTABLE_SYMBOL = 0x1019
    INVALID_FILE = 0x1020
    INVALID_CODE_OBJECT_READER = 0x1021
    INVALID_CACHE = 0x1022
    INVALID_WAVEFRONT = 0x1023
    INVALID_SIGNAL_GROUP = 0x1024
    INVALID_RUNTIME_STATE = 0x1025
    FATAL = 0x1026
    IMAGE_FORMAT_UNSUPPORTED = 0x3000
    IMAGE_SIZE_UNSUPPORTED = 0x3001
    IMAGE_PITCH_UNSUPPORTED = 0x3002
    SAMPLER_DESCRIPTOR_UNSUPPORTED = 0x3003


class Refusal(Exception):
    """Ends a call with a status. A reason goes to the program's stderr."""

    def __init__(self, status: int, reason: str = "") -> None:
        super().__init__(reason)
        self.status, self.reason = status, reason


def require(condition: object, status: Status = Status.INVALID_ARGUMENT, reason: str = "") -> None:
    if not condition:
        raise Refusal(status, reason)
