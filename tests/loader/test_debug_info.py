import random
from pathlib import Path

import pytest

from wavepool_server.loader import code_object, debug_info
from wavepool_server.loader.debug_info import DebugInfo

SOURCE = Path(__file__).with_name("sample.hip")
LINE = next(n for n, text in enumerate(SOURCE.read_text().splitlines(), 1) if text.endswith("// the atomic"))


def the_atomic(code):
    """The address of `count`'s global_atomic_add, by its encoding in the CDNA3 manual."""
    text = next(segment for segment in code.segments if segment.executable)
    words = text.data.cast("I")
    start = (code.kernels["count"].entry - text.address) // 4
    return text.address + 4 * next(at for at in range(start, len(words)) if words[at] & 0xFDFCC000 == 0xDD088000)


@pytest.mark.parametrize("flags", [["-g"], ["-gdwarf-4"], ["-gline-tables-only"]], ids=str)
def test_an_inlined_library_call_belongs_to_its_callers_line(build, flags):
    code = code_object.parse(build("gfx942", *flags))
    address, info = the_atomic(code), DebugInfo(code)
    assert info.line(address) == (str(SOURCE), LINE)
    assert info.frames(address)[0].file.endswith(".h")
    assert info.where(address) == f"count+{address - code.kernels['count'].entry:#x} (sample.hip:{LINE})"


def test_without_debug_information_there_are_only_symbols(build):
    code = code_object.parse(build())
    info = DebugInfo(code)
    assert info.where(code.kernels["count"].entry + 4) == "count+0x4"
    assert (info.where(8), info.line(the_atomic(code))) == ("0x8", None)


def test_broken_debug_information_costs_only_the_line(build, monkeypatch):
    monkeypatch.setattr(debug_info, "MAX_SECONDS", 0.2)
    original, generator = build("gfx942", "-gline-tables-only"), random.Random(3)
    sections = [s for name, s in code_object.parse(original).elf.named_sections().items() if name.startswith(".debug")]
    for _ in range(60):
        data, section = bytearray(original), generator.choice(sections)
        at = section.offset + generator.randrange(min(section.size, 64))
        data[at : at + 1] = b"\xff"
        code = code_object.parse(data)
        assert DebugInfo(code).where(the_atomic(code)).startswith("count+")
