"""Kernels that move the fields of each work-item's record about, in hot code, against numpy."""

import os
import random

import numpy as np
import pytest

import wavepool

COUNT = int(os.environ.get("WAVEPOOL_TEST_PATTERNS", 6))
ITEMS = 2048
TYPES = {"unsigned char": np.uint8, "unsigned short": np.uint16, "unsigned": np.uint32, "unsigned long": np.uint64}


def draw(seed):
    """The source, the fields' type and number, which work-items take part, and each (to, from) in order."""
    r = random.Random(seed)
    type, fields = list(TYPES)[seed % 4], 3 if seed < 4 else r.randint(2, 9)
    moves = [(to, r.randrange(fields)) for to in r.sample(range(fields), r.choice([fields, fields, fields - 1]))]
    at_once, skipped = seed % 3 == 1, r.choice([ITEMS, ITEMS, 5])
    loads = [f"{type} x{n} = in[{fields} * i + {source}] + {n};" for n, (_, source) in enumerate(moves)]
    stores = [f"out[{fields} * i + {to}] = x{n};" for n, (to, _) in enumerate(moves)]
    body = loads + stores if at_once else [line for pair in zip(loads, stores, strict=True) for line in pair]
    source = f"""extern "C" __global__ void moves{seed}(const {type} *in, {type} *out) {{
      {r.choice(["unsigned", "int", "long"])} i = blockIdx.x * 256 + threadIdx.x;
      if ((i + 1) % {skipped + 1} == 0) return;
      {" ".join(body)}
    }}"""
    return source, TYPES[type], fields, (np.arange(ITEMS) + 1) % (skipped + 1) != 0, moves, at_once


@pytest.mark.share(0.5)
@pytest.mark.parametrize("target", ["gfx942", "gfx1100"])
def test_fields_arrive_also_when_the_arrays_turn_out_to_be_one(session, tmp_path, target):
    cases = [draw(seed) for seed in range(COUNT)]
    (tmp_path / "moves.hip").write_text("#include <hip/hip_runtime.h>\n" + "\n".join(case[0] for case in cases))
    gpu = session.agent(target)
    module = gpu.load(wavepool.compile(tmp_path / "moves.hip", target=target))
    for seed, (source, type, fields, taking_part, moves, at_once) in enumerate(cases):
        in_regions = 0
        for in_place in (False, False, False, True):
            given, expected = np.random.default_rng(seed).integers(0, np.iinfo(type).max, (2, ITEMS, fields), type)
            arrays = [gpu.array(expected)] * 2 if in_place else [gpu.array(given), gpu.array(expected)]
            given = given if not in_place else expected.copy() if at_once else expected
            for n, (to, field) in enumerate(moves):
                expected[taking_part, to] = given[taking_part, field] + type(n)
            (dispatch := module.kernel(f"moves{seed}").launch(ITEMS, 256, arrays)).wait()
            assert np.array_equal(arrays[1].numpy(), expected), source
            in_regions += dispatch.stats.regions
        assert in_regions, source


ROWS = """#include <hip/hip_runtime.h>
extern "C" __global__ void paint(const unsigned *in, unsigned char *out, int pitch) {
  unsigned colour = in[64 * blockIdx.x + 16 * threadIdx.y + threadIdx.x];
  unsigned char *pixel = out + 256 * blockIdx.x + pitch * (int)threadIdx.y + 3 * (int)threadIdx.x;
  pixel[0] = colour >> 8, pixel[1] = colour * 5, pixel[2] = colour >> 24;
}"""


@pytest.mark.parametrize(("target", "height"), [("gfx942", 4), ("gfx1100", 2)])
def test_a_wave_that_spans_rows_stores_in_order_once_they_overlap(session, interpreter, tmp_path, target, height):
    (tmp_path / "paint.hip").write_text(ROWS)
    code, colours = wavepool.compile(tmp_path / "paint.hip", target=target), np.random.default_rng(1).bytes(256 * 64)
    with interpreter.connect() as reference:
        images, in_regions = [], 0
        for gpu in (each.agent(target) for each in (session, reference)):
            kernel, source = gpu.load(code).kernel("paint"), gpu.array(np.frombuffer(colours, np.uint32))
            for pitch in (64, 64, 64, 1, 47):
                images.append(gpu.zeros(256 * 64, np.uint8))
                (dispatch := kernel.launch((16 * 64, height), (16, height), [source, images[-1], pitch])).wait()
                in_regions += dispatch.stats.regions
        assert np.array_equal([each.numpy() for each in images[:5]], [each.numpy() for each in images[5:]])
        assert in_regions
