"""Loads that transpose: lanes point at the rows of tiles, and get their columns."""

import numpy as np

from isa.assembly import registers
from isa.formats import join, split
from isa.harness import WINDOW, Pointer, Row
from isa.rows.inputs import seeded


def loaded(name, width, count):
    """Memory, an address for each of 64 lanes, and the `count` elements at each."""
    rng = seeded(name)
    memory, addresses = rng.randbytes(WINDOW), [32 * each for each in rng.sample(range(120), 64)]
    return memory, addresses, np.array([split(join(8, memory[at + 16 :][:16]), width, count) for at in addresses])


def from_lds(name, bits, width):
    """What 16 lanes read, end to end, is a tile with rows of 16."""
    memory, addresses, elements = loaded(name, width, bits // width)
    columns = elements.reshape(4, -1, 16).transpose(0, 2, 1).reshape(64, -1).tolist()
    result = registers("v", 4, bits)
    return Row(
        f"{name} {result}, v2 offset:16",
        v2=addresses,
        lds=memory,
        expect={result: [join(width, each) for each in columns]},
    )


def from_memory(chip, name, width):
    """Only 32 lanes' addresses count. In wave64, lanes 32 on get the second half of each column."""
    memory, addresses, elements = loaded(name, width, 8)
    columns = elements[:32].reshape(4, 8, 8).transpose(0, 2, 1).reshape(32, chip.lanes // 32, -1)
    held = [join(width, each) for each in columns.transpose(1, 0, 2).reshape(chip.lanes, -1).tolist()]
    given = {"v2": addresses[:32] + [1 << 30] * 32, "s[4:5]": Pointer(0), "global": memory}
    result = registers("v", 4, 256 * width // chip.lanes)
    return Row(f"{name} {result}, v2, s[4:5] offset:16", given, expect={result: held})


def rows(chip):
    if chip.target == "gfx950":
        for bits, width in [(64, 4), (96, 6), (64, 8), (64, 16)]:
            yield from_lds(f"ds_read_b{bits}_tr_b{width}", bits, width)
    if chip.generation == 12:
        yield from (from_memory(chip, f"global_load_tr_b{8 * width}", width) for width in (8, 16))
