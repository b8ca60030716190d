"""Breakpoints, watchpoints, faults and findings."""

import os

import numpy as np
import pytest

import wavepool
from debugger.subject import PATIENCE, SOURCE, Tour, at, line, load
from service.harness import Server, eventually
from wavepool_server.isa.families import REPRESENTATIVES


def all_stops(debugger, dispatch):
    while not dispatch.done:
        try:
            stop = debugger.wait(0.02)
        except wavepool.Timeout:
            continue
        yield stop
        stop.resume()


BUILDS = [(target.name, level) for target in REPRESENTATIVES.values() for level in ("-O0", "-O2")]


@pytest.mark.parametrize(("target", "level"), BUILDS if os.environ.get("WAVEPOOL_TEST_EVERY_FAMILY") else BUILDS[::7])
def test_every_family_stops_shows_steps_and_goes_on(session, debugger, target, level):
    debugger.break_at(at("logs"), workgroup=(1, 0, 0), wave=1)
    tour = Tour(session, target, level)
    dispatch = tour.launch()
    stop = debugger.wait(PATIENCE)
    assert (stop.reason, stop.kernel, stop.workgroup, stop.wave, stop.lane) == ("breakpoint", "tour", (1, 0, 0), 1, 0)
    assert (stop.file, stop.line, stop.active.all()) == (str(SOURCE), line("logs"), True)
    assert [(frame.function, frame.line) for frame in stop.backtrace()] == [
        ("twice", line("logs")),
        ("tour", line("calls")),
    ]
    assert (stop.variable("doubled") == 2 * tour.inlined[tour.lanes(stop)]).all()
    assert stop.finish().function == "tour"
    stop.resume()
    dispatch.wait(PATIENCE)
    assert (tour.out.numpy() == tour.result).all()


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_each_wave_with_an_active_lane_stops_once(session, debugger, level):
    tour = Tour(session, "gfx1100", level)
    for comment in ("inlines", "stores"):
        debugger.break_at(at(comment))
    debugger.break_at(f"{SOURCE}:{line('diverges') + 1}" if level == "-O0" else "plus")
    seen = [(each.line, each.workgroup[0], each.wave, each.active.sum()) for each in all_stops(debugger, tour.launch())]
    everyone = [(group, wave, 32) for group in range(2) for wave in range(4)]
    assert sorted(each[1:] for each in seen if each[0] == line("stores")) == everyone
    if level == "-O0":
        assert sorted(each[1:] for each in seen if each[0] == line("inlines")) == everyone
        assert [each[1:] for each in seen if each[0] == line("diverges") + 1] == [(0, 0, 5), (1, 0, 5)]


def test_lanes_have_rejoined_at_the_line_after_a_branch(session, debugger):
    debugger.break_at(at("rejoins"))
    assert [stop.active.sum() for stop in all_stops(debugger, Tour(session).launch())] == [64] * 4


def test_functions_addresses_and_lines_without_code(session, debugger):
    tour = Tour(session)
    for place, comment in (
        ("tour", "first"),
        ("twice", "twice"),
        ("plus", "plus"),
        (f"kernels.hip:{line('rejoins') - 1}", None),
    ):
        point = debugger.break_at(place)
        dispatch, stop = tour.launch(), debugger.wait(PATIENCE)
        assert stop.line == point.line and (comment is None or (stop.function, stop.line) == (place, line(comment)))
        point.remove()
        stop.resume()
        dispatch.wait(PATIENCE)
    debugger.break_at(stop.pc, workgroup=1, wave=0)
    assert [(each.pc, each.workgroup) for each in all_stops(debugger, tour.launch())] == [(stop.pc, (1, 0, 0))]
    assert debugger.break_at("kernels.hip:3").line is None  # in no function


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_the_whole_session_stands_still_and_can_be_read(session, debugger, level):
    gpu, reverse = load(session, "reverse", level=level)
    data, other = gpu.array(np.arange(256, dtype=np.int32)), gpu.array(np.arange(128, dtype=np.int32))
    point = debugger.break_at(at("reads"), workgroup=(1, 0, 0))
    dispatch, stop = reverse.launch(256, 128, [data]), debugger.wait(PATIENCE)
    behind = gpu.queue().dispatch(reverse, 128, 128, [other])
    with pytest.raises(wavepool.Timeout):  # and no Deadlock
        dispatch.wait(1)
    assert data.numpy().tolist() == [*range(127, -1, -1), *range(128, 256)] and (other.numpy() == np.arange(128)).all()
    assert (stop.lds().view(np.int32) == np.arange(128, 256)).all()
    (neighbour,) = (each for each in debugger.waves() if each.workgroup == (1, 0, 0) and each.wave == 1)
    assert debugger.select(neighbour).variable("threadIdx.x").tolist() == list(range(64, 128))
    point.remove()
    stop.resume()
    behind.wait(PATIENCE)
    assert data.numpy()[128] == 255


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_watchpoint_stops_after_a_store_into_its_slice(session, debugger, level):
    tour = Tour(session, level=level)
    point = debugger.watch(tour.out[200:202])
    dispatch, stop = tour.launch(), debugger.wait(PATIENCE)
    assert (stop.reason, stop.line, stop.workgroup, stop.wave, stop.lane) == ("watch", line("stores"), (1, 0, 0), 1, 8)
    assert (tour.out.numpy()[192:] == tour.result[192:]).all()
    stop.resume()
    dispatch.wait(PATIENCE)
    point.remove()
    tour.launch().wait(PATIENCE)


def test_a_watchpoint_sees_atomics(session, debugger):
    gpu, steps = load(session, "steps", level="-O2")
    out = gpu.zeros(64, np.int32)
    debugger.watch(out[3])
    assert [out.numpy()[3] for _ in all_stops(debugger, steps.launch(64, 64, [out, 3]))] == [3, 3 + 7, 3 + 7 + 12]


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_fault_stops_the_wave_as_it_was_and_is_raised_on_resuming(session, debugger, level):
    gpu, chase = load(session, "chase", level=level)
    values, out = gpu.array(np.arange(64, dtype=np.int32)), gpu.zeros(64, np.int32)
    addresses = values.address + 4 * np.arange(64, dtype=np.uint64)
    addresses[60] = 16
    arguments = [gpu.array(addresses), out]
    dispatch, stop = chase.launch(64, 64, arguments), debugger.wait(PATIENCE)
    assert (stop.reason, stop.line, stop.lane) == ("fault", line("faults"), 60) and "null pointer" in stop.message
    registers = [stop.register(f"v{n}") for n in range(8)]
    with pytest.raises(wavepool.InvalidArgument, match="cannot get past"):
        stop.next()
    stop.resume()
    with pytest.raises(wavepool.KernelFault, match="null pointer"):
        dispatch.wait(PATIENCE)

    debugger.break_at(stop.pc)
    chase.launch(64, 64, arguments)
    before = debugger.wait(PATIENCE)
    used = 4 if level == "-O2" else 8  # the others hold whatever an earlier wave left
    assert all((before.register(f"v{n}") == registers[n]).all() for n in range(used))
    if level == "-O0":
        assert before.variable("*p").tolist() == [*range(60), None, 61, 62, 63]
        assert before.next().reason == "fault"


def test_a_finding_stops_the_wave():
    with wavepool.connect(debug=True, check=["race"]) as session:
        gpu, races = load(session, "races")
        dispatch = races.launch(128, 128, [gpu.zeros(128, np.int32)])
        stop = session.debugger.wait(PATIENCE)
        assert (stop.reason, stop.wave) == ("hazard", 1) and (stop.variable("i") == np.arange(64, 128)).all()
        stop.resume()
        with pytest.raises(wavepool.Hazard) as caught:
            dispatch.wait(PATIENCE)
        assert (caught.value.kind, caught.value.pc, caught.value.line) == ("race", stop.pc, stop.line)


def test_hot_code_stays_translated_on_the_way_to_a_breakpoint(session, debugger):
    gpu, heavy = load(session, "heavy", level="-O2")
    data = gpu.zeros(64 * 256, np.float32)

    def translated():
        dispatch = heavy.launch(len(data), 256, [data, 1001])
        stops = [(each.workgroup, each.wave) for each in all_stops(debugger, dispatch)]
        assert stops == [((63, 0, 0), 3)]
        return dispatch.stats.regions > 0.9 * sum(dispatch.stats)

    debugger.break_at(at("finishes"), workgroup=(63, 0, 0), wave=3)
    eventually(translated, PATIENCE)
    point = debugger.break_at(at("iterates"), workgroup=(62, 0, 0), wave=0)  # inside what has been translated
    heavy.launch(len(data), 256, [data, 100_001])
    stop = debugger.wait(PATIENCE)
    assert (stop.line, stop.workgroup) == (point.line, (62, 0, 0))
    assert (data.numpy()[-1:] == 1998).all()  # x = x / 2 + k settles at 2k - 2


MIRRORING = """#include <hip/hip_runtime.h>
extern "C" __global__ void mirroring(int *x) {
  __shared__ int tile[256];
  tile[threadIdx.x] = x[blockIdx.x * 256 + threadIdx.x];
  __syncthreads();
  x[blockIdx.x * 256 + threadIdx.x] = tile[255 - threadIdx.x];
}"""


@pytest.mark.parametrize("line", [4, 6])
def test_the_region_at_a_kernels_start_spares_the_workgroup_with_a_breakpoint(session, debugger, line):
    gpu, values = session.agent("gfx942"), np.arange(2048 * 256, dtype=np.int32).reshape(-1, 256)
    kernel = gpu.load(wavepool.compile(source=MIRRORING, target="gfx942", flags=["-g"])).kernel("mirroring")

    def in_regions():
        x = gpu.array(values)
        dispatch = kernel.launch(values.size, 256, [x])
        assert [(each.workgroup, each.wave) for each in all_stops(debugger, dispatch)] == [((2000, 0, 0), 2)]
        assert (x.numpy() == values[:, ::-1]).all()
        return dispatch.stats.regions > 0.4 * sum(dispatch.stats)

    debugger.break_at(f"source.hip:{line}", workgroup=2000, wave=2)
    eventually(in_regions, PATIENCE)


MARKING = """#include <hip/hip_runtime.h>
extern "C" __global__ void marking(float *x, int rounds) {
  for (int k = 0; k < rounds; k++) {
    asm volatile("v_mov_b32 v40, %0" ::"s"(k) : "v40", "memory");
    x[threadIdx.x] += x[64 + k];
    asm volatile("v_mov_b32 v41, %0" ::"s"(k) : "v41", "memory");
  }
}"""


def test_a_fault_in_a_region_shows_even_the_registers_that_nothing_reads(session, debugger):
    gpu = session.agent("gfx942")
    marking, x = gpu.load(wavepool.compile(source=MARKING, target="gfx942")).kernel("marking"), gpu.zeros(5064, "f4")

    def in_regions():
        dispatch = marking.launch(64, 64, [x, 5000])
        dispatch.wait(PATIENCE)
        return dispatch.stats.regions > 0.9 * sum(dispatch.stats)

    eventually(in_regions, PATIENCE)
    marking.launch(64, 64, [x, 6000])
    stop = debugger.wait(PATIENCE)
    assert (stop.reason, set(stop.register("v40")), set(stop.register("v41"))) == ("fault", {5000}, {4999})


def test_an_endless_kernel_can_be_interrupted_and_a_stopped_one_cancelled(session, debugger):
    gpu, talk = load(session, "talk")
    dispatch = talk.launch(1, 1, [gpu.zeros(2, np.int32)])
    with pytest.raises(wavepool.Deadlock):
        dispatch.wait(PATIENCE)
    debugger.interrupt()
    stop = debugger.wait(PATIENCE)
    assert (stop.reason, stop.function) == ("interrupt", "talk")
    dispatch.cancel()
    Tour(session).launch().wait(PATIENCE)
    with pytest.raises(wavepool.InvalidArgument, match="this stop is over"):
        stop.next()


def test_over_tcp_a_session_debugs_only_itself():
    with Server() as server, server.connect(debug=True) as session, server.connect() as other:
        session.debugger.break_at("twice")
        Tour(session).launch()
        assert session.debugger.wait(PATIENCE).next().line == line("logs")
        tour = Tour(other)
        tour.launch()
        assert (tour.out.numpy() == tour.result).all()
        with pytest.raises(wavepool.InvalidArgument, match="debug=True"):
            other.debugger.break_at("twice")
        with pytest.raises(wavepool.InvalidArgument, match="an array of this session"):
            session.debugger.watch(tour.out)


async def test_asyncio():
    from debugger.subject import build

    async with wavepool.aio.connect(debug=True) as session:
        gpu = session.agent("gfx942")
        steps, out = (await gpu.load(build("gfx942", "-O0"))).kernel("steps"), await gpu.zeros(64, np.int32)
        await session.debugger.break_at(at("accumulates"))
        steps.launch(64, 64, [out, 1])
        stop = await (await session.debugger.wait(PATIENCE)).next()
        assert (await stop.variable("total") == np.arange(64)).all()


@pytest.mark.parametrize(
    ("place", "options", "complaint"),
    [
        ("", {}, "place is"),
        ("a.hip:", {}, "place is"),
        (-1, {}, "an address"),
        ("f", {"workgroup": (1, 2, 3, 4)}, "one to three"),
    ],
)
def test_bad_breakpoints_are_refused(debugger, place, options, complaint):
    with pytest.raises(wavepool.InvalidArgument, match=complaint):
        debugger.break_at(place, **options)
