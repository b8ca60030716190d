"""rocRAND's generators against their definitions."""

import ctypes

import numpy as np
from device import Array, Library

PHILOX, SOBOL = 404, 501
COUNT = 1 << 14
rocrand = Library("librocrand.so.1")


def generate(kind, seed=None):
    generator, out = ctypes.c_void_p(), Array(np.zeros(COUNT, np.uint32))
    rocrand.rocrand_create_generator(ctypes.byref(generator), kind)
    if seed is not None:
        rocrand.rocrand_set_seed(generator, ctypes.c_uint64(seed))
    rocrand.rocrand_generate(generator, out, ctypes.c_size_t(COUNT))
    rocrand.rocrand_destroy_generator(generator)
    return out.get().tolist()


def philox(counter, key):
    """Philox4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3"."""
    a, b, c, d, low_key, high_key = counter, 0, 0, 0, key % 2**32, key >> 32
    for _ in range(10):
        (high_a, low_a), (high_c, low_c) = divmod(a * 0xD2511F53, 2**32), divmod(c * 0xCD9E8D57, 2**32)
        a, b, c, d = high_c ^ b ^ low_key, low_c, high_a ^ d ^ high_key, low_a
        low_key, high_key = (low_key + 0x9E3779B9) % 2**32, (high_key + 0xBB67AE85) % 2**32
    return [a, b, c, d]


assert philox(0, 0) == [0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8]  # Random123's known answer
for seed in (0, 0x0123_4567_89AB_CDEF):
    assert generate(PHILOX, seed) == [word for counter in range(COUNT // 4) for word in philox(counter, seed)]
# Sobol's first dimension is the Gray code of the index, with its bits reversed.
assert generate(SOBOL) == [int(f"{n ^ n >> 1:032b}"[::-1], 2) for n in range(COUNT)]
print("ok")
