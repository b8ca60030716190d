"""Health, reflection, metrics, logs, status and draining."""

import json
import os
import signal
import subprocess
import sys

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

import wavepool
from service.harness import Server, Stream, alive, cli, descendants, eventually, kernel, small_job, start_endless
from wavepool_server.gateway import tokens


def is_serving(url):
    with grpc.insecure_channel(url) as channel:
        answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(), timeout=20)
    return answer.status == answer.SERVING


def test_health_and_reflection_need_no_token(shared):
    assert is_serving(shared.url)
    assert shared.get("/livez")[0] == shared.get("/readyz")[0] == 200
    with grpc.insecure_channel(shared.url) as channel:
        database = ProtoReflectionDescriptorDatabase(channel)
        services = database.get_services()
        assert "wavepool.v1.SessionService" in services
        for name in services:
            assert name.rpartition(".")[2] in [each.name for each in database.FindFileContainingSymbol(name).service]


def test_metrics_and_logs_follow_a_session(shared, token_file):
    name = 'odd"} 1 \\n'
    with shared.connect(tokens.add(token_file, name)) as session:
        small_job(session)
        with pytest.raises(wavepool.KernelFault):
            kernel(session, "copy_word").launch(1, 1, [None, None]).wait()
        held = session.allocate(100 << 20)
        assert held.nbytes <= shared.metric("wavepool_device_memory_bytes", token=name) < 2 * held.nbytes
    assert shared.ending(session.id) == "closed"
    assert [record["token"] for record in shared.events(session=session.id)] == [name, name]
    assert shared.metric("wavepool_device_memory_bytes", token=name) == 0
    assert shared.metric("wavepool_sessions_opened_total", token=name) == 1
    assert shared.metric("wavepool_dispatches_total", token=name) == 2
    assert shared.metric("wavepool_faults_total", token=name) == 1
    assert shared.metric("wavepool_cpu_seconds_total", token=name) > 0


def test_status_shows_a_token_only_its_own_sessions_unless_it_is_an_admins(shared, new_token):
    def status(token, *options):
        return cli("status", *options, WAVEPOOL_URL=shared.url, WAVEPOOL_TOKEN=token)

    mine, admin = new_token("[bold]"), new_token("admin", admin=True)
    with shared.connect(mine) as own, shared.connect(new_token("other")) as foreign:
        seen = json.loads(status(mine, "--json").stdout)
        assert [each["id"] for each in seen["sessions"]] == [own.id]
        assert seen["open_sessions"] >= 2
        table = status(admin).stdout
        assert own.id in table and foreign.id in table and "[bold]" in table
    refused = status("wp_wrong")
    assert refused.returncode == 1
    assert "AuthError" in refused.stderr


def test_sigterm_lets_open_sessions_finish_and_turns_new_ones_away():
    with Server() as server:
        with server.connect() as session:
            family = descendants(server.process.pid)
            for pid in (server.process.pid, *family):  # as a service manager does
                os.kill(pid, signal.SIGTERM)
            eventually(lambda: not is_serving(server.url))
            assert (server.get("/livez")[0], server.get("/readyz")[0]) == (200, 503)
            with Stream(server.url) as stream, pytest.raises(grpc.RpcError, match="shutting down") as refusal:
                stream.open()
            assert ("wavepool-retry", "1") in refusal.value.trailing_metadata()
            small_job(session)
        assert server.process.wait(30) == 0
        assert not any(map(alive, family))


def test_a_drain_has_a_time_limit(tmp_path):
    with Server("--drain-timeout=0.2s", f"--listen=unix:{tmp_path}/s") as server, server.connect() as session:
        running = start_endless(session)
        server.process.terminate()
        with pytest.raises(wavepool.ConnectionLost, match=r"^the server shut down"):
            running.wait(timeout=30)
        assert server.process.wait(30) == 0
        assert not (tmp_path / "s").exists()


def test_a_log_that_nobody_reads_stalls_nothing():
    script = "from wavepool_server import logs; logs.configure('info'); [logs.info('x' * 100) for _ in range(12000)]"
    with subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE) as process:
        assert process.wait(60) == 0
