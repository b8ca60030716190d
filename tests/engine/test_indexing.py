"""Hot code that indexes vector registers, however the indexed ones overlap those that it names."""

import os
import random

import numpy as np
import pytest

import wavepool
from service.harness import Server

PROGRAMS = int(os.environ.get("WAVEPOOL_TEST_PROGRAMS", "12"))
FIRST, COUNT, ITEMS, ROUNDS = 40, 48, 1024, 5
NAMED = [*range(8), 44, 45, 46, 47]  # counted from FIRST. The last few are out of reach, unless an index is too long.
USUAL, TOO_LONG = 7, 39  # masks for the indices


def draw(r, has_mode):
    """The body of a loop. An indexed run is its index's term, which operands that goes to, and their instructions."""
    for _ in range(10):
        one, other = r.sample(NAMED, 2)
        operands = r.choice([{"source"}, {"destination"}, {"source", "destination"}])
        among = [NAMED[:8] if each in operands else NAMED for each in ("destination", "source")]
        kinds = r.choices(["mov", "add"], k=r.choice([1, 1, 2, 4])) if has_mode else ["mov"]
        moves = [(kind, *map(r.choice, among), one) for kind in kinds]
        indexed = ("indexed", r.randrange(8), operands, moves)
        yield r.choice([*[indexed] * 3, ("add", one, other, one), ("set", one), ("mask", one, other), ("all",)])


def model(program, values, mask):
    held, active = values.copy(), np.ones(ITEMS, bool)

    def compute(operation, to, source, other):
        held[to] = np.where(active, held[source] + held[other] * np.uint32(operation == "add"), held[to])

    for round in range(ROUNDS):
        for operation, *rest in program:
            if operation == "indexed":
                term, operands, moves = rest
                to, source = ((9 * round + term & mask) * (each in operands) for each in ("destination", "source"))
                for kind, a, b, other in moves:
                    compute(kind, a + to, b + source, other)
            elif operation == "add":
                compute(operation, *rest)
            elif operation == "set":
                held[rest[0], active] = 17
            else:
                active = active & (held[rest[0]] < held[rest[1]]) if rest else np.ones(ITEMS, bool)
        active = np.ones(ITEMS, bool)
    return held


def lines(has_mode, operation, *rest):
    """s40 counts the rounds, s41 is the mask and s42 the index."""
    add, lanes, exec = ("v_add_u32", 64, "exec") if has_mode else ("v_add_nc_u32", 32, "exec_lo")
    v = [f"v{FIRST + each}" for each in rest if isinstance(each, int)]
    if operation != "indexed":
        yield {
            "mov": f"v_mov_b32 {', '.join(v[:2])}",
            "add": f"{add} {', '.join(v)}",
            "set": f"v_mov_b32 {''.join(v)}, 17",
            "mask": f"v_cmpx_lt_u32 {'vcc, ' * has_mode}{', '.join(v)}",
            "all": f"s_mov_b{lanes} {exec}, -1",
        }[operation]
        return
    term, operands, moves = rest
    yield from ("s_mul_i32 s42, s40, 9", f"s_add_u32 s42, s42, {term}", "s_and_b32 s42, s42, s41")
    if has_mode:
        yield f"s_set_gpr_idx_on s42, {('source' in operands) + 8 * ('destination' in operands)}"
        yield from (line for move in moves for line in lines(has_mode, *move))
        yield "s_set_gpr_idx_off"
    else:
        letters = "s" * ("source" in operands) + "d" * ("destination" in operands)
        yield from ("s_mov_b32 m0, s42", f"v_movrel{letters}_b32 v{FIRST + moves[0][1]}, v{FIRST + moves[0][2]}")


def kernel(name, program, has_mode):
    rows = [(f"v{FIRST + n}", f"%0, off offset:{4 * n}") for n in range(COUNT)]
    text = [*(f"global_load_dword {v}, {at}" for v, at in rows), "s_waitcnt vmcnt(0)", "s_mov_b32 s41, %1"]
    text += ["s_mov_b32 s40, 0", "1:", *(line for each in (*program, ("all",)) for line in lines(has_mode, *each))]
    text += ["s_add_u32 s40, s40, 1", f"s_cmp_lt_u32 s40, {ROUNDS}", "s_cbranch_scc1 1b"]
    text += [f"global_store_dword %0, {v}, off offset:{4 * n}" for n, (v, _) in enumerate(rows)]
    clobbers = ", ".join(f'"{each}"' for each in (*dict(rows), "s40", "s41", "s42", "vcc", "scc", "memory"))
    body = "\\n".join(text)
    return f"""extern "C" __global__ void {name}(unsigned *data, unsigned mask) {{
      asm volatile("{body}" :: "v"(data + {COUNT} * (blockIdx.x * 256 + threadIdx.x)), "s"(mask) : {clobbers});
    }}\n"""


@pytest.fixture(scope="module")
def blocks():
    with Server("--tier", "blocks") as server:
        yield server


@pytest.mark.parametrize("target", ["gfx942", "gfx1100"])
@pytest.mark.parametrize(("server", "tier"), [("eager_server", "regions"), ("blocks", "blocks")])
def test_random_moves(request, server, tier, target):
    r, has_mode, shares = random.Random(target), target == "gfx942", []
    programs = {f"program{n}": list(draw(r, has_mode)) for n in range(PROGRAMS)}
    source = "".join(kernel(name, program, has_mode) for name, program in programs.items())
    values = np.random.default_rng(1).integers(0, 2**32, (COUNT, ITEMS), np.uint32)
    with request.getfixturevalue(server).connect() as session:
        gpu = session.agent(target)
        module = gpu.load(wavepool.compile(source="#include <hip/hip_runtime.h>\n" + source, target=target))
        for name, program in programs.items():
            for launch, mask in enumerate([USUAL] * 3 + [TOO_LONG] * 4):
                data = gpu.array(values.T.copy())
                (dispatch := module.kernel(name).launch(ITEMS, 256, [data, mask])).wait()
                assert (model(program, values, mask) == data.numpy().T).all(), (launch, program)
                shares += [getattr(dispatch.stats, tier) / sum(dispatch.stats)] * (launch == 2)
    # A region leaves where two moves meet in one register while GPR indexing is on.
    assert (max if has_mode else min)(shares) > 0.9
