"""Executables and their symbols. The server does the parsing."""

from collections.abc import Iterator

from wavepool._api.module import Kernel, Module, Variable
from wavepool._runtimes.hsa.calls.registry import Attribute, Caller, call
from wavepool._runtimes.hsa.executables import Executable, Loaded, Source, Symbol
from wavepool._runtimes.hsa.status import Refusal, Status, require
from wavepool._runtimes.hsa.topology import Node
from wavepool.errors import InvalidCodeObject

_DEFAULT_ROUNDING, _ROUND_TO_NEAREST = 0, 2
_DESCRIPTOR_BYTES = 64
_UNNAMED_UNIT = "__hip_cuid_"  # a marker that clang puts in every unit that it was given no id for


def _create(c: Caller, executable: Executable, result: int) -> None:
    require(executable.profile <= 1 and result)
    c.runtime.executables.append(executable)
    c.give(result, executable)


@call
def hsa_executable_create(c: Caller, profile: int, state: int, options: int, result: int) -> None:
    require(state <= 1)
    _create(c, Executable(profile, _DEFAULT_ROUNDING, bool(state)), result)


@call
def hsa_executable_create_alt(c: Caller, profile: int, rounding: int, options: int, result: int) -> None:
    require(rounding <= _ROUND_TO_NEAREST)
    _create(c, Executable(profile, rounding, False), result)


@call
def hsa_executable_destroy(c: Caller, handle: int) -> None:
    with c.runtime.lock:
        executable = c.get(Executable, handle)
        c.runtime.executables.remove(executable)
        for thing in (executable, *executable.loaded, *executable.symbols.values()):
            c.runtime.handles.drop(thing)
        for loaded in executable.loaded:
            for kernel in loaded.module.all_kernels:
                del c.runtime.kernels[kernel.object]
            loaded.module.close()
            if loaded.image:
                c.process.unshare(c.thread, loaded.image)


def _unfrozen(c: Caller, handle: int) -> Executable:
    executable = c.get(Executable, handle)
    require(not executable.frozen, Status.FROZEN_EXECUTABLE)
    return executable


def _load(executable: Executable, node: Node, source: Source) -> Module:
    """Constructors are left alone, as in ROCm: libomptarget and HIP launch them."""
    reason = "this is not an ELF code object; ROCm's loader takes no offload bundles"
    require(source.data.startswith(b"\x7fELF"), Status.INVALID_CODE_OBJECT, reason)
    if node.gpu is None:
        raise Refusal(Status.INCOMPATIBLE_ARGUMENTS, "the agent is the CPU")
    definitions = {
        symbol.name: symbol.meaning.address
        for symbol in executable.symbols.values()
        if symbol.node in (node, None) and isinstance(symbol.meaning, Variable)
    }
    try:
        return node.gpu.load(source.data, init=False, definitions=definitions, argument_types=False, strict_target=True)
    except InvalidCodeObject as error:
        causes = {"undefined symbol": Status.VARIABLE_UNDEFINED, "but the agent is": Status.INCOMPATIBLE_ARGUMENTS}
        status = next((status for cause, status in causes.items() if cause in str(error)), Status.INVALID_CODE_OBJECT)
        raise Refusal(status, str(error)) from None


@call
def hsa_executable_load_agent_code_object(
    c: Caller, handle: int, agent: int, reader: int, options: int, out: int
) -> None:
    executable, node, source = _unfrozen(c, handle), c.get(Node, agent), c.get(Source, reader)
    module = _load(executable, node, source)
    meanings: dict[str, Kernel | Variable] = {f"{kernel.name}.kd": kernel for kernel in module.all_kernels}
    meanings |= {name: variable for name, variable in module.variables.items() if variable.exported}
    meanings.pop(_UNNAMED_UNIT, None)
    loaded = Loaded(executable, node, source, module)
    with c.runtime.lock:
        if taken := next((name for name in meanings if (node, name) in executable.symbols), None):
            module.close()
            raise Refusal(Status.VARIABLE_ALREADY_DEFINED, f"the executable has a symbol {taken!r} already")
        executable.loaded.append(loaded)
        executable.symbols |= {(node, name): Symbol(name, node, meaning) for name, meaning in meanings.items()}
        c.runtime.kernels |= {kernel.object: kernel for kernel in module.all_kernels}
    if out:
        c.give(out, loaded)


@call
def hsa_executable_load_code_object(c: Caller, executable: int, agent: int, code_object: int, options: int) -> None:
    c.get(Source, code_object, Status.INVALID_CODE_OBJECT)
    hsa_executable_load_agent_code_object(c, executable, agent, code_object, options, 0)


@call
def hsa_executable_freeze(c: Caller, executable: int, options: int) -> None:
    _unfrozen(c, executable).frozen = True


@call
def hsa_executable_get_info(c: Caller, handle: int, attribute: int, value: int) -> None:
    executable = c.get(Executable, handle)
    c.answer(
        {1: ("I", executable.profile), 2: ("I", executable.frozen), 3: ("I", executable.rounding)}, attribute, value
    )


@call
def hsa_executable_validate(c: Caller, executable: int, result: int) -> None:
    """Loading has checked all that there is to check."""
    c.get(Executable, executable)
    c.process.pack("I", result, 0)


@call
def hsa_executable_validate_alt(c: Caller, executable: int, options: int, result: int) -> None:
    hsa_executable_validate(c, executable, result)


def _define(c: Caller, handle: int, node: Node | None, text: int, address: int, read_only: bool = False) -> None:
    executable, name = _unfrozen(c, handle), c.process.string(text)
    require((node, name) not in executable.symbols, Status.VARIABLE_ALREADY_DEFINED)
    executable.symbols[node, name] = Symbol(name, node, Variable(name, name, address, 0, True), read_only)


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
    _define(c, executable, c.get(Node, agent), name, address, read_only=True)


def _look_up(c: Caller, handle: int, node: Node | None, name: str, result: int) -> None:
    """With no agent, among the program's symbols; with one, among that agent's only."""
    require(result)
    symbols = c.get(Executable, handle).symbols
    symbol = symbols.get((node, name))
    if symbol is None:
        hint = f"a kernel's symbol ends in .kd, as in {name}.kd" if (node, f"{name}.kd") in symbols else ""
        raise Refusal(Status.INVALID_SYMBOL_NAME, hint)
    c.give(result, symbol)


@call
def hsa_executable_get_symbol_by_name(c: Caller, executable: int, name: int, agent: int, result: int) -> None:
    _look_up(c, executable, c.agents(agent, 1)[0] if agent else None, c.process.string(name), result)


@call
def hsa_executable_get_symbol(
    c: Caller, executable: int, module: int, name: int, agent: int, abi: int, out: int
) -> None:
    whole_name = "::".join(filter(None, (c.process.string(module) if module else "", c.process.string(name))))
    of_program = not agent or (None, whole_name) in c.get(Executable, executable).symbols
    _look_up(c, executable, None if of_program else c.get(Node, agent), whole_name, out)


@call
def hsa_executable_symbol_get_info(c: Caller, handle: int, attribute: int, value: int) -> None:
    symbol = c.get(Symbol, handle)
    meaning, name = symbol.meaning, symbol.name.encode()
    attributes: dict[int, Attribute] = {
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
            19: ("I", meaning.wave_size),
            21: ("Q", meaning.object),
            22: ("Q", meaning.object),
            100: ("I", _DESCRIPTOR_BYTES),  # its size and alignment
            101: ("I", _DESCRIPTOR_BYTES),
        }
    else:
        attributes |= {
            6: ("I", symbol.node is None),  # allocated for the agent or the program
            7: ("I", symbol.read_only),  # segment
            8: ("I", min(meaning.address & -meaning.address, 256)),
            9: ("I", meaning.size & 0xFFFFFFFF),
            10: ("?", False),  # constant
            21: ("Q", meaning.address),
            22: ("Q", meaning.address),
        }
    c.answer(attributes, attribute, value)


@call
def hsa_executable_iterate_symbols(c: Caller, executable: int, callback: int, data: int) -> int:
    return c.visit(c.get(Executable, executable).symbols.values(), callback, data, executable)


def _symbols_of(c: Caller, executable: int, node: Node | None) -> Iterator[Symbol]:
    return (symbol for symbol in c.get(Executable, executable).symbols.values() if symbol.node is node)


@call
def hsa_executable_iterate_agent_symbols(c: Caller, executable: int, agent: int, callback: int, data: int) -> int:
    return c.visit(_symbols_of(c, executable, c.get(Node, agent)), callback, data, executable, agent)


@call
def hsa_executable_iterate_program_symbols(c: Caller, executable: int, callback: int, data: int) -> int:
    return c.visit(_symbols_of(c, executable, None), callback, data, executable)
