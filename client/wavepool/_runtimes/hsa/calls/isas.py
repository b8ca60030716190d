"""Instruction set architectures and their wavefronts."""

from wavepool._runtimes.hsa.calls.registry import Attributes, Caller, call
from wavepool._runtimes.hsa.isas import Isa, Wavefront
from wavepool._runtimes.hsa.status import Status, require
from wavepool._runtimes.hsa.topology import Node

_U32_MAX = (1 << 32) - 1


@call
def hsa_agent_iterate_isas(c: Caller, agent: int, callback: int, data: int) -> int:
    gpu = c.get(Node, agent).gpu
    return c.visit(c.runtime.isas.of(gpu) if gpu else [], callback, data)


@call
def hsa_isa_from_name(c: Caller, name: int, result: int) -> None:
    require(result)
    c.give(result, c.runtime.isas.named(c.process.string(name)))


@call
def hsa_isa_get_info(c: Caller, isa: int, attribute: int, index: int, value: int) -> None:
    require(index == 0, Status.INVALID_INDEX)
    hsa_isa_get_info_alt(c, isa, attribute, value)


@call
def hsa_isa_get_info_alt(c: Caller, handle: int, attribute: int, value: int) -> None:
    isa = c.get(Isa, handle)
    name = isa.name.encode() + b"\0"  # ROCm counts the terminator, and its callers rely on that.
    attributes: Attributes = {
        0: ("I", len(name)),
        1: (f"{len(name)}s", name),
        2: ("I", 1),  # call conventions
        3: ("I", isa.gpu.wave_size),
        4: ("I", isa.gpu.waves_per_compute_unit),
        5: ("2?", False, True),  # small and large machine model
        6: ("2?", True, False),  # base and full profile
        7: ("3?", False, False, True),  # rounding: default, to zero, to nearest
        8: ("3?", False, False, True),
        9: ("?", isa.gpu.chip.half_arithmetic),
        12: ("3H", *[isa.gpu.max_workgroup_size] * 3),
        13: ("I", isa.gpu.max_workgroup_size),
        14: ("3I", *[_U32_MAX] * 3),  # grid
        16: ("Q", (1 << 64) - 1),
        17: ("I", 32),  # fbarriers
    }
    c.answer(attributes, attribute, value)


@call
def hsa_isa_get_exception_policies(c: Caller, isa: int, profile: int, mask: int) -> None:
    c.get(Isa, isa)
    require(profile <= 1)
    c.process.pack("H", mask, 0)


@call
def hsa_isa_get_round_method(c: Caller, isa: int, float_type: int, flush_mode: int, method: int) -> None:
    c.get(Isa, isa)
    require(float_type in (1, 2, 4) and flush_mode in (1, 2))
    c.process.pack("I", method, 1)  # a multiply-add rounds once


@call
def hsa_isa_compatible(c: Caller, code: int, agent: int, result: int) -> None:
    c.process.pack("?", result, c.get(Isa, agent).runs(c.get(Isa, code)))


@call
def hsa_isa_iterate_wavefronts(c: Caller, isa: int, callback: int, data: int) -> int:
    return c.visit([c.get(Isa, isa).wavefront], callback, data)


@call
def hsa_wavefront_get_info(c: Caller, wavefront: int, attribute: int, value: int) -> None:
    c.answer({0: ("I", c.get(Wavefront, wavefront).size)}, attribute, value)
