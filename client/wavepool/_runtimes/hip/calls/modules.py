"""Modules, and the facts about their kernels."""

from pathlib import Path

from wavepool._api.module import Kernel
from wavepool._runtimes.hip import abi, images
from wavepool._runtimes.hip.caller import Caller, also, call, signed
from wavepool._runtimes.hip.modules import Function, Module
from wavepool._runtimes.hip.status import Refusal, Status, require


def program_path(c: Caller, address: int) -> Path:
    """A file that the program names, from its working folder."""
    return Path(f"/proc/{c.process.pid}/cwd", c.process.string(address))


def _load(c: Caller, result: int, image: bytes) -> None:
    module = Module(c.runtime, image)
    module.on(c.device)
    c.give(result, module)


@also("hipLibraryLoadFromFile")
def hipModuleLoad(c: Caller, module: int, path: int) -> None:
    require(module and c.process.string(path))
    try:
        image = program_path(c, path).read_bytes()
    except OSError as error:
        raise Refusal(Status.hipErrorFileNotFound, f"{c.process.string(path)}: {error.strerror}") from None
    _load(c, module, image)


@also("hipModuleLoadDataEx", "hipModuleLoadFatBinary", "hipLibraryLoadData")
def hipModuleLoadData(c: Caller, module: int, image: int) -> None:
    """The options of the other forms are for a compiler, and a code object needs none."""
    require(module)
    _load(c, module, images.read(c.process, image, c.runtime.session.context.opened.max_object_bytes))


def _module(c: Caller, handle: int) -> Module:
    return c.get(Module, handle, Status.hipErrorNotFound if handle else Status.hipErrorInvalidHandle)


@also("hipLibraryUnload")
def hipModuleUnload(c: Caller, module: int) -> None:
    _module(c, module).unload()


@also("hipLibraryGetKernelCount")
def hipModuleGetFunctionCount(c: Caller, count: int, module: int) -> None:
    c.put("I", count, len(_module(c, module).on(c.device).loaded.kernels))


@also("hipLibraryGetKernel")
def hipModuleGetFunction(c: Caller, function: int, module: int, name: int) -> None:
    symbol = c.process.string(name)
    require(function and symbol)
    chosen = _module(c, module)
    require(symbol in chosen.on(c.device).kernels, Status.hipErrorNotFound, f"there is no kernel {symbol}")
    c.give(function, chosen.function(symbol))


@call
def hipModuleGetGlobal(c: Caller, pointer: int, size: int, module: int, name: int) -> None:
    symbol = c.process.string(name)
    require(symbol and (pointer or size))
    variable = _module(c, module).variable(c.device, symbol)
    if variable is None:
        raise Refusal(Status.hipErrorNotFound, f"there is no variable {symbol}")
    c.offer("Q", pointer, variable.address)
    c.offer("Q", size, variable.size)


# The shim makes these two for the calls that clang puts in a program's constructors and destructors.


@call
def register_managed(c: Caller, image: int, pointer: int, name: int, size: int) -> None:
    (initial,) = c.words(pointer, 1)
    variable = c.runtime.registry.module(image).add_managed(c.process.string(name), initial, size)
    c.put("Q", pointer, variable.address)


@call
def unregister_image(c: Caller, image: int) -> None:
    if c.started:
        c.runtime.registry.unregister(image)


# Kernels


def named_function(c: Caller, name: int) -> Function:
    """By its handle or by the host's address for it. Libraries pass either where HIP documents one."""
    return c.program.find(Function, name) or c.runtime.registry.function(c.thread, name)


def _kernel(c: Caller, name: int) -> Kernel:
    return named_function(c, name).on(c.device)


@call
def hipGetFuncBySymbol(c: Caller, function: int, kernel: int) -> None:
    _kernel(c, kernel)
    c.give(function, named_function(c, kernel))


@also("hipKernelNameRefByPtr")
def hipKernelNameRef(c: Caller, name: int) -> int:
    try:
        function = named_function(c, name)
    except Refusal:
        return 0
    function.c_name = function.c_name or c.program.lend(c.thread, function.name.encode() + b"\0")
    return function.c_name


def _attributes(kernel: Kernel) -> abi.hipFuncAttributes:
    version = int("".join(filter(str.isdecimal, kernel.agent.target[:-1])))
    return abi.hipFuncAttributes(
        binaryVersion=version,
        ptxVersion=version,
        localSizeBytes=kernel.scratch_bytes,
        sharedSizeBytes=kernel.lds_bytes,
        maxDynamicSharedSizeBytes=kernel.agent.lds_bytes - kernel.lds_bytes,
        maxThreadsPerBlock=kernel.max_workgroup_size,
        numRegs=kernel.vgprs,
    )


@call
def hipFuncGetAttributes(c: Caller, attributes: int, kernel: int) -> None:
    require(attributes)
    c.write(attributes, _attributes(_kernel(c, kernel)))


@call
def hipFuncGetAttribute(c: Caller, value: int, attribute: int, function: int) -> None:
    require(value)
    require(function, Status.hipErrorInvalidHandle)
    members = """maxThreadsPerBlock sharedSizeBytes constSizeBytes localSizeBytes numRegs ptxVersion binaryVersion
        cacheModeCA maxDynamicSharedSizeBytes preferredShmemCarveout"""  # in the order of hipFunction_attribute
    require(attribute < abi.HIP_FUNC_ATTRIBUTE_MAX)
    c.put("i", value, getattr(_attributes(_kernel(c, function)), members.split()[attribute]))


@call
def hipFuncSetAttribute(c: Caller, kernel: int, attribute: int, value: int) -> None:
    """A kernel may always use all of the LDS, so there is nothing to change. Only ROCm 7 checks the value."""
    limits = {
        abi.hipFuncAttributeMaxDynamicSharedMemorySize: range(
            _attributes(_kernel(c, kernel)).maxDynamicSharedSizeBytes + 1
        ),
        abi.hipFuncAttributePreferredSharedMemoryCarveout: range(-1, 101),
    }
    require(signed(value) in limits.get(attribute, ()) or c.program.major < 7)


@also("hipFuncSetSharedMemConfig")
def hipFuncSetCacheConfig(c: Caller, kernel: int, config: int) -> None:
    """AMD's GPUs have neither setting."""
    require(named_function(c, kernel) and config <= abi.hipFuncCachePreferEqual)


# Occupancy


def _resident_waves(kernel: Kernel) -> int:
    """On one compute unit, as far as vector registers allow. A wave of twice the chip's default size takes two."""
    agent, chip = kernel.agent, kernel.agent.chip
    registers = max(kernel.vgprs, 1) * kernel.wave_size // agent.wave_size
    for_each_simd = chip.vgprs_per_simd // (registers + -registers % chip.vgpr_granule)
    return min(agent.waves_per_compute_unit, max(1, for_each_simd) * chip.simds_per_compute_unit)


def resident_blocks(kernel: Kernel, block: int, shared: int) -> int:
    """On one compute unit."""
    if block > kernel.agent.max_workgroup_size:
        return 0
    by_waves = _resident_waves(kernel) // -(-block // kernel.wave_size)
    lds = kernel.lds_bytes + shared
    return min(by_waves, kernel.agent.lds_bytes // lds) if lds else by_waves


@also("hipModuleOccupancyMaxActiveBlocksPerMultiprocessor")
def hipOccupancyMaxActiveBlocksPerMultiprocessor(c: Caller, blocks: int, kernel: int, block: int, shared: int) -> None:
    require(blocks and (kernel or "Module" not in c.call))
    chosen = _kernel(c, kernel)
    require(signed(block) > 0)
    c.put("i", blocks, resident_blocks(chosen, block, shared))


@also("hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags")
def hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
    c: Caller, blocks: int, kernel: int, block: int, shared: int, flags: int
) -> None:
    require(flags <= abi.hipOccupancyDisableCachingOverride)
    hipOccupancyMaxActiveBlocksPerMultiprocessor(c, blocks, kernel, block, shared)


@also("hipModuleOccupancyMaxPotentialBlockSize")
def hipOccupancyMaxPotentialBlockSize(c: Caller, grid: int, block: int, kernel: int, shared: int, limit: int) -> None:
    require(grid and block and (kernel or "Module" not in c.call))
    chosen = _kernel(c, kernel)
    size = min(
        limit or chosen.max_workgroup_size, chosen.max_workgroup_size, _resident_waves(chosen) * chosen.wave_size
    )
    c.put("i", block, size)
    c.put("i", grid, chosen.agent.compute_units * resident_blocks(chosen, size, shared))


@call
def hipModuleOccupancyMaxPotentialBlockSizeWithFlags(
    c: Caller, grid: int, block: int, function: int, shared: int, limit: int, flags: int
) -> None:
    require(flags <= abi.hipOccupancyDisableCachingOverride)
    hipOccupancyMaxPotentialBlockSize(c, grid, block, function, shared, limit)
