"""Numbers as the types that kernels declare. A type is named as in the protocol's `Member`, or is "" if not known."""

import functools
import math
import re
import struct

import numpy as np

from wavepool.errors import InvalidArgument

_IEEE = {"float16": struct.Struct("<e"), "float32": struct.Struct("<f"), "float64": struct.Struct("<d")}


@functools.cache
def size_of(type: str) -> int:
    bits = re.search(r"\d+", type)
    return int(bits[0]) // 8 if bits else 1 if type == "bool" else 8


def encode(type: str, size: int, value: int | float) -> bytes:
    """An integer becomes a float where one is declared. A float never becomes an integer."""
    if not type and isinstance(value, float) and (type := f"float{8 * size}") not in _IEEE:
        raise InvalidArgument(f"it is {size} bytes, so it cannot take the float {value}")
    if "float" in type:
        return _encode_float(type, value)
    if isinstance(value, float):
        raise InvalidArgument(f"it is {_article(type)}, so it cannot take the float {value}")
    try:  # as in C, -1 suits an unsigned type and 0xFFFFFFFF an int
        return (bool(value) if type == "bool" else value).to_bytes(size, "little", signed=value < 0)
    except OverflowError:
        raise InvalidArgument(f"{value} is out of range for {size} bytes") from None


def encode_numpy(type: str, size: int, value: np.generic | np.ndarray) -> bytes:
    """Its bytes, unless they would mean another number. An unsigned integer is taken for the bits of a float."""
    name = _name(value.dtype)
    # Those who have no bfloat16 or float8 keep the bits in any integer.
    is_number = "float" in name or (name.startswith(("int", "bool")) and type in _IEEE)
    if is_number and type and name != type and value.nbytes == size:
        return encode(type, size, value.item())
    return value.tobytes()


def encode_address(type: str, address: int) -> bytes:
    if type == "float64":
        raise InvalidArgument("it is a float64, so it cannot take a pointer")
    return address.to_bytes(8, "little")


def dtype_named(name: str) -> np.dtype:
    """numpy's own, or one of the narrow floats that ml_dtypes adds. Raises TypeError for any other."""
    if name.startswith(("bfloat", "float8", "float6_", "float4")):
        import ml_dtypes  # noqa: F401 (which tells numpy of them)
    return np.dtype(name)


def _encode_float(type: str, value: int | float) -> bytes:
    try:
        if layout := _IEEE.get(type):
            return layout.pack(float(value))
        with np.errstate(all="ignore"):
            narrow = np.array(float(value)).astype(dtype_named(type))
        if math.isfinite(narrow.item()) or math.isnan(value) or narrow.item() == value:
            return narrow.tobytes()
    except OverflowError:
        pass
    except TypeError:
        raise InvalidArgument(f"no number can be made into its type, {type}: pass its bytes") from None
    raise InvalidArgument(f"{value} is out of range for {_article(type)}")


@functools.lru_cache(64)
def _name(dtype: np.dtype) -> str:
    """numpy takes microseconds to spell one."""
    return dtype.name


def _article(type: str) -> str:
    return f"{'an' if type.startswith('i') else 'a'} {type}"
