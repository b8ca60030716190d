"""Inputs for the models: edge values first, then seeded ones."""

import itertools
import os
import random
import zlib
from functools import cache

from isa.formats import ones
from wavepool_server.isa import targets
from wavepool_server.isa.decoding import tables

EVERYTHING = bool(os.environ.get("WAVEPOOL_TEST_EVERYTHING"))


def seeded(*key):
    return random.Random(repr(key))


def sampled(share, *key):
    """Whether a row that only a share of runs can afford is in this one."""
    return EVERYTHING or zlib.crc32(repr(key).encode()) < share * 2**32


@cache
def opcodes(target):
    """{mnemonic: {encoding: the extension words that it takes}}, as LLVM's disassembler knows them."""
    found = {}
    chip = targets.target(target)
    for row in filter(lambda row: row.holds_for(chip), tables.rows(chip.family)):
        found.setdefault(row.mnemonic, {})[row.encoding] = row.flags
    return found


@cache
def cases(types, count):
    """`count` tuples of operand bits. As many combinations of edge values as fit in four fifths, then random ones."""
    rng = seeded([each.width for each in types], count)
    edges = list(itertools.product(*(each.edges if len(types) == 1 else each.core for each in types)))
    room = count * 4 // 5
    chosen = edges if len(edges) <= room else rng.sample(edges, room)
    while len(chosen) < count:
        chosen.append(tuple(each.random(rng) if rng.random() < 0.9 else rng.choice(each.edges) for each in types))
    return chosen


def partial(chip, rng):
    """An EXEC mask with holes in every row of lanes."""
    return (rng.getrandbits(chip.lanes) | rng.getrandbits(chip.lanes)) & 0xFDFF_7FFE_F7FF_BFFE & ones(chip.lanes)


def mask(bits):
    return sum(bool(bit) << lane for lane, bit in enumerate(bits))


def words(chip, rng, width=32):
    return [rng.getrandbits(width) for _ in range(chip.lanes)]
