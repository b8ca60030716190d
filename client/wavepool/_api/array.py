"""Arrays in device memory."""

import html
import importlib
import math
import operator
from collections.abc import Iterable
from typing import TYPE_CHECKING, Protocol, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from wavepool._api import dlpack
from wavepool._api.context import Context
from wavepool._api.handle import Handle, Mode, operation, sends
from wavepool._api.numbers import dtype_named
from wavepool._api.preview import preview
from wavepool._reports.trace import HOST
from wavepool._wire import transfer as _transfer
from wavepool._wire.connection import Lease
from wavepool._wire.waiting import Steps, block
from wavepool.errors import InvalidArgument
from wavepool.v1 import session_pb2 as pb

if TYPE_CHECKING:
    from torch import Tensor


class _TorchType(Protocol):
    @property
    def is_floating_point(self) -> bool: ...


class _Printer(Protocol):
    def text(self, text: str, /) -> object: ...


Values = ArrayLike | dlpack.Exporter
ElementType = DTypeLike | _TorchType


class Holding:
    """What an array and its slices share. Queued dispatches hold the lease itself, so they outlast `free`."""

    __slots__ = ("lease", "writable")

    def __init__(self, lease: Lease, *, writable: bool = False) -> None:
        self.lease: Lease | None = lease
        self.writable = writable  # all of it, for certain


class Array(Handle[Mode]):
    """Contiguous device memory, which every agent of its session sees.

    `numpy`, `write`, `fill` and `copy_from` come after the launches made so far on the agents' default queues, and
    raise any fault of theirs not yet reported. They do not wait for other queues.
    """

    def __init__(
        self,
        context: Context,
        holding: Holding,
        address: int,
        shape: tuple[int, ...],
        dtype: np.dtype,
        *,
        owner: bool = False,
    ) -> None:
        self.address = address
        self.shape = shape
        self.dtype = dtype
        self.size = math.prod(shape)
        self.nbytes = self.size * dtype.itemsize
        self.context = context
        self._holding = holding
        self._owner = owner

    @property
    def is_view(self) -> bool:
        """Whether its memory is another array's, or a module's."""
        return not self._owner

    def __repr__(self) -> str:
        return f"<Array {_label(self.shape, self.dtype)} at {self.address:#x}>"

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        if copy is False or not self.context.driver.blocking:
            raise InvalidArgument(f"{self!r} is in device memory: its numpy() makes a copy on the host")
        return np.asarray(block(self._download()), dtype)

    def __dlpack__(
        self,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        """A copy on the host."""
        if copy is False or dl_device not in (None, dlpack.HOST) or not self.context.driver.blocking:
            raise BufferError(f"{self!r} is in device memory: its numpy() makes a copy on the host")
        return dlpack.Exported(block(self._download())).__dlpack__(max_version=max_version)

    def __dlpack_device__(self) -> tuple[int, int]:
        return dlpack.HOST

    def _repr_pretty_(self, printer: _Printer, cycle: bool) -> None:
        printer.text(self._with_values())

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(self._with_values())}</pre>"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of no dimensions has no length")
        return self.shape[0]

    def __getitem__(self, index: int | slice) -> "Array[Mode]":
        """Rows of the first axis, in the same memory. Kernels are held to the bounds of the whole allocation."""
        try:
            rows = range(len(self))[index]
        except (TypeError, ValueError):
            raise InvalidArgument(f"an index must be an int or a slice of the first axis, not {index!r}") from None
        row_bytes = math.prod(self.shape[1:]) * self.dtype.itemsize
        if isinstance(rows, int):
            return self._alias(rows * row_bytes, self.shape[1:], self.dtype)
        if rows.step != 1:
            raise InvalidArgument("a slice of a device array must be contiguous, so its step must be 1")
        return self._alias(rows.start * row_bytes, (len(rows), *self.shape[1:]), self.dtype)

    def view(self, dtype: ElementType, shape: int | Iterable[int] | None = None) -> "Array[Mode]":
        """The same bytes as another dtype, flat unless `shape` is given."""
        element = device_dtype(dtype)
        shape = _shape(self.nbytes // element.itemsize if shape is None else shape)
        if math.prod(shape) * element.itemsize != self.nbytes:
            raise InvalidArgument(f"{self.nbytes:,} bytes cannot be viewed as {_label(shape, element)}")
        return self._alias(0, shape, element)

    def data_ptr(self) -> int:
        """Its address, under the name by which Triton asks for it."""
        return self.address

    def ptr_range(self) -> int:
        """Tells Triton that 32-bit offsets reach all of it, as they do a small tensor."""
        return self.nbytes

    @operation
    def numpy(self) -> Steps[np.ndarray]:
        """A copy on the host."""
        return self._download()

    @operation
    def torch(self) -> "Steps[Tensor]":
        """A copy on the host, as a PyTorch tensor."""
        from_dlpack = importlib.import_module("torch").from_dlpack
        try:
            return from_dlpack(dlpack.Exported((yield from self._download())))
        except BufferError as error:
            raise InvalidArgument(f"a tensor cannot hold elements of dtype {self.dtype}: {error}") from None

    @operation
    def write(self, values: Values) -> Steps[None]:
        """Takes as many elements as the array has. An ndarray or a tensor must have its dtype too."""
        values = _convert(values, None if isinstance(values, dlpack.Exporter) else self.dtype)
        self._check_match(values.shape, device_dtype(values.dtype))
        _lease = yield from self._ready()
        data, held = _transfer.chunks(values, self.dtype), self._holding.writable
        yield from _transfer.upload(self.context.connection, self.address, self.nbytes, data, held=held)

    @operation
    def fill(self, value: ArrayLike) -> Steps[None]:
        element = _convert(value, self.dtype)
        if element.size != 1:
            raise InvalidArgument(f"fill takes one element, not {element.size:,}")
        _lease = yield from self._ready()
        yield from _transfer.fill(self.context.connection, self.address, self.nbytes, element.tobytes())

    @operation
    def copy_from(self, source: "Array[Mode]") -> Steps[None]:
        """Copies within the device. The two may overlap."""
        if not isinstance(source, Array) or source.context is not self.context:
            raise InvalidArgument(f"the source must be an array of the same session, not {source!r}")
        self._check_match(source.shape, source.dtype)
        _leases = source.lease(), (yield from self._ready())
        yield from _transfer.copy(self.context.connection, self.address, source.address, self.nbytes)

    @sends
    def free(self) -> None:
        """Its memory goes as soon as no queued dispatch has it, or a slice of it, as an argument."""
        if not self._owner:
            raise InvalidArgument("a slice, a view or a module's variable cannot be freed by itself")
        self._holding.lease = None

    def lease(self) -> Lease:
        """The memory stays for as long as the result is kept, even if the array is freed."""
        if (lease := self._holding.lease) is None:
            raise InvalidArgument(f"{self!r} has been freed")
        return lease

    def _ready(self) -> Steps[Lease]:
        """The caller keeps the lease while it moves data."""
        lease = self.lease()
        if not self.context.stops.taken:  # or the launches would be waited for in vain
            yield from self.context.synchronize()
        return lease

    def _download(self) -> Steps[np.ndarray]:
        _lease = yield from self._ready()
        values = np.empty(self.shape, self.dtype)
        yield from _transfer.download(self.context.connection, self.address, _transfer.as_bytes(values))
        return values

    def _with_values(self) -> str:
        lease = self._holding.lease
        return f"{self!r}\n{preview(self.context, self.address, self.shape, self.dtype) if lease else '(freed)'}"

    def _check_match(self, shape: tuple[int, ...], dtype: np.dtype) -> None:
        if math.prod(shape) != self.size or dtype != self.dtype:
            raise InvalidArgument(f"cannot write {_label(shape, dtype)} to {_label(self.shape, self.dtype)}")

    def _alias(self, offset: int, shape: tuple[int, ...], dtype: np.dtype) -> "Array[Mode]":
        return Array(self.context, self._holding, self.address + offset, shape, dtype)


def allocate(
    owner: Handle[Mode],
    shape: int | Iterable[int],
    dtype: ElementType,
    label: str | None,
    data: bytes = b"",
    *,
    unwritten: bool = False,
    poison: int = 0,
) -> Steps[Array[Mode]]:
    context, sizes, element = owner.context, _shape(shape), device_dtype(dtype)
    size = min(math.prod(sizes) * element.itemsize, 1 << 63)  # the server refuses that much
    label = f"array {label!r}" if label else f"an array of {_label(sizes, element)}"

    def hold(reply: pb.Reply) -> Array[Mode]:
        lease = Lease(context.connection, pb.Command(free=pb.Free(address=reply.address)))
        return Array(context, Holding(lease, writable=True), reply.address, sizes, element, owner=True)

    request = pb.Allocate(size=size, label=label[:200], data=data, unwritten=unwritten, poison=poison)
    return context.connection.acquire(pb.Command(allocate=request), hold)


def from_values(owner: Handle[Mode], values: Values, label: str | None) -> Steps[Array[Mode]]:
    values = _convert(values, None)
    dtype = device_dtype(values.dtype)
    chunks = _transfer.chunks(values, dtype)
    if values.nbytes > _transfer.CHUNK_BYTES // 4:
        array = yield from allocate(owner, values.shape, dtype, label)
        yield from _transfer.upload(owner.context.connection, array.address, array.nbytes, chunks, held=True)
        return array
    trace = owner.context.trace
    started = trace.now() if trace else 0
    array = yield from allocate(owner, values.shape, dtype, label, b"".join(map(bytes, chunks)))
    if trace:
        details = {"bytes": array.nbytes, "address": hex(array.address)}
        trace.span(HOST, "transfers", "transfer", "upload", started, trace.now(), **details)
    return array


def device_dtype(dtype: ElementType) -> np.dtype:
    try:
        if isinstance(dtype, str) or type(dtype).__module__ == "torch":
            dtype = dtype_named(str(dtype).removeprefix("torch."))
        element = np.dtype(cast(DTypeLike, dtype))
    except (TypeError, ValueError) as error:
        raise InvalidArgument(f"dtype: {error}") from None
    if element.hasobject or element.subdtype or not element.itemsize:
        raise InvalidArgument(f"device memory cannot hold elements of dtype {element}")
    return element if element.isnative else element.newbyteorder("<")


def _convert(values: Values, dtype: np.dtype | None) -> np.ndarray:
    if isinstance(values, Array):
        raise InvalidArgument(f"{values!r} is on the device already: use copy_from")
    if isinstance(values, bytes) and (dtype is None or dtype == np.uint8):
        return np.frombuffer(values, np.uint8)
    try:
        if isinstance(values, dlpack.Exporter) and not isinstance(values, (np.ndarray, np.generic)):
            values = dlpack.to_numpy(values)
        return np.asarray(values, dtype)
    except (TypeError, ValueError, OverflowError, BufferError, RuntimeError) as error:
        raise InvalidArgument(f"cannot make an array of the values: {error}") from None


def _shape(shape: int | Iterable[int]) -> tuple[int, ...]:
    try:
        sizes = tuple(map(operator.index, shape if isinstance(shape, Iterable) else (shape,)))
        if all(size >= 0 for size in sizes):
            return sizes
    except TypeError:
        pass
    raise InvalidArgument(f"a shape is one or more integers, none negative, not {shape!r}")


def _label(shape: tuple[int, ...], dtype: np.dtype) -> str:
    return f"{dtype.name}[{', '.join(map(str, shape))}]"
