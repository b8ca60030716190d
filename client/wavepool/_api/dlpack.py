"""Arrays from and to other libraries, by DLPack.

numpy does the work, but knows neither bfloat16 nor float8. So those cross as unsigned integers of the same size, and
the type's code is put right in the capsule.
"""

import ctypes
import sys
from typing import Protocol, runtime_checkable

import numpy as np

from wavepool._api.numbers import dtype_named

HOST = (1, 0)
"""kDLCPU, and its number."""

_UNSIGNED = 1
_CODES = {
    "bfloat16": 4,
    "float8_e3m4": 7,
    "float8_e4m3": 8,
    "float8_e4m3b11fnuz": 9,
    "float8_e4m3fn": 10,
    "float8_e4m3fnuz": 11,
    "float8_e5m2": 12,
    "float8_e5m2fnuz": 13,
    "float8_e8m0fnu": 14,
}
_NAMES = {code: name for name, code in _CODES.items()}
# Of DLTensor.dtype.code, in a DLManagedTensor and in a DLManagedTensorVersioned.
_CODE_OFFSETS = {b"dltensor": 20, b"dltensor_versioned": 52}

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", ctypes.pythonapi))
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


@runtime_checkable
class Exporter(Protocol):
    def __dlpack__(self) -> object: ...


class _Disguised:
    """Gives numpy another exporter's capsule, with a type that numpy knows."""

    def __init__(self, source: Exporter) -> None:
        self._source = source
        self.hidden_type: str | None = None

    def __dlpack__(self, **request: object) -> object:
        capsule = self._source.__dlpack__(**request)
        code = _type_code(capsule)
        if code.value in _NAMES:
            self.hidden_type, code.value = _NAMES[code.value], _UNSIGNED
        return capsule


def to_numpy(source: Exporter) -> np.ndarray:
    """A view if it is on the host, with any strides. Otherwise its library is asked for a copy there."""
    if (torch := sys.modules.get("torch")) and isinstance(source, torch.Tensor):
        source = source.detach().cpu().resolve_conj().resolve_neg()  # none of which DLPack can express
    elsewhere = getattr(source, "__dlpack_device__", lambda: HOST)()[0] != HOST[0]
    disguised = _Disguised(source)
    values = np.from_dlpack(disguised, device="cpu") if elsewhere else np.from_dlpack(disguised)  # type: ignore[arg-type]
    return values.view(dtype_named(disguised.hidden_type)) if disguised.hidden_type else values


class Exported:
    """An ndarray of any dtype, for another library to take."""

    def __init__(self, values: np.ndarray) -> None:
        self._values = values

    def __dlpack_device__(self) -> tuple[int, int]:
        return HOST

    def __dlpack__(self, *, max_version: tuple[int, int] | None = None, **_: object) -> object:
        code = _CODES.get(self._values.dtype.name)
        values = self._values.view(f"u{self._values.itemsize}") if code else self._values
        capsule = values.__dlpack__(max_version=max_version) if max_version else values.__dlpack__()
        if code:
            _type_code(capsule).value = code
        return capsule


def _type_code(capsule: object) -> ctypes.c_uint8:
    name = _capsule_name(capsule)
    if name not in _CODE_OFFSETS:
        raise ValueError(f"__dlpack__ gave a capsule named {name!r}")
    return ctypes.c_uint8.from_address(_capsule_pointer(capsule, name) + _CODE_OFFSETS[name])
