"""What both ends of a session agree on beyond the messages: sizes, and errors as they travel."""

import re

from wavepool import errors
from wavepool.v1 import session_pb2 as pb

PROTOCOL_VERSION = 1
MAX_MESSAGE_BYTES = 4 << 20
MAX_READ_BYTES = 1 << 20
MAX_LABEL = 200
HANDLE_BYTES = 32
BULK_BYTES = 32 << 10  # from this size, a message is worth a look by split_write or split_data

_CLASSES: dict[int, type[errors.Error]] = {
    pb.Error.CODE_KERNEL_FAULT: errors.KernelFault,
    pb.Error.CODE_UNSUPPORTED_INSTRUCTION: errors.UnsupportedInstruction,
    pb.Error.CODE_HAZARD: errors.Hazard,
    pb.Error.CODE_DEVICE_EXIT: errors.DeviceExit,
    pb.Error.CODE_INVALID_PACKET: errors.InvalidPacket,
    pb.Error.CODE_INVALID_CODE_OBJECT: errors.InvalidCodeObject,
    pb.Error.CODE_INVALID_ARGUMENT: errors.InvalidArgument,
    pb.Error.CODE_OUT_OF_MEMORY: errors.OutOfMemory,
    pb.Error.CODE_QUOTA_EXCEEDED: errors.QuotaExceeded,
    pb.Error.CODE_MEMORY_QUOTA_EXCEEDED: errors.MemoryQuotaExceeded,
    pb.Error.CODE_AUTH: errors.AuthError,
    pb.Error.CODE_CONNECTION_LOST: errors.ConnectionLost,
    pb.Error.CODE_TIMEOUT: errors.Timeout,
    pb.Error.CODE_CANCELLED: errors.Cancelled,
}
_CODES = {cls: code for code, cls in _CLASSES.items()}
_TEXTS = ("kind", "kernel", "instruction")
_NUMBERS = ("pc", "wave", "lane", "address")
_MAX_TEXT = 1 << 16


# A protobuf library copies a bytes field several times each way. So a message that is one Write, or one Reply with
# data, is put together and taken apart here. These are ordinary encodings, and any other is parsed as usual.
_VARINT = rb"([\x80-\xff]{0,9}[\x00-\x7f])"
_WRITE = re.compile(rb"\x0a%b(?:\x08%b)?\x32%b\x08%b\x12%b" % ((_VARINT,) * 5))
_DATA = re.compile(rb"\x0a%b\x0a%b\x08%b\x2a%b" % ((_VARINT,) * 4))


def write_head(id: int, address: int, size: int) -> bytes:
    """A SessionRequest of one Write, up to its data."""
    head = pb.Write(address=address).SerializeToString() + key(pb.Write.DATA_FIELD_NUMBER, size)
    head = pb.Command(id=id).SerializeToString() + key(pb.Command.WRITE_FIELD_NUMBER, len(head) + size) + head
    return key(pb.SessionRequest.COMMANDS_FIELD_NUMBER, len(head) + size) + head


def split_write(message: memoryview) -> tuple[int, int, memoryview] | None:
    """The id, address and data of a request that `write_head` could have begun."""
    if found := _WRITE.match(message):
        id, address, data = _number(found[2] or b""), _number(found[4]), message[found.end() :]
        if found[0] == write_head(id, address, len(data)):
            return id, address, data
    return None


def data_head(id: int, size: int) -> bytes:
    """A SessionResponse of one Reply, up to its data."""
    head = pb.Reply(id=id).SerializeToString() + key(pb.Reply.DATA_FIELD_NUMBER, size)
    head = key(pb.Event.REPLY_FIELD_NUMBER, len(head) + size) + head
    return key(pb.SessionResponse.EVENTS_FIELD_NUMBER, len(head) + size) + head


def split_data(message: bytes) -> tuple[int, memoryview] | None:
    """The id and data of a response that `data_head` could have begun."""
    if found := _DATA.match(message):
        id, data = _number(found[3]), memoryview(message)[found.end() :]
        if found[0] == data_head(id, len(data)):
            return id, data
    return None


def _number(varint: bytes) -> int:
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(varint)) % (1 << 64)


def key(field: int, length: int) -> bytes:
    """What precedes a length-delimited field whose number is below 16."""
    encoded = [field << 3 | 2]
    while length > 0x7F:
        encoded.append(length & 0x7F | 0x80)
        length >>= 7
    return bytes((*encoded, length))


def heap_socket(target: str) -> str | None:
    """Where a server on a Unix socket hands clients their heaps. None for any other gRPC target."""
    scheme, _, path = target.partition(":")
    if scheme == "unix-abstract":
        return f"\0{path}.heap"
    return f"{path.removeprefix('//')}.heap" if scheme == "unix" else None


def encode_error(error: errors.Error) -> pb.Error:
    code = next((_CODES[cls] for cls in type(error).__mro__ if cls in _CODES), pb.Error.CODE_UNSPECIFIED)
    message = pb.Error(code=code, message=str(error)[:_MAX_TEXT])
    if isinstance(error, errors.DeviceError):
        for name in _TEXTS:
            setattr(message, name, (getattr(error, name) or "")[:_MAX_TEXT])
        for name in _NUMBERS:
            if (number := getattr(error, name)) is not None:
                setattr(message, name, number)
        message.workgroup.extend(error.workgroup or ())
        message.sources.extend(pb.SourceLine(file=file, line=line) for file, line in error.sources)
        message.work_item.extend(error.work_item or ())
        message.calls.extend(pb.SourceLine(file=file, line=line) for file, line in error.calls)
        message.host_request = error.host_request
    if isinstance(error, errors.DeviceExit):
        message.exit_status = error.status
    return message


def decode_error(message: pb.Error) -> errors.Error:
    error = _CLASSES.get(message.code, errors.Error)(message.message)
    if isinstance(error, errors.DeviceError):
        for name in _TEXTS:
            setattr(error, name, getattr(message, name) or None)
        for name in _NUMBERS:
            setattr(error, name, getattr(message, name) if message.HasField(name) else None)
        error.workgroup = tuple(message.workgroup) or None
        error.sources = tuple((source.file, source.line) for source in message.sources)
        error.work_item = tuple(message.work_item) or None
        error.calls = tuple((call.file, call.line) for call in message.calls)
        error.host_request = message.host_request
    if isinstance(error, errors.DeviceExit):
        error.status = message.exit_status
    return error
