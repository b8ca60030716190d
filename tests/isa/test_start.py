"""The state that a wave starts in, for each bit of the kernel descriptor, and the steady clock's rate."""

import itertools
import struct
import time

import numpy as np
import pytest

from isa.assembly import CHIPS, OTHER_CHIPS, code_object, kernel
from isa.formats import field, join, ones
from isa.rows.inputs import EVERY_OPCODE

USER = {  # in the order of their enabling bits, with their sizes in registers
    "private_segment_buffer": 4,
    "dispatch_ptr": 2,
    "queue_ptr": 2,
    "kernarg_segment_ptr": 2,
    "dispatch_id": 2,
    "flat_scratch_init": 2,
    "private_segment_size": 1,
}
SYSTEM = ["workgroup_id_x", "workgroup_id_y", "workgroup_id_z", "workgroup_info"]
ARGUMENTS = struct.pack("<8I", *range(0xA0, 0xA8))
SCRATCH = 48
WAVE = np.dtype(
    [("s", "<u4", 24), ("exec", "<u8"), ("ttmp7", "<u4", 6), ("seen", "<u4", (3, 16)), ("v", "<u4", (64, 3))]
)


def reporter(chip, name, address, user, system, dimensions=0, pad=0, preload=()):
    """A kernel each of whose waves takes a slot at `address`, and leaves there its registers and what they point to."""
    first = dict(zip(user, itertools.accumulate((USER[each] for each in user), initial=0), strict=False))
    wave = f"b{chip.lanes}"
    lines = ["s_branch 1f\n.p2align 8\n1:"] * bool(preload)  # a start with preloaded arguments is 256 bytes in
    lines += [f"s_mov_b64 s[24:25], 0\ns_mov_{wave} {chip.mask(24)}, {chip.exec}\ns_mov_{wave} {chip.exec}, 1"]
    lines += [f"s_mov_b32 s90, {address & ones(32)}\ns_mov_b32 s91, {address >> 32}"]
    lines += [f"v_mov_b32 v6, s90\nv_mov_b32 v7, s91\nv_mov_b32 v5, {WAVE.itemsize}"]
    lines += [chip.access("atomic_add", "v4, v[6:7], v5") + chip.returning, "s_waitcnt 0"]
    lines += ["v_readfirstlane_b32 s92, v4\ns_add_u32 s90, s90, s92\ns_add_u32 s90, s90, 4"]
    lines += [f"s_mov_b32 s{26 + at}, ttmp{7 + at}" for at in range(5)]
    for at, pointer in enumerate(("dispatch_ptr", "queue_ptr", "kernarg_segment_ptr")):
        if pointer in first:
            count, start = 8 if at == 2 else 16, 32 + 16 * at
            lines += [
                f"s_load_dwordx{count} s[{start}:{start + count - 1}], s[{first[pointer]}:{first[pointer] + 1}], 0"
            ]
    lines += ["s_waitcnt 0"]
    store = f"v_mov_b32 v6, s90\ns_add_u32 s90, s90, 4\n{chip.access('store_dword', 'v[6:7], v5')}"
    lines += [f"v_mov_b32 v5, s{at}\n{store}" for at in range(80)]
    lines += [f"s_mov_{wave} {chip.exec}, {chip.mask(24)}\nv_mov_b32 v7, s91"]
    lines += ["v_mbcnt_lo_u32_b32 v4, -1, 0\nv_mbcnt_hi_u32_b32 v4, -1, v4\nv_mad_u32_u24 v6, v4, 12, s90"]
    lines += [chip.access("store_dwordx3", "v[6:7], v[0:2]"), "s_endpgm"]
    settings = {f"user_sgpr_{each}": 1 for each in user}
    settings |= {f"system_sgpr_{each}": int(each in system) for each in SYSTEM}
    settings |= {"system_vgpr_workitem_id": dimensions}
    count = sum(USER[each] for each in user)
    if preload:
        settings |= {"user_sgpr_kernarg_preload_offset": preload[0], "user_sgpr_kernarg_preload_length": len(preload)}
    settings["user_sgpr_count"] = count + len(preload) + pad
    source = kernel(chip, name, "\n".join(lines), settings, arguments=(len(ARGUMENTS),), scratch=SCRATCH)
    return source, first, count


class Reports:
    def __init__(self, session, chip, folder):
        self.gpu, self.chip, self.folder = session.agent(chip.target), chip, folder
        self.memory = self.gpu.zeros(4 + 64 * WAVE.itemsize, np.uint8)

    def load(self, sources):
        return self.gpu.load(code_object(self.chip, sources, self.folder))

    def of(self, queue, kernel, grid, workgroup):
        self.memory.write(np.zeros(self.memory.nbytes, np.uint8))
        self.memory.numpy()
        queue.dispatch(kernel, grid, workgroup, [ARGUMENTS]).wait()
        data = self.memory.numpy()
        return data[4 : 4 + int(data[:4].view("<u4")[0])].view(WAVE)


def expected_waves(chip, grid, workgroup):
    """(workgroup id, wave's index, waves in the workgroup, its work-items' ids). A last workgroup is smaller."""
    for group in itertools.product(*(range(-(-all_ // each)) for all_, each in zip(grid, workgroup, strict=True))):
        sizes = [min(each, all_ - at * each) for at, all_, each in zip(group, grid, workgroup, strict=True)]
        items = [item[::-1] for item in itertools.product(*map(range, reversed(sizes)))]
        starts = range(0, len(items), chip.lanes)
        for index, start in enumerate(starts):
            yield group, index, len(starts), items[start : start + chip.lanes]


def work_items(chip, wave, dimensions):
    """The enabled ids of each active lane."""
    count = int(wave["exec"]).bit_count()
    assert int(wave["exec"]) == ones(count)
    if not (chip.since_gfx90a or chip.generation >= 11):
        return [tuple(lane[: dimensions + 1]) for lane in wave["v"][:count].tolist()]
    assert not (wave["v"][:count, 0] >> 10 * (dimensions + 1)).any()
    return [tuple(field(lane[0], 10 * at, 10) for at in range(dimensions + 1)) for lane in wave["v"][:count].tolist()]


def descriptors(chip):
    """Each enabling bit alone, all of them, and all but one."""
    user = [
        each
        for each in USER
        if not chip.architected_scratch or each not in ("private_segment_buffer", "flat_scratch_init")
    ]
    for each in user + SYSTEM:
        yield {"user": [each] * (each in user), "system": [each] * (each in SYSTEM)}
        yield {"user": [x for x in user if x != each], "system": [x for x in SYSTEM if x != each], "dimensions": 2}
    yield {"user": user, "system": SYSTEM, "dimensions": 1}
    yield {"user": ["kernarg_segment_ptr"], "system": SYSTEM, "pad": 13}
    if chip.since_gfx90a:
        yield {"user": ["dispatch_ptr", "kernarg_segment_ptr"], "system": SYSTEM, "preload": range(2, 7)}


def check_user_registers(chip, wave, first, dispatch_id, kernel_object, grid, workgroup):
    def value(name):
        return join(32, wave["s"][first[name] : first[name] + USER[name]].tolist())

    packet, queue, arguments = (each.tobytes() for each in wave["seen"])
    if "dispatch_ptr" in first:
        assert packet[0] == 2
        assert struct.unpack_from("<3H2x3I", packet, 4) == (*workgroup, *grid)
        assert struct.unpack_from("<Q", packet, 32) == (kernel_object,)
    if "queue_ptr" in first:
        assert struct.unpack_from("<I", queue, 24) == (128,)
    if "kernarg_segment_ptr" in first:
        assert arguments[: len(ARGUMENTS)] == ARGUMENTS
    if "dispatch_id" in first:
        assert value("dispatch_id") == dispatch_id
    if "private_segment_size" in first:
        assert value("private_segment_size") == SCRATCH
    if "private_segment_buffer" in first:
        buffer = value("private_segment_buffer")
        stride, swizzle, index_stride, add_lane = (field(buffer, *at) for at in [(48, 14), (63, 1), (117, 2), (119, 1)])
        assert (stride, swizzle, 8 << index_stride, add_lane) == (0, 1, chip.lanes, 1)
    if "flat_scratch_init" in first and chip.generation < 9:
        assert value("flat_scratch_init") >> 32 == SCRATCH
    elif "flat_scratch_init" in first:
        assert 0 < value("flat_scratch_init") < 1 << 48


def system_registers(chip, wave, start, enabled):
    """What a wave has been told, by name."""
    in_sgprs = [each for each in enabled if chip.generation < 12 or each == "workgroup_info"]
    found, ttmp = dict(zip(in_sgprs, wave["s"][start:].tolist(), strict=False)), [0] * 7 + wave["ttmp7"].tolist()
    if chip.generation == 12:
        ids = dict(zip(SYSTEM, (ttmp[9], ttmp[7] & 0xFFFF, ttmp[7] >> 16), strict=False))
        assert "workgroup_id_z" in enabled or not ids["workgroup_id_z"]
        found |= {name: ids[name] for name in enabled if name in ids} | {"wave": field(ttmp[8], 25, 5)}
    elif chip.architected_scratch:
        found |= {"ids": tuple(ttmp[8:11]), "wave": ttmp[11]}
    return sorted(found.items())


def expected_registers(chip, enabled, group, index, waves):
    """The info register says whether the wave is its workgroup's first, which it is, and how many there are."""
    newer = chip.since_gfx940 or (chip.target >= "gfx1030" and not chip.gcn)
    values = dict(zip(SYSTEM, [*group, (index == 0) << 31 | index << (20 if newer else 6) | waves], strict=True))
    found = {name: values[name] for name in enabled}
    if chip.architected_scratch:
        found |= {"wave": index} | ({} if chip.generation == 12 else {"ids": group})
    return sorted(found.items())


@pytest.mark.parametrize("chip", CHIPS + OTHER_CHIPS, ids=str)
def test_each_descriptor_bit(chip, tiers, tmp_path):
    grid, workgroup = (13, 7, 5), (9, 4, 3)
    reports, settings = Reports(tiers["interpreter"], chip, tmp_path), list(descriptors(chip))
    settings = settings if chip in CHIPS or EVERY_OPCODE else settings[-6:]
    built = [reporter(chip, f"k{at}", reports.memory.address, **each) for at, each in enumerate(settings)]
    module, queue = reports.load([source for source, _, _ in built]), reports.gpu.queue(size=128)
    for at, (each, (_, first, count)) in enumerate(zip(settings, built, strict=True)):
        code = module.kernel(f"k{at}")
        preload, dimensions, got, wanted = each.get("preload", ()), each.get("dimensions", 0), [], []
        start = count + len(preload) + each.get("pad", 0)
        for wave in reports.of(queue, code, grid, workgroup):
            check_user_registers(chip, wave, first, at, code.object, grid, workgroup)
            assert wave["s"][count : count + len(preload)].tolist() == [0xA0 + n for n in preload]
            got.append((system_registers(chip, wave, start, each["system"]), work_items(chip, wave, dimensions)))
        for group, index, waves, items in expected_waves(chip, grid, workgroup):
            system = expected_registers(chip, each["system"], group, index, waves)
            wanted.append((system, [item[: dimensions + 1] for item in items]))
        assert sorted(got) == sorted(wanted), each


@pytest.mark.parametrize("chip", [chip for chip in CHIPS if chip.lanes == 64], ids=str)
def test_a_partial_last_wave_and_packed_ids(chip, tiers, tmp_path):
    for session in tiers.values():
        reports = Reports(session, chip, tmp_path)
        source, _, _ = reporter(chip, "report", reports.memory.address, [], ["workgroup_id_x"], dimensions=2)
        code, queue = reports.load([source]).kernel("report"), reports.gpu.queue()
        assert {int(wave["s"][0]): int(wave["exec"]) for wave in reports.of(queue, code, 70, 64)} == {
            0: ones(64),
            1: 0x3F,
        }
        (wave,) = reports.of(queue, code, (4, 2, 2), (4, 2, 2))
        if not (chip.since_gfx90a or chip.generation >= 11):
            assert wave["v"][15].tolist() == [3, 1, 1]
        else:
            assert wave["v"][15, 0] == 0x0010_0403


@pytest.mark.parametrize("chip", [chip for chip in CHIPS if chip.lanes == 64], ids=str)
def test_the_steady_clock_runs_at_the_agents_rate(chip, tiers, tmp_path):
    """However slow the machine is, two readings lie between the host's readings around them."""
    read = (
        "s_sendmsg_rtn_b64 s[4:5], sendmsg(MSG_RTN_GET_REALTIME)"
        if chip.target == "gfx1100"
        else "s_memrealtime s[4:5]"
    )
    body = f"""
        s_load_dwordx2 s[2:3], s[0:1], 0
        {read}
        s_waitcnt 0
        v_mov_b32 v2, s4
        v_mov_b32 v3, s5
        global_store_dwordx2 v0, v[2:3], s[2:3]
        s_endpgm
    """
    gpu = tiers["interpreter"].agent(chip.target)
    source = kernel(chip, "clock", body, {"user_sgpr_kernarg_segment_ptr": 1}, arguments=(8,))
    code, ticks = gpu.load(code_object(chip, [source], tmp_path)).kernel("clock"), gpu.zeros(1, np.uint64)

    def reading():
        before = time.monotonic()
        code.launch(1, 1, [ticks]).wait()
        return before, int(ticks.numpy()[0]) / gpu.timestamp_hz, time.monotonic()

    reading()
    first = reading()
    time.sleep(0.05)
    second = reading()
    assert second[0] - first[2] <= second[1] - first[1] <= second[2] - first[0]
