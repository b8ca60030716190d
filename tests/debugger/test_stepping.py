"""Forwards and backwards."""

import io

import numpy as np
import pytest

import wavepool
from debugger.subject import PATIENCE, Tour, at, line, load


def start(session, place, launch, **where):
    point = session.debugger.break_at(place, **where)
    dispatch, stop = launch(), session.debugger.wait(PATIENCE)
    point.remove()
    return dispatch, stop


def walk(stop, move):
    visited = [stop]
    while not visited[-1].ending:
        visited.append(move(visited[-1]))
    return visited


@pytest.mark.parametrize("target", ["gfx942", "gfx1030"])
def test_next_follows_the_lanes_that_are_active(session, target):
    tour = Tour(session, target)
    every = list(range(line("first"), line("stores") + 1))
    inside = [line("diverges"), line("diverges") + 1]
    for wave, lines in ((0, every), (1, [n for n in every if n not in inside])):
        dispatch, stop = start(session, "tour", tour.launch, wave=wave)
        visited = walk(stop, wavepool.Stop.next)
        closing = (line("rejoins") - 1, line("stores") + 1)
        assert list(dict.fromkeys(each.line for each in visited if each.line not in closing)) == [
            n for n in lines if n not in closing
        ]
        assert all(each.active.sum() == 5 for each in visited if each.line in inside)
        with pytest.raises(wavepool.InvalidArgument, match="last instruction"):
            visited[-1].next()
        visited[-1].resume()
        dispatch.wait(PATIENCE)
        assert (tour.out.numpy() == tour.result).all()


def test_step_enters_inlined_and_called_functions_and_finish_leaves_them(session):
    tour = Tour(session)
    _, stop = start(session, at("inlines"), tour.launch)
    with pytest.raises(wavepool.InvalidArgument, match="no caller"):
        stop.finish()
    stop = stop.step()
    assert [(each.function, each.line, each.inlined) for each in stop.backtrace()] == [
        ("plus", line("plus"), True),
        ("tour", line("inlines"), False),
    ]
    assert (stop.variable("a") == stop.variable("i", frame=1)).all()
    stop = stop.finish()
    assert (stop.function, stop.line) == ("tour", line("inlines"))
    stop = stop.next().step()
    assert (stop.function, stop.line, stop.reason) == ("twice", line("twice"), "step")
    assert (stop.variable("total", frame=1) == tour.inlined[:64]).all()
    stop = stop.finish()
    assert (stop.function, stop.line) == ("tour", line("calls")) and (
        tour.log.numpy()[:64] == 2 * tour.inlined[:64]
    ).all()


def test_next_stops_at_a_breakpoint_in_the_function_that_it_steps_over(session):
    _, stop = start(session, at("calls"), Tour(session).launch)
    session.debugger.break_at(at("logs"))
    stop = stop.next()
    assert (stop.reason, stop.line) == ("breakpoint", line("logs"))


def test_recursion_has_a_frame_for_each_call(session):
    gpu, recurse = load(session, "recurse", "gfx90a")
    out = gpu.zeros(1, np.int32)
    session.debugger.break_at("factorial")
    recurse.launch(1, 1, [out, 4])
    for _ in range(3):
        session.debugger.wait(PATIENCE).resume()
    stop = session.debugger.wait(PATIENCE)
    assert [each.function for each in stop.backtrace()] == ["factorial"] * 4 + ["recurse"]
    assert [stop.variable("n", frame=frame)[0] for frame in range(5)] == [1, 2, 3, 4, 4]
    assert len(stop.finish().finish().backtrace()) == 3


def test_one_instruction_at_a_time(session):
    _, stop = start(session, "tour", Tour(session, level="-O2").launch)
    for _ in range(10):
        before, stop = stop.pc, stop.step_instruction()
        assert stop.pc - before in (4, 8) and stop.register("pc")[0] == stop.pc


@pytest.mark.share(0.5)
@pytest.mark.parametrize("check", [[], ["race", "waitcnt", "uninit"]])
@pytest.mark.parametrize(("target", "level"), [("gfx942", "-O0"), ("gfx1100", "-O2")])
def test_back_undoes_registers_lds_scratch_and_memory(target, level, check):
    def state(stop):
        registers = [stop.register(name).tolist() for name in ("exec", "vcc", "s[0:15]", "v[0:3]")]
        variables = {name: value.tolist() for name, value in stop.locals().items()}
        return stop.pc, stop.line, registers, variables, stop.lds().tolist(), out.numpy().tolist()

    with wavepool.connect(debug=True, check=check) as session:
        gpu, steps = load(session, "steps", target, level)
        out = gpu.zeros(32, np.int32)
        dispatch, stop = start(session, "steps", lambda: steps.launch(32, 32, [out, 3]))
        states = []
        while not stop.ending and len(states) < 12:
            states.append(state(stop))
            stop = stop.next()
        assert any(out.numpy())
        for expected in reversed(states):
            stop = stop.back()
            assert state(stop) == expected
        with pytest.raises(wavepool.InvalidArgument, match="no further than the stop at which stepping began"):
            stop.back()
        stop.next().resume()
        dispatch.wait(PATIENCE)
        assert (out.numpy() == 6 * np.arange(32) + 4).all()


def test_back_refuses_to_undo_what_has_changed_since(session):
    tour = Tour(session)
    _, stop = start(session, at("calls"), tour.launch)
    stop = stop.next()
    tour.log.fill(-1)
    with pytest.raises(wavepool.InvalidArgument, match="has since changed"):
        stop.back()
    assert (tour.log.numpy() == -1).all() and stop.variable("i")[1] == 1


def test_back_from_a_fault(session):
    gpu, chase = load(session, "chase")
    pointers, out = gpu.zeros(1, np.uint64), gpu.array(np.array([5], np.int32))
    dispatch, stop = start(session, "chase", lambda: chase.launch(1, 1, [pointers, out]))
    stop = stop.next().next()
    assert stop.reason == "fault"
    stop = stop.back().back()
    pointers.fill(out.address)
    stop.resume()
    dispatch.wait(PATIENCE)


@pytest.mark.share(0.5)
@pytest.mark.parametrize("target", ["gfx942", "gfx1201"])
@pytest.mark.parametrize("wave", [0, 1])
def test_only_its_own_workgroup_runs_to_meet_it_at_a_barrier(session, target, wave):
    gpu, reverse = load(session, "reverse", target)
    data = gpu.array(np.arange(256, dtype=np.int32))
    dispatch, stop = start(session, at("fills"), lambda: reverse.launch(256, 128, [data]), wave=wave)
    stop = stop.next().next()
    assert (stop.line, stop.wave) == (line("reads"), wave) and (data.numpy() == np.arange(256)).all()
    stop = stop.next()
    assert (stop.variable("other") == 127 - stop.variable("threadIdx.x")).all()
    with pytest.raises(wavepool.InvalidArgument, match="the last barrier"):
        stop.back().back()
    stop.resume()
    dispatch.wait(PATIENCE)
    assert (data.numpy().reshape(2, 128) == np.arange(256).reshape(2, 128)[:, ::-1]).all()


def test_stepping_over_printf_and_a_wait_for_another_workgroup():
    with wavepool.connect(debug=True, stdout=(printed := io.StringIO())) as session:
        gpu, talk = load(session, "talk")
        flag = gpu.zeros(2, np.int32)
        _, stop = start(session, at("prints"), lambda: talk.launch(4, 2, [flag]))
        stop = stop.next()
        assert (stop.line, printed.getvalue(), flag.numpy()[0]) == (line("spins"), "lane 0\nlane 1\n", 0)
        with pytest.raises(wavepool.InvalidArgument, match="call of the host"):
            stop.back()
        assert stop.next().line == line("goes on")
