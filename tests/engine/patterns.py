"""Random kernels that move data in patterns, and what numpy makes of the same expressions."""

import random
from typing import NamedTuple

import numpy as np

ITEMS, ELEMENTS = 4096, 1 << 16
SHAPES = [(256, 1), (64, 1), (16, 16), (32, 4), (8, 8), (4, 16), (128, 2), (96, 1), (32, 1), (8, 2)]
TYPES = {"u8": (np.uint8, 1), "u16": (np.uint16, 1), "u32": (np.uint32, 1), "u64": (np.uint64, 1)}
TYPES |= {"u32x2": (np.uint32, 2), "u32x3": (np.uint32, 3), "u32x4": (np.uint32, 4)}

# Valid in C and in Python. i is the work-item's number, x and y its place, k an argument and d a random dword.
READS = [
    *("i", "i + k", "i + 1", "2 * i", "3 * i + 1", "5 * i", "16 * i", "ITEMS - 1 - i", "k", "i >> 1", "i >> 3"),
    *("i ^ 1", "i ^ k", "i & 63", "(i + 1) & 15", "(i + k) & 1023", "x * k + y", "y * k + x", "y", "d & 65535"),
    *("(y << 8) | x", "(i << 2) | 1", "i - 1 + k", "(i & 255) + 256 * k", "x + (d & 1)"),
    *("i | 1", "2 * i - (i & 3)", "9000 - 2 * i", "(i >> 1) * 3 + 1"),
]
WRITES = ["i", "i + k", "2 * i", "3 * i + 2", "ITEMS - 1 - i", "i ^ 5", "(i * 17) & 4095", "x * 64 + y", "i ^ 2"]
CONDITIONS = ["k > 0", "i < 4000", "i > k", "i != 77", "(i & 1) == 0", "(d & 3) != 0", "(i & 63) < 40", "x < y"]

HEADER = """
#include <hip/hip_runtime.h>
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long u64;
template <int N> struct alignas(N == 3 ? 4 : 4 * N) Words {
  u32 w[N];
  __device__ Words operator^(Words o) const { for (int n = 0; n < N; n++) o.w[n] ^= w[n]; return o; }
};
typedef Words<2> u32x2; typedef Words<3> u32x3; typedef Words<4> u32x4;
constexpr u32 ITEMS = 4096;
"""


class Pattern(NamedTuple):
    name: str
    type: str
    index_type: str
    first: str
    second: str
    write: str
    condition: str
    through: str  # where the value rests on its way
    workgroup: tuple[int, int]

    @property
    def grid(self):
        width = ITEMS if self.workgroup[1] == 1 else 64
        return width, ITEMS // width

    def source(self):
        rests = {
            "nothing": "",
            "lds": f"""__shared__ {self.type} near[256]; u32 t = threadIdx.y * blockDim.x + threadIdx.x;
                near[t] = v; __syncthreads(); v = near[t ^ 2]; __syncthreads();
                near[t ^ 3] = v; __syncthreads(); v = near[t ^ 1];""",
            **{
                f"pairs{step}": f"""__shared__ {self.type} near[512]; u32 t = threadIdx.y * blockDim.x + threadIdx.x;
                    u32 at = 2 * t - (t & {step - 1}); near[at] = v, near[at + {step}] = {{}}; __syncthreads();
                    if (d & 1) near[at] = {{}}, near[at + {step}] = v;
                    __syncthreads(); v = near[d & 1 ? at + {step} : at];"""
                for step in (1, 2, 4)
            },
            "scratch": f"{self.type} own[80]; own[d % 80] = v; own[(d + k) % 80] = {{}}; v = own[(d + 80 * k) % 80];",
        }
        return f"""extern "C" __global__ void {self.name}(
            const {self.type} *a, const {self.type} *b, {self.type} *out, const u32 *noise, u32 number) {{
          {self.index_type} x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
          {self.index_type} k = number, i = y * {self.grid[0]} + x, d = noise[i];
          {self.type} v = {{}};
          if ({self.condition}) v = a[{self.first}] ^ b[{self.second}];
          {rests[self.through]}
          if ({self.condition}) out[{self.write}] = v;
        }}\n"""

    def expected(self, a, b, out, noise, k):
        i = np.arange(ITEMS)
        names = {"i": i, "x": i % self.grid[0], "y": i // self.grid[0], "d": noise.astype(int), "k": k, "ITEMS": ITEMS}
        first, second, write, taken = (
            np.broadcast_to(eval(text, names), ITEMS) for text in (self.first, self.second, self.write, self.condition)
        )
        out = out.copy()
        out[write[taken]] = a[first[taken]] ^ b[second[taken]]
        return out


def draw(seed):
    r = random.Random(seed)
    workgroup = r.choice(SHAPES)
    flat = workgroup[1] == 1
    reads = [each for each in READS if not (flat and "x * k" in each)]
    writes = [each for each in WRITES if not (flat and "x * 64" in each)]
    return Pattern(
        f"pattern{seed}",
        r.choice(list(TYPES)),
        r.choice(["u32", "int", "u64", "long"]),
        r.choice(reads),
        r.choice(reads),
        r.choice(writes),
        r.choice(CONDITIONS[:1] * 3 + CONDITIONS),
        r.choice(["nothing"] * 3 + ["lds", "scratch", "pairs1", "pairs2", "pairs4"]),
        workgroup,
    )
