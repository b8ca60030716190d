"""The table of operations. One that LLVM also has bears LLVM's name.

A signature lists the arguments' types, then the result's. `I` stands for any one integer type, `F` for any one float
type, `T` for any one type, and `i`, `f` and `_` for the same without having to match each other. `*` repeats a type.
"""

import enum


class Kind(enum.Enum):
    INTEGER = enum.auto()  # of two integers
    FLOAT = enum.auto()  # of two floats, rounded
    CAST = enum.auto()
    INTRINSIC = enum.auto()  # a function of LLVM's
    PURE = enum.auto()  # any other function of the same lane of its arguments
    ACROSS = enum.auto()  # moves values between lanes, or between lanes and a uniform value
    STATE = enum.auto()  # reads the wave, its code or the host
    EFFECT = enum.auto()  # happens once, in program order, and is never shared


LANEWISE = (Kind.INTEGER, Kind.FLOAT, Kind.CAST, Kind.INTRINSIC, Kind.PURE)


class Operation(str):
    """Its name, with its row of the table."""

    kind: Kind
    arguments: tuple[str, ...]
    result: str


def _row(name: str, kind: Kind, signature: str) -> Operation:
    op, (arguments, _, result) = Operation(name), signature.partition("->")
    op.kind, op.arguments, op.result = kind, tuple(arguments.split()), result.strip()
    return op


class Op:
    """No Enum, because Python 3.11 is slow to find an Enum's members, and the translator does little else."""

    CONST = _row("const", Kind.PURE, "-> T")  # attribute: its bits
    TABLE = _row("table", Kind.STATE, "-> i32")  # attribute: a constant for each lane of the wave, or of a chunk

    ADD = _row("add", Kind.INTEGER, "I I -> I")
    SUB = _row("sub", Kind.INTEGER, "I I -> I")
    MUL = _row("mul", Kind.INTEGER, "I I -> I")
    AND = _row("and", Kind.INTEGER, "I I -> I")
    OR = _row("or", Kind.INTEGER, "I I -> I")
    XOR = _row("xor", Kind.INTEGER, "I I -> I")
    SHL = _row("shl", Kind.INTEGER, "I I -> I")
    LSHR = _row("lshr", Kind.INTEGER, "I I -> I")
    ASHR = _row("ashr", Kind.INTEGER, "I I -> I")
    UDIV = _row("udiv", Kind.PURE, "I I -> I")
    CARRY = _row("carry", Kind.PURE, "i32 i32 -> i1")  # out of their sum
    ICMP = _row("icmp", Kind.PURE, "I I -> i1")  # attribute: LLVM's predicate
    SMIN = _row("smin", Kind.INTRINSIC, "I I -> I")
    SMAX = _row("smax", Kind.INTRINSIC, "I I -> I")
    UMIN = _row("umin", Kind.INTRINSIC, "I I -> I")
    UMAX = _row("umax", Kind.INTRINSIC, "I I -> I")
    SADD_SAT = _row("sadd.sat", Kind.INTRINSIC, "I I -> I")
    UADD_SAT = _row("uadd.sat", Kind.INTRINSIC, "I I -> I")
    SSUB_SAT = _row("ssub.sat", Kind.INTRINSIC, "I I -> I")
    USUB_SAT = _row("usub.sat", Kind.INTRINSIC, "I I -> I")
    FSHR = _row("fshr", Kind.INTRINSIC, "I I I -> I")
    CTPOP = _row("ctpop", Kind.INTRINSIC, "I -> I")
    CTLZ = _row("ctlz", Kind.INTRINSIC, "I -> I")
    CTTZ = _row("cttz", Kind.INTRINSIC, "I -> I")
    BITREVERSE = _row("bitreverse", Kind.INTRINSIC, "I -> I")
    BYTES = _row("bytes", Kind.PURE, "i32 i32 -> i32")  # see `values.pick_bytes`

    FADD = _row("fadd", Kind.FLOAT, "F F -> F")
    FSUB = _row("fsub", Kind.FLOAT, "F F -> F")
    FMUL = _row("fmul", Kind.FLOAT, "F F -> F")
    FDIV = _row("fdiv", Kind.FLOAT, "F F -> F")
    FNEG = _row("fneg", Kind.PURE, "F -> F")
    FCMP = _row("fcmp", Kind.PURE, "F F -> i1")  # attribute: LLVM's predicate
    CLASS = _row("class", Kind.PURE, "F -> i1")  # attribute: a mask of classes, as LLVM and `v_cmp_class` number them
    FMA = _row("fma", Kind.INTRINSIC, "F F F -> F")
    FABS = _row("fabs", Kind.INTRINSIC, "F -> F")
    SQRT = _row("sqrt", Kind.INTRINSIC, "F -> F")
    FLOOR = _row("floor", Kind.INTRINSIC, "F -> F")
    CEIL = _row("ceil", Kind.INTRINSIC, "F -> F")
    FTRUNC = _row("ftrunc", Kind.INTRINSIC, "F -> F")  # LLVM's function trunc
    ROUNDEVEN = _row("roundeven", Kind.INTRINSIC, "F -> F")
    COPYSIGN = _row("copysign", Kind.INTRINSIC, "F F -> F")

    ZEXT = _row("zext", Kind.CAST, "i -> i")
    SEXT = _row("sext", Kind.CAST, "i -> i")
    TRUNC = _row("trunc", Kind.CAST, "i -> i")
    FPEXT = _row("fpext", Kind.CAST, "f -> f")
    FPTRUNC = _row("fptrunc", Kind.CAST, "f -> f")
    FPTOSI = _row("fptosi", Kind.CAST, "f -> i")
    FPTOUI = _row("fptoui", Kind.CAST, "f -> i")
    SITOFP = _row("sitofp", Kind.CAST, "i -> f")
    UITOFP = _row("uitofp", Kind.CAST, "i -> f")
    BITCAST = _row("bitcast", Kind.PURE, "_ -> _")
    PACK = _row("pack", Kind.PURE, "i32 i32 -> i64")  # the lower half comes first
    LOW = _row("low", Kind.PURE, "i64 -> i32")
    HIGH = _row("high", Kind.PURE, "i64 -> i32")

    SELECT = _row("select", Kind.PURE, "i1 T T -> T")
    SELDOM = _row("seldom", Kind.PURE, "i1 T T -> T")  # see `values.seldom`
    SAME = _row("same", Kind.PURE, "T -> T")  # its argument, hidden from folding

    SGPR = _row("sgpr", Kind.STATE, "i32 -> i32")  # by index
    VGPR = _row("vgpr", Kind.STATE, "i32 -> i32")
    WHOLE = _row("whole", Kind.STATE, "i32 -> i32")  # a vector register whose inactive lanes matter too
    ACTIVE = _row("active", Kind.STATE, "-> i1")  # the lane's bit of EXEC
    PC = _row("pc", Kind.STATE, "-> i64")  # the address of the first instruction
    NUMBER = _row("number", Kind.STATE, "-> i32")  # attribute: the offset of an operand in the slot
    UNKNOWN = _row("unknown", Kind.STATE, "-> T")  # what an analysis cannot tell

    BALLOT = _row("ballot", Kind.ACROSS, "i1 -> I")  # the mask of the active lanes where it holds
    LANE_BIT = _row("lane_bit", Kind.ACROSS, "I -> i1")  # the lane's own bit of a mask
    SHARE = _row("share", Kind.ACROSS, "*T -> T")  # all lanes' values, for AT to read
    AT = _row("at", Kind.ACROSS, "T i32 -> T")  # a shared value, in the given lane

    # Accesses take an address, a predicate and data, and have an `Access` as their attribute.
    LOAD = _row("load", Kind.EFFECT, "I i1 -> i32")
    STORE = _row("store", Kind.EFFECT, "I i1 *i32 -> i32")
    ATOMIC = _row("atomic", Kind.EFFECT, "i i1 I -> I")  # the data is the new value, as an expression of OLD
    OLD = _row("old", Kind.EFFECT, "-> I")
    DWORD = _row("dword", Kind.PURE, "i32 -> i32")  # attribute: which one of a load's
    FENCE = _row("fence", Kind.EFFECT, "-> i32")  # attribute: LLVM's ordering
    CLOCK = _row("clock", Kind.EFFECT, "-> i64")  # attribute: whether it is the steady one

    # Only regions have these.
    PHI = _row("phi", Kind.EFFECT, "-> T")  # attribute: an Induction, if it is one
    RESULT = _row("result", Kind.EFFECT, "-> I")  # of an access
    CELL = _row("cell", Kind.EFFECT, "-> T")  # a parameter or a result of a pass
    IDS = _row("ids", Kind.STATE, "-> i32")  # the work-item's; attribute: the axis, or None for all three packed

    # Only the back end makes the rest. It works on a chunk of lanes at a time.
    CHUNK = _row("chunk", Kind.STATE, "-> i64")  # the chunk's first lane
    FIRST = _row("first", Kind.STATE, "-> i32")  # attribute: a table, whose entry for that lane this is
    SPLAT = _row("splat", Kind.ACROSS, "T -> T")
    ELEMENT = _row("element", Kind.ACROSS, "T i32 -> T")  # one lane of the chunk
    SHUFFLE = _row("shuffle", Kind.ACROSS, "T T -> T")  # attribute: which lane of two chunks each takes
    PERMUTE = _row("permute", Kind.ACROSS, "i32 i32 i32 -> i32")  # likewise, by the lowest bits of the third
    ENTRIES = _row(
        "entries", Kind.ACROSS, "i64 -> i32"
    )  # a dword for each lane; attribute: how far past a host address
    PAIR = _row("pair", Kind.ACROSS, "i32 -> i64")  # attribute: which two neighbouring lanes
    BITS = _row("bits", Kind.ACROSS, "i1 -> I")  # the chunk's part of a ballot
    MATMUL = _row("matmul", Kind.ACROSS, "*F -> F")  # for the whole wave; attribute: `products.Sums`
    ROW = _row("row", Kind.ACROSS, "F -> F")  # attribute: which of a MATMUL's sums
    SLOT = _row("slot", Kind.STATE, "-> i64")  # the host address of the first instruction's
    FIELD = _row("field", Kind.STATE, "-> i64")  # attribute: its offset in the wave
    PEEK = _row("peek", Kind.STATE, "i64 -> T")  # host memory that does not change while the code runs
    # These three have the name of an LLVM value as their attribute.
    LOCAL = _row("local", Kind.STATE, "-> T")  # of the current chunk
    HOISTED = _row("hoisted", Kind.STATE, "-> T")  # the same for all chunks
    INITIAL = _row("initial", Kind.STATE, "-> T")  # and for all iterations of a loop
