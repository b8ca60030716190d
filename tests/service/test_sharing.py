"""Memory that a session shares with its client or with another session, on the wire."""

import functools
import os
import re
from pathlib import Path

import numpy as np
import pytest

import wavepool
from service.harness import Server, Stream, eventually, kernel, small_job
from wavepool._wire import heap as heaps
from wavepool._wire.patches import Baseline, Change
from wavepool._wire.waiting import block
from wavepool.v1 import session_pb2 as pb
from wavepool_server.gateway.sharing import MAX_EXPORTS

MIB = 1 << 20
OWN_ADDRESS = 0x7FFF_FFFF_0010  # as on a stack


@pytest.fixture(scope="module")
def local(token_file, tmp_path_factory):
    path = tmp_path_factory.mktemp("local") / "socket"
    with Server("--tokens", token_file, f"--listen=unix:{path}") as server:
        yield server
    assert not Path(f"{path}.heap").exists()


@functools.cache
def answering():
    return wavepool.compile(Path(__file__).with_name("sharing.hip"), target="gfx942")


def ask(session, **command):
    return block(session.context.connection.call(pb.Command(**command)).get())


def share(session, array, **fields):
    offset = ask(session, share=pb.Share(address=array.address, **fields)).address
    return session.context.connection.heap.bytes[offset : offset + array.nbytes].view(array.dtype)


def export(session, array):
    return ask(session, export=pb.Export(address=array.address)).data


def attach(session, handle):
    return ask(session, attach=pb.Attach(handle=handle)).attached.address


def affine(session, address, count):
    kernel(session, "affine").launch(count + -count % 64, 64, [address, 2, 1, count]).wait()


def test_client_and_kernels_use_the_same_pages(local, new_token):
    with local.connect(new_token()) as session:
        array = session.agent("gfx942").array(np.arange(5000, dtype=np.int32))
        values = share(session, array, keep_contents=True)
        values += 10
        affine(session, array.address, 5000)
        np.testing.assert_array_equal(values, 2 * np.arange(10, 5010) + 1)
        array.free()
        assert not share(session, session.agent("gfx942").zeros(5000, np.int32)).any()


def test_a_parked_wave_sees_a_plain_store_and_is_stuck_until_then(local, new_token):
    with local.connect(new_token(), deadlock_after=0.3) as session:
        gpu = session.agent("gfx942")
        words = share(session, array := gpu.zeros(2, np.int32))
        dispatch = gpu.load(answering()).kernel("answer").launch(1, 1, [array])
        with pytest.raises(wavepool.Deadlock, match="answer"):
            dispatch.wait(timeout=60)
        words[0] = 41
        eventually(lambda: words[1] == 42)


@pytest.mark.parametrize("tracked", [False, True])
def test_host_visible_memory_counts_once(local, new_token, tracked):
    with local.connect(new_token(session_memory=64 * MIB)) as session:
        for _ in range(6):  # more than the heap could hold, were nothing given back
            array = session.allocate(48 * MIB)
            ask(session, share=pb.Share(address=array.address, tracked=tracked))
            with pytest.raises(wavepool.QuotaExceeded):
                session.allocate(17 * MIB)
            array.free()


@pytest.mark.parametrize("density", [0.0001, 0.3, 1.0])
def test_each_side_of_tracked_memory_gets_exactly_the_others_changes(shared, new_token, density):
    size, random = 1_500_003, np.random.default_rng(1)
    values = random.integers(1, 256, size, np.uint8) * (random.random(size) < density)
    by_host = random.random(size) < 0.5
    host, received, patches = values * by_host, np.zeros(size, np.uint8), []
    with shared.connect(new_token()) as session:
        session.context.connection.listen("changed", patches.append)
        array = session.allocate(size)
        ask(session, share=pb.Share(address=array.address, tracked=True))
        array.write(values * ~by_host)
        for offset, data, mask in Baseline(size).take_changes(host.ctypes.data, 0, size):
            ask(session, patch=pb.Patch(address=array.address + offset, data=data, mask=mask))
        np.testing.assert_array_equal(array.numpy(), values)
    for patch in patches:
        change = Change(patch.address - array.address, patch.data, patch.mask)
        change.store(received[change.span])
    np.testing.assert_array_equal(received, values * ~by_host)
    assert not patches[-1].more


def test_no_kernel_runs_between_patches_that_belong_together(shared, new_token):
    with shared.connect(new_token()) as session:
        gpu = session.agent("gfx942")
        array = gpu.zeros(2, np.int32)
        ask(session, share=pb.Share(address=array.address, tracked=True))
        dispatch = gpu.load(answering()).kernel("answer").launch(1, 1, [array])
        ask(session, patch=pb.Patch(address=array.address, data=b"\1", more=True))
        with pytest.raises(wavepool.Timeout):
            dispatch.wait(timeout=0.2)
        ask(session, patch=pb.Patch(address=array.address + 1, data=b"\1"))
        assert array.numpy().tolist() == [257, 258]


def test_a_mapping_reaches_its_own_bytes_only(shared, new_token):
    with shared.connect(new_token()) as session:
        array = session.agent("gfx942").zeros(100, np.int32)
        mapping = pb.Mapping(address=OWN_ADDRESS, offset=40, size=80, label="the window")
        ask(session, map=pb.Map(address=array.address, mappings=[mapping]))
        affine(session, OWN_ADDRESS, 20)
        assert array.numpy().tolist() == [0] * 10 + [1] * 20 + [0] * 70
        for address, count in ((OWN_ADDRESS - 4, 1), (OWN_ADDRESS, 21)):
            with pytest.raises(wavepool.KernelFault, match="the window"):
                affine(session, address, count)
        array.free()
        with pytest.raises(wavepool.KernelFault, match="freed"):
            affine(session, OWN_ADDRESS, 1)


def test_bad_requests_are_refused(local, shared, new_token):
    token = new_token()
    with local.connect(token) as session, shared.connect(token) as remote:
        plain, visible, far = session.allocate(64), session.allocate(40 * MIB), remote.allocate(64)
        ask(session, share=pb.Share(address=visible.address, tracked=True))

        def mapping(**fields):
            return {"map": pb.Map(address=plain.address, mappings=[pb.Mapping(**fields)])}

        for command, reason in [
            ({"share": pb.Share(address=visible.address)}, "shared already"),
            ({"share": pb.Share(address=plain.address + 1)}, "cannot share"),
            ({"export": pb.Export(address=visible.address)}, "host-visible"),
            ({"attach": pb.Attach(handle=b"short")}, "32 bytes"),
            ({"stage": pb.Stage(address=plain.address, size=8, offset=16 * MIB - 4)}, "staging area"),
            ({"stage": pb.Stage(address=plain.address, size=65)}, "past the end"),
            ({"fill": pb.Fill(address=visible.address, size=40 * MIB, pattern=b"x")}, "at most"),
            (mapping(address=OWN_ADDRESS, offset=60, size=8), "past the end"),
            (mapping(address=visible.address, size=8), "reserved"),
            (mapping(address=(1 << 64) - 4, size=8), "reserved"),
        ]:
            with pytest.raises(wavepool.InvalidArgument, match=reason):
                ask(session, **command)
        with pytest.raises(wavepool.InvalidArgument, match="no heap"):
            ask(remote, share=pb.Share(address=far.address))
        small_job(session)


def test_a_heap_goes_once_to_whoever_has_its_handle_and_keeps_its_size(local, new_token):
    with Stream(local.url, new_token()) as stream:
        offer = stream.open().heap
        assert heaps.fetch(local.url, pb.Heap(handle=os.urandom(32), size=offer.size)) is None
        heap = heaps.fetch(local.url, offer)
        assert heaps.fetch(local.url, offer) is None
        for size in (0, 2 * offer.size):
            with pytest.raises(PermissionError):
                os.ftruncate(heap.file.descriptor, size)


def test_a_handle_serves_its_token_alone_and_only_while_the_memory_is_held(local, new_token):
    token = new_token()
    with local.connect(token) as importer, local.connect(new_token("other")) as stranger:
        with local.connect(token) as exporter:
            array = exporter.agent("gfx942").array(np.arange(100, dtype=np.int32))
            handle = export(exporter, array)
            address = attach(importer, handle)
            affine(importer, address, 100)
            np.testing.assert_array_equal(array.numpy(), 2 * np.arange(100) + 1)
            refusals = set()
            for session, attempt in ((stranger, handle), (importer, bytes([handle[0] ^ 1]) + handle[1:])):
                with pytest.raises(wavepool.InvalidArgument) as refusal:
                    attach(session, attempt)
                refusals.add(str(refusal.value))
            assert len(refusals) == 1
        importer.read_into(address + 8, word := np.zeros(1, np.int32))
        assert word == 5
        ask(importer, free=pb.Free(address=address))
        with pytest.raises(wavepool.InvalidArgument, match="names no memory"):
            attach(importer, handle)


def test_handles_are_random_and_limited(local, new_token):
    with local.connect(new_token(), seed=1) as session:
        arrays = [session.allocate(8) for _ in range(MAX_EXPORTS + 1)]
        handles = [export(session, array) for array in arrays[1:]]
        ones = np.unpackbits(np.frombuffer(b"".join(handles), np.uint8)).reshape(MAX_EXPORTS, 256).mean(axis=0)
        assert 0.25 < ones.min() <= ones.max() < 0.75  # eight standard deviations
        with pytest.raises(wavepool.QuotaExceeded, match=f"limit of {MAX_EXPORTS}"):
            export(session, arrays[0])
        arrays.pop().free()
        export(session, arrays[0])


def test_an_importers_worker_maps_that_allocation_and_nothing_else(local, new_token):
    token = new_token(session_memory=64 * MIB)
    eventually(lambda: not local.pids("wp-worker"))
    with local.connect(token) as importer:
        (worker,) = local.pids("wp-worker")
        with local.connect(token) as exporter:
            wanted, unwanted = exporter.allocate(40 * MIB), exporter.allocate(MIB)
            export(exporter, unwanted)
            attach(importer, export(exporter, wanted))
            with pytest.raises(wavepool.QuotaExceeded):
                attach(importer, export(exporter, wanted))
            small_job(importer)
            maps = Path(f"/proc/{worker}/maps").read_text()
            shared = re.findall(r"(\w+)-(\w+) rw-s .*wavepool-(\w+)", maps)
            assert sorted(name for _, _, name in shared) == ["export", "heap", "ledger"]
            sizes = {name: (int(end, 16) - int(start, 16)) // MIB for start, end, name in shared}
            assert sizes["export"] == 40
            assert sizes["heap"] <= 2 * 64 + 17
            assert not any(re.search("heap|export", os.readlink(each)) for each in Path(f"/proc/{worker}/fd").iterdir())


def test_large_transfers_survive_an_error_in_one(local, new_token):
    values = np.random.default_rng(2).integers(0, 256, 21 * MIB + 3, np.uint8)
    with local.connect(new_token()) as session:
        assert session.context.connection.heap
        array = session.agent("gfx942").array(values[::-1])
        with pytest.raises(wavepool.InvalidArgument, match="past the end"):
            session.read_into(array.address + 20 * MIB, np.empty_like(values))
        np.testing.assert_array_equal(array.numpy(), values[::-1])
        assert not session.context.connection.heap.staging_lock.locked()
