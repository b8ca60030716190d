"""Random C functions whose results C and IEEE 754 fix exactly, so that any two correct machines agree on them."""

import random

INTEGERS = ("u8", "i8", "u16", "i16", "u32", "i32", "u64", "i64")
FLOATS = ("float", "double")
INPUT_WORDS = 8

PRELUDE = r"""
typedef unsigned char u8; typedef signed char i8; typedef unsigned short u16; typedef short i16;
typedef unsigned u32; typedef int i32; typedef unsigned long u64; typedef long i64;
typedef u16 u16x2 __attribute__((vector_size(4))); typedef i16 i16x2 __attribute__((vector_size(4)));
typedef float f32x2 __attribute__((vector_size(8)));
#define AS(type, value) __builtin_bit_cast(type, value)
#define HELPER static inline __attribute__((unused))
/* NaNs have no agreed sign or payload, and converting what does not fit is undefined. */
HELPER u32 bits_float(float x) { return x != x ? 1 : AS(u32, x); }
HELPER u64 bits_double(double x) { return x != x ? 1 : AS(u64, x); }
/* Nor is it agreed what fmin and fmax make of a signalling NaN, or of two zeros. */
HELPER float plain_float(float x) { return x != x ? __builtin_nanf("") : x == 0 ? 1 : x; }
HELPER double plain_double(double x) { return x != x ? __builtin_nan("") : x == 0 ? 1 : x; }
#define CONVERTER(to, from, low, high) HELPER to to##_of_##from(from x) { return x > low && x < high ? (to)x : 7; }
#define CONVERTERS(from) \
  CONVERTER(u8, from, -1, 256) CONVERTER(i8, from, -129, 128) CONVERTER(u16, from, -1, 65536) \
  CONVERTER(i16, from, -32769, 32768) CONVERTER(u32, from, -1, 0x1p32f) CONVERTER(i32, from, -0x1p31f, 0x1p31f) \
  CONVERTER(u64, from, -1, 0x1p64f) CONVERTER(i64, from, -0x1p63f, 0x1p63f)
CONVERTERS(float) CONVERTERS(double)
#define DIVIDERS(t) \
  HELPER t divide_##t(t a, t b) { return b == 0 || b == (t)-1 ? a : a / b; } \
  HELPER t modulo_##t(t a, t b) { return b == 0 || b == (t)-1 ? a : a % b; }
DIVIDERS(u8) DIVIDERS(i8) DIVIDERS(u16) DIVIDERS(i16) DIVIDERS(u32) DIVIDERS(i32) DIVIDERS(u64) DIVIDERS(i64)
static __attribute__((noinline, unused)) u64 mix(u64 a, u32 b, float c) {
  return b & 1 ? a * 31 + b : a ^ bits_float(c);
}

#ifdef __AMDGPU__
#define HALF(a, sign, b) ((float)(_Float16)(half_of(a) sign half_of(b)))
/* Hidden from the optimiser, which would otherwise fuse the rounding with the operation before it. */
HELPER _Float16 half_of(float x) { __asm__("" : "+v"(x)); return (_Float16)x; }
static __attribute__((address_space(3), loader_uninitialized)) u64 lds[128][5];
#define SHARED(name) u64 *name = (u64 *)lds[__builtin_amdgcn_workitem_id_x()]
#define ENTRY(name, function) \
  __attribute__((amdgpu_kernel)) void name(const u64 *in, u64 *out, u32 count) { \
    u32 id = __builtin_amdgcn_workitem_id_x(); \
    out[id] = function(in + 8 * id); \
  }
#else
/* Rounding a float sum or product of halves to half gives the correctly rounded half result. */
HELPER float half_of(float x) {
  double size = __builtin_fabs(x);
  if (!(size < 65520)) return x * __builtin_inff();
  double shift = (size < 0x1p-14 ? 0x1p-14 : AS(double, AS(u64, size) >> 52 << 52)) * 0x1p42;
  return __builtin_copysign(size + shift - shift, x);
}
#define HALF(a, sign, b) half_of(half_of(a) sign half_of(b))
#define SHARED(name) u64 name[4]
#define ENTRY(name, function) \
  void name(const u64 *in, u64 *out, u32 count) { for (u32 id = 0; id < count; id++) out[id] = function(in + 8 * id); }
#endif
"""

_EDGES = (
    0,
    1,
    2,
    3,
    7,
    8,
    15,
    16,
    31,
    63,
    64,
    127,
    128,
    255,
    0x7FFF,
    0x8000,
    0xFFFF,
    0xFFFFFF,
    2**31,
    2**32 - 1,
    2**63,
)
_REALS = ("0.0", "-0.0", "0.5", "1.0", "-1.0", "2.0", "4.0", "-4.0", "0.1", "3.25", "1e-3", "65504.0", "1e20", "1e-40")


def _bits(kind):
    return {"float": 32, "double": 64}.get(kind) or int(kind[1:])


class Program:
    """`source` defines the entry point `name(in, out, count)`, which fills out[i] from eight words of `in`."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.name = f"program_{seed}"
        self.variables = {kind: [] for kind in (*INTEGERS, *FLOATS)}
        self.loops = 0
        lines = ["_Alignas(8) u32 table[8]; SHARED(shared);"]
        lines.append("for (int i = 0; i < 8; i++) { table[i] = in[i] >> 7; shared[i / 2] = in[i]; }")
        for index, kind in enumerate(("u32", "float", *self.random.choices(list(self.variables), k=5))):
            lines.append(f"{kind} v{index} = {self.load(kind, constant=True)};")
            self.variables[kind].append(f"v{index}")
        lines.append("u64 hash = 0;")
        lines += [self.statement(2) for _ in range(self.random.randint(3, 6))]
        for kind, names in self.variables.items():
            lines += [self.absorb(kind, name) for name in names]
        lines.append("return hash + table[hash % 8] + shared[hash % 4];")
        body = "\n  ".join(lines)
        self.source = f"static u64 f{seed}(const u64 *in) {{\n  {body}\n}}\nENTRY({self.name}, f{seed})\n"

    @staticmethod
    def absorb(kind, value):
        return f"hash = hash * 1000003 + {f'bits_{kind}({value})' if kind in FLOATS else f'(u64){value}'};"

    def load(self, kind, constant=False):
        count = 64 * INPUT_WORDS // _bits(kind)
        index = self.random.randrange(count) if constant else f"{self.expression('u32', 0)} % {count}"
        if kind in FLOATS and self.random.random() < 0.7:  # random bits are seldom floats of like size
            return f"(({kind}){self.load('i16', constant)} / 64)"
        return f"((const {kind} *)in)[{index}]"

    def statement(self, depth):
        pick = self.random.choice
        choice = self.random.random() if depth else 1
        if choice < 0.2:
            return f"if ({self.condition(2)}) {self.block(depth)} else {self.block(depth)}"
        if choice < 0.35:
            self.loops += 1
            counter, leave = f"i{self.loops}", f"if ({self.condition(1)}) {pick(('break', 'continue', 'return hash'))};"
            head = f"for (u32 {counter} = {self.expression('u32', 1)} % 7; {counter}--;)"
            return f"{head} {{ {self.statement(depth - 1)} {leave} hash += {counter}; {self.statement(0)} }}"
        if choice < 0.42:
            cases = " ".join(f"case {case}: {self.statement(0)} {pick(('', 'break;'))}" for case in range(3))
            return f"switch ({self.expression('u32', 1)} % 5) {{ {cases} default: {self.statement(depth - 1)} }}"
        choice = self.random.random()
        if choice < 0.1:
            return f"table[{self.expression('u32', 0)} % 8] {pick(('=', '+='))} {self.expression('u32', 2)};"
        if choice < 0.2:
            kind = pick(INTEGERS)
            place = f"(({kind} *){pick(('shared', 'table'))})[{self.expression('u32', 0)} % 4]"
            return f"{place} = {self.expression(kind, 2)};"
        kind = pick([kind for kind, names in self.variables.items() if names])
        name = pick(self.variables[kind])
        return f"{{ {name} = {self.expression(kind, 3)}; {self.absorb(kind, name)} }}"

    def block(self, depth):
        return "{ " + " ".join(self.statement(depth - 1) for _ in range(self.random.randint(1, 2))) + " }"

    def condition(self, depth):
        if depth > 1 and self.random.random() < 0.3:
            return f"({self.condition(depth - 1)} {self.random.choice(('&&', '||', '^'))} !{self.condition(depth - 1)})"
        kind = self.random.choice((*INTEGERS, *FLOATS, *FLOATS))
        if kind in FLOATS and self.random.random() < 0.2:
            return (
                f"(__builtin_{self.random.choice(('isnan', 'isfinite', 'isnormal'))}({self.expression(kind, 1)}) != 0)"
            )
        sign = self.random.choice(("<", "<=", ">", ">=", "==", "!="))
        return f"({self.expression(kind, 1)} {sign} {self.expression(kind, depth - 1)})"

    def expression(self, kind, depth):
        if depth <= 0:
            return f"(({kind}){self.leaf(kind)})"
        if self.random.random() < 0.08:
            return f"(({kind})({self.condition(1)} ? {self.expression(kind, depth - 1)} : {self.expression(kind, 0)}))"
        template = self.random.choice(self.float_forms(kind) if kind in FLOATS else self.integer_forms(kind))
        parts = template.split("@")  # @type@ stands for an operand of that type
        parts[1::2] = [self.expression(each or kind, self.random.randint(depth - 2, depth - 1)) for each in parts[1::2]]
        return f"(({kind})({''.join(parts)}))"

    def leaf(self, kind):
        if self.random.random() < 0.2:
            if kind in FLOATS:
                return self.random.choice(_REALS)
            return (
                f"({self.random.choice(('', '', '-'))}{self.random.choice((*_EDGES, self.random.getrandbits(64)))}ul)"
            )
        names = self.variables[kind] or [name for each in INTEGERS for name in self.variables[each]]
        return self.random.choice(names)

    def integer_forms(self, kind):
        pick, bits = self.random.choice, _bits(kind)
        real, other, wide = pick(FLOATS), pick(INTEGERS), "u64" if bits == 64 else "u32"
        # C widens narrow operands, so the built-ins get vectors of one.
        lane = f"({kind} __attribute__((vector_size({bits // 8}))))"
        return [
            *(f"@@ {sign} @@" for sign in "++--**&|^"),
            "@@ * @@ + @@",
            "~@@",
            "-@@",
            f"({wide})@@ << (@u32@ % {bits})",
            f"@@ >> (@u32@ % {bits})",
            f"@@ >> {self.random.randrange(bits)} & {2 ** self.random.randrange(1, 17) - 1}",
            f"divide_{kind}(@@, @@)",
            f"modulo_{kind}(@@, @@)",
            f"@@ / {pick((3, 7, 10, 100))}",
            f"__builtin_rotate{pick(('left', 'right'))}{bits}(@@, @u32@)",
            f"__builtin_bitreverse{bits}(@@)",
            f"__builtin_bswap{max(bits, 16)}(@@)",
            f"__builtin_popcountg(@u{bits}@)",
            f"__builtin_{pick(('clzg', 'ctzg'))}(@u{bits}@, {bits})",
            f"__builtin_elementwise_{pick(('min', 'max', 'add_sat', 'sub_sat'))}({lane}{{@@}}, {lane}{{@@}})[0]",
            f"({pick(('__int128', 'unsigned __int128'))})@@ * @@ >> {bits}",
            f"AS(u32, AS(u16x2, @u32@) {pick('+-*')} AS(u16x2, @u32@))",
            f"AS(u32, __builtin_elementwise_{pick(('min', 'max', 'add_sat'))}(AS(i16x2, @u32@), AS(i16x2, @u32@)))",
            f"@{other}@",
            f"{kind}_of_{real}(@{real}@)",
            f"bits_{real}(@{real}@)",
            "table[@u32@ % 8]",
            f"((const {other} *)shared)[@u32@ % 4]",
            self.load(kind),
            self.condition(0),
            "mix(@u64@, @u32@, @float@)",
        ]

    def float_forms(self, kind):
        pick, suffix = self.random.choice, "f" * (kind == "float")
        return [
            *(f"@@ {sign} @@" for sign in "++--**/"),
            "-@@",
            f"__builtin_fma{suffix}(@@, @@, @@)",
            f"__builtin_sqrt{suffix}(__builtin_fabs{suffix}(@@))",
            f"__builtin_{pick(('floor', 'ceil', 'trunc', 'rint', 'round', 'fabs'))}{suffix}(@@)",
            f"__builtin_copysign{suffix}(@@, @i32@)",
            f"__builtin_ldexp{suffix}(@@, @i8@)",
            f"__builtin_{pick(('fmin', 'fmax'))}{suffix}(plain_{kind}(@@), plain_{kind}(@@))",
            f"HALF(@float@, {pick('+-*')}, @float@)",
            f"bits_float(((f32x2){{@float@, @float@}} {pick('+*')} (f32x2){{@float@, 3}})[@u32@ % 2])",
            f"@{pick(INTEGERS)}@",
            f"@{pick(FLOATS)}@",
            self.load(kind),
        ]
