"""Tells which tests may launch Triton kernels, from what their modules import."""

import functools
import sys
from collections.abc import Callable, Iterator
from types import CodeType, ModuleType

# These mention Triton, but importing them is no sign of using it.
_NEUTRAL = frozenset({"torch", "wavepool", "pytest", "_pytest", "numpy", *sys.stdlib_module_names})


def uses_triton(test: Callable[..., object], module: ModuleType, fixtures: list[Callable[..., object]]) -> bool:
    """Its module or a fixture's refers to Triton, perhaps by way of other modules, or the test imports it itself."""
    if "triton" in _names(getattr(test, "__code__", None)):
        return True
    if "triton" not in sys.modules:
        return False
    homes = (sys.modules.get(getattr(fixture, "__module__", "")) for fixture in fixtures)
    return any(_leads_to_triton(each) for each in (module, *homes) if each and _package(each.__name__) not in _NEUTRAL)


@functools.cache
def _leads_to_triton(module: ModuleType) -> bool:
    seen, waiting = {module.__name__}, [module]
    while waiting:
        for name in _referenced(waiting.pop()):
            if _package(name) == "triton":
                return True
            if name not in seen and _package(name) not in _NEUTRAL and (other := sys.modules.get(name)):
                seen.add(name)
                waiting.append(other)
    return False


def _referenced(module: ModuleType) -> Iterator[str]:
    """The modules that its globals are, or come from. It runs no code of theirs, since some are lazy proxies."""
    for value in list(getattr(module, "__dict__", {}).values()):
        kind = type(value)
        yield str(kind.__module__)
        if issubclass(kind, ModuleType):
            yield str(object.__getattribute__(value, "__dict__").get("__name__"))
        elif issubclass(kind, type) or kind.__name__ in ("function", "method", "_lru_cache_wrapper"):
            yield str(getattr(value, "__module__", ""))
        elif kind.__name__ == "builtin_function_or_method":  # such as the `apply` of an autograd function
            yield str(getattr(value.__self__, "__module__", ""))


def _names(code: CodeType | None) -> set[object]:
    return {_package(name) for name in (*code.co_names, *code.co_consts) if isinstance(name, str)} if code else set()


def _package(name: str) -> str:
    return name.partition(".")[0]
