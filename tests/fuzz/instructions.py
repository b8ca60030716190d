"""Random instructions, decoded and run, with and without the checkers."""

import functools

import numpy as np

from fuzz.bench import probes, settle
from wavepool_server.checks import CHECKERS
from wavepool_server.isa import registry, targets
from wavepool_server.isa.decoding import decoder, tables
from wavepool_server.isa.families import FAMILIES
from wavepool_server.isa.instruction import IllegalInstruction

_MARKERS = (0xBF800003).to_bytes(4, "little") * 64
_NOP = (0xBF800000).to_bytes(4, "little")


@functools.cache
def _opcodes(family):
    by_name = {form.name: form for form in FAMILIES[family].formats}
    return [(by_name[row.encoding], row.opcode) for row in tables.rows(family) if row.encoding in by_name]


def _encode(bench, family):
    """A real opcode with random fields, followed by a word that may be its literal or extension."""
    rng = bench.rng
    form, opcode = rng.choice(_opcodes(family))
    word = 0
    for name, (low, mask) in form.fields.items():
        plain = rng.choice((0, 0, 2, 4, 1, 256 + rng.randrange(8))) if mask >= 127 else 0
        value = opcode if name == "op" else plain if rng.random() < 0.7 else rng.choice((mask, rng.randrange(mask + 1)))
        word = word & ~(mask << low) | (value & mask) << low
    word |= int(form.prefix, 2) << 32 - len(form.prefix)
    return word.to_bytes(12, "little")[: form.size] + bench.number(32).to_bytes(4, "little")


def _instruction(bench, target):
    """Mostly one that runs, since the first that does not ends the kernel."""
    if bench.rng.random() < 0.02:
        return bench.rng.randbytes(4)
    while True:
        code = _encode(bench, target.family)
        try:
            found = decoder.decode(target, target.wave_size, code + _NOP, 0)
        except IllegalInstruction:
            continue
        if registry.implemented(target, found.shape) or bench.rng.random() < 0.05:
            return (code + _NOP)[: found.size]


def cases(bench):
    rng, target = bench.rng, targets.target(bench.target)
    before, _, after = probes(bench.target).partition(_MARKERS)
    assert after
    check = rng.sample([each.name for each in CHECKERS], rng.choice((0, 0, 1, 4)))
    with bench.connect(check=check, seed=rng.choice((None, None, 1))) as session:
        gpu = session.agent(bench.target)
        data = gpu.array(np.frombuffer(rng.randbytes(4096), np.uint8))

        def attempt():
            body = b"".join(_instruction(bench, target) for _ in range(rng.randint(1, 6)))
            module = gpu.load(before + body + _NOP * ((len(_MARKERS) - len(body)) // 4) + after)
            size = rng.choice((1, 64, 100))
            try:
                settle(module.kernel("patched").launch(2 * size, size, [data], dynamic_lds=rng.choice((0, 1024))), 2)
            finally:
                module.close()

        while True:
            yield attempt
