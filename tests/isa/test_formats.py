"""The models' own rounding, against the host's."""

import random

import numpy as np
import pytest

from isa.formats import DOWN, F16, F32, F64, TOWARD_ZERO, UP, Mode


@pytest.mark.parametrize(("model", "host"), [(F16, np.float16), (F32, np.float32)])
def test_narrowing_rounds_as_the_host_does(model, host):
    rng = random.Random(1)
    values = [F64.decode(F64.random(rng)) * 2.0 ** rng.choice((0, 0, 14, -20, 125, -135)) for _ in range(2000)]
    values += [(model.decode(bits) + model.decode(bits + 1)) / 2 for bits in (0, 1, 2, 0x3FF, 0x3C00, 0x3C01)]
    for value in filter(np.isfinite, values):
        with np.errstate(over="ignore"):
            nearest = host(value)
            below = nearest if float(nearest) <= value else np.nextafter(nearest, host(-np.inf))
            above = nearest if float(nearest) >= value else np.nextafter(nearest, host(np.inf))
        for way, result in [(0, nearest), (UP, above), (DOWN, below), (TOWARD_ZERO, min(below, above, key=abs))]:
            assert model.decode(model.encode(value, Mode(way, way))) == float(result)
