"""Whatever dies, there is no hang, no wrong answer and no orphan."""

import os
import signal
import time

import grpc
import pytest

import wavepool
from service.harness import Server, Stream, alive, descendants, eventually, small_job, start_client, start_endless
from wavepool.v1 import session_pb2 as pb


@pytest.fixture
def quiet(shared):
    eventually(lambda: not shared.pids("wp-worker"))
    return shared


@pytest.mark.parametrize(
    ("blow", "reasons"), [(signal.SIGKILL, ("disconnected", "closed")), (signal.SIGSTOP, ("silent",))]
)
def test_a_killed_or_frozen_client_is_cleaned_up(quiet, new_token, kernels_file, blow, reasons):
    client, session_id = start_client(quiet.url, kernels_file, new_token())
    with client:
        try:
            (worker,) = quiet.pids("wp-worker")
            client.send_signal(blow)
            assert quiet.ending(session_id) in reasons
            eventually(lambda: not alive(worker))
        finally:
            client.kill()


def test_a_deaf_client_is_cleaned_up_and_costs_no_memory(quiet, new_token):
    token = new_token(token_sessions="1")
    with Stream(quiet.url, token) as stream:
        session_id = stream.open().session_id
        address = stream.ask(allocate=pb.Allocate(size=1 << 20)).address
        before = peak = quiet.footprint()[0]
        stream.send(*(pb.Command(id=2, read=pb.Read(address=address, size=1 << 20)) for _ in range(2000)))
        deadline = time.monotonic() + 60
        while not quiet.events("session ended", session=session_id) and time.monotonic() < deadline:
            stream.send_bytes(b"")
            peak = max(peak, quiet.footprint()[0])
            time.sleep(0.2)
        assert quiet.ending(session_id) == "deaf"
        assert peak - before < 200 << 20  # of the 2,000 MiB that it asked for
        eventually(lambda: not quiet.pids("wp-worker"))
        with pytest.raises(wavepool.QuotaExceeded):
            quiet.connect(token)
        with pytest.raises(grpc.RpcError, match="read nothing for 4 s"):
            list(stream.events())
    quiet.connect(token).close()


def test_a_killed_worker_costs_only_its_session_whose_client_is_told(quiet, new_token):
    token = new_token()
    with quiet.connect(token) as victim:
        (worker,) = quiet.pids("wp-worker")
        running = start_endless(victim)
        with quiet.connect(token) as bystander:
            os.kill(worker, signal.SIGKILL)
            with pytest.raises(wavepool.ConnectionLost, match=f"worker process of session {victim.id} .*SIGKILL"):
                running.wait(timeout=30)
            small_job(bystander)
    assert quiet.ending(victim.id) == "crashed"


def test_killing_a_translator_the_fork_server_and_then_the_gateway(tmp_path):
    with Server("--cache", tmp_path, "--translators=1") as server, server.connect() as session:
        start_endless(session).cancel()
        for translator in server.pids("wp-translator"):
            os.kill(translator, signal.SIGKILL)
        small_job(session, target="gfx1100")
        assert server.metric("wavepool_translator_deaths_total") >= 1

        (fork_server,) = server.pids("wp-forkserver")
        os.kill(fork_server, signal.SIGKILL)
        eventually(lambda: server.events("the fork server died"))
        small_job(session)
        with server.connect() as later:
            running = [start_endless(each) for each in (session, later)]
            family = descendants(server.process.pid)
            server.process.kill()
            for dispatch in running:
                with pytest.raises(wavepool.ConnectionLost):
                    dispatch.wait(timeout=30)
            eventually(lambda: not any(map(alive, family)))


def test_a_client_of_another_protocol_version_is_told(shared, new_token):
    with Stream(shared.url, new_token()) as stream:
        assert "version 99" in stream.ask(open=pb.Open(protocol_version=99)).error.message


def test_an_oversized_message_is_refused(shared, new_token):
    with Stream(shared.url, new_token()) as stream:
        stream.open()
        stream.send_bytes(bytes(5 << 20))
        with pytest.raises(grpc.RpcError) as refusal:
            list(stream.events())
        assert refusal.value.code() == grpc.StatusCode.RESOURCE_EXHAUSTED


def test_the_reason_for_an_end_arrives_even_while_the_client_is_still_sending(shared, new_token):
    with Stream(shared.url, new_token()) as stream:
        stream.open()
        stream.send(pb.Command(free=pb.Free(address=8)))
        for _ in range(8):
            stream.send(pb.Command(write=pb.Write(data=bytes(1 << 20))))
        assert "cannot free" in list(stream.events())[-1].closed.message
