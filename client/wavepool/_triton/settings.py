"""What the user chooses, by keyword or by environment variable."""

import os
import re
from typing import NamedTuple

from wavepool._options import DEFAULT_TARGET, Options, split_names
from wavepool.errors import InvalidArgument

OLDEST, NEWEST = (3, 7), (3, 9)

pytest_target: str | None = None
"""The first of `--wavepool-target`, for what runs outside any test."""


class ConfigurationsDiffer(UserWarning):
    """The configurations of an autotuned kernel gave different results."""


class Settings(NamedTuple):
    target: str
    compare: bool
    """Autotuning runs every configuration."""
    cuda: bool

    @classmethod
    def choose(cls, target: str | None = None, autotune: str | None = None, cuda: bool | None = None) -> "Settings":
        autotune = autotune or os.environ.get("WAVEPOOL_AUTOTUNE") or "first"
        if autotune not in ("first", "compare"):
            raise InvalidArgument(f"autotune must be 'first' or 'compare', not {autotune!r}")
        target = str(target or pytest_target or os.environ.get("WAVEPOOL_TARGET") or DEFAULT_TARGET).partition(":")[0]
        return cls(
            target, autotune == "compare", os.environ.get("WAVEPOOL_TORCH_CUDA") != "0" if cuda is None else cuda
        )


def with_environment(options: Options) -> Options:
    return {**options, "check": options.get("check") or split_names(os.environ.get("WAVEPOOL_CHECK", ""))}


def is_supported() -> bool:
    """A driver depends on Triton's internals, which change from one release to the next."""
    import triton

    return OLDEST <= tuple(map(int, re.findall(r"\d+", triton.__version__)[:2])) <= NEWEST


def check_version() -> None:
    supported, advice = "Triton {}.{} to {}.{}".format(*OLDEST, *NEWEST), 'pip install "wavepool[triton]"'
    try:
        import triton
    except ImportError:
        raise InvalidArgument(f"this needs {supported}: {advice}") from None
    if not is_supported():
        raise InvalidArgument(f"wavepool supports {supported}, not {triton.__version__}: {advice}")
