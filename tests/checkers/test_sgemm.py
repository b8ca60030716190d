"""Taking one barrier or one wait out of a compiled matrix product is caught."""

import io

import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

import wavepool
from checkers.sampling import sample
from wavepool_server.isa import counters, targets
from wavepool_server.isa.decoding.decoder import decode

S_NOP = (0xBF800000).to_bytes(4, "little")
N = 48


def shapes(code, target, wave_size):
    """The file offset and shape of each instruction of sgemm."""
    elf = ELFFile(io.BytesIO(code))
    (symbol,) = elf.get_section_by_name(".symtab").get_symbol_by_name("sgemm")
    offset = next(elf.address_offsets(symbol["st_value"]))
    end = offset + symbol["st_size"]
    while offset < end:
        instruction = decode(targets.target(target), wave_size, code, offset)
        yield offset, instruction.shape
        offset += instruction.size


def multiply(gpu, code):
    a, b = np.random.default_rng(0).integers(-9, 9, (2, N, N)).astype(np.float32)
    c = gpu.zeros((N, N), np.float32)
    gpu.load(code).kernel("sgemm").launch((N, N), (16, 16), [gpu.array(a), gpu.array(b), c, N, N]).wait()
    np.testing.assert_array_equal(c.numpy(), a @ b)


def check_mutants(code, target):
    with wavepool.connect(check=["race", "waitcnt"]) as session:
        gpu = session.agent(target)
        multiply(gpu, code)
        listing = list(shapes(code, target, gpu.load(code).kernel("sgemm").wave_size))
        barriers = [offset for offset, shape in listing if shape.mnemonic == "s_barrier"]
        waits = [offset for offset, shape in listing if counters.VM in counters.waits(shape) and offset < barriers[0]]
        assert len(barriers) == 2 and waits
        for offset in barriers + waits:
            with pytest.raises(wavepool.Hazard) as caught:
                multiply(gpu, code[:offset] + S_NOP + code[offset + 4 :])
            assert caught.value.kind == ("race" if offset in barriers else "waitcnt")
            assert "the other instruction is at sgemm+" in str(caught.value)


@pytest.mark.parametrize(
    ("tier", "target"),
    sample(("regions", "gfx942"), ("interpreter", "gfx90a"), ("interpreter", "gfx1100")),
    indirect=["tier"],
)
def test_mutants_are_caught(tier, target, build):
    check_mutants(build(target), target)
