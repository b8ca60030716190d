import contextlib
import io
import random
import struct

import pytest
from elftools.elf.elffile import ELFFile

from wavepool import InvalidCodeObject
from wavepool_server.loader import code_object, layout, names

SCALE = "_ZN2ns5scaleIDF16_EEvPT_cd"


@pytest.mark.parametrize(("version", "target", "wave_size"), [(4, "gfx90a", 64), (5, "gfx1100", 32), (6, "gfx942", 64)])
def test_describes_kernels(build, version, target, wave_size):
    data = build(target, f"-mcode-object-version={version}")
    code = code_object.parse(data)
    kernel = code.kernels[SCALE]
    assert (code.version, code.target, set(code.kernels)) == (version, target, {SCALE, "count"})
    assert kernel.demangled == "void ns::scale<_Float16>(_Float16*, char, double)"
    assert kernel.plain_name == "ns::scale<_Float16>"
    assert (kernel.kind, kernel.wave_size, kernel.lds_bytes, kernel.max_workgroup) == ("normal", wave_size, 40, 128)
    explicit = [(each.offset, each.size, each.kind) for each in kernel.arguments if not each.hidden]
    assert explicit == [(0, 8, "global_buffer"), (8, 1, "by_value"), (16, 8, "by_value")]
    table = ELFFile(io.BytesIO(data)).get_section_by_name(".dynsym")
    addresses = [table.get_symbol_by_name(name)[0]["st_value"] for name in (SCALE, f"{SCALE}.kd")]
    assert [kernel.entry, kernel.descriptor] == addresses


def test_relocated_image_holds_its_variables(build):
    code, base = code_object.parse(build()), 0x1234_0000_0000
    image = bytearray(code.size)
    for segment in code.segments:
        image[segment.address : segment.address + len(segment.data)] = segment.data
    for relocation in code.relocations:
        image[relocation.address : relocation.address + relocation.size] = relocation.encode(base, {})
    table, second = code.variables["table"], code.variables["second"]
    assert struct.unpack_from("<3i", image, table.address) == (7, 8, 9)
    assert struct.unpack_from("<Q", image, second.address) == (base + table.address + 4,)
    assert code.kernels["count"].entry < code.first_writable <= table.address


def test_undefined_symbols_come_from_outside():
    high_half = layout.Relocation(0, 4, 32, 8, False, "_ZN2ns5limitE", False)
    assert high_half.encode(0, {"_ZN2ns5limitE": 0x5_FFFF_FFFC}) == b"\6\0\0\0"
    with pytest.raises(InvalidCodeObject, match="undefined symbol 'ns::limit'"):
        high_half.encode(0, {})


@pytest.mark.parametrize(
    ("offset", "replacement", "message"),
    [
        (0, b"MZ", "not an ELF file"),
        (4, b"\1", "not a 64-bit"),
        (7, b"\x41", "not for HSA"),
        (8, b"\5", "version 7"),
        (16, b"\2", "ELF type 2"),
        (18, b"\x3e", "host object for x86-64"),
        (64 + 56 + 40, struct.pack("<Q", 1 << 40), "past the limit"),
        (64 + 2 * 56 + 4, b"\7", "must be read-only"),
        (64 + 2 * 56 + 16, bytes(8), "overlaps"),
    ],
)
def test_names_what_is_wrong(build, offset, replacement, message):
    data = bytearray(build())
    data[offset : offset + len(replacement)] = replacement
    with pytest.raises(InvalidCodeObject, match=message):
        code_object.parse(data)


def test_names_a_bad_metadata_field(build):
    with pytest.raises(InvalidCodeObject, match=r"kernel '\w+': metadata field \.offset"):
        code_object.parse(build().replace(b".offset", b".offsat"))


def test_every_truncation_is_refused(build):
    for size in range(4, len(build()), 7):
        with pytest.raises(InvalidCodeObject, match="truncated"):
            code_object.parse(build()[:size])


@pytest.mark.parametrize("form", ["linked", "relocatable"])
def test_mutants_are_refused_or_stay_inside_their_image(build, relocatable, form):
    generator, accepted = random.Random(1), 0
    original = build() if form == "linked" else relocatable("gfx942")
    for _ in range(3000):
        data = bytearray(original)
        for _ in range(generator.randint(1, 6)):
            data[generator.randrange(len(data))] = generator.choice([0, 0xFF, 0x80, generator.randrange(256)])
        with contextlib.suppress(InvalidCodeObject):
            code = code_object.parse(data)
            parts = (*code.segments, *code.symbols.values(), *code.relocations)
            assert all(part.address + part.size <= code.size for part in parts)
            accepted += 1
    assert 0 < accepted < 3000


def test_a_name_that_doubles_at_every_step_stays_mangled():
    digits = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    name = "_Z1f1a1bIS_S_E" + "".join(f"S0_IS{digit}_S{digit}_E" for digit in digits)
    assert names.demangle(name) == name
