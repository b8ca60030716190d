"""What a launch takes, and what it says when it goes wrong."""

import collections
import inspect
import mmap

import numpy as np
import pytest
import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor

import wavepool
from triton_backend.library import add_kernel
from wavepool._triton.explanation import Assertions
from wavepool.v1 import session_pb2 as pb

pytestmark = pytest.mark.usefixtures("active")


@triton.jit
def copy(source, target, shift, N: tl.constexpr):
    at = tl.arange(0, N)
    tl.store(target + at, tl.load(source + at + shift))  # the access


def line_of(kernel, comment):
    lines, first = inspect.getsourcelines(kernel.fn)
    return first + next(number for number, line in enumerate(lines) if line.endswith(f"# {comment}\n"))


def test_views_and_aliases_share_memory():
    x = torch.arange(40.0)
    add_kernel[(1,)](x[3:], x[3:], x[21:], 8, BLOCK=16)
    assert x.tolist() == [*range(21), *range(6, 22, 2), *range(29, 40)]

    @triton.jit
    def write_then_read(first, second, out):
        tl.store(first + 2, 7)
        tl.store(out, tl.load(second, volatile=True))

    values, out = np.zeros(8, np.int32), torch.zeros(1, dtype=torch.int32)
    write_then_read[(1,)](torch.from_numpy(values[1:5]), torch.from_numpy(values[3:]), out)  # two storages
    assert (out.item(), values.tolist()) == (7, [0, 0, 0, 7, 0, 0, 0, 0])


@pytest.mark.filterwarnings("ignore:The given buffer is not writable")
def test_an_input_may_be_in_read_only_memory(tmp_path):
    (tmp_path / "values").write_bytes(np.arange(16, dtype=np.float32).tobytes())
    with open(tmp_path / "values") as file:
        x = torch.frombuffer(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ), dtype=torch.float32)
    copy[(1,)](x, out := torch.zeros(16), 0, N=16)
    assert out.tolist() == list(range(16))


def test_every_dtype():
    @triton.jit
    def copy_all(sources, targets):
        at = tl.arange(0, 2)
        for index in tl.static_range(len(sources)):
            tl.store(targets[index] + at, tl.load(sources[index] + at))

    names = "bool int8 uint8 int16 uint16 int32 uint32 int64 uint64 float16 bfloat16 float32 float64"
    names += " float8_e4m3fn float8_e4m3fnuz float8_e5m2 float8_e5m2fnuz"
    sources = tuple(torch.tensor([0.0, 3.0]).to(getattr(torch, name)) for name in names.split())
    targets = tuple(torch.ones(2).to(source.dtype) for source in sources)
    bits = torch.zeros(2, dtype=torch.int8)
    copy_all[(1,)]((*sources, sources[-2]), (*targets, triton.reinterpret(bits, tl.float8e5)))
    assert [each.tolist() for each in targets] == [each.tolist() for each in sources] and bits.tolist() == [0, 0x42]


def test_scalars_and_nested_tuples():
    @triton.jit
    def gather(out, record, big, half: tl.float16, brain: tl.bfloat16, double: tl.float64, flag, nothing):
        values = record.pair[0], record.pair[1], tl.load(record.data), big, half, brain, double, flag
        for index in tl.static_range(8):
            tl.store(out + index, values[index])

    record = collections.namedtuple("Record", "pair data")((1, -2.5), torch.tensor([9.0]))
    gather[(1,)](out := torch.zeros(8, dtype=torch.float64), record, 1 << 63, 1.5, 3.0, 0.1, True, None)
    assert out.tolist() == [1, -2.5, 9, 2**63, 1.5, 3, 0.1, 1]


def test_tensor_descriptors_from_the_host_and_from_the_device():
    @triton.jit
    def double(source, target, rows, columns):
        out = tl.make_tensor_descriptor(target, [rows, columns], [columns, 1], [8, 16])
        out.store([0, 0], 2 * source.load([2, 4]))

    x, out = torch.arange(96.0).reshape(6, 16), torch.ones(6, 16)
    double[(1,)](TensorDescriptor.from_tensor(x, [8, 16]), out, 6, 16)
    assert torch.equal(out, torch.nn.functional.pad(2 * x[2:, 4:], (0, 4, 0, 2)))


@triton.jit
def follow(tables, out, past):
    table = tl.load(tables).to(tl.pointer_type(tl.int64))
    row = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32)) + tl.arange(0, 4) + past
    tl.store(row, tl.load(row) + 10)
    tl.store(out + tl.program_id(0), out.to(tl.int64))


def test_tables_of_pointers_lead_to_tensors_that_are_no_arguments():
    rows = [torch.zeros(4), torch.arange(8.0)[4:], torch.ones(4)]
    table, out = torch.tensor([row.data_ptr() for row in rows]), torch.zeros(3, dtype=torch.int64)
    tables = torch.tensor([table.data_ptr()])
    follow[(3,)](tables, out, 0)
    assert [row.tolist() for row in rows] == [[10] * 4, [14, 15, 16, 17], [11] * 4]
    assert out.tolist() == [out.data_ptr()] * 3
    with pytest.raises(wavepool.KernelFault, match=rf"the tensor at {rows[0].data_ptr():#x}\)\[4\]"):
        follow[(1,)](tables, out, 2)


def test_wavepool_arrays_of_any_session_mix_with_tensors(active):
    with wavepool.connect() as other:
        for gpu in active.agent, other.agent("gfx1100"):
            x, out = gpu.array(np.arange(16, dtype=np.float32)), gpu.zeros(16, np.float32)
            add_kernel[(1,)](x[4:], torch.ones(12), out, 12, BLOCK=16)
            assert out.numpy().tolist() == [*range(5, 17), 0, 0, 0, 0]
        with pytest.raises(wavepool.InvalidArgument, match="one session"):
            add_kernel[(1,)](x, active.agent.zeros(16, np.float32), out, 12, BLOCK=16)
        with pytest.raises(wavepool.KernelFault, match=r"at source\[16\], where source is float32 of shape \(16,\)"):
            copy[(1,)](x, out, 2, N=16)


def test_a_cooperative_grid_meets_at_a_barrier_of_atomics():
    @triton.jit
    def rotate(values, out, arrived):
        me, everyone = tl.program_id(0), tl.num_programs(0)
        tl.store(values + me, me * me)
        tl.atomic_add(arrived, 1)
        while tl.atomic_add(arrived, 0) < everyone:
            pass
        tl.store(out + me, tl.load(values + (me + 1) % everyone))

    values, out, arrived = torch.zeros(3, 12, dtype=torch.int32)
    rotate[(12,)](values, out, arrived, launch_cooperative_grid=True)
    assert out.tolist() == [n * n for n in (*range(1, 12), 0)]
    with pytest.raises(wavepool.InvalidArgument, match="resident"):
        rotate[(1 << 20,)](values, out, arrived, launch_cooperative_grid=True)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64, torch.int64])
def test_atomics_reach_the_last_element_of_an_odd_tensor(dtype):
    @triton.jit
    def count(bins):
        tl.atomic_add(bins + tl.arange(0, 64) % 3, 1)

    count[(2,)](bins := torch.zeros(3, dtype=dtype))
    assert bins.tolist() == [44, 42, 42]


def test_an_empty_grid_and_an_empty_tensor():
    add_kernel[(0,)](*torch.ones(3, 16), 16, BLOCK=16)
    add_kernel[(1,)](torch.empty(0), torch.empty(0), out := torch.ones(16), 0, BLOCK=16)
    assert out.tolist() == [1] * 16
    with pytest.raises(wavepool.InvalidArgument, match="argument x is a tensor on meta"):
        add_kernel[(1,)](torch.empty(16, device="meta"), out, out, 0, BLOCK=16)


def test_printing_and_an_assertion_that_is_printed_once(capfd):
    @triton.jit(debug=True)
    def check(x):
        values = tl.load(x + tl.arange(0, 256))
        tl.device_print("total", tl.sum(values))
        tl.device_assert(values > 0, "must be positive")  # the assertion

    check[(1,)](torch.ones(256, dtype=torch.int32))
    assert "total: 256" in capfd.readouterr().out
    for _ in range(2):
        with pytest.raises(wavepool.KernelFault, match="failed assertion: 'must be positive'") as fault:
            check[(3,)](torch.zeros(256, dtype=torch.int32))
        assert "".join(capfd.readouterr()).count("must be positive") == 1
    assert (fault.value.file, fault.value.line) == (__file__, line_of(check, "the assertion"))


@pytest.mark.parametrize("size", [1, 7, 50, 1000])
def test_an_assertion_is_printed_once_however_its_lines_are_cut(size):
    line = b"device assertion failed: 'no', in k at k.py:3\n"
    text, assertions = b"before\n" + line * 5 + b"after\n", Assertions()
    pieces = (pb.Output(stream=2, data=text[at : at + size]) for at in range(0, len(text), size))
    assert b"".join(map(assertions.filter, pieces)) == b"before\n" + line + b"after\n"


@pytest.mark.parametrize(
    ("source", "shift", "words"),
    [
        (torch.zeros(16), 2, r"at source\[16\], where source is float32 of shape \(16,\)\n"),
        (torch.zeros(32)[16:], 2, r"at source\[16\]"),
        (torch.zeros(4, 4), 9, r"at source\[16\], .* that is its index \[4, 0\]"),
        (torch.zeros(4, 4).T, 9, r"that is its index \[0, 4\]"),
        (torch.zeros(16), 1001, r"at source\[1001\]"),
    ],
)
def test_a_fault_names_the_line_the_argument_and_the_index(source, shift, words):
    out = torch.ones(16)
    with pytest.raises(wavepool.KernelFault, match=words) as fault:
        copy[(1,)](source, out, shift, N=16)
    assert (fault.value.file, fault.value.line) == (__file__, line_of(copy, "the access"))
    assert out.tolist() == [1] * 16
    copy[(1,)](torch.zeros(16), out, 0, N=16)
    assert out.tolist() == [0] * 16


def test_loads_by_spare_waves_race_only_if_they_are_used():
    @triton.jit
    def increment(values):
        at = values + tl.arange(0, 64)
        tl.store(at, tl.load(at) + 1)

    @triton.jit
    def increment_and_spread(value, out):
        before = tl.load(value + tl.zeros((256,), tl.int32) * tl.num_programs(0), cache_modifier=".ca")
        tl.store(value + tl.arange(0, 256), before + 1)
        tl.store(out + tl.arange(0, 256), before)

    values = torch.zeros(256)
    with wavepool.triton.activate(check=["all"]):
        increment[(1,)](values, num_warps=4)
        assert values.tolist() == [1] * 64 + [0] * 192
        with pytest.raises(wavepool.Hazard, match="race on device memory"):
            increment_and_spread[(1,)](values, torch.zeros(256), num_warps=4)


def test_findings_name_the_argument_whether_raised_or_collected():
    x, out = torch.zeros(32), torch.zeros(16)
    with wavepool.triton.activate(check=["bounds"]):
        copy[(1,)](x[8:24], out, 0, N=16)
        with pytest.raises(wavepool.Hazard, match=r"at source\[16\], where source is float32 of shape \(16,\)"):
            copy[(1,)](x[8:24], out, 2, N=16)

    @triton.jit
    def collide(target):
        tl.store(target + 3, tl.program_id(0))  # the race

    with wavepool.triton.activate(check=["global-race"], keep_going=True) as activation:
        collide[(2,)](out)
        (finding,) = activation.session.findings()
    assert "at target[3]" in str(finding) and finding.line == line_of(collide, "the race")
