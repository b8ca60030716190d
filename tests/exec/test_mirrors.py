"""Mirrored memory on the wire."""

import numpy as np
import pytest

import wavepool
from wavepool._wire.patches import Baseline, Change
from wavepool._wire.waiting import block
from wavepool.v1 import session_pb2 as pb


def ask(session, **command):
    return block(session.context.connection.call(pb.Command(**command)).get())


@pytest.mark.parametrize("density", [0.0001, 0.3, 1.0])
def test_each_side_gets_exactly_the_others_changes(server, density):
    size, random = 2_500_003, np.random.default_rng(1)
    changed, by_host = random.random(size) < density, random.random(size) < 0.5
    values = random.integers(1, 256, size, np.uint8) * changed
    host, baseline = values * by_host, Baseline(size)
    with server.connect() as session:
        array = session.allocate(size)
        ask(session, mirror=pb.Mirror(address=array.address))
        array.write(values * ~by_host)
        for offset, data, mask in baseline.take_changes(host.ctypes.data, 0, size):
            ask(session, patch=pb.Patch(address=array.address + offset, data=data, mask=mask))
        received, collected = np.zeros(size, np.uint8), pb.Collected(next=1)
        while collected.next:
            collected = ask(session, collect=pb.Collect(start=collected.next)).collected
            for patch in collected.patches:
                offset = patch.address - array.address
                Change(offset, patch.data, patch.mask).store(received[offset : offset + len(patch.data)])
        np.testing.assert_array_equal(array.numpy(), values)
        np.testing.assert_array_equal(received, values * ~by_host)
        assert not ask(session, collect=pb.Collect()).collected.patches


def test_bad_patches_are_refused(server):
    with server.connect() as session:
        array = session.allocate(16)
        with pytest.raises(wavepool.InvalidArgument, match="not in mirrored memory"):
            ask(session, patch=pb.Patch(address=array.address, data=b"x"))
        ask(session, mirror=pb.Mirror(address=array.address))
        with pytest.raises(wavepool.InvalidArgument, match="past the end"):
            ask(session, patch=pb.Patch(address=array.address, data=bytes(17)))
        with pytest.raises(wavepool.InvalidArgument, match="mask of 2 bytes"):
            ask(session, patch=pb.Patch(address=array.address, data=b"x", mask=b"\1\1"))
        with pytest.raises(wavepool.InvalidArgument, match="cannot mirror"):
            ask(session, mirror=pb.Mirror(address=array.address + 1))
