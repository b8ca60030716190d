"""Inputs for the models: edge values first, then seeded ones."""

import itertools
import os
import random
import zlib
from functools import cache

from isa.assembly import CHIPS, VARIANTS
from isa.formats import ones
from wavepool_server.isa import targets
from wavepool_server.isa.decoding import tables

EVERYTHING = bool(os.environ.get("WAVEPOOL_TEST_EVERYTHING"))
EVERY_OPCODE = EVERYTHING or bool(os.environ.get("WAVEPOOL_TEST_EVERY_OPCODE"))
SHARE_OF_NEW, SHARE_OF_KNOWN = 0.15, 0.015  # of the opcodes of other chips, by whether one of CHIPS has them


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
def tried(chip):
    """The opcodes that get rows in this run, as `opcodes` gives them."""
    every = opcodes(chip.target)
    if chip in VARIANTS:
        usual = opcodes(VARIANTS[chip])
        return {name: forms for name, forms in every.items() if name not in usual or "format_d16_xyz" in name}
    if EVERY_OPCODE or chip in CHIPS:
        return every
    known = {name for each in CHIPS for name in opcodes(each.target)}
    return {
        name: every[name] for name in every if sampled(SHARE_OF_KNOWN if name in known else SHARE_OF_NEW, chip, name)
    }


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
