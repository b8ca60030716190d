"""Launches a compiled kernel, with the arguments that Triton's HIP launcher would give it, and waits for it."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Protocol

import numpy as np
import triton
from triton.compiler import ASTSource
from triton.runtime.cache import get_cache_manager

from wavepool._api.array import Array
from wavepool._api.session import Agent, session_of
from wavepool._triton.device import Device
from wavepool._triton.explanation import Assertions, explain
from wavepool._triton.operands import Operand, operand, plain_torch, reached_by
from wavepool._triton.program import Program
from wavepool._triton.staging import Staging
from wavepool._wire.waiting import block
from wavepool.errors import DeviceError, InvalidArgument

Type = str | tuple["Type", ...]
"""As in a signature of Triton's: "i32", "*fp16", "constexpr", "tensordesc<fp16[16, 16]>", or a tuple."""
Hook = Callable[[object], object] | None

_FLOATS = {"fp16": np.float16, "fp32": np.float32, "f32": np.float32, "fp64": np.float64}
_ADDRESS_OPERATIONS = ("tt.int_to_ptr", "tt.ptr_to_int", "!tt.ptr<!tt.ptr")
_ATOMIC = re.compile(r"\.(buffer_)?atomic_(rmw|cas)")


class Metadata(Protocol):
    hash: str
    name: str
    num_warps: int
    warp_size: int
    shared: int
    launch_cooperative_grid: bool


class Launcher:
    def __init__(self, source: ASTSource, metadata: Metadata) -> None:
        self._metadata = metadata
        names = getattr(getattr(source, "fn", None), "arg_names", ())
        self._parameters: list[tuple[str, Type]] = [
            (key if isinstance(key, str) else names[key] if key < len(names) else f"argument {key}", type)
            for key, type in source.signature.items()
        ]
        self._workgroup = metadata.num_warps * metadata.warp_size
        self._scratch = [getattr(metadata, f"{kind}_scratch_size", 0) or 0 for kind in ("global", "profile")]
        code = _intermediate_code(source.name, metadata)
        # A kernel that turns numbers into pointers, or back, must see tensors where `data_ptr()` says that they are.
        self._handles_addresses = not code or any(operation in code for operation in _ADDRESS_OPERATIONS)
        # The compiler makes a narrow atomic into one on the word that holds it.
        self._unit = 4 if not code or _ATOMIC.search(code) else 1

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: object,
        program: Program,
        packed_metadata: object,
        launch_metadata: object,
        enter_hook: Hook,
        exit_hook: Hook,
        *arguments: object,
    ) -> None:
        __tracebackhide__ = True
        device = getattr(triton.runtime.driver.active, "device", None)
        if not isinstance(device, Device):
            raise InvalidArgument(f"{program.name} was loaded on wavepool, which is no longer Triton's driver")
        if len(arguments) != len(self._parameters):
            raise InvalidArgument(f"{program.name} takes {len(self._parameters)} arguments, not {len(arguments)}")
        if enter_hook:
            enter_hook(launch_metadata)
        with device.lock, plain_torch():
            if 0 not in (grid := (int(x), int(y), int(z))):
                self._launch(device, program, grid, arguments)
        if exit_hook:
            exit_hook(launch_metadata)

    def _launch(
        self, device: Device, program: Program, grid: tuple[int, int, int], arguments: Sequence[object]
    ) -> None:
        __tracebackhide__ = True
        values: list[object] = []
        for (name, type), argument in zip(self._parameters, arguments, strict=True):
            _flatten(name, type, argument, values)
        operands = [value for value in values if isinstance(value, Operand)]
        agent = _agent_for(device, operands)
        kernel = program.on(agent)
        if self._metadata.launch_cooperative_grid:
            self._check_residency(agent, math.prod(grid))
        at_host_addresses = self._handles_addresses or any(isinstance(value, _Address) for value in values)
        if at_host_addresses:
            operands += reached_by((value for value in values if isinstance(value, int)), operands)
        scratch = [
            agent.zeros(size * math.prod(grid), np.uint8, name="scratch") if size else 0 for size in self._scratch
        ]

        staging = Staging(device.pool(agent.session), operands, at_host_addresses, self._unit)
        assertions, dispatch, reporting = Assertions(), None, agent.context.reporting
        agent.context.filter_output = assertions.filter
        try:
            staging.show()
            pointer_to = staging.view if reporting.wants("bounds") else staging.address
            packed = [pointer_to(value) if isinstance(value, Operand) else value for value in values]
            dispatch = kernel.launch(
                (grid[0] * self._workgroup, *grid[1:]),
                self._workgroup,
                [*packed, *scratch],
                dynamic_lds=self._metadata.shared,
            )
            dispatch.wait()
            for finding in block(reporting.new_findings(agent.context.connection)) if reporting.keeps_going else ():
                explain(finding, [(each, staging.address(each)) for each in operands], assertions)
            if device.trial is None:
                staging.write_back()
            else:
                device.trial |= staging.peek(operands)
        except DeviceError as error:
            explain(error, [(each, staging.address(each)) for each in operands], assertions)
            raise error.with_traceback(None) from error.__cause__
        finally:
            agent.context.filter_output = None
            finished = dispatch is None or dispatch.done
            if dispatch and not finished:
                dispatch.cancel()
            staging.release(reuse=finished)

    def _check_residency(self, agent: Agent, programs: int) -> None:
        by_waves = agent.waves_per_compute_unit // self._metadata.num_warps
        most = agent.compute_units * min(by_waves, agent.lds_bytes // max(1, self._metadata.shared))
        if programs > most:
            raise InvalidArgument(
                f"a cooperative grid must be resident all at once, but {agent.target} holds {most:,} programs of "
                f"{self._metadata.name}, not {programs:,}"
            )


class _Address(int):
    """A pointer argument of which only the number is known."""


def _flatten(name: str, type: Type, value: object, into: list[object]) -> None:
    if isinstance(type, tuple):
        fields = getattr(value, "_fields", None)
        for index, (inner, item) in enumerate(zip(type, value, strict=True)):  # type: ignore[call-overload]
            _flatten(f"{name}.{fields[index]}" if fields else f"{name}[{index}]", inner, item, into)
    elif type[0] == "*":
        pointer = operand(name, value)
        into.append(_Address(pointer) if isinstance(pointer, int) and pointer else pointer)
    elif type.startswith("tensordesc"):
        _flatten(name, "*", getattr(value, "base"), into)  # noqa: B009
        into += _descriptor_fields(value)
    elif type in _FLOATS or type == "bf16":
        with np.errstate(over="ignore"):
            number = np.array(value, _FLOATS.get(type, np.float32)).tobytes()
        into.append(number[2:] if type == "bf16" else number)  # Triton's launcher truncates too
    elif type != "constexpr":
        into.append(int(value))  # type: ignore[call-overload]


def _descriptor_fields(descriptor: "triton.tools.tensor_descriptor.TensorDescriptor") -> Iterator[int]:
    """For a chip with no hardware for descriptors, the compiler makes these into arguments."""
    layout = [*map(int, descriptor.shape), *map(int, descriptor.strides)]
    yield from layout
    yield descriptor.padding == "nan"
    if hasattr(descriptor, "round_f32_to_tf32"):
        yield descriptor.round_f32_to_tf32
    yield from layout


def _agent_for(device: Device, operands: list[Operand]) -> Agent:
    """A kernel that is given wavepool arrays runs in their session."""
    arrays = [each.value for each in operands if isinstance(each.value, Array)]
    if not arrays:
        return device.agent
    for array in arrays:
        array.lease()  # raises if it has been freed
        if array.context is not arrays[0].context or not array.context.driver.blocking:
            raise InvalidArgument("the arrays of a Triton launch must be of one session, from wavepool.connect")
    session = session_of(arrays[0])
    session.synchronize()
    return session.agent(device.settings.target)


def _intermediate_code(name: str, metadata: Metadata) -> str:
    """The kernel in Triton's GPU dialect. Empty if Triton was told to keep only binaries."""
    path = get_cache_manager(metadata.hash).get_file(f"{name[:150]}.ttgir")
    return Path(path).read_text() if path else ""
