"""Device code: the images that a program registers or loads, and their kernels and variables on each device."""

import struct
from dataclasses import dataclass, field

from wavepool._api.module import Kernel
from wavepool._api.module import Module as Loaded
from wavepool._runtimes.hip import images
from wavepool._runtimes.hip.allocations import Allocation, Kind
from wavepool._runtimes.hip.backend import Backend
from wavepool._runtimes.hip.program import Handled
from wavepool._runtimes.hip.status import Refusal, Status, require
from wavepool._runtimes.hip.streams import Device
from wavepool._runtimes.process import Thread
from wavepool.errors import InvalidCodeObject

REGISTRATION = "3Q"
"""The host's address, the image and the name. shim/shim.h declares it."""
# Clang turns a __managed__ variable into a pointer, and puts its initial value under this longer name.
_MANAGED = ".managed"


@dataclass(eq=False)
class _Instance:
    """A module on one device."""

    loaded: Loaded
    kernels: dict[str, Kernel]
    variables: dict[str, Allocation] = field(default_factory=dict)


class Module(Handled):
    """Loaded on a device when first used there."""

    def __init__(self, backend: Backend, image: bytes | int) -> None:
        """`image` may be an address in the program."""
        self.functions: dict[str, Function] = {}
        self.managed: dict[str, Allocation] = {}
        self._backend, self._image = backend, image
        self._instances: dict[Device, _Instance] = {}
        self._unloaded = False

    def on(self, device: Device) -> _Instance:
        if device not in self._instances:
            require(not self._unloaded, Status.hipErrorInvalidHandle, "the module has been unloaded")
            self._instances[device] = self._load(device)
        return self._instances[device]

    def function(self, name: str) -> "Function":
        return self.functions.setdefault(name, Function(self, name))

    def variable(self, device: Device, name: str) -> Allocation | None:
        variables = self.on(device).variables
        return self.managed.get(name) or variables.get(name)

    def unload(self) -> None:
        backend = self._backend
        backend.wait([operation for device in self._instances for operation in device.outstanding()])
        instances, self._instances, self._unloaded = self._instances, {}, True
        for instance in instances.values():
            for variable in instance.variables.values():
                backend.allocations.free(variable)
            instance.loaded.close()
        for thing in (self, *self.functions.values()):
            backend.program.drop(thing)
        if isinstance(self._image, bytes):  # Destructors that run later may still read a program's own variables.
            for variable in self.managed.values():
                backend.allocations.free(variable)

    def _load(self, device: Device) -> _Instance:
        backend, image = self._backend, self._image
        if isinstance(image, int):
            image = images.read(backend.process, image, backend.session.context.opened.max_object_bytes)
        try:
            loaded = device.agent.load(image, argument_types=False)
        except InvalidCodeObject as error:
            other_target = "but the agent is" in str(error)
            status = Status.hipErrorNoBinaryForGpu if other_target else Status.hipErrorInvalidImage
            raise Refusal(status, str(error), loud=True) from None
        instance = _Instance(loaded, {kernel.name: kernel for kernel in loaded.all_kernels})
        for name, variable in loaded.variables.items():
            instance.variables[name] = Allocation(variable.address, variable.size, Kind.VARIABLE, device.number)
            backend.allocations.adopt(instance.variables[name])
        for name, pointer in instance.variables.items():
            if initial := instance.variables.get(name + _MANAGED):
                if name not in self.managed:
                    self.add_managed(name, initial.address, initial.size)
                backend.session.write(pointer.address, struct.pack("<Q", self.managed[name].address))
        return instance

    def add_managed(self, name: str, initial: int, size: int) -> Allocation:
        allocations = self._backend.allocations
        variable = self.managed[name] = allocations.allocate(size or 1, Kind.MANAGED, 0, "__managed__")
        variable.permanent = True
        allocations.transfers.copy(variable.address, initial, size)
        return variable


class Function(Handled):
    def __init__(self, module: Module, name: str) -> None:
        self.module, self.name = module, name
        self.c_name = 0
        """The address of its name in the program, once that has been asked for."""

    def on(self, device: Device) -> Kernel:
        if kernel := self.module.on(device).kernels.get(self.name):
            return kernel
        reason = f"the code for {device.agent.target} has no kernel {self.name}"
        raise Refusal(Status.hipErrorInvalidDeviceFunction, reason, loud=True)


class Registry:
    """The program's own kernels and variables, by the host's addresses for them. The shim has the whole list."""

    def __init__(self, backend: Backend) -> None:
        self._backend = backend
        self._modules: dict[int, Module] = {}
        self._symbols: dict[int, tuple[Module, str]] = {}
        self._functions: dict[int, Function] = {}

    def module(self, image: int) -> Module:
        return self._modules.setdefault(image, Module(self._backend, image))

    def function(self, thread: Thread, host: int) -> Function:
        if host not in self._functions:
            module, name = self._find(thread, host, Status.hipErrorInvalidDeviceFunction, "__global__ function")
            self._functions[host] = module.function(name)
        return self._functions[host]

    def known_function(self, host: int) -> Function:
        require(host in self._functions, reason="a kernel's library was closed while it was being launched")
        return self._functions[host]

    def variable(self, thread: Thread, device: Device, host: int) -> Allocation:
        managed = self._backend.allocations.find(host)
        if managed and managed.permanent and managed.address == host:
            return managed
        module, name = self._find(thread, host, Status.hipErrorInvalidSymbol, "device variable")
        if variable := module.variable(device, name):
            return variable
        raise Refusal(Status.hipErrorInvalidSymbol, f"the code for {device.agent.target} has no variable {name}")

    def unregister(self, image: int) -> None:
        if module := self._modules.pop(image, None):
            self._backend.program.withdraw_plans()
            for host in [host for host, (owner, _) in self._symbols.items() if owner is module]:
                del self._symbols[host]
                self._functions.pop(host, None)
            module.unload()

    def _find(self, thread: Thread, host: int, status: int, what: str) -> tuple[Module, str]:
        if host not in self._symbols:
            program = self._backend.program
            entry = thread.run(program.addresses.find_registration, host)
            require(entry, status, f"{host:#x} is not the address of a {what}")
            _, image, name = program.process.unpack(REGISTRATION, entry)
            self._symbols[host] = self.module(image), program.process.string(name)
        return self._symbols[host]
