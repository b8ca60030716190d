"""Turns what stopped a dispatch into an error that tells its author where to look."""

from wavepool.errors import DeviceError, DeviceExit, Error, Hazard, KernelFault, UnsupportedInstruction
from wavepool_server.engine import Fault
from wavepool_server.hostcall import Stop
from wavepool_server.hsa.loader import Loader
from wavepool_server.hsa.queue import Dispatch
from wavepool_server.loader.debug_info import Line
from wavepool_server.loader.names import demangle
from wavepool_server.memory import AddressSpace

_CLASSES: dict[str, type[DeviceError]] = {
    "memory": KernelFault,
    "trap": KernelFault,
    "unsupported": UnsupportedInstruction,
}
_PREFIXES = {"memory": "memory fault: ", "trap": "trapped: "}
_WIDEST_ACCESS, _MAX_CALLS = 64, 16


def explain(
    dispatch: Dispatch, fault: Fault | Error | None, stop: Stop | None, memory: AddressSpace, loader: Loader
) -> Error:
    """A Stop says why device code gave up, such as a failed assertion; the Fault then says where."""
    if isinstance(fault, Error):
        return fault
    kernel = dispatch.plan.kernel.name
    kind = fault.kind if fault else "trap"
    stop = stop if stop and kind == "trap" and stop.status != 0 else None
    error = _CLASSES.get(kind, Hazard)()
    if stop and stop.status:
        error = DeviceExit()
        error.status = stop.status
    error.kind, error.kernel = kind, kernel
    what = stop.message if stop else _PREFIXES.get(kind, "") + fault.message if fault else "stopped"
    lines = [f"{kernel}: {what}"]
    if fault:
        error.pc, error.instruction, error.address = fault.pc, fault.instruction, fault.address
        error.workgroup, error.wave, error.lane = fault.workgroup, fault.wave, fault.lane
    if stop:
        error.host_request = stop.request
        error.lane = error.lane if stop.lane is None else stop.lane
    if error.address is not None:
        lines.append(f"address {error.address:#x} is {_locate(error.address, kind, dispatch, memory, loader)}")
    if fault:
        lines.append(f"at {loader.where(fault.pc)}" + (f": {fault.instruction}" if fault.instruction else ""))
        error.calls = _calls(loader, fault.pc)
        lines += (f"  inlined from {Line(*call)}" for call in error.calls)
        if fault.other_pc is not None:
            lines.append(f"{fault.other} at {loader.where(fault.other_pc)}")
        error.sources = sources(loader, fault.pc, fault.other_pc)
    place = (("workgroup", error.workgroup), ("wave", error.wave), ("lane", error.lane))
    parts = [f"{name} {value}" for name, value in place if value is not None]
    lines.append(
        "in " + ", ".join([*parts, f"packet {dispatch.index} of {dispatch.queue} on {dispatch.queue.agent.name}"])
    )
    if error.workgroup and error.wave is not None and error.lane is not None:
        error.work_item = _work_item(dispatch, error.workgroup, error.wave, error.lane)
        lines.append(f"that is blockIdx {error.workgroup}, threadIdx {error.work_item}")
    error.args = ("\n  ".join(lines),)
    return error


def _calls(loader: Loader, pc: int) -> tuple[tuple[str, int], ...]:
    """Those that led to the line that an instruction is blamed on."""
    frames, own = loader.frames(pc), loader.line(pc)
    return tuple((line.file, line.line) for line in frames[frames.index(own) + 1 :][:_MAX_CALLS]) if own else ()


def _work_item(dispatch: Dispatch, group: tuple[int, int, int], wave: int, lane: int) -> tuple[int, int, int]:
    """A workgroup at the edge of the grid may be smaller than the others."""
    plan = dispatch.plan
    width, height = (min(plan.workgroup[n], plan.grid[n] - group[n] * plan.workgroup[n]) for n in (0, 1))
    rest, x = divmod(wave * plan.kernel.info.wave_size + lane, width)
    return x, rest % height, rest // height


def sources(loader: Loader, *pcs: int | None) -> tuple[tuple[str, int], ...]:
    lines = (loader.line(pc) for pc in pcs if pc is not None)
    return tuple((line.file, line.line) for line in lines if line)


def argument_names(dispatch: Dispatch) -> dict[int, str]:
    """What to call each argument, or part of one, that could be a pointer, by its value."""
    found = dict[int, list[str]]()
    for position, argument, offset, pointer in dispatch.pointers():
        name = f"argument {position}" + (f" ({argument.name})" if argument.name else "")
        found.setdefault(pointer, []).append(name if argument.size == 8 else f"the pointer at byte {offset} of {name}")
    return {pointer: " and ".join(names[:4]) for pointer, names in found.items()}


def _locate(address: int, kind: str, dispatch: Dispatch, memory: AddressSpace, loader: Loader) -> str:
    text = memory.describe(address, argument_names(dispatch))
    allocation = memory.find(address)
    if image := loader.image_at(address):
        offset = address - image.base
        before = (symbol for symbol in image.code.symbols.values() if symbol.address <= offset)
        if symbol := max(before, key=lambda symbol: symbol.address, default=None):
            past = offset - symbol.address - symbol.size
            text += f", {f'{past} bytes past the end of' if past >= 0 else 'in'} {demangle(symbol.name)}"
    if kind == "memory" and allocation and (left := allocation.address + allocation.size - address) > 0:
        if not memory.writable(address):
            text += ", which is read-only"
        elif left < _WIDEST_ACCESS:
            text += f", where only {left} bytes remain"
    if allocation is None and address < 1 << 20 and dispatch.plan.kernel.image.code.printf_formats:
        text += "; note that OpenCL's buffered printf, which this module uses, is not supported"
    return text
