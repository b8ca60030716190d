"""What goes to the client: output, and requests for files and services."""

import itertools
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

from wavepool.errors import Error, InvalidArgument
from wavepool.v1.session_pb2 import HostCall, HostReply, HostRequest, HostResult, Output
from wavepool_server.memory import AddressSpace

STDIN, STDOUT, STDERR = 1, 2, 3  # as streams are numbered on the device
MESSAGE_BYTES = 1 << 20
_MOST_BYTES_UNANSWERED = 64 << 20


class Question(NamedTuple):
    """A HostCall whose data may still lie in device memory."""

    operation: "HostCall.Operation"
    handle: int = 0
    number: int = 0
    whence: int = 0
    data: bytes | memoryview = b""
    detail: bytes = b""

    @property
    def most_reply_bytes(self) -> int:
        return self.number if self.operation in (HostCall.SERVICE, HostCall.READ, HostCall.READ_LINE) else 0


class Inquiry:
    """The questions of one wave. `done` runs once all are answered, or as soon as one has failed."""

    def __init__(self, count: int, done: Callable[["Inquiry"], None] | None = None) -> None:
        self.results = [HostResult()] * count
        self.unanswered = count
        self.error = ""
        self.failed_request = 0
        self.charged = 0
        self.dropped = False
        self.done = done


class _Batch(NamedTuple):
    inquiry: Inquiry
    first: int
    questions: Sequence[Question]
    size: int


class Client:
    def __init__(self, memory: AddressSpace, send: Callable[[Output | HostRequest], None]) -> None:
        self.allowance = 0
        """Bytes that may still be queued in this turn. Ports wait while there are none."""
        self._memory = memory
        self._send = send
        self._stream = STDOUT
        self._text = bytearray()
        self._ids = itertools.count(1)
        self._unsent: deque[_Batch] = deque()
        self._unanswered: dict[int, _Batch] = {}

    @property
    def awaited(self) -> bool:
        return any(not batch.inquiry.dropped for batch in itertools.chain(self._unsent, self._unanswered.values()))

    def write(self, stream: int, data: bytes | memoryview) -> None:
        if stream != self._stream:
            self.flush()
            self._stream = stream
        self._text += data
        self.allowance -= len(data)

    def flush(self) -> None:
        if not self._text:
            return
        for start in range(0, len(self._text), MESSAGE_BYTES):
            self._send(Output(stream=self._stream - 1, data=bytes(self._text[start : start + MESSAGE_BYTES])))
        self._text.clear()

    def ask(self, questions: Sequence[Question], done: Callable[[Inquiry], None] | None = None) -> Inquiry:
        """Queue questions, in as few requests as keep each request and its reply within a message."""
        inquiry = Inquiry(len(questions), done)
        first = total = 0
        for index, question in enumerate(questions):
            size = max(len(question.data) + len(question.detail), question.most_reply_bytes)
            if index > first and total + size > MESSAGE_BYTES:
                self._unsent.append(_Batch(inquiry, first, questions[first:index], total))
                first, total = index, 0
            total += size
        self._unsent.append(_Batch(inquiry, first, questions[first:], total))
        return inquiry

    def send_questions(self) -> bool:
        """Send what the limits allow. True if more could follow as soon as there is room."""
        if not self._unsent:
            return False
        self.flush()  # a prompt comes before the read that it is for
        unanswered = sum(batch.size for batch in self._unanswered.values())
        while self._unsent and unanswered < _MOST_BYTES_UNANSWERED:
            if self.allowance <= 0:
                return True
            batch = self._unsent.popleft()
            if batch.inquiry.dropped:
                continue
            request = HostRequest(id=next(self._ids))
            for question in batch.questions:
                request.calls.add(**question._replace(data=bytes(question.data))._asdict())
                self.allowance -= len(question.data)
            self._unanswered[request.id] = batch
            unanswered += batch.size
            self._send(request)
        return False

    def reply(self, reply: HostReply) -> None:
        batch = self._unanswered.pop(reply.id, None)
        if batch is None or batch.inquiry.dropped:
            return
        inquiry = batch.inquiry
        inquiry.error = reply.error
        try:
            if not reply.error:
                self._record(batch, reply.results)
        except Error as error:
            inquiry.error = str(error)
        if inquiry.error:
            inquiry.failed_request = reply.id
            self.drop(inquiry)
        if inquiry.done and (inquiry.error or not inquiry.unanswered):
            inquiry.done(inquiry)

    def drop(self, inquiry: Inquiry) -> None:
        """The answers have been used, or nobody wants them any more."""
        self._memory.refund(inquiry.charged)
        inquiry.charged, inquiry.dropped = 0, True

    def _record(self, batch: _Batch, results: Sequence[HostResult]) -> None:
        if len(results) != len(batch.questions):
            raise InvalidArgument(f"the client gave {len(results)} results for {len(batch.questions)} host calls")
        sizes = [len(result.data) for result in results]
        if any(size > question.most_reply_bytes for size, question in zip(sizes, batch.questions, strict=True)):
            raise InvalidArgument("the client replied to a host call with more bytes than were asked for")
        self._memory.charge(sum(sizes))
        batch.inquiry.charged += sum(sizes)
        batch.inquiry.results[batch.first : batch.first + len(results)] = results
        batch.inquiry.unanswered -= len(results)
