"""Instruction set architectures and their wavefronts."""

from wavepool._runtimes.hsa.calls.registry import Attributes, Caller, call
from wavepool._runtimes.hsa.status import Status, require
from wavepool._runtimes.hsa.topology import Isa, Node, Wavefront

_U32_MAX = (1 << 32) - 1


@call
def hsa_agent_iterate_isas(c: Caller, agent: int, callback: int, data: int) -> int:
    return c.visit(filter(None, [c.get(Node, agent).isa]), callback, data)


@call
def hsa_isa_from_name(c: Caller, name: int, result: int) -> None:
    isa = c.runtime.nodes[1].isa
    assert isa
    (wanted, *features), (own, *own_features) = c.process.string(name).split(":"), isa.name.split(":")
    require(wanted == own and set(features) <= set(own_features), Status.INVALID_ISA_NAME)
    c.give(result, isa)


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
        9: ("?", True),  # fast f16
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
def hsa_isa_compatible(c: Caller, first: int, second: int, result: int) -> None:
    c.process.pack("?", result, c.get(Isa, first) is c.get(Isa, second))


@call
def hsa_isa_iterate_wavefronts(c: Caller, isa: int, callback: int, data: int) -> int:
    return c.visit([c.get(Isa, isa).wavefront], callback, data)


@call
def hsa_wavefront_get_info(c: Caller, wavefront: int, attribute: int, value: int) -> None:
    c.answer({0: ("I", c.get(Wavefront, wavefront).size)}, attribute, value)
