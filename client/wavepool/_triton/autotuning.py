"""Autotuning without times, since an emulator's say nothing of a GPU's.

Triton's autotuner still prunes, calls hooks and picks the lowest score. Here a configuration scores 0 if it is the
first that fits, and infinity otherwise. Choices are kept apart for each target, and never reach the cache on disk,
where a real GPU would find them.
"""

import contextlib
import functools
import math
import warnings
import weakref
from collections.abc import Iterator

import numpy as np
import triton
from triton.compiler.errors import CompileTimeAssertionFailure
from triton.runtime.autotuner import Autotuner, Config

from wavepool._api.array import Array
from wavepool._triton.device import Device
from wavepool._triton.settings import ConfigurationsDiffer, Settings
from wavepool.errors import Error

# By the narrowest float among the results. Block sizes change the order of sums, and with it their rounding.
_TOLERANCES = {"float64": 1e-9, "float32": 2e-4, "float16": 5e-3, "bfloat16": 4e-2}
_NARROWEST_TOLERANCE = 0.26

_choices: weakref.WeakKeyDictionary[Autotuner, dict[Settings | None, dict[object, Config]]] = (
    weakref.WeakKeyDictionary()
)


def install() -> None:
    run = Autotuner.run

    @functools.wraps(run)
    def run_anywhere(tuner: Autotuner, *args: object, **kwargs: object) -> object:
        __tracebackhide__ = True
        device = getattr(triton.runtime.driver.active, "device", None)
        ours = isinstance(device, Device)
        if ours or tuner in _choices:
            settings = device.settings if isinstance(device, Device) else None
            tuner.cache = _choices.setdefault(tuner, {None: tuner.cache}).setdefault(settings, {})
        if not isinstance(device, Device) or len(tuner.configs) < 2:
            return run(tuner, *args, **kwargs)
        with device.lock, _replaced(tuner, _bench=_Round(tuner, device).score, cache_results=False):
            return run(tuner, *args, **kwargs)

    Autotuner.run = run_anywhere


class _Round:
    """The scoring of one kernel's configurations for one key."""

    def __init__(self, tuner: Autotuner, device: Device) -> None:
        self._tuner, self._device = tuner, device
        self._first: tuple[Config, dict[str, np.ndarray]] | None = None

    def score(self, *args: object, config: Config, **kwargs: object) -> list[float]:
        compare = self._device.settings.compare
        if (self._first and not compare) or not self._fits(config, args, kwargs):
            return [math.inf] * 3
        results = self._try(config, args, kwargs) if compare else {}
        if self._first is None:
            self._first = config, results
            return [0.0] * 3
        if differences := _differences(self._first[1], results):
            lines = [f"{self._tuner.base_fn.__name__} gives other results with {config}", f"than with {self._first[0]}"]
            code = self._tuner.base_fn.__code__
            message = "\n  ".join([*lines, *differences])
            warnings.warn_explicit(message, ConfigurationsDiffer, code.co_filename, code.co_firstlineno)
        return [math.inf] * 3

    def _fits(self, config: Config, args: tuple[object, ...], kwargs: dict[str, object]) -> bool:
        if conflicts := kwargs.keys() & config.kwargs.keys():
            raise ValueError(f"these are given both by the call and by the autotuner: {', '.join(conflicts)}")
        keywords = kwargs | config.all_kwargs()
        if config.pre_hook:  # it may set a descriptor's block, which is part of the kernel's type
            config.pre_hook(self._tuner.nargs | keywords)
        try:
            metadata = self._tuner.fn.run(*args, **keywords | {"warmup": True}).metadata
        except CompileTimeAssertionFailure:
            return False
        agent = self._device.agent
        return bool(
            metadata.shared <= agent.lds_bytes and metadata.num_warps * metadata.warp_size <= agent.max_workgroup_size
        )

    def _try(self, config: Config, args: tuple[object, ...], kwargs: dict[str, object]) -> dict[str, np.ndarray]:
        """Runs it once, between the autotuner's hooks, and leaves its arguments as they were."""
        arrays = {name: value for name, value in (self._tuner.nargs | kwargs).items() if isinstance(value, Array)}
        before = {name: array.numpy() for name, array in arrays.items()}
        results = self._device.trial = {}
        try:
            with _replaced(self._tuner, do_bench=lambda launch, quantiles: launch()):
                type(self._tuner)._bench(self._tuner, *args, config=config, **kwargs)  # noqa: SLF001
        except Error as error:
            error.add_note(f"This was the configuration {config}.")
            raise
        finally:
            self._device.trial = None
        results |= {name: array.numpy() for name, array in arrays.items()}
        for name, array in arrays.items():
            array.write(before[name])
        return results


def _differences(expected: dict[str, np.ndarray], actual: dict[str, np.ndarray]) -> list[str]:
    floats = [values.dtype.name for values in expected.values() if "float" in values.dtype.name]
    tolerance = max((_TOLERANCES.get(name, _NARROWEST_TOLERANCE) for name in floats), default=0.0)
    lines = []
    for name, first in expected.items():
        if (second := actual.get(name)) is None or second.shape != first.shape:
            continue  # a hook made it for this configuration
        wrong = ~_are_close(first, second, tolerance) if "float" in first.dtype.name else first != second
        if count := np.count_nonzero(wrong):
            at = np.unravel_index(np.argmax(wrong), first.shape)
            lines.append(
                f"{count:,} of {first.size:,} elements of {name} differ; "
                f"{name}{list(map(int, at))} is {second[at]} rather than {first[at]}"
            )
    return lines


def _are_close(first: np.ndarray, second: np.ndarray, tolerance: float) -> np.ndarray:
    """The median sets the scale of a sum that cancels. Unlike a mean, it ignores what `torch.empty` left there."""
    with np.errstate(all="ignore"):
        first, second = first.astype(np.float64), second.astype(np.float64)
        sizes = np.abs(first[np.isfinite(first) & (first != 0)])
        return np.isclose(second, first, tolerance, tolerance * np.median(sizes) if sizes.size else 0, equal_nan=True)


@contextlib.contextmanager
def _replaced(tuner: Autotuner, **attributes: object) -> Iterator[None]:
    own = vars(tuner)
    saved = {name: own[name] for name in attributes if name in own}
    own.update(attributes)
    try:
        yield
    finally:
        for name in attributes:
            del own[name]
        own.update(saved)
