"""Random kernels with nested divergent loops, early exits, barriers and faults. None has a race."""

import random
from typing import NamedTuple

ITEMS, WORDS = 2048, 8  # each work-item owns WORDS of the output
SHAPES = [(256, 1), (64, 1), (16, 16), (32, 4), (8, 8), (128, 2), (96, 1), (100, 1), (32, 1), (8, 2)]

HEADER = f"""
#include <hip/hip_runtime.h>
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long u64;
constexpr u32 ITEMS = {ITEMS}, WORDS = {WORDS};
#define KEEP_BRANCH asm volatile("")
__device__ u32 either(bool first, u32 a, u32 b) {{ asm("" : "+v"(a), "+v"(b)); return first ? a : b; }}
__device__ u32 scramble(u32 x) {{ _Pragma("unroll") for (u32 n = 0; n < 9; n++) x = (x ^ x >> 7) * x + n; return x; }}
__device__ u32 *generic(u32 *pointer) {{ asm("" : "+v"(pointer)); return pointer; }}
typedef u32 Table __attribute__((ext_vector_type(16)));
struct alignas(4) Three {{ u32 x, y, z; }};
"""

# {0} and {1} are u32 expressions. `in` has 16 * ITEMS dwords; k is a small argument.
_VALUES = [
    *("{0} + {1}", "{0} - {1}", "{0} * {1}", "{0} ^ {1}", "{0} >> ({1} & 7)", "{0} / ({1} | 1)", "min({0}, {1})"),
    *("{0} & 1 ? {1} : {0} >> 1", "{0} + in[i + k]", "{0} ^ in[3 * i + 1]", "in[{0} & 1023]", "{0} + in[k]"),
    *("{0} + in[y * k + x]", "{0} + in[(i + k) & 255]", "{0} + ((const u8 *)in)[(int)i + (int)k]"),
    *("{0} ^ ((const u8 *)in)[3 * i + 2]", "{0} + ((const u16 *)in)[i ^ 1]", "{0} + ((const Three *)in)[i].z"),
    *("{0} + in[ITEMS - 1 - i]", "{0} + own[{1} % 40]", "{0} + out[WORDS * i + 2]", "(u32)(wide >> 29) + {0}"),
    "(u32)((float)({0} & 4095) / (float)(({1} & 255) + 1) * 64)",
    "(u32)(sqrt((double){0}) / (double)({1} | 1) * 1e4)",
    "(u32)(sqrtf({0} & 65535) * 256) + (u32)real",
    "(u32)(fmax(fmin(real, (double)(int){0}), -9.0) / fabs({1} & 1 ? (int){1} + 0.5 : real + 1) * 8 + 200)",
    "(__float_as_uint(fminf(fmaxf(__uint_as_float({0}), __uint_as_float({1})), __uint_as_float(~{0}))) >> 23)",
]
# {0} and {1} are variables, and {2} a constant.
_LINKS = [
    *("{0} = ({0} << 5 | {0} >> 27) * {2}u + {1};", "{0} ^= in[{1} >> 22];", "{0} += ((const u8 *)in)[{1} >> 20];"),
    *("wide = (wide + {0}) * {2}ul;", "{0} += ((const u64 *)in)[{1} >> 24] >> 9;", "real = real / 3 + ({0} >> 28);"),
    "{{ u32 rare = ({0} ^ {0} >> 7) * {2}u + ({1} >> 3 | 1); {0} = either(in[i] > 99, rare, {0} + {1}); }}",
    "wide ^= wide << 13; wide ^= wide >> 7; wide = (wide ^ wide << 17) | {0}; {1} += wide >> 30;",
    "{0} = either(in[i] < 99, {0} + {1}, scramble({0} + {2}u));",
    "{0} += (u32)(fminf({0} & 255, {1} & 511) / (float)({1} >> 24 | 1) * 99);",
]
_CROSS_LANE = ["{0} + __popcll(__ballot({1} & 1))", "{0} + (u32)__builtin_amdgcn_readfirstlane({1})"]
_CONDITIONS = [
    *("{0} & 1", "({0} & 7) != 0", "{0} < {1}", "({0} & 1023) == 0", "i < ITEMS - k", "i > k", "x < y", "k > 4"),
    *("(t & 63) < 40", "(t & 64) != 0", "wide >> 63", "real > 3"),
]
_EFFECTS = [
    *("out[WORDS * i + 2] = {0};", "out[WORDS * i + 3] += {0};", "((u8 *)out)[4 * WORDS * i + 17] = {0};"),
    *("own[{0} % 40] = {1};", "atomicAdd(&totals[{0} & 15], {1});", "atomicMax(&totals[16], {0});"),
    *("a += atomicAdd(&out[WORDS * i + 5], {0});", "flat[i] ^= {0};", "wide += ((const u64 *)in)[i] + {0};"),
    *("wide = (wide ^ wide >> 31) * 0x94d049bb133111ebul + {0};", "real = real * 0.5 + ({0} & 7);"),
    *("generic(own)[{0} % 40] += {1};", "((u8 *)own)[{0} % 160] = {1};", "c += generic(own)[k];", "own[k] ^= {0};"),
    *(
        "*generic(&apart[t]) += {0};",
        "a += atomicAdd(generic(&apart[t]), {0});",
        "((u16 *)generic(&apart[t]))[1] = {0};",
    ),
    *("*generic(k > 4 ? &apart[t] : &flat[i]) ^= {0};", "*generic({0} == 77 ? &flat[i] : &own[3]) += {1};"),
    *("*({0} & 1 ? &flat[i] : &out[WORDS * i + 4]) += {1};", "b += *({0} & 2 ? &flat[i] : &in[{1} & 1023]);"),
    *("wide = wide & 1 ? 3 * wide + 1 : wide >> 1;", "wide *= wide ^ {0};", "wide -= (long)(int){0} * (int){1};"),
]
_RELATIONS = ["<", "<=", ">", ">=", "==", "!="]
# Between two barriers. Inactive lanes have addresses outside LDS, at either end.
_STEPS = [
    *("if ({test}) near[t] += {value};", "if (t >= {far}) a += near[t - {far}];", "if ({test}) b = {value};"),
    *("if (t + {far} < size) b ^= near[t + {far}];", "near[t] = {value};", "if (t >= {far}) near[t - {far}] = a;"),
    *("if (t + {far} < size && {test}) near[t + {far}] = b;", "a += near[b % size];", "c += in[(i + a % 3) * k];"),
    *("if (t >= 128 && k == 6) return;", "if (a % 64 == 9) flat[i] = {value};", "b += ((u16 *)near)[t & 7];"),
    "if (k > 4) {{ c += near[size - 1 - t]; __syncthreads(); near[t] = c; }} else c++;",
    "for (u32 n = 64; n; n /= k) {{ if (t < n && t + n < size) near[t] += near[t + n]; __syncthreads(); }}",
    # Long enough to run out of fuel.
    """for (u32 n = 0; n < (k == 6 ? 900 : 2); n++) {{
      near[t] = a; __syncthreads(); a += near[t / 2] + n; __syncthreads(); }}""",
]


class Program(NamedTuple):
    name: str
    workgroup: tuple[int, int]
    source: str

    @property
    def grid(self):
        width = ITEMS if self.workgroup[1] == 1 else 128
        return width, ITEMS // width


class _Writer:
    def __init__(self, seed):
        self.r, self.counters = random.Random(seed), []

    def fill(self, text, depth=0):
        return text.format(*(self.value(depth) for _ in range(2)))

    def value(self, depth):
        if depth <= 0:
            return self.r.choice(["a", "b", "c", "a", "b", "i", "k", "77u", *self.counters])
        return f"(u32)({self.fill(self.r.choice(_VALUES), depth - 1)})"

    def chain(self):
        """Long enough for a pass, with gathers, and with selects that go one way while the data is alike."""
        r = self.r
        return " ".join(
            r.choice(_LINKS).format(*r.sample("abc", 2), r.getrandbits(32)) for _ in range(r.randint(8, 24))
        )

    def statements(self, depth, *, uniform, in_loop=False):
        return "\n".join(self.statement(depth, uniform, in_loop) for _ in range(self.r.randint(2, 4)))

    def statement(self, depth, uniform, in_loop):
        r = self.r
        kinds = (
            ["assign"] * 4
            + ["effect"] * 2
            + ["chain", "ladder", "table"]
            + ["if", "loop", "loop", "walk", "orbit", "search"] * (depth > 0)
            + ["leave"] * in_loop
        )
        kind = r.choice(kinds + ["exchange", "lanes"] * uniform)
        condition = self.fill(r.choice(_CONDITIONS))
        if kind == "assign":
            return f"{r.choice('abc')} = {self.value(r.randint(1, 2))};"
        if kind == "effect":
            return self.fill(r.choice(_EFFECTS))
        if kind == "chain":
            return self.chain()
        if kind == "ladder":
            arms = [self.fill(r.choice(_VALUES[:5])) for _ in range(3)]
            return f"""if ({condition}) {{ KEEP_BRANCH; if ({self.fill(r.choice(_CONDITIONS))}) {{ KEEP_BRANCH;
              a = {arms[0]}; }} else b = {arms[1]}; }} else c = {arms[2]};"""
        if kind == "table":  # in registers, which a uniform index picks through M0
            write, read = (r.choice(["k", "k * 5", "a", *self.counters]) for _ in range(2))
            return f"""{{ Table table; for (u32 n = 0; n < 16; n++) table[n] = {self.value(0)} * n + b;
              table[{write} & 15] = {self.value(1)}; c += table[{read} + 1 & 15] ^ table[0]; }}"""
        if kind == "lanes":
            return f"{r.choice('abc')} = {self.fill(r.choice(_CROSS_LANE))};"
        if kind == "exchange":
            other = r.choice(["t ^ 1", "t >= 3 ? t - 3 : t", "(t + k) % size", "a % size"])
            return f"if ({condition}) near[t] = a; __syncthreads(); b += near[{other}]; __syncthreads();"
        if kind == "walk":
            element, first = r.choice(["u8", "u16", "u32", "u64"]), self.value(0)
            return f"""_Pragma("nounroll")
              for (u32 at = {first} & 4095, end = at + ({self.value(0)} & 31); at < end; at++)
                if ({condition}) b = 3 * b + ((const {element} *)in)[at];"""
        if kind == "search":  # unrolled, and lanes may drop out between neighbouring elements
            element, first = r.choice(["u8", "u16", "u32"]), r.choice(["i * 8", f"{self.value(0)} & 4095"])
            return f"""{{ const {element} *row = (const {element} *)in + ({first}); u32 n = 0; _Pragma("unroll 4")
              for (; n < 12; n++) {{ if ((row[n] & 15) == 2) break; b += row[n]; }}
              c += n; }}"""
        if kind == "orbit":  # values that live only within the loop, and lanes that leave it at several places
            steps = [f"{r.choice('pq')} = {r.choice(_VALUES[:8]).format(*r.sample('pqn', 2))};" for _ in range(3)]
            tests = [r.choice(_CONDITIONS[:4]).format(*r.sample("pq", 2)) for _ in range(2)]
            # `old` is read only once the data is no longer alike.
            steps[2] += r.choice(["", " q = either(odd, scramble(old), q + n); old = p + n;", " old = fminf(p, old);"])
            to, arms = r.choice("pq"), [r.choice(_VALUES[:8]).format(*r.sample("pqn", 2)) for _ in range(2)]
            both = f" if ({r.choice('pq')} & 2) {{ {to} = {arms[0]}; KEEP_BRANCH; }} else {to} = {arms[1]};"
            steps[r.randrange(3)] += r.choice(["", both])
            return f"""{{ u32 p = {self.value(0)}, q = {self.value(0)}, n = 0, old = b, odd = in[i] % 128 > 99;
              _Pragma("{r.choice(["nounroll", "unroll 3"])}")
              for (; n < k + 9; n++) {{ {steps[0]} if ({tests[0]}) break; if ({tests[1]}) {steps[1]} {steps[2]} }}
              c += {r.choice(["n", "n", "p", "n + q", "old"])}; }}"""
        if kind == "leave":
            return f"if ({condition}) {r.choice(['break', 'continue', 'return'])};"
        if kind == "if":
            arms = [self.statements(depth - 1, uniform=False, in_loop=in_loop) for _ in range(2)]
            return f"if ({condition}) {{\n{arms[0]}\n}}" + r.choice(["", f" else {{\n{arms[1]}\n}}"])
        n, even = f"n{len(self.counters)}", r.random() < 0.4
        trips = "k & 7" if even else f"{self.value(0)} & 7"
        self.counters.append(n)
        barriers = uniform and even and r.random() < 0.5
        body = self.statements(depth - 1, uniform=barriers, in_loop=not barriers)
        self.counters.pop()
        return f"for (u32 {n} = 0, last = {trips}; {n} < last; {n}++) {{\n{body}\n}}"


def draw_straight(seed):
    """With no branches. Work-item `victim` gathers from past the end of `in`, between two chains."""
    writer, name = _Writer(seed), f"straight{seed}"
    source = f"""
extern "C" __global__ void {name}(const u32 *in, u32 *out, u32 *flat, u32 *totals, u32 k, u32 victim) {{
  u32 i = blockIdx.x * 256 + threadIdx.x, a = in[i], b = i * 2654435761u, c = k + b * b;
  u64 wide = (u64)a << 20;
  double real = k;
  {writer.chain()}
  c += in[i == victim ? 16 * ITEMS : (a ^ b ^ c) >> 22];
  {writer.chain()}
  out[WORDS * i] = a ^ b ^ c, out[WORDS * i + 1] = wide >> 16, out[WORDS * i + 6] = real * 1024;
}}
"""
    return Program(name, (256, 1), source)


def draw_phased(seed):
    """Short steps between barriers. Work-item `victim` reads past the end of LDS, in the last."""
    writer, name = _Writer(seed), f"phased{seed}"
    r, workgroup = writer.r, writer.r.choice([*SHAPES, (512, 1), (256, 1), (128, 1)])

    def step():
        bound, relation = r.choice(["0", "1", "31", "32", "70", "k", "k * 19", "k - 5"]), r.choice(_RELATIONS)
        test = r.choice([f"t {relation} {bound}", f"(int)({bound}) {relation} (int)t", f"threadIdx.y {relation} 1"])
        return r.choice(_STEPS).format(test=test, far=r.choice(["1", "5", "64", "k"]), value=writer.value(1))

    source = f"""
extern "C" __global__ void {name}(const u32 *in, u32 *out, u32 *flat, u32 *totals, u32 k, u32 victim) {{
  constexpr u32 SIZE = {workgroup[0] * workgroup[1]};
  __shared__ u32 near[SIZE];
  u32 x = blockIdx.x * {workgroup[0]} + threadIdx.x, y = blockIdx.y * {workgroup[1]} + threadIdx.y;
  u32 i = y * {Program(name, workgroup, "").grid[0]} + x, t = threadIdx.y * {workgroup[0]} + threadIdx.x;
  {"t = threadIdx.x;" * (workgroup[1] == 1)}
  u32 size = min(SIZE, ITEMS - blockIdx.x * {workgroup[0]}u), a = in[i], b = i, c = k;
  u64 wide = a;
  double real = k;
  near[t] = a;
  __syncthreads();
  {" __syncthreads(); ".join(step().replace("own[", "in[") for _ in range(r.randint(1, 3)))}
  __syncthreads();
  if (t < 3 || i == victim) c += near[i == victim ? 20000 : t];
  out[WORDS * i] = a ^ b ^ c;
}}
"""
    return Program(name, workgroup, source)


def draw(seed):
    """Work-item `victim` reads past the end of `in`, in the last iteration of a loop."""
    writer, name = _Writer(seed), f"program{seed}"
    workgroup = writer.r.choice(SHAPES)
    body = writer.statements(2, uniform=True)
    source = f"""
extern "C" __global__ void {name}(const u32 *in, u32 *out, u32 *flat, u32 *totals, u32 k, u32 victim) {{
  __shared__ u32 near[256], apart[256];
  u32 x = blockIdx.x * {workgroup[0]} + threadIdx.x, y = blockIdx.y * {workgroup[1]} + threadIdx.y;
  u32 i = y * {Program(name, workgroup, "").grid[0]} + x, t = threadIdx.y * {workgroup[0]} + threadIdx.x;
  u32 size = min(blockDim.x * blockDim.y, ITEMS - blockIdx.x * {workgroup[0]}u);  // the last workgroup may be partial
  u32 a = in[i], b = i, c = k, own[40];
  u64 wide = (u64)a << 20;
  double real = k;
  {"for (u32 n = 0; n < 40; n++) own[n] = n;" * ("own" in body)}
  {"near[t] = t; __syncthreads();" * ("near[" in body)}
  {"apart[t] = i;" * ("apart" in body)}
  for (u32 n = 0, last = 3 + (a & 3); n < last; n++) c += in[i == victim && n == last - 1 ? 16 * ITEMS : i + n];
  out[WORDS * i + 7] = c;
  {body}
  {"for (u32 n = 0; n < 40; n++) b = 3 * b + own[n];" * ("own" in body)}
  {"c += apart[t];" * ("apart" in body)}
  out[WORDS * i] = a ^ b ^ c, out[WORDS * i + 1] = wide >> 16, out[WORDS * i + 6] = real * 1024;
}}
"""
    return Program(name, workgroup, source)
