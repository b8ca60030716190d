"""Target ids, such as `gfx90a:sramecc+:xnack-`, and LLVM's rules for which code an agent takes."""

import struct
from typing import NamedTuple

from wavepool_server.isa import targets
from wavepool_server.isa.targets import Target
from wavepool_server.loader import metadata
from wavepool_server.loader.elf import Elf, record

_FLAG_SHIFTS = {"sramecc": 10, "xnack": 8}  # of two bits each in e_flags, from version 4 on
_SETTINGS = {2: "-", 3: "+"}  # the others are "unsupported" and "any"
_OLD_SRAMECC = 0x200
_SHT_NOTE = 7
_ISA_NOTE, _ISA_VERSION = (b"AMD\0", 3), struct.Struct("<4xIII")


class TargetId(NamedTuple):
    processor: str
    features: dict[str, str]  # "+" or "-", for each that is specified

    @classmethod
    def parse(cls, name: str) -> "TargetId":
        processor, *features = name.split(":")
        return cls(processor, {feature[:-1]: feature[-1] for feature in features if feature.endswith(("+", "-"))})

    @classmethod
    def of_agent(cls, target: Target) -> "TargetId":
        return cls.parse(target.name + target.features)

    @classmethod
    def of_object(cls, elf: Elf) -> "TargetId":
        processor = _processor(elf)
        if elf.abi_version >= 2:
            settings = {feature: _SETTINGS.get(elf.flags >> shift & 3) for feature, shift in _FLAG_SHIFTS.items()}
            return cls(processor, {feature: setting for feature, setting in settings.items() if setting})
        # Before version 4 a feature has one bit, which compilers set for "any" as well as for "on".
        target = targets.TARGETS.get(processor)
        has_ecc = target is not None and "sramecc" in cls.of_agent(target).features
        return cls(processor, {"sramecc": "-"} if has_ecc and not elf.flags & _OLD_SRAMECC else {})

    def __str__(self) -> str:
        return self.processor + "".join(f":{feature}{setting}" for feature, setting in sorted(self.features.items()))

    def without(self, feature: str) -> "TargetId":
        return self._replace(features={name: setting for name, setting in self.features.items() if name != feature})

    def fit(self, target: Target) -> int:
        """Zero if the agent cannot run code with this id. Otherwise, the more specific it is the higher."""
        offered = self.of_agent(target).features
        if self.processor not in (target.name, target.generic):
            return 0
        if any(offered.get(feature, "-") != setting for feature, setting in self.features.items()):
            return 0
        return 1 + len(self.features) + 100 * (self.processor == target.name)


def _processor(elf: Elf) -> str:
    machine = elf.flags & 0xFF
    if elf.abi_version == 0 and machine < 0x20:  # the oldest objects name it only in a note
        sections = [elf.contents(section) for section in elf.sections if section.type == _SHT_NOTE][:1]
        for kind, note in metadata.notes(sections):
            if kind == _ISA_NOTE:
                return "gfx{}{}{:x}".format(*record(_ISA_VERSION, note, 0, "the ISA note"))
    try:
        return targets.from_elf_flags(machine).name
    except targets.UnknownTarget:
        return f"AMDGPU processor {machine:#x}"
