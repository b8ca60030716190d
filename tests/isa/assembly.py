"""The chips under test, and assembly sources for them."""

import json
from typing import NamedTuple

import wavepool
from isa.formats import DEFAULT

# Beginnings of chips' names. CDNA counts as GCN here, whose encodings it has.
GCN, RDNA = ("gfx7", "gfx8", "gfx9"), ("gfx1",)
SINCE_GFX8, SINCE_GFX9, SINCE_GFX11 = ("gfx8", "gfx9", "gfx1"), ("gfx9", "gfx1"), ("gfx11", "gfx12")
BEFORE_GFX12 = (*GCN, "gfx10", "gfx11")


class Chip(NamedTuple):
    target: str
    lanes: int

    def __str__(self):
        return f"{self.target}-w{self.lanes}"

    @property
    def generation(self):
        return int(self.target[3:-2])

    @property
    def gcn(self):
        return self.generation <= 9

    @property
    def since_gfx940(self):
        return self.target in ("gfx942", "gfx950")

    @property
    def since_gfx90a(self):
        return self.target == "gfx90a" or self.since_gfx940

    @property
    def clears_d16(self):
        """Whether a d16 load writes its whole register: with SRAM ECC, and before gfx9."""
        return self.target in ("gfx906", "gfx908") or self.since_gfx90a or self.generation < 9

    @property
    def architected_scratch(self):
        return self.since_gfx940 or self.generation >= 11

    @property
    def returning(self):
        """What makes an atomic return the old value."""
        return " sc0" if self.since_gfx940 else " th:TH_ATOMIC_RETURN" if self.generation == 12 else " glc"

    @property
    def no_offset(self):
        """A buffer instruction's scalar offset of zero."""
        return "null" if self.generation == 12 else "0"

    def bytes(self, count):
        """A scalar load's constant offset."""
        return count // 4 if self.generation == 7 else count

    def access(self, operation, operands):
        """A load, store or atomic whose address is a pair of VGPRs."""
        return f"flat_{operation} {operands}" if self.generation < 9 else f"global_{operation} {operands}, off"

    @property
    def vcc(self):
        return "vcc" if self.lanes == 64 else "vcc_lo"

    @property
    def exec(self):
        return "exec" if self.lanes == 64 else "exec_lo"

    def mask(self, first):
        """The SGPRs that hold a bit for each lane."""
        return registers("s", first, self.lanes)

    @property
    def scratch_setup(self):
        """A compiler's prologue, given the descriptor in s[0:3], flat scratch init in s[6:7] and the offset in s9."""
        if self.architected_scratch:
            return ""
        lines = ["s_add_u32 s80, s0, s9", "s_addc_u32 s81, s1, 0", "s_mov_b64 s[82:83], s[2:3]"]
        if self.generation < 9:
            lines += ["s_mov_b32 flat_scratch_lo, s7", "s_add_u32 s6, s6, s9", "s_lshr_b32 flat_scratch_hi, s6, 8"]
            return "\n".join(lines)
        lines += ["s_add_u32 s6, s6, s9", "s_addc_u32 s7, s7, 0"]
        if self.gcn:
            return "\n".join([*lines, "s_mov_b32 flat_scratch_lo, s6", "s_mov_b32 flat_scratch_hi, s7"])
        lines += ["s_setreg_b32 hwreg(HW_REG_FLAT_SCR_LO), s6", "s_setreg_b32 hwreg(HW_REG_FLAT_SCR_HI), s7"]
        return "\n".join(lines)


CHIPS = [Chip("gfx90a", 64), Chip("gfx942", 64)]
CHIPS += [Chip(target, lanes) for target in ("gfx1030", "gfx1100") for lanes in (32, 64)]
# An ordinary run tries only a share of these chips' opcodes.
OTHER_CHIPS = [Chip(target, 64) for target in ("gfx950", "gfx908", "gfx906", "gfx803", "gfx701", "gfx1201")]
OTHER_CHIPS += [Chip(target, 32) for target in ("gfx1201", "gfx1151", "gfx1010")]
# Of these, only the opcodes in which they differ from the rest of their family are tried.
VARIANTS = {Chip("gfx900", 64): "gfx906", Chip("gfx1011", 32): "gfx1010", Chip("gfx810", 64): "gfx803"}


def registers(file, first, width):
    """The name of the registers from `first` on that hold `width` bits."""
    return f"{file}{first}" if width <= 32 else f"{file}[{first}:{first + (width - 1) // 32}]"


def kernel(chip, name, body, settings, *, mode=DEFAULT, arguments=(), lds=0, scratch=0):
    """One kernel's source and its metadata. `settings` are descriptor directives; `arguments` are sizes in bytes."""
    private = "enable_private_segment" if chip.architected_scratch else "system_sgpr_private_segment_wavefront_offset"
    directives = {
        "next_free_vgpr": 256 if chip.since_gfx90a else 128,
        "next_free_sgpr": 96,
        "kernarg_size": sum(arguments),
        "group_segment_fixed_size": lds,
        "private_segment_fixed_size": scratch,
        private: int(scratch > 0),
        "float_round_mode_32": mode.round_32,
        "float_round_mode_16_64": mode.round_wide,
        "float_denorm_mode_32": mode.denormal_32,
        "float_denorm_mode_16_64": mode.denormal_wide,
        **({"dx10_clamp": mode.dx10_clamp, "ieee_mode": mode.ieee} if chip.generation < 12 else {}),
        **({"fp16_overflow": mode.f16_overflow} if chip.generation >= 9 else {}),
        **({"accum_offset": 128} if chip.since_gfx90a else {}),
        **({} if chip.gcn else {"wavefront_size32": int(chip.lanes == 32)}),
        **settings,
    }
    lines = [".text", f".globl {name}", ".p2align 8", f".type {name},@function", f"{name}:", body]
    lines += [f".size {name}, . - {name}", ".rodata", ".p2align 6", f".amdhsa_kernel {name}"]
    lines += [f".amdhsa_{key} {value}" for key, value in directives.items()] + [".end_amdhsa_kernel"]
    metadata = {
        ".name": name,
        ".symbol": f"{name}.kd",
        ".args": [
            {".offset": sum(arguments[:at]), ".size": size, ".value_kind": "by_value"}
            for at, size in enumerate(arguments)
        ],
        ".kernarg_segment_size": sum(arguments),
        ".kernarg_segment_align": 8,
        ".group_segment_fixed_size": lds,
        ".private_segment_fixed_size": scratch,
        ".wavefront_size": chip.lanes,
        ".sgpr_count": 96,
        ".vgpr_count": directives["next_free_vgpr"],
        ".max_flat_workgroup_size": 1024,
    }
    return "\n".join(lines), metadata


def code_object(chip, kernels, folder):
    metadata = json.dumps({"amdhsa.version": [1, 2], "amdhsa.kernels": [each for _, each in kernels]})
    lines = [".amdhsa_code_object_version 5", *(source for source, _ in kernels)]
    path = folder / f"{chip}.s"
    path.write_text("\n".join([*lines, ".amdgpu_metadata", "---", metadata, "...", ".end_amdgpu_metadata", ""]))
    flags = ["-mwavefrontsize64"] if chip.lanes == 64 and not chip.gcn else []
    if chip.generation == 12:  # whose assembler does not name halves of registers unless asked
        flags += ["-Xclangas", "-target-feature", "-Xclangas", "+real-true16"]
    return wavepool.compile(path, target=chip.target, flags=flags)
