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
