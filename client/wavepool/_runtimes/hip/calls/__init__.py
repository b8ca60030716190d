"""HIP's calls, each a function of the same name. The headers in _toolchain/include/hip/api have their C types."""

import importlib
import pkgutil

from wavepool._runtimes.hip.caller import CALLS

__all__ = ["CALLS"]

for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
