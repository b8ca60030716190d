import json
import re

import numpy as np
import pytest

import wavepool


def test_the_trace_has_every_kind_of_span(load, tmp_path):
    file = tmp_path / "My Trace.json"
    with wavepool.connect(trace=file) as session:
        gpu = session.agent()
        k, queue, gate = load(gpu), gpu.queue(), session.signal(1)
        queue.dispatch(k.wait_for_zero, 1, 1, [gate])
        queue.dispatch(k.say, 1, 1, [1], barrier=False, release="agent").wait()
        gate.store(0)
        queue.barrier_and([gate]).wait()
        gpu.array(np.ones(100, np.uint8)).numpy()
    events = json.loads(file.read_text())["traceEvents"]
    spans = {event["name"]: event for event in events if event["ph"] == "X"}
    tracks = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert {span["cat"] for span in spans.values()} == {"dispatch", "barrier", "transfer", "host call"}
    outer, inner = spans["wait_for_zero"], spans["say"]
    assert outer["ts"] <= inner["ts"] and inner["ts"] + inner["dur"] <= outer["ts"] + outer["dur"]
    assert outer["tid"] != inner["tid"] and tracks[outer["tid"]] == tracks[inner["tid"]] == str(queue)
    assert inner["args"]["release"] == "agent" and spans["download"]["args"]["bytes"] == 100


def test_the_profile_counts_instructions_and_lanes(load, line_of, capsys):
    with wavepool.connect(profile=True) as session:
        gpu = session.agent("gfx942")
        copy, x = load(gpu).copy, gpu.zeros(48, np.int32)
        for _ in range(2):
            copy.launch(48, 16, [x, x]).wait()  # three waves, each a quarter full
        (profile,) = session.profile()
    stores = next(row for row in profile.instructions if row.name == "global_store_dword")
    assert (profile.kernel, profile.dispatches, stores.executions, stores.lane_utilisation) == ("copy", 2, 6, 0.25)
    assert line_of("copies") in [row.line for row in profile.places]
    report = capsys.readouterr().err
    assert "lane utilisation 25.0%" in report and "to[id()] = from[id()];" in report


def test_a_long_run_shows_progress_and_clears_it(load, capsys):
    with wavepool.connect(progress=True) as session, pytest.raises(wavepool.Timeout):
        gpu = session.agent()
        flag = gpu.zeros(1, np.int32)
        load(gpu).wait_for_flag.launch(3, 1, [flag, flag]).wait(timeout=1.6)
    assert re.fullmatch(
        r"(\r\[ +\] +0% 0 of 3 workgroups, \d+ s: wait_for_flag\x1b\[K)+\r\x1b\[K", capsys.readouterr().err
    )


def test_a_long_transfer_shows_progress(capsys):
    with wavepool.connect(progress=True) as session:
        session.context.connection.progress.delay = 0  # so that any transfer counts as long
        session.agent().zeros(8 << 20, np.uint8).numpy()
    shown = capsys.readouterr().err
    assert re.search(r"\[#{10} {10}\] +50% 4 of 8 MiB, \d+ s: download", shown) and shown.endswith("\r\x1b[K")
