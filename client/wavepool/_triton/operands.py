"""The memory that a launch's pointers lead to."""

import contextlib
import gc
import sys
import weakref
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from wavepool._api.array import Array, device_dtype
from wavepool.errors import InvalidArgument

if TYPE_CHECKING:
    from torch import Tensor


class Operand(NamedTuple):
    """A tensor, whose addresses are the host's, or a wavepool array."""

    name: str
    value: "Tensor | Array"
    pointer: int
    start: int
    end: int
    """With `start`, the bounds of its whole storage, all of which a kernel may use."""

    @property
    def dtype(self) -> np.dtype:
        try:
            return device_dtype(self.value.dtype)
        except InvalidArgument:  # such as pairs of float4
            return np.dtype(f"u{self.value.dtype.itemsize}")

    @property
    def strides(self) -> tuple[int, ...]:
        """In elements."""
        if isinstance(self.value, Array):
            return tuple(int(np.prod(self.value.shape[axis + 1 :])) for axis in range(len(self.value.shape)))
        return tuple(self.value.stride())

    @property
    def nbytes(self) -> int:
        """From its first element to the end of its last."""
        if 0 in self.value.shape:
            return 0
        last = sum((size - 1) * stride for size, stride in zip(self.value.shape, self.strides, strict=True))
        return (last + 1) * self.dtype.itemsize


def plain_torch() -> contextlib.AbstractContextManager[object]:
    """Within it tensors tell the truth about their device, and answer faster."""
    torch = sys.modules.get("torch")
    return torch._C.DisableTorchFunction() if torch else contextlib.nullcontext()  # noqa: SLF001


def operand(name: str, value: object) -> Operand | int:
    """For an argument that is a pointer. Of what is neither a tensor nor an array, only the address is known."""
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        if not value.is_cpu:
            raise InvalidArgument(f"argument {name} is a tensor on {value.device}, but wavepool takes CPU tensors")
        storage = value.untyped_storage()
        start = storage.data_ptr()
        pointer = start + value.storage_offset() * value.element_size()  # data_ptr() is 0 for an empty view
        return Operand(name, value, pointer, start, start + storage.nbytes()) if start else 0
    if isinstance(value, Array):
        return Operand(name, value, value.address, value.address, value.address + value.nbytes)
    if value is None or isinstance(value, int):
        return value or 0
    if hasattr(value, "data_ptr"):
        # Such as what triton.reinterpret makes.
        base = getattr(value, "base", None)
        inner = operand(name, base) if hasattr(base, "data_ptr") else None
        return inner if isinstance(inner, Operand) and inner.pointer == value.data_ptr() else int(value.data_ptr())
    raise InvalidArgument(f"argument {name} is a pointer, so it takes a tensor or an array, not {value!r}")


class _Memory:
    def __init__(self, address: int, size: int) -> None:
        self.__array_interface__ = {"data": (address, True), "shape": (size,), "typestr": "u1", "version": 3}


def host_bytes(start: int, end: int) -> np.ndarray:
    return np.asarray(_Memory(start, end - start))


def reached_by(numbers: Iterable[int], operands: list[Operand]) -> list[Operand]:
    """The other tensors that these integers, and those in these integer tensors, point into, and so on."""
    found: list[Operand] = []
    finder, known = _Finder(), {(each.start, each.end) for each in operands}
    tables = [np.array([number % (1 << 64) for number in numbers], np.uint64), *_tables(operands)]
    while tables:
        for each in finder.targets(tables.pop()):
            if (each.start, each.end) not in known:
                known.add((each.start, each.end))
                found.append(each)
                tables += _tables([each])
    return found


def _tables(operands: list[Operand]) -> Iterator[np.ndarray]:
    for each in operands:
        if each.dtype.kind in "iu":
            data = host_bytes(each.start, each.end) if not isinstance(each.value, Array) else each.value.numpy()
            words = data.reshape(-1).view(np.uint8)[-each.start % 8 :]
            yield words[: len(words) // 8 * 8].view(np.uint64)


_live_tensors: "list[weakref.ref[Tensor]]" = []


class _Finder:
    """A number that lies in this process's memory may be a pointer. Only the garbage collector knows every tensor."""

    def __init__(self) -> None:
        with open("/proc/self/maps") as maps:
            self._mapped = np.array(
                [int(bound, 16) for line in maps for bound in line.split()[0].split("-")], np.uint64
            )
        self._is_fresh = False

    def targets(self, words: np.ndarray) -> list[Operand]:
        words = words[(words >= self._mapped[0]) & (words < self._mapped[-1])]
        pointers = np.unique(words[np.searchsorted(self._mapped, words, "right") % 2 == 1])
        if not len(pointers) or "torch" not in sys.modules:
            return []
        found, explained = _owners(pointers)
        if not explained and not self._is_fresh:
            tensor_type, self._is_fresh = sys.modules["torch"].Tensor, True
            _live_tensors[:] = [weakref.ref(each) for each in gc.get_objects() if issubclass(type(each), tensor_type)]
            found, _ = _owners(pointers)
        return found


def _owners(pointers: np.ndarray) -> tuple[list[Operand], bool]:
    """Of the tensors last seen alive, those that these sorted pointers lead to; and whether each leads to one."""
    found, explained = [], np.zeros(len(pointers), bool)
    for reference in _live_tensors:
        with contextlib.suppress(InvalidArgument, RuntimeError, NotImplementedError):  # it has no plain storage
            if isinstance(each := operand("", reference()), Operand):
                first, last = np.searchsorted(pointers, np.array([each.start, each.end], np.uint64))
                if first < last:
                    explained[first:last] = True
                    found.append(each._replace(name=f"(the tensor at {each.pointer:#x})"))
    return found, bool(explained.all())
