"""Code objects, executables and their symbols, with AMD's loader extension. The server does the parsing."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import ClassVar

from wavepool._api.module import Kernel, Module, Variable
from wavepool._runtimes.hsa.calls.registry import Attributes, Caller, call
from wavepool._runtimes.hsa.status import Refusal, Status, require
from wavepool._runtimes.hsa.topology import Node
from wavepool._runtimes.process import Shared
from wavepool.errors import InvalidCodeObject

_ROUND_TO_NEAREST = 2
_FILE, _MEMORY = 1, 2


@dataclass(eq=False)
class _Source:
    unknown: ClassVar = Status.INVALID_CODE_OBJECT_READER
    data: bytes
    uri: str
    address: int = 0
    file: int = -1


@dataclass(eq=False)
class _Symbol:
    unknown: ClassVar = Status.INVALID_EXECUTABLE_SYMBOL
    name: str
    node: Node | None
    """None for a variable that the program defined for every agent."""
    meaning: Kernel | Variable


@dataclass(eq=False)
class _Executable:
    unknown: ClassVar = Status.INVALID_EXECUTABLE
    profile: int
    rounding: int
    frozen: bool
    loaded: list["_Loaded"] = field(default_factory=list)
    symbols: dict[tuple[Node | None, str], _Symbol] = field(default_factory=dict)


@dataclass(eq=False)
class _Loaded:
    unknown: ClassVar = Status.INVALID_CODE_OBJECT
    executable: _Executable
    node: Node
    source: _Source
    module: Module
    image: Shared | None = None
    """A copy in the program, made when it first asks for one."""


def _check_size(c: Caller, size: int) -> None:
    limit = c.runtime.session.context.opened.max_object_bytes
    require(size <= limit, Status.OUT_OF_RESOURCES, f"{size:,} bytes are past the limit on object size, {limit:,}")


@call
def hsa_code_object_reader_create_from_memory(c: Caller, address: int, size: int, result: int) -> None:
    require(address and size and result)
    _check_size(c, size)
    c.give(
        result,
        _Source(c.process.read(address, size), f"memory://{c.process.pid}#offset={address:#x}&size={size}", address),
    )


@call
def hsa_code_object_reader_create_from_file(c: Caller, file: int, result: int) -> None:
    try:
        size = os.stat(f"/proc/{c.process.pid}/fd/{file}").st_size
    except OSError:
        raise Refusal(Status.INVALID_FILE) from None
    hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size(c, file, 0, size, result)


@call
def hsa_ven_amd_loader_code_object_reader_create_from_file_with_offset_size(
    c: Caller, file: int, offset: int, size: int, result: int
) -> None:
    require(result)
    require(size, Status.INVALID_FILE)
    _check_size(c, size)
    buffer = c.process.share(c.thread, size)
    try:
        require(c.thread.run(c.process.helpers.pread, file, buffer.address, size, offset) == size, Status.INVALID_FILE)
        data = buffer.bytes.tobytes()
    finally:
        c.process.unshare(c.thread, buffer)
    path = os.path.realpath(f"/proc/{c.process.pid}/fd/{file}")
    c.give(result, _Source(data, f"file://{path}#offset={offset}&size={size}", file=file))


@call
def hsa_code_object_reader_destroy(c: Caller, reader: int) -> None:
    c.runtime.handles.drop(c.get(_Source, reader))


@call
def hsa_code_object_deserialize(c: Caller, address: int, size: int, options: int, result: int) -> None:
    hsa_code_object_reader_create_from_memory(c, address, size, result)


@call
def hsa_code_object_destroy(c: Caller, code_object: int) -> None:
    c.runtime.handles.drop(c.get(_Source, code_object, Status.INVALID_CODE_OBJECT))


def _create(c: Caller, executable: _Executable, result: int) -> None:
    require(executable.profile <= 1 and result)
    c.runtime.executables.append(executable)
    c.give(result, executable)


@call
def hsa_executable_create(c: Caller, profile: int, state: int, options: int, result: int) -> None:
    require(state <= 1)
    _create(c, _Executable(profile, _ROUND_TO_NEAREST, bool(state)), result)


@call
def hsa_executable_create_alt(c: Caller, profile: int, rounding: int, options: int, result: int) -> None:
    require(rounding <= _ROUND_TO_NEAREST)
    _create(c, _Executable(profile, rounding, False), result)


@call
def hsa_executable_destroy(c: Caller, handle: int) -> None:
    with c.runtime.lock:
        executable = c.get(_Executable, handle)
        c.runtime.executables.remove(executable)
        for thing in (executable, *executable.loaded, *executable.symbols.values()):
            c.runtime.handles.drop(thing)
        for loaded in executable.loaded:
            for kernel in loaded.module.all_kernels:
                del c.runtime.kernels[kernel.object]
            loaded.module.close()
            if loaded.image:
                c.process.unshare(c.thread, loaded.image)


def _unfrozen(c: Caller, handle: int) -> _Executable:
    executable = c.get(_Executable, handle)
    require(not executable.frozen, Status.FROZEN_EXECUTABLE)
    return executable


@call
def hsa_executable_load_agent_code_object(
    c: Caller, handle: int, agent: int, reader: int, options: int, out: int
) -> None:
    """Constructors are left alone, as in ROCm: libomptarget and HIP launch them."""
    executable, node, source = _unfrozen(c, handle), c.get(Node, agent), c.get(_Source, reader)
    if node.gpu is None:
        raise Refusal(Status.INVALID_AGENT)
    definitions = {
        symbol.name: symbol.meaning.address
        for symbol in executable.symbols.values()
        if symbol.node in (node, None) and isinstance(symbol.meaning, Variable)
    }
    try:
        module = node.gpu.load(
            source.data, init=False, definitions=definitions, argument_types=False, strict_target=True
        )
    except InvalidCodeObject as error:
        causes = {"undefined symbol": Status.VARIABLE_UNDEFINED, "but the agent is": Status.INCOMPATIBLE_ARGUMENTS}
        status = next((status for cause, status in causes.items() if cause in str(error)), Status.INVALID_CODE_OBJECT)
        raise Refusal(status, str(error)) from None
    loaded = _Loaded(executable, node, source, module)
    with c.runtime.lock:
        executable.loaded.append(loaded)
        for kernel in module.all_kernels:
            c.runtime.kernels[kernel.object] = kernel
            executable.symbols.setdefault((node, f"{kernel.name}.kd"), _Symbol(f"{kernel.name}.kd", node, kernel))
        for name, variable in module.variables.items():
            if variable.exported:
                executable.symbols.setdefault((node, name), _Symbol(name, node, variable))
    if out:
        c.give(out, loaded)


@call
def hsa_executable_load_code_object(c: Caller, executable: int, agent: int, code_object: int, options: int) -> None:
    c.get(_Source, code_object, Status.INVALID_CODE_OBJECT)
    hsa_executable_load_agent_code_object(c, executable, agent, code_object, options, 0)


@call
def hsa_executable_freeze(c: Caller, executable: int, options: int) -> None:
    _unfrozen(c, executable).frozen = True


@call
def hsa_executable_get_info(c: Caller, handle: int, attribute: int, value: int) -> None:
    executable = c.get(_Executable, handle)
    c.answer(
        {1: ("I", executable.profile), 2: ("I", executable.frozen), 3: ("I", executable.rounding)}, attribute, value
    )


@call
def hsa_executable_validate(c: Caller, executable: int, result: int) -> None:
    """Loading has checked all that there is to check."""
    c.get(_Executable, executable)
    c.process.pack("I", result, 0)


@call
def hsa_executable_validate_alt(c: Caller, executable: int, options: int, result: int) -> None:
    hsa_executable_validate(c, executable, result)


def _define(c: Caller, handle: int, node: Node | None, text: int, address: int) -> None:
    executable, name = _unfrozen(c, handle), c.process.string(text)
    require((node, name) not in executable.symbols, Status.VARIABLE_ALREADY_DEFINED)
    executable.symbols[node, name] = _Symbol(name, node, Variable(name, name, address, 0, True))


@call
def hsa_executable_global_variable_define(c: Caller, executable: int, name: int, address: int) -> None:
    _define(c, executable, None, name, address)


@call
def hsa_executable_agent_global_variable_define(
    c: Caller, executable: int, agent: int, name: int, address: int
) -> None:
    _define(c, executable, c.get(Node, agent), name, address)


@call
def hsa_executable_readonly_variable_define(c: Caller, executable: int, agent: int, name: int, address: int) -> None:
    _define(c, executable, c.get(Node, agent), name, address)


def _look_up(c: Caller, handle: int, node: Node | None, text: int, result: int) -> None:
    symbols, name = c.get(_Executable, handle).symbols, c.process.string(text)
    symbol = symbols.get((node, name)) or symbols.get((None, name))
    if symbol is None:
        hint = f"a kernel's symbol ends in .kd, as in {name}.kd" if (node, f"{name}.kd") in symbols else ""
        raise Refusal(Status.INVALID_SYMBOL_NAME, hint)
    c.give(result, symbol)


@call
def hsa_executable_get_symbol_by_name(c: Caller, executable: int, name: int, agent: int, result: int) -> None:
    _look_up(c, executable, c.agents(agent, 1)[0] if agent else None, name, result)


@call
def hsa_executable_get_symbol(
    c: Caller, executable: int, module: int, name: int, agent: int, abi: int, out: int
) -> None:
    _look_up(c, executable, c.get(Node, agent) if agent else None, name, out)


@call
def hsa_executable_symbol_get_info(c: Caller, handle: int, attribute: int, value: int) -> None:
    symbol = c.get(_Symbol, handle)
    meaning, name = symbol.meaning, symbol.name.encode()
    attributes: dict[int, tuple[object, ...]] = {
        0: ("I", isinstance(meaning, Kernel)),
        1: ("I", len(name)),
        2: (f"{len(name)}s", name),
        3: ("I", 0),  # It has no module name,
        4: ("",),
        5: ("I", 1),  # but program linkage.
        17: ("?", True),  # a definition
        20: ("Q", c.handle(symbol.node) if symbol.node else 0),
    }
    if isinstance(meaning, Kernel):
        attributes |= {
            11: ("I", meaning.kernarg_bytes),
            12: ("I", max(16, meaning.kernarg_alignment)),
            13: ("I", meaning.lds_bytes),
            14: ("I", meaning.scratch_bytes),
            15: ("?", meaning.dynamic_stack),
            18: ("I", 0),  # call convention
            21: ("Q", meaning.object),
            22: ("Q", meaning.object),
        }
    else:
        attributes |= {
            6: ("I", symbol.node is None),  # allocated for the agent or the program
            7: ("I", 0),  # global segment
            8: ("I", min(meaning.address & -meaning.address, 256)),
            9: ("I", meaning.size & 0xFFFFFFFF),
            10: ("?", False),  # constant
            21: ("Q", meaning.address),
        }
    c.answer(attributes, attribute, value)


@call
def hsa_executable_iterate_symbols(c: Caller, executable: int, callback: int, data: int) -> int:
    return c.visit(c.get(_Executable, executable).symbols.values(), callback, data, executable)


def _symbols_of(c: Caller, executable: int, node: Node | None) -> Iterator[_Symbol]:
    return (symbol for symbol in c.get(_Executable, executable).symbols.values() if symbol.node is node)


@call
def hsa_executable_iterate_agent_symbols(c: Caller, executable: int, agent: int, callback: int, data: int) -> int:
    return c.visit(_symbols_of(c, executable, c.get(Node, agent)), callback, data, executable, agent)


@call
def hsa_executable_iterate_program_symbols(c: Caller, executable: int, callback: int, data: int) -> int:
    return c.visit(_symbols_of(c, executable, None), callback, data, executable)


def _loaded_at(c: Caller, address: int) -> _Loaded:
    for executable in list(c.runtime.executables):
        for loaded in executable.loaded:
            if 0 <= address - loaded.module.address < loaded.module.size:
                return loaded
    raise Refusal(Status.INVALID_ARGUMENT)


@call
def hsa_ven_amd_loader_query_host_address(c: Caller, address: int, result: int) -> None:
    loaded = _loaded_at(c, address)
    if loaded.image is None:
        loaded.image = c.process.share(c.thread, loaded.module.size)
        c.runtime.session.read_into(loaded.module.address, loaded.image.bytes)
    c.process.pack("Q", result, loaded.image.address + address - loaded.module.address)


@call
def hsa_ven_amd_loader_query_executable(c: Caller, address: int, result: int) -> None:
    c.give(result, _loaded_at(c, address).executable)


@call
def hsa_ven_amd_loader_iterate_executables(c: Caller, callback: int, data: int) -> int:
    return c.visit(c.runtime.executables, callback, data)


@call
def hsa_ven_amd_loader_executable_iterate_loaded_code_objects(c: Caller, handle: int, callback: int, data: int) -> int:
    return c.visit(c.get(_Executable, handle).loaded, callback, data, handle)


@call
def hsa_ven_amd_loader_loaded_code_object_get_info(c: Caller, handle: int, attribute: int, value: int) -> None:
    loaded = c.get(_Loaded, handle)
    source, uri = loaded.source, os.fsencode(loaded.source.uri)
    attributes: Attributes = {
        1: ("Q", c.handle(loaded.executable)),
        2: ("I", 2),  # loaded for an agent
        3: ("Q", c.handle(loaded.node)),
        4: ("I", _MEMORY if source.address else _FILE),
        5: ("Q", source.address),
        6: ("Q", len(source.data)),
        7: ("i", source.file),
        8: ("q", loaded.module.address),  # load delta
        9: ("Q", loaded.module.address),
        10: ("Q", loaded.module.size),
        11: ("I", len(uri)),
        12: (f"{len(uri)}s", uri),
    }
    c.answer(attributes, attribute, value)
