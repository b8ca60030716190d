"""printf and its kin, the ways a dispatch can end, and malloc."""

import io
import threading
import time
from pathlib import Path

import numpy as np
import pytest

import wavepool
from hostcall.rig import BUILDS, Rig

SOURCE = Path(__file__).with_name("output.hip")
DIGITS = "0123456789" * 14


@pytest.fixture
def rig():
    with Rig(SOURCE) as rig:
        yield rig


@pytest.fixture(params=BUILDS)
def each_rig(request):
    with Rig(SOURCE, *BUILDS[request.param]) as rig:
        yield rig


def assert_each_id_printed(rig, count):
    rig.run("ids", grid=count)
    assert sorted(rig.lines()) == sorted(f"work-item {id}" for id in range(count))


def test_every_work_item_prints_a_whole_line(each_rig):
    assert_each_id_printed(each_rig, 300)


def test_far_more_waves_than_ports(rig):
    assert_each_id_printed(rig, 262_144)


def test_divergent_lanes_with_their_own_formats_strings_and_streams(each_rig):
    counts = each_rig.gpu.zeros(130, np.int32)
    each_rig.run("divergent", counts, grid=130)
    lines = {id: f"{id} odd {DIGITS[id:]}" if id % 2 else f"{id} even {DIGITS[id:][:4]}" for id in range(0, 130, 3)}
    lines |= {id: f"{id} {id / 4:g} x" for id in range(1, 130, 3)}
    errors = {line for id, line in lines.items() if id % 6 == 4}
    assert sorted(each_rig.lines()) == sorted(set(lines.values()) - errors)
    assert sorted(each_rig.stderr.getvalue().splitlines()) == sorted(errors)
    assert counts.numpy().tolist() == [len(lines[id]) + 1 if id in lines else 0 for id in range(130)]


def test_arguments_of_every_kind(each_rig):
    each_rig.run("formats", each_rig.gpu.array(np.frombuffer(b"abc", np.uint8)))
    assert each_rig.lines() == [
        "-1 1 -1099511627776 ffffffffffffffff 6 w %",
        "  2.2|1.23e+03|0x1p+0|0.5|007   ",
        "local ld (null) abc wïde 0x10",
        "four",
        "11 4-trunc",
        "puts",
        "cfputs",
    ]
    assert each_rig.stderr.getvalue() == "error\n"


@pytest.mark.parametrize(("format", "cause"), [("%y", "%y"), ("%2000000d", "at most"), ("100%", "does not define")])
def test_a_bad_format_fails_the_dispatch_and_nothing_else(rig, format, cause):
    with pytest.raises(wavepool.KernelFault, match=cause):
        rig.run("print", rig.text(format))
    assert_each_id_printed(rig, 2)


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "shown"), [(Terminal, "é\\x1b[2J\\x0d\\x9b\t\n"), (io.StringIO, "é\x1b[2J\r\x9b\t\n")]
)
def test_control_characters_are_escaped_only_for_a_terminal(stream, shown):
    with Rig(SOURCE, stdout=stream()) as rig:
        for byte in "é\x1b[2J\r\x9b\t\n".encode():  # which splits characters between writes
            rig.run("write_bytes", rig.text(bytes([byte])), 1)
        assert rig.stdout.getvalue() == shown


def test_a_flood_waits_for_a_slow_reader():
    class Gate(io.TextIOBase):
        opened, size = threading.Event(), 0

        def write(self, text):
            self.opened.wait()
            self.size += len(text)

    size, rounds = 1 << 19, 256
    with Rig(SOURCE, stdout=Gate()) as rig:
        progress = rig.session.signal(0)
        # The count of rounds is not readable while the reader is stuck, so the kernel is cancelled to fix it.
        dispatch = rig.start("flood", rig.text(b"x" * size), size, rounds, progress.handle + 8)
        time.sleep(1)
        cancelling = threading.Thread(target=dispatch.cancel)
        cancelling.start()
        time.sleep(0.3)
        Gate.opened.set()
        cancelling.join()
        assert progress.load() < rounds // 2
        rig.stdout.size = 0
        progress.store(0)
        rig.run("flood", rig.text(b"x" * size), size, rounds, progress.handle + 8)
        assert rig.stdout.size == size * rounds


def test_endless_printers_starve_nobody_and_leave_no_port_locked(rig):
    keeper = rig.start("leave", 0)  # keeps the module's ports in use throughout
    for _ in range(2):
        chatter = rig.start("chatter", grid=64 * 200)
        rig.run("print", rig.text("heard\n"))
        chatter.cancel()
        with pytest.raises(wavepool.Cancelled):
            chatter.wait()
        assert "heard" in rig.lines()
    assert_each_id_printed(rig, 300)
    keeper.cancel()


def test_exit_ends_every_wave_of_its_own_dispatch(rig):
    bystander = rig.start("leave", 0)
    rig.run("leave", 0, grid=200)
    with pytest.raises(wavepool.DeviceExit) as ending:
        rig.run("leave", -3, grid=200)
    assert (ending.value.status, rig.lines()) == (-3, ["leaving"] * 2)
    with pytest.raises(wavepool.Timeout):
        bystander.wait(0.01)


def test_abort_is_a_fault_that_names_the_lane(rig):
    with pytest.raises(wavepool.KernelFault, match=r"abort\(\)") as fault:
        rig.run("give_up", grid=100)
    assert fault.value.lane == 5


def test_a_failed_assert_says_what_and_where(rig):
    rig.run("insist", 1000, grid=1000)
    with pytest.raises(wavepool.KernelFault, match=r"output\.hip:\d+: Assertion `ID < limit' failed") as fault:
        rig.run("insist", 999, grid=1000)
    assert (fault.value.workgroup, fault.value.lane) == ((3, 0, 0), 999 % 64)
    assert rig.stderr.getvalue().count("Assertion") == 1


def test_each_lane_gets_its_own_memory(each_rig):
    sums = each_rig.gpu.zeros(600, np.uint32)
    each_rig.run("use_heap", sums, grid=600)
    assert sums.numpy().tolist() == list(range(1, 601))


def test_misusing_the_heap_is_a_fault(rig):
    result = rig.gpu.zeros(1, np.uint64)
    rig.run("allocate", 1 << 60, result)
    assert result.numpy()[0] == 0
    rig.run("allocate", 10, result)
    block = result.numpy()[0]
    rig.run("poke", block, 9)
    with pytest.raises(wavepool.KernelFault, match="past the end"):
        rig.run("poke", block, 10)
    rig.run("release", block)
    with pytest.raises(wavepool.KernelFault, match="freed"):
        rig.run("poke", block, 0)
    for address in (block, result):
        with pytest.raises(wavepool.KernelFault, match="malloc did not return"):
            rig.run("release", address)
