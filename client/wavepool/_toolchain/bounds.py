"""Code for the `bounds` checker, which needs the compiler to test each index and pointer.

Those tests would slow every other session down and distort its profile. So `compile` leaves them out, and remembers how
to build the code again for a session that has the checker on.
"""

import hashlib
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence

from wavepool._toolchain.tools import INCLUDE

FLAG = "-fsanitize=bounds"
_SANITIZERS = "local-bounds,alignment"
# clang's driver offers no sanitizer for AMDGPU, but its compiler proper does.
_FOR_CLANG = (
    *("-Xclang", f"-fsanitize={_SANITIZERS}", "-Xclang", f"-fsanitize-recover={_SANITIZERS}"),
    *("-Xclang", "-fsanitize-minimal-runtime", "-include", str(INCLUDE / "wavepool" / "bounds.h")),
)
_REMEMBERED = 1024

_rebuilders: OrderedDict[bytes, Callable[[], bytes]] = OrderedDict()


def is_wanted(checkers: Iterable[str]) -> bool:
    return not {"bounds", "all"}.isdisjoint(checkers)


def device_flags(flags: Sequence[str]) -> list[str]:
    """What a device pass needs beside these flags, once FLAG is taken out of them."""
    return list(_FOR_CLANG) if FLAG in flags else []


def remember(code: bytes, rebuild: Callable[[], bytes]) -> None:
    _rebuilders[hashlib.sha256(code).digest()] = rebuild
    if len(_rebuilders) > _REMEMBERED:
        _rebuilders.popitem(last=False)


def with_tests(code: bytes) -> bytes:
    """The same program with the tests in, if this process has built it. Any other code is returned as it is."""
    rebuild = _rebuilders.get(hashlib.sha256(code).digest())
    return rebuild() if rebuild else code
