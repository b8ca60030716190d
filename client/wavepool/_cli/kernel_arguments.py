"""The values of `wavepool run --arg`: scalars, and arrays kept in .npy files."""

import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from wavepool.errors import InvalidArgument

_FORMS = "a number, TYPE:NUMBER, null, FILE.npy, in:FILE.npy or out:TYPE:SHAPE:FILE.npy"


@dataclass
class ArrayFile:
    path: Path
    values: np.ndarray
    mode: str  # "in", "out" or "inout"

    def save(self, values: np.ndarray) -> bool:
        """Store the kernel's result, if that is wanted. The file is replaced whole or not at all."""
        if self.mode == "in" or (self.mode == "inout" and values.tobytes() == self.values.tobytes()):
            return False
        path = self.path.resolve()
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".wavepool-") as folder:
            fresh = Path(folder, "values.npy")
            np.save(fresh, values)
            if path.exists():
                shutil.copymode(path, fresh)
            os.replace(fresh, path)
        return True


def parse_all(texts: tuple[str, ...]) -> list[object]:
    """A file that is named twice is one array, as when a kernel works in place."""
    files: dict[Path, ArrayFile] = {}
    values = []
    for text in texts:
        try:
            value = _parse(text)
        except (ValueError, TypeError, OverflowError, EOFError, MemoryError) as error:
            raise InvalidArgument(f"--arg {text}: {error}") from None
        if isinstance(value, ArrayFile):
            first = files.setdefault(value.path.resolve(), value)
            if first.mode != value.mode:
                raise InvalidArgument(f"--arg {text}: the file is already an argument, in another way")
            value = first
        values.append(value)
    return values


def _parse(text: str) -> object:
    kind, colon, rest = text.partition(":")
    if text.lower().endswith(".npy"):
        if kind == "out" and rest.count(":") >= 2:
            dtype, shape, name = rest.split(":", 2)
            if not Path(name).parent.is_dir():
                raise ValueError(f"there is no folder {Path(name).parent}")
            return ArrayFile(Path(name), np.zeros([int(size) for size in shape.split(",")], dtype), "out")
        if kind == "out":
            raise ValueError("an output needs its type and shape, as in out:float32:64,64:result.npy")
        path, mode = (Path(rest), "in") if kind == "in" else (Path(text), "inout")
        with path.open("rb") as file:
            return ArrayFile(path, np.lib.format.read_array(file, allow_pickle=False), mode)
    if text == "null":
        return None
    if not colon:
        return _number(text)
    scalar, number = np.dtype(kind), _number(rest)
    if scalar.kind not in "biuf" or (scalar.kind != "f" and isinstance(number, float)):
        raise ValueError(f"{rest} is not a {kind}")
    return scalar.type(number)


def _number(text: str) -> int | float:
    for convert in (int, lambda digits: int(digits, 0), float):
        try:
            return convert(text)
        except ValueError:
            continue
    raise ValueError(f"expected {_FORMS}")
