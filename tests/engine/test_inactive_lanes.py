"""Hot code keeps what a lane needs when it comes back into EXEC, whatever masks it has been through meanwhile."""

import os
import random

import numpy as np
import pytest

import wavepool

PROGRAMS = int(os.environ.get("WAVEPOOL_TEST_PROGRAMS", "16"))
VECTORS, MASKS, ITEMS = ["v40", "v41", "v42", "v43"], ["a", "b", "c"], 2048
LOGIC = {"and": np.logical_and, "or": np.logical_or, "xor": np.logical_xor, "andn2": np.greater}


def draw(r):
    """Instructions as (operation, destination, sources), from all lanes active and all masks empty."""
    for _ in range(24):
        mask, (other, third) = r.choice(MASKS), r.choices([*MASKS, "exec"], k=2)
        vector, (left, right) = r.choice(VECTORS), r.choices(VECTORS, k=2)
        yield from r.choice(
            [
                [("add", vector, left, right)],
                [("add", vector, left, right)],
                [("compare", mask, left, right)],
                [("compare", mask, left, right), ("and_saveexec", r.choice(MASKS), mask)],
                [(r.choice(list(LOGIC)), r.choice([mask, "exec"]), other, third)],
                [(r.choice(list(LOGIC)) + "_saveexec", mask, r.choice(MASKS))],
                [("or", "exec", "exec", mask)],
                [("mov", mask, r.choice([other, 0, 0, -1]))],
                [("branch",)],
            ]
        )
    yield "or", "exec", "exec", r.choice(MASKS)


def model(program, values):
    """What is stored: v40 in the lanes that end up active."""
    held = dict(zip(VECTORS, values, strict=True)) | {0: np.zeros(ITEMS, bool), -1: np.ones(ITEMS, bool)}
    held |= dict.fromkeys(MASKS, held[0]) | {"exec": held[-1]}
    for operation, to, *names in (each for each in program if each != ("branch",)):
        sources, active = [held[name] for name in names], held["exec"]
        if operation == "add":
            held[to] = np.where(active, sources[0] + sources[1], held[to])
        elif operation == "compare":
            held[to] = active & (sources[0] < sources[1])
        elif operation.endswith("_saveexec"):
            held[to], held["exec"] = active, LOGIC[operation.partition("_")[0]](sources[0], active)
        else:
            held[to] = sources[0] if operation == "mov" else LOGIC[operation](*sources)
    return np.where(held["exec"], held["v40"], 0)


def kernel(name, program, lanes):
    wide = lanes == 64
    names = {mask: f"s[{40 + 2 * n}:{41 + 2 * n}]" if wide else f"s{40 + n}" for n, mask in enumerate(MASKS)}
    names["exec"] = "exec" if wide else "exec_lo"
    mnemonics = {"add": "v_add_u32" if wide else "v_add_nc_u32", "compare": "v_cmp_lt_u32", "branch": "s_branch 0"}

    def text(operation, *operands):
        return (
            mnemonics.get(operation, f"s_{operation}_b{lanes}")
            + " "
            + ", ".join(str(names.get(n, n)) for n in operands)
        )

    lines = [f"v_mov_b32 {vector}, %{n + 1}" for n, vector in enumerate(VECTORS)]
    lines += [text(*each) for each in (*(("mov", mask, 0) for mask in MASKS), *program)]
    lines += ["global_store_dword %0, v40, off", text("mov", "exec", -1)]
    inputs = ", ".join(f'"v"(in[i + {n * ITEMS}])' for n in range(len(VECTORS)))
    clobbers = ", ".join(f'"{each}"' for each in (*VECTORS, *(f"s{n}" for n in range(40, 46)), "scc", "memory"))
    body = "\\n".join(lines)
    return f"""extern "C" __global__ void {name}(const unsigned *in, unsigned *out) {{
      unsigned i = blockIdx.x * 256 + threadIdx.x;
      asm volatile("{body}" :: "v"(out + i), {inputs} : {clobbers});
    }}\n"""


@pytest.mark.parametrize("target", ["gfx942", "gfx1030"])
def test_random_logic_on_masks(session, target):
    r, gpu = random.Random(target), session.agent(target)
    programs = {f"program{n}": list(draw(r)) for n in range(PROGRAMS)}
    source = "".join(kernel(name, program, gpu.wave_size) for name, program in programs.items())
    module = gpu.load(wavepool.compile(source="#include <hip/hip_runtime.h>\n" + source, target=target))
    values = np.random.default_rng(1).integers(0, 2**32, (len(VECTORS), ITEMS), np.uint32)
    for name, program in programs.items():
        for _ in range(2):
            out = gpu.zeros(ITEMS, np.uint32)
            (dispatch := module.kernel(name).launch(ITEMS, 256, [gpu.array(values), out])).wait()
        assert dispatch.stats.translated > 0.9
        assert (out.numpy() == model(program, values)).all(), program
