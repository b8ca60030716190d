"""The script of each call that travels over LLVM libc's RPC ports."""

import errno
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

from wavepool.errors import InvalidArgument
from wavepool.v1.session_pb2 import HostCall, HostResult
from wavepool_server.hostcall import formats, numbers
from wavepool_server.hostcall.call import Call, Steps, Stop, Stopped, check_total
from wavepool_server.hostcall.client import MESSAGE_BYTES, STDERR, STDOUT, Client, Inquiry, Question
from wavepool_server.hostcall.heap import Heap
from wavepool_server.memory import AddressSpace, Arena, Block

LIBC = 0x63000000
_WAVEPOOL = 0x77000000
_OPENMP_HOST_FUNCTION = 0x6F000000
_MAX_PATH_BYTES = 4096
_MAX_SUBMISSIONS = 1 << 14  # more than there can be waves to make them


class Submission(NamedTuple):
    """A wave's call of host services. The wave sleeps until the mailbox is not zero."""

    mailbox: Block
    inquiry: Inquiry
    charged: int


class Party(Protocol):
    """The dispatch that makes a call."""

    cause: Stop | None
    submissions: dict[int, Submission]

    def halt(self, stop: Stop) -> None: ...


@dataclass
class Host:
    """What the calls of one session share."""

    memory: AddressSpace
    client: Client
    heap: Heap
    mailboxes: Arena

    def withdraw(self, submission: Submission) -> None:
        self.client.drop(submission.inquiry)
        self.mailboxes.give(submission.mailbox)
        self.memory.refund(submission.charged)


Script = Callable[[Host, Call, Party], Steps[None]]


def _signed(value: int, bits: int = 64) -> int:
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def _stream(word: int) -> int:
    """The standard streams are told by their low bits alone."""
    return word & 3 or word


def _ask(host: Host, groups: Sequence[Sequence[Question]]) -> Steps[list[HostResult]]:
    """Put each lane's questions to the client, and add up each lane's answers."""
    questions = [question for group in groups for question in group]
    if not questions:
        return [HostResult() for _ in groups]
    inquiry = host.client.ask(questions)
    yield inquiry
    if inquiry.error:
        raise Stopped(Stop(inquiry.error, request=inquiry.failed_request))
    answers = iter(inquiry.results)
    return [_combine([next(answers) for _ in group]) for group in groups]


def _combine(results: list[HostResult]) -> HostResult:
    if len(results) == 1:
        return results[0]
    return HostResult(
        value=sum(result.value for result in results),
        data=b"".join(result.data for result in results),
        error_number=max((result.error_number for result in results), default=0),
    )


def _send_results(call: Call, results: Sequence[HostResult]) -> Steps[None]:
    return call.send((result.value, result.error_number) for result in results)


def _write_all(host: Host, streams: Sequence[int], items: Sequence[bytes | memoryview]) -> Steps[list[HostResult]]:
    groups = []
    for stream, data in zip(streams, items, strict=True):
        starts = range(0, len(data), MESSAGE_BYTES)
        if stream in (STDOUT, STDERR):
            host.client.write(stream, data)
            starts = range(0)
        groups.append([Question(HostCall.WRITE, stream, data=data[at : at + MESSAGE_BYTES]) for at in starts])
    results = yield from _ask(host, groups)
    for result, group, data in zip(results, groups, items, strict=True):
        if not group:
            result.value = len(data)
    return results


def _streams(call: Call, stream: int | None) -> Steps[list[int]]:
    if stream:
        return [stream] * len(call.lanes)
    yield from call.receive()
    return [_stream(word) for word in call.word(0)]


def _no_operation(host: Host, call: Call, party: Party) -> Steps[None]:
    yield from call.receive()


def _exit(host: Host, call: Call, party: Party) -> Steps[None]:
    yield from call.receive()
    yield from call.send(() for _ in call.lanes)
    yield from call.receive()
    status = _signed(call.word(0)[0], 32)
    raise Stopped(Stop(f"device code called exit({status})", status))


def _text_at(host: Host, address: int) -> bytes:
    if not address or not (allocation := host.memory.find(address)):
        return b""
    start = address - allocation.address
    return bytes(allocation.view[start : start + 4096]).partition(b"\0")[0]


def _abort(host: Host, call: Call, party: Party) -> Steps[None]:
    yield from call.receive()
    stop = Stop("device code called abort()", lane=call.lanes[0])
    if not call.tag:
        raise Stopped(stop)
    # wavepool's device code traps next, which locates the fault. Only the first wave to abort is let go on.
    if party.cause:
        yield Inquiry(1)
    if text := _text_at(host, call.word(0)[0]):
        if file := _text_at(host, call.word(1)[0]):
            text = b"%s:%d: Assertion `%s' failed." % (file, call.word(2)[0], text)
        host.client.write(STDERR, text + b"\n")
        stop = stop._replace(message=text.decode(errors="replace"))
    party.cause = stop
    yield from call.send(() for _ in call.lanes)
    yield from call.receive()


def _write(host: Host, call: Call, party: Party, *, stream: int | None, newline: bool = False) -> Steps[None]:
    streams = yield from _streams(call, stream)
    items = yield from call.receive_views()
    if newline:
        items = [bytes(item) + b"\n" for item in items]
    yield from _send_results(call, (yield from _write_all(host, streams, items)))


def _read(host: Host, call: Call, party: Party) -> Steps[None]:
    yield from call.receive()
    sizes, addresses = call.word(0), call.word(2)
    check_total(sum(sizes))
    groups = [
        [Question(HostCall.READ, _stream(word), min(MESSAGE_BYTES, size - at)) for at in range(0, size, MESSAGE_BYTES)]
        for size, word in zip(sizes, call.word(1), strict=True)
    ]
    results = yield from _ask(host, groups)
    yield from call.send_bytes([result.data for result in results], addresses)
    yield from _send_results(call, results)


def _read_line(host: Host, call: Call, party: Party) -> Steps[None]:
    yield from call.receive()
    sizes = [min(_signed(size, 32) - 1, MESSAGE_BYTES) for size in call.word(0)]
    pairs = zip(sizes, call.word(1), strict=True)
    groups = [[Question(HostCall.READ_LINE, _stream(word), size)] if size > 0 else [] for size, word in pairs]
    lines = [result.data for result in (yield from _ask(host, groups))]
    yield from call.send_bytes(
        [line + b"\0" if line or not size else b"" for line, size in zip(lines, sizes, strict=True)]
    )


def _paths(call: Call) -> Steps[list[bytes]]:
    paths = yield from call.receive_strings()
    if max(map(len, paths)) > _MAX_PATH_BYTES:
        raise InvalidArgument(f"a path is longer than {_MAX_PATH_BYTES:,} bytes")
    return paths


def _on_path(host: Host, call: Call, party: Party, *, operation: "HostCall.Operation") -> Steps[None]:
    paths = yield from _paths(call)
    details = [b""] * len(paths)
    if operation == HostCall.OPEN:
        yield from call.receive()
        details = [packet.partition(b"\0")[0] for packet in call.packets()]
    elif operation == HostCall.RENAME:
        details = yield from _paths(call)
    groups = [[Question(operation, data=path, detail=detail)] for path, detail in zip(paths, details, strict=True)]
    yield from _send_results(call, (yield from _ask(host, groups)))


def _on_stream(host: Host, call: Call, party: Party, *, operation: "HostCall.Operation") -> Steps[None]:
    yield from call.receive()
    groups = []
    for first, second, third in zip(call.word(0), call.word(1), call.word(2), strict=True):
        if operation == HostCall.UNREAD:
            question = Question(operation, _stream(second), _signed(first, 32))
        elif operation == HostCall.SEEK:
            question = Question(operation, _stream(first), _signed(second), third % 2**32)
        else:
            question = Question(operation, _stream(first))
        # Output is never held back, so there is nothing to flush and no error to report.
        trivial = question.handle in (STDOUT, STDERR) and operation not in (
            HostCall.SEEK,
            HostCall.TELL,
            HostCall.UNREAD,
        )
        groups.append([] if trivial else [question])
    results = yield from _ask(host, groups)
    if operation != HostCall.CLEAR_ERROR:
        yield from _send_results(call, results)


def _send_blocks(call: Call, addresses: list[int]) -> Steps[None]:
    return call.send((address, 0 if address else errno.ENOMEM) for address in addresses)


def _malloc(host: Host, call: Call, party: Party) -> Steps[None]:
    yield from call.receive()
    yield from _send_blocks(call, [host.heap.malloc(size, call.address) for size in call.word(0)])


def _realloc(host: Host, call: Call, party: Party) -> Steps[None]:
    yield from call.receive()
    yield from _send_blocks(
        call, [host.heap.resize(*each, call.address) for each in zip(call.word(0), call.word(1), strict=True)]
    )


def _free(host: Host, call: Call, party: Party) -> Steps[None]:
    yield from call.receive()
    for address in call.word(0):
        host.heap.free(address)


def _format(call: Call, packed: bool) -> Steps[list[bytes]]:
    """Fetch each lane's format, arguments and strings, and return its text."""
    parsed = [formats.parse(text) for text in (yield from call.receive_strings())]
    layouts = [each.packed if packed else each.aligned for each in parsed]
    yield from call.send_values(layout.size for layout in layouts)
    blocks = yield from call.receive_bytes()
    if any(len(block) < layout.size for block, layout in zip(blocks, layouts, strict=True)):
        raise InvalidArgument("printf was sent fewer bytes of arguments than its format needs")
    values = [list(layout.unpack_from(block)) for block, layout in zip(blocks, layouts, strict=True)]
    strings: list[list[formats.Pointer]] = [[] for _ in parsed]
    counts: list[list[tuple[formats.Pointer, int]]] = [[] for _ in parsed]
    for index, (each, row) in enumerate(zip(parsed, values, strict=True)):
        for pointer in each.pointers(row):
            if not pointer.unit:
                counts[index].append((pointer, row[pointer.argument]))
            elif row[pointer.argument]:
                strings[index].append(pointer)
    while any(strings):
        yield from _fetch_strings(call, [wanted.pop() if wanted else None for wanted in strings], values)
    texts = [each.render(row) for each, row in zip(parsed, values, strict=True)]
    call.charge(sum(map(len, texts)))
    while any(counts):
        if not call.tag:
            raise InvalidArgument("%n needs wavepool's own printf: LLVM's channel cannot store to a lane's memory")
        yield from call.send(map(_next_count, counts, values))
        yield from call.receive_bytes()
    return texts


def _next_count(wanted: list[tuple[formats.Pointer, int]], values: formats.Arguments) -> tuple[int, ...]:
    if not wanted:
        return ()
    pointer, address = wanted.pop()
    return 0, address, pointer.limit, 0, values[pointer.argument]


def _fetch_strings(call: Call, wanted: list[formats.Pointer | None], values: list[formats.Arguments]) -> Steps[None]:
    pairs = list(zip(wanted, values, strict=True))
    yield from call.send((0, row[each.argument], each.limit, each.unit) if each else () for each, row in pairs)
    for (each, row), data in zip(pairs, (yield from call.receive_bytes()), strict=True):
        if each:
            if each.unit != 1 and not call.tag:
                raise InvalidArgument("%ls needs wavepool's own printf: LLVM's channel sends only narrow strings")
            row[each.argument] = data.partition(b"\0")[0] if each.unit == 1 else data


def _printf(host: Host, call: Call, party: Party, *, stream: int | None, packed: bool) -> Steps[None]:
    streams = yield from _streams(call, stream)
    texts = yield from _format(call, packed)
    if stream:
        host.client.write(stream, b"".join(texts))
        yield from call.send_values(map(len, texts))
    else:
        results = yield from _write_all(host, streams, texts)
        yield from call.send_values(-1 if result.error_number else result.value for result in results)


def _snprintf(host: Host, call: Call, party: Party) -> Steps[None]:
    texts = yield from _format(call, packed=True)
    yield from call.send_values(map(len, texts))
    yield from call.receive()
    cut = [
        text[: capacity - 1] + b"\0" if capacity else b"" for text, capacity in zip(texts, call.word(0), strict=True)
    ]
    yield from call.send_bytes(cut, call.word(2))


def _parse_number(host: Host, call: Call, party: Party, *, binary: numbers.Binary) -> Steps[None]:
    results = [numbers.parse(text, binary) for text in (yield from call.receive_strings())]
    yield from call.send((each.bits, errno.ERANGE * each.out_of_range, each.length) for each in results)


def _submit(host: Host, call: Call, party: Party) -> Steps[None]:
    yield from call.receive()
    opcodes, capacities = call.word(0), call.word(1)
    if max(opcodes) > 0xFFFF:
        raise InvalidArgument(f"the opcode is {max(opcodes)}, and those of host services are 0 to 65535")
    if (size := max(call.word(2))) > MESSAGE_BYTES:
        raise InvalidArgument(f"the request has {size:,} bytes, and the limit is {MESSAGE_BYTES:,}")
    requests = yield from call.receive_views()
    if max(map(len, requests)) > size or len(party.submissions) >= _MAX_SUBMISSIONS:
        raise InvalidArgument("the device's end of the channel is not following the protocol")
    mailbox = host.mailboxes.take(4)
    mailbox.view[0] = 0

    def done(inquiry: Inquiry) -> None:
        if inquiry.error:
            party.halt(Stop(inquiry.error, lane=call.lanes[0], request=inquiry.failed_request))
        else:
            mailbox.view[0] = 1

    questions = [
        Question(HostCall.SERVICE, opcode, min(capacity, MESSAGE_BYTES), data=request)
        for opcode, capacity, request in zip(opcodes, capacities, requests, strict=True)
    ]
    party.submissions[mailbox.address] = Submission(mailbox, host.client.ask(questions, done), call.charged)
    call.charged = 0
    yield from call.send_values(mailbox.address for _ in call.lanes)


def _collect(host: Host, call: Call, party: Party) -> Steps[None]:
    yield from call.receive()
    submission = party.submissions.get(call.word(0)[0])
    if submission is None or submission.inquiry.unanswered or len(submission.inquiry.results) != len(call.lanes):
        raise InvalidArgument("the device's end of the channel is not following the protocol")
    results = submission.inquiry.results
    yield from call.send_bytes([result.data for result in results], call.word(2))
    if party.submissions.pop(submission.mailbox.address, None):
        host.withdraw(submission)
    yield from call.send_values(result.value for result in results)


def _increment(host: Host, call: Call, party: Party) -> Steps[None]:
    yield from call.receive()
    yield from call.send_values(word + 1 for word in call.word(0))


def _echo(host: Host, call: Call, party: Party) -> Steps[None]:
    yield from call.send_bytes((yield from call.receive_bytes()))


def _refuse(host: Host, call: Call, party: Party) -> Steps[None]:
    raise InvalidArgument("wavepool never lets device code run a command or a host address; use wp_host_call")


CALLS: dict[int, tuple[str, Script]] = {
    LIBC + 0: ("no-op", _no_operation),
    LIBC + 1: ("exit", _exit),
    LIBC + 2: ("fwrite", partial(_write, stream=STDOUT)),
    LIBC + 3: ("fwrite", partial(_write, stream=STDERR)),
    LIBC + 4: ("fwrite", partial(_write, stream=None)),
    LIBC + 5: ("puts", partial(_write, stream=STDOUT, newline=True)),
    LIBC + 6: ("fread", _read),
    LIBC + 7: ("fgets", _read_line),
    LIBC + 8: ("fopen", partial(_on_path, operation=HostCall.OPEN)),
    LIBC + 9: ("fclose", partial(_on_stream, operation=HostCall.CLOSE)),
    LIBC + 10: ("malloc", _malloc),
    LIBC + 11: ("free", _free),
    LIBC + 12: ("a call of a host function", _refuse),
    LIBC + 13: ("abort", _abort),
    LIBC + 14: ("feof", partial(_on_stream, operation=HostCall.AT_END)),
    LIBC + 15: ("ferror", partial(_on_stream, operation=HostCall.HAS_ERROR)),
    LIBC + 16: ("clearerr", partial(_on_stream, operation=HostCall.CLEAR_ERROR)),
    LIBC + 17: ("fseek", partial(_on_stream, operation=HostCall.SEEK)),
    LIBC + 18: ("ftell", partial(_on_stream, operation=HostCall.TELL)),
    LIBC + 19: ("fflush", partial(_on_stream, operation=HostCall.FLUSH)),
    LIBC + 20: ("ungetc", partial(_on_stream, operation=HostCall.UNREAD)),
    LIBC + 21: ("printf", partial(_printf, stream=STDOUT, packed=False)),
    LIBC + 22: ("fprintf", partial(_printf, stream=STDERR, packed=False)),
    LIBC + 23: ("fprintf", partial(_printf, stream=None, packed=False)),
    LIBC + 24: ("printf", partial(_printf, stream=STDOUT, packed=True)),
    LIBC + 25: ("fprintf", partial(_printf, stream=STDERR, packed=True)),
    LIBC + 26: ("fprintf", partial(_printf, stream=None, packed=True)),
    LIBC + 27: ("remove", partial(_on_path, operation=HostCall.REMOVE)),
    LIBC + 28: ("rename", partial(_on_path, operation=HostCall.RENAME)),
    LIBC + 29: ("system", _refuse),
    LIBC + 0x8000: ("increment", _increment),
    LIBC + 0x8002: ("echo", _echo),
    _OPENMP_HOST_FUNCTION: ("a call of a host function", _refuse),
    _WAVEPOOL + 0: ("wp_host_call", _submit),
    _WAVEPOOL + 1: ("wp_host_call", _collect),
    _WAVEPOOL + 2: ("snprintf", _snprintf),
    _WAVEPOOL + 3: ("realloc", _realloc),
    _WAVEPOOL + 4: ("strtod", partial(_parse_number, binary=numbers.DOUBLE)),
    _WAVEPOOL + 5: ("strtof", partial(_parse_number, binary=numbers.FLOAT)),
}

UNANSWERED = frozenset(LIBC + number for number in (0, 1, 11, 13, 16))
"""Calls that end with a send of the device's, so that a kernel may end before the host has read it."""
