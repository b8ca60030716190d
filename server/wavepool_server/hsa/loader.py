"""Maps code objects into the address space and relocates them."""

import contextlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from wavepool.errors import InvalidArgument, InvalidCodeObject
from wavepool.v1 import session_pb2 as pb
from wavepool_server.engine import Engine
from wavepool_server.hostcall import Channel, HostCalls
from wavepool_server.hsa.agents import Agent
from wavepool_server.isa.targets import Target
from wavepool_server.loader import argument_types, bundles, code_object
from wavepool_server.loader.code_object import CodeObject
from wavepool_server.loader.debug_info import DebugInfo, Line
from wavepool_server.loader.names import demangle
from wavepool_server.memory import AddressSpace, Allocation

_DESCRIPTOR_BYTES = 64
_RECORD_BYTES = 256  # about what Python needs for a parsed symbol, relocation or argument
_MAX_RECORD_BYTES = 256 << 10  # of a kernel's or variable's description, which must fit in a message


class Image:
    """One code object in memory."""

    def __init__(self, code: CodeObject, allocation: Allocation, target: Target) -> None:
        self.code = code
        self.target = target
        self.base = allocation.address
        self.debug = DebugInfo(code)
        self.channel: Channel | None = None  # its end of host RPC, if it has one

    def symbol(self, name: str) -> tuple[int, int] | None:
        symbol = self.code.symbols.get(name)
        return (self.base + symbol.address, symbol.size) if symbol else None

    def holds_data(self, address: int, size: int) -> bool:
        """Whether the range is in one segment, and clear of code and kernel descriptors."""
        start, end = address - self.base, address - self.base + size
        return any(
            not segment.executable and segment.address <= start and end <= segment.address + segment.size
            for segment in self.code.segments
        ) and not any(start - _DESCRIPTOR_BYTES < kernel.descriptor < end for kernel in self.code.kernels.values())


class LoadedKernel:
    def __init__(self, module: "Module", image: Image, info: code_object.Kernel) -> None:
        self.module = module
        self.image = image
        self.unit = len(module.images) - 1
        self.info = info
        self.object = image.base + info.descriptor
        self.name = info.demangled
        self.explicit = [argument for argument in info.arguments if not argument.hidden]
        self.explicit_bytes = max((argument.offset + argument.size for argument in self.explicit), default=0)
        self.hidden = {each.kind.removeprefix("hidden_"): each for each in info.arguments if each.hidden}
        self.grid_sync = self.hidden.get("multigrid_sync_arg")

    def describe(self, with_types: bool) -> pb.Kernel:
        info = self.info
        message = pb.Kernel(
            name=info.name,
            demangled=self.name,
            object=self.object,
            arguments=[
                pb.Argument(
                    name=argument.name,
                    offset=argument.offset,
                    size=argument.size,
                    kind=argument.kind,
                    type_name=argument.type_name,
                    pointee_alignment=argument.pointee_align,
                )
                for argument in self.explicit
            ],
            kernarg_bytes=info.kernarg_bytes,
            kernarg_alignment=info.kernarg_align,
            lds_bytes=info.lds_bytes,
            scratch_bytes=info.scratch_bytes,
            dynamic_stack=info.dynamic_stack,
            wave_size=info.wave_size,
            max_workgroup_size=info.max_workgroup,
            kind=info.kind,
            unit=self.unit,
            required_workgroup=info.required_workgroup,
            undescribed_arguments=bool(info.kernarg_bytes and not info.arguments),
            whole_workgroups=info.uniform_workgroups,
            vgprs=info.vgprs,
            grid_sync_offset=self.grid_sync.offset if self.grid_sync else None,
        )
        parameters = argument_types.parameters(info, self.image.debug.parameters) if with_types else []
        for argument, parameter in zip(message.arguments, parameters, strict=False):
            argument.name, argument.type_name = parameter.name, parameter.type_name
            argument.members.extend(pb.Member(offset=offset, type=type) for offset, type in parameter.members)
        return message


@dataclass(eq=False)
class Module:
    """A host binary may embed several code objects for one target, so a module has one image or more."""

    agent: Agent
    images: list[Image] = field(default_factory=list)
    kernels: list[LoadedKernel] = field(default_factory=list)
    description: pb.Module = field(default_factory=pb.Module)
    undo: contextlib.ExitStack = field(default_factory=contextlib.ExitStack)


class Loader:
    def __init__(self, memory: AddressSpace, engine: Engine, calls: HostCalls) -> None:
        self.kernels: dict[int, LoadedKernel] = {}
        """By kernel object."""
        self.on_load: Callable[[Image], None] = lambda image: None
        self.on_unload: Callable[[Image], None] = lambda image: None
        self._memory = memory
        self._engine = engine
        self._calls = calls
        self._modules: dict[int, Module] = {}
        self._images: dict[int, Image] = {}

    def load(self, agent: Agent, data: bytes, name: str, request: pb.LoadModule, limit: int) -> Module:
        """`limit` bounds what a compressed bundle may unpack to."""
        module = Module(agent)
        try:
            with contextlib.ExitStack() as undo:
                objects, left_out = bundles.select(data, agent.target, limit, strict=request.strict_target)
                module.description.units_left_out = left_out
                for code in objects:
                    self._map(module, code, f"module {name}" if name else "a module", request.definitions, undo)
                self._describe(module, request.argument_types)
                # Parsed objects refer to the file, or to what it unpacked to.
                files = {id(image.code.elf.data.obj): image.code.elf.data.obj for image in module.images}
                self._charge(sum(memoryview(file).nbytes for file in files.values()), undo)
                module.undo = undo.pop_all()
        except InvalidCodeObject as error:
            raise InvalidCodeObject(f"{name}: {error}" if name else str(error)) from None
        self._modules[module.description.address] = module
        return module

    def module(self, address: int) -> Module:
        if address not in self._modules:
            raise InvalidArgument(f"{address:#x} is not the address of a loaded module")
        return self._modules[address]

    def unload(self, module: Module) -> None:
        """None of its kernels may be running."""
        del self._modules[module.description.address]
        module.undo.close()

    @property
    def images(self) -> list[Image]:
        return list(self._images.values())

    def image_at(self, address: int) -> Image | None:
        allocation = self._memory.find(address)
        return self._images.get(allocation.address) if allocation else None

    def where(self, pc: int) -> str:
        image = self.image_at(pc)
        return image.debug.where(pc - image.base) if image else f"{pc:#x}"

    def frames(self, pc: int) -> list[Line]:
        image = self.image_at(pc)
        return image.debug.frames(pc - image.base) if image else []

    def line(self, pc: int) -> Line | None:
        image = self.image_at(pc)
        return image.debug.line(pc - image.base) if image else None

    def _map(
        self, module: Module, code: CodeObject, label: str, definitions: Mapping[str, int], undo: contextlib.ExitStack
    ) -> None:
        target = module.agent.target
        arguments = sum(len(kernel.arguments) + 4 for kernel in code.kernels.values())
        self._charge(_RECORD_BYTES * (len(code.symbols) + len(code.relocations) + arguments), undo)
        allocation = self._memory.allocate(code.size, label, module=True)
        undo.callback(self._memory.free, allocation.address)
        self._memory.protect(allocation, code.first_writable, code.size)
        image = self._images[allocation.address] = Image(code, allocation, target)
        undo.callback(self._images.pop, image.base)
        module.images.append(image)

        for segment in code.segments:
            allocation.view[segment.address : segment.address + len(segment.data)] = segment.data
        for relocation in code.relocations:
            place = slice(relocation.address, relocation.address + relocation.size)
            allocation.view[place] = relocation.encode(image.base, definitions)
        for segment in code.segments:
            if segment.executable:
                self._engine.add_code(image.base + segment.address, segment.size, target)
                undo.callback(self._engine.remove_code, image.base + segment.address)
        image.channel = self._calls.attach(image.symbol)
        undo.callback(self._calls.detach, image.channel)

        for info in code.kernels.values():
            if info.wave_size not in target.wave_sizes:
                raise InvalidCodeObject(f"kernel {info.name!r} is for wave{info.wave_size}, which {target.name} lacks")
            kernel = LoadedKernel(module, image, info)
            self.kernels[kernel.object] = kernel
            undo.callback(self.kernels.pop, kernel.object, None)
            module.kernels.append(kernel)
        undo.callback(self.on_unload, image)
        self.on_load(image)

    def _describe(self, module: Module, with_types: bool) -> None:
        description = module.description
        description.address, description.size = module.images[0].base, module.images[0].code.size
        description.kernels.extend(kernel.describe(with_types) for kernel in module.kernels)
        for unit, image in enumerate(module.images):
            for name, symbol in image.code.variables.items():
                address, demangled = image.base + symbol.address, demangle(name)
                description.variables.add(
                    name=name,
                    demangled=demangled,
                    address=address,
                    size=symbol.size,
                    exported=symbol.exported,
                    unit=unit,
                )
        for record in (*description.kernels, *description.variables):
            if record.ByteSize() > _MAX_RECORD_BYTES:
                raise InvalidCodeObject(f"{record.name[:100]!r} takes more than {_MAX_RECORD_BYTES} bytes to describe")

    def _charge(self, size: int, undo: contextlib.ExitStack) -> None:
        self._memory.charge(size)
        undo.callback(self._memory.refund, size)
