"""The library itself: its version, its exports and the words for its errors."""

from wavepool._runtimes.hip import abi
from wavepool._runtimes.hip.caller import Caller, also, call
from wavepool._runtimes.hip.status import TEXTS, Status, require

# By the number in the soname, the release whose calls the library has.
RELEASES = {5: (5, 7), 6: (abi.HIP_VERSION_MAJOR, abi.HIP_VERSION_MINOR), 7: (7, 0)}
_REVISED = ("hipGetDeviceProperties", "hipChooseDevice")


@call
def hipInit(c: Caller, flags: int) -> None:
    require(c.runtime and not flags)


@also("hipDriverGetVersion")
def hipRuntimeGetVersion(c: Caller, version: int) -> None:
    major, minor = RELEASES[c.program.major]
    c.put("i", version, major * 10_000_000 + minor * 100_000 + abi.HIP_VERSION_PATCH)


@call
def hipGetProcAddress(c: Caller, name: int, function: int, version: int, flags: int, result: int) -> None:
    symbol = c.process.string(name)
    require(symbol and function)
    if symbol in _REVISED and version >= 600:
        name = c.program.helper.constant(f"{symbol}R0600")
    address = c.thread.run(c.program.addresses.find_own_export, name) if symbol.lstrip("_").startswith("hip") else 0
    c.put("Q", function, address)
    c.offer("I", result, abi.HIP_GET_PROC_ADDRESS_SUCCESS if address else abi.HIP_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND)
    require(address)


@call
def hipGetDriverEntryPoint(c: Caller, name: int, function: int, flags: int, result: int) -> None:
    hipGetProcAddress(c, name, function, 100 * c.program.major, flags, result)


@call
def hipGetErrorName(c: Caller, error: int) -> int:
    known = error in TEXTS or error == Status.hipErrorTbd
    return c.program.helper.constant(Status(error if known else Status.hipErrorUnknown).name)


@call
def hipGetErrorString(c: Caller, error: int) -> int:
    return c.program.helper.constant(TEXTS.get(error, TEXTS[Status.hipErrorUnknown]))


@call
def hipDrvGetErrorName(c: Caller, error: int, name: int) -> None:
    c.put("Q", name, hipGetErrorName(c, error))
    require(error in TEXTS or error == Status.hipErrorTbd)


@call
def hipDrvGetErrorString(c: Caller, error: int, text: int) -> None:
    c.put("Q", text, hipGetErrorString(c, error))
    require(error in TEXTS)


@call
def hipApiName(c: Caller, number: int) -> int:
    """The numbers belong to ROCm's tracer, which cannot attach here."""
    return c.program.helper.constant("unknown")
