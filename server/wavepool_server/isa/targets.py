"""The chips that can be emulated, one row each."""

from dataclasses import dataclass, replace


class UnknownTarget(ValueError):
    """A gfx name or ELF machine id that has no row here."""


@dataclass(frozen=True)
class Target:
    name: str
    family: str  # whose encodings and behaviour it has: gfx90a, gfx942, gfx1030 or gfx1100
    elf_machine: int  # e_flags & 0xff of its code objects
    generic: str | None  # the generic target whose code objects it also runs
    product: str
    chip_id: int  # PCI device id

    wave_size: int  # the default; a kernel's descriptor says which of wave_sizes it uses
    wave_sizes: tuple[int, ...]

    # How a wave starts.
    packed_work_item_ids: bool  # x, y and z in ten bits each of v0, rather than in v0, v1 and v2
    architected_scratch: bool  # FLAT_SCRATCH arrives set: no descriptor, init or wave offset registers
    kernarg_preload: bool
    accumulation_registers: bool

    # What an agent reports.
    simds_per_compute_unit: int
    waves_per_compute_unit: int
    shader_engines: int
    shader_arrays_per_engine: int
    cache_line_bytes: int
    l1_bytes: int
    l2_bytes: int
    l3_bytes: int
    clock_mhz: int
    timestamp_hz: int
    lds_bytes: int = 65536
    max_workgroup_size: int = 1024
    features: str = ""  # what follows the name in a target id

    @property
    def rdna(self) -> bool:
        return self.family in RDNA

    @property
    def isa_name(self) -> str:
        return f"amdgcn-amd-amdhsa--{self.name}{self.features}"

    def runs(self, built_for: "Target") -> bool:
        """Whether this agent takes code objects built for the other target."""
        return built_for.name in (self.name, self.generic)

    def vgpr_granule(self, wave_size: int) -> int:
        """The unit in which a kernel descriptor counts vector registers."""
        return 4 if self.rdna and wave_size == 64 else 8


CDNA = ("gfx90a", "gfx942")
RDNA = ("gfx1030", "gfx1100")
FAMILIES = CDNA + RDNA

_KIB, _MIB = 1 << 10, 1 << 20

_GFX90A = Target(
    name="gfx90a",
    family="gfx90a",
    elf_machine=0x3F,
    generic=None,
    product="AMD Instinct MI250X",
    chip_id=0x740C,
    wave_size=64,
    wave_sizes=(64,),
    packed_work_item_ids=True,
    architected_scratch=False,
    kernarg_preload=True,
    accumulation_registers=True,
    simds_per_compute_unit=4,
    waves_per_compute_unit=32,
    shader_engines=8,
    shader_arrays_per_engine=1,
    cache_line_bytes=128,
    l1_bytes=16 * _KIB,
    l2_bytes=8 * _MIB,
    l3_bytes=0,
    clock_mhz=1700,
    timestamp_hz=25_000_000,
    features=":sramecc+:xnack-",
)
_GFX942 = replace(
    _GFX90A,
    name="gfx942",
    family="gfx942",
    elf_machine=0x4C,
    generic="gfx9-4-generic",
    product="AMD Instinct MI300X",
    chip_id=0x74A1,
    architected_scratch=True,
    shader_engines=32,
    cache_line_bytes=64,
    l1_bytes=32 * _KIB,
    l2_bytes=4 * _MIB,
    l3_bytes=256 * _MIB,
    clock_mhz=2100,
    timestamp_hz=100_000_000,
)
_GFX1030 = Target(
    name="gfx1030",
    family="gfx1030",
    elf_machine=0x36,
    generic="gfx10-3-generic",
    product="AMD Radeon RX 6900 XT",
    chip_id=0x73BF,
    wave_size=32,
    wave_sizes=(32, 64),
    packed_work_item_ids=False,
    architected_scratch=False,
    kernarg_preload=False,
    accumulation_registers=False,
    simds_per_compute_unit=2,
    waves_per_compute_unit=32,
    shader_engines=4,
    shader_arrays_per_engine=2,
    cache_line_bytes=128,
    l1_bytes=16 * _KIB,
    l2_bytes=4 * _MIB,
    l3_bytes=128 * _MIB,
    clock_mhz=2250,
    timestamp_hz=100_000_000,
)
_GFX1100 = replace(
    _GFX1030,
    name="gfx1100",
    family="gfx1100",
    elf_machine=0x41,
    generic="gfx11-generic",
    product="AMD Radeon RX 7900 XTX",
    chip_id=0x744C,
    packed_work_item_ids=True,
    architected_scratch=True,
    shader_engines=6,
    l1_bytes=32 * _KIB,
    l2_bytes=6 * _MIB,
    l3_bytes=96 * _MIB,
    clock_mhz=2500,
)


def _chip(
    like: Target, name: str, elf_machine: int, product: str, chip_id: int, engines: int, l2: int, l3: int, mhz: int
) -> Target:
    return replace(
        like,
        name=name,
        elf_machine=elf_machine,
        product=product,
        chip_id=chip_id,
        shader_engines=engines,
        l2_bytes=l2,
        l3_bytes=l3,
        clock_mhz=mhz,
    )


def _generic(like: Target, name: str, elf_machine: int) -> Target:
    return replace(like, name=name, elf_machine=elf_machine, product=f"AMD {name}")


TARGETS: dict[str, Target] = {
    row.name: row
    for row in (
        _GFX90A,
        _GFX942,
        _GFX1030,
        _GFX1100,
        _chip(_GFX1030, "gfx1031", 0x37, "AMD Radeon RX 6700 XT", 0x73DF, 2, 3 * _MIB, 96 * _MIB, 2581),
        _chip(_GFX1030, "gfx1032", 0x38, "AMD Radeon RX 6600 XT", 0x73FF, 2, 2 * _MIB, 32 * _MIB, 2589),
        _chip(_GFX1030, "gfx1033", 0x39, "AMD Custom GPU 0405", 0x163F, 1, 1 * _MIB, 0, 1600),
        _chip(_GFX1030, "gfx1034", 0x3E, "AMD Radeon RX 6500 XT", 0x743F, 1, 1 * _MIB, 16 * _MIB, 2815),
        _chip(_GFX1030, "gfx1035", 0x3D, "AMD Radeon 680M", 0x1681, 1, 2 * _MIB, 0, 2200),
        _chip(_GFX1030, "gfx1036", 0x45, "AMD Radeon Graphics", 0x164E, 1, 256 * _KIB, 0, 2200),
        _chip(_GFX1100, "gfx1101", 0x46, "AMD Radeon RX 7800 XT", 0x747E, 3, 4 * _MIB, 64 * _MIB, 2430),
        _chip(_GFX1100, "gfx1102", 0x47, "AMD Radeon RX 7600", 0x7480, 2, 2 * _MIB, 32 * _MIB, 2655),
        _chip(_GFX1100, "gfx1103", 0x44, "AMD Radeon 780M", 0x15BF, 1, 2 * _MIB, 0, 2700),
        _generic(_GFX942, "gfx9-4-generic", 0x5F),
        _generic(_GFX1030, "gfx10-3-generic", 0x53),
        _generic(_GFX1100, "gfx11-generic", 0x54),
    )
}


def target(name: str) -> Target:
    """The row for a gfx name. Features after it, as in ``gfx90a:xnack-``, are ignored."""
    try:
        return TARGETS[name.partition(":")[0]]
    except KeyError:
        raise UnknownTarget(f"unknown target {name!r}; the targets are {', '.join(TARGETS)}") from None


def from_elf_flags(e_flags: int) -> Target:
    """The target that a code object was built for."""
    for row in TARGETS.values():
        if row.elf_machine == e_flags & 0xFF:
            return row
    raise UnknownTarget(f"unknown target (ELF machine {e_flags & 0xFF:#x}); the targets are {', '.join(TARGETS)}")
