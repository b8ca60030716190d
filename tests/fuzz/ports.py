"""A kernel that breaks the rules of the RPC ports and of the hostcall buffer, by following a random script."""

import struct
import tempfile

import numpy as np

from fuzz.bench import probes, settle

_TEXTS = (
    *(
        b"%d %s %n %f\0",
        b"%*.*s%%%\0",
        b"%999999999d\0",
        b"%.999999999f\0",
        b"%llx %hhu %p %a %c %ls\0",
        b"%1$s%v4hlf\0",
    ),
    *(b"name\0", b"w+\0", b"r\0", b"\xff\xfe\x1b[2J\0", b"no end" * 10, b""),
)
_WAIT, _FLIP = 0, 1


def _words(bench, addresses):
    """One lane's packet: numbers and addresses, or a length and then text."""
    rng = bench.rng
    if rng.random() < 0.3:
        return [bench.number(64, *addresses) for _ in range(8)]
    text = rng.choice(_TEXTS)
    return [
        rng.choice((*[len(text)] * 4, bench.number(8), bench.number(64))),
        *struct.unpack("<7Q", text[:56].ljust(56, b"\0")),
    ]


def _rpc_call(bench, client, wave_size, addresses):
    rng = bench.rng
    count, inbox, outbox, headers, packets = client
    port = rng.randrange(min(count & 0xFFFFFFFF, 4))
    opcode = rng.choice((*range(31), 21, 24, 24, 0x8000, 0x8002)) + 0x63000000
    yield headers + 16 * port, rng.choice((1, 1, 1, 3, bench.number(64))), 8
    yield headers + 16 * port + 8, opcode if rng.random() < 0.9 else bench.number(32, 0x6F000000, 0x77000000), 4
    for _ in range(rng.randint(1, 8)):
        for lane in range(rng.randint(1, 2)):
            for index, word in enumerate(_words(bench, addresses)):
                yield packets + 64 * (port * wave_size + lane) + 8 * index, word, 8
        yield (outbox + 4 * port, 0, _FLIP) if rng.random() < 0.97 else (outbox + 4 * port, bench.number(32), 4)
        yield inbox + 4 * port, outbox + 4 * port, _WAIT


def _hostcall(bench, buffer, fields, addresses):
    rng = bench.rng
    headers, payloads, doorbell, _, _, mask = fields
    index = rng.randint(0, min(mask, 3))
    header = headers + 24 * index
    yield header, rng.choice((0, 0, index, bench.number(64))), 8
    yield header + 8, rng.choice((1, 1, bench.number(64))), 8
    yield header + 16, 1 << 32 | rng.choice((1, 2, 2, 2, 2, 3, 4, bench.number(32))), 8
    words = _words(bench, addresses)
    if rng.random() < 0.7:
        words = [
            rng.choice((1, 2, 3, 3)) | rng.randint(0, 7) << 5 | rng.randint(0, 2) << 8,
            rng.randint(0, 2),
            *words[1:7],
        ]
    for position, word in enumerate(words):
        yield payloads + 4096 * index + 8 * position, word, 8
    if rng.random() < 0.1:
        yield buffer + 8 * rng.randrange(6), bench.number(64, *addresses), 8
    yield buffer + 32, rng.choice((*[index + mask + 1] * 4, index, bench.number(64))), 8
    yield doorbell + 8, bench.number(32), 8
    yield header + 20, header + 12, _WAIT


def cases(bench):
    rng = bench.rng
    with tempfile.TemporaryDirectory() as folder, bench.connect(files=folder) as session:
        gpu = session.agent(bench.target)
        module = gpu.load(probes(bench.target))
        found = gpu.zeros(12, np.uint64)

        def attempt():
            settle(module.kernel("survey").launch(1, 1, [found]), 120)
            *client, buffer = found.numpy()[:6].tolist()
            addresses = [0, 1, 2, 3, 4, found.address, client[4], buffer]
            steps = []
            for _ in range(rng.randint(1, 3)):
                if rng.random() < 0.7:
                    steps += _rpc_call(bench, client, gpu.wave_size, addresses)
                else:
                    steps += _hostcall(bench, buffer, found.numpy()[6:].tolist(), addresses)
            # An earlier input may have spoiled the pointers that these are computed from.
            words = (np.array(steps, object) % 2**64).astype(np.uint64)
            settle(module.kernel("poke").launch(1, 1, [gpu.array(words), len(steps)]), 1)

        while True:
            yield attempt
