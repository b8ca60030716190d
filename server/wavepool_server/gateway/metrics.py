"""Prometheus metrics, and probes for orchestrators that cannot ask over gRPC with TLS.

Invariant: the HTTP threads only read the gateway's state, and copy each collection in one step before walking it.
"""

import contextlib
import socket
import socketserver
import threading
import time
from collections.abc import Iterable, Iterator, Mapping
from wsgiref.simple_server import WSGIRequestHandler, WSGIServer
from wsgiref.types import StartResponse, WSGIEnvironment

from prometheus_client import CollectorRegistry, Metric, ProcessCollector, make_wsgi_app
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from wavepool_server.gateway.service import Gateway
from wavepool_server.settings import SettingsError, host_and_port

_STALLED_SECONDS = 30
_TOTALS = {
    "sessions": ("sessions_opened", "Sessions that were given a place."),
    "cpu_seconds": ("cpu_seconds", "CPU time of workers, and of translators on their behalf."),
    "dispatches": ("dispatches", "Kernel dispatches."),
    "faults": ("faults", "Queues stopped by an error."),
}
_HELD = {
    "memory": ("device_memory_bytes", "Device memory held."),
    "queues": ("queues", "Queues held."),
    "signals": ("signals", "Signals held."),
}


def _family(
    kind: type[CounterMetricFamily | GaugeMetricFamily],
    name: str,
    summary: str,
    label: str,
    values: Mapping[str, float],
) -> Metric:
    family = kind(f"wavepool_{name}", summary, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


class _Collector(Collector):
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    def collect(self) -> Iterator[Metric]:
        gateway, counter, gauge = self._gateway, CounterMetricFamily, GaugeMetricFamily
        admission, pool = gateway.admission, gateway.translators
        tenants, sessions = dict(admission.tenants), list(gateway.sessions.values())
        yield gauge("wavepool_sessions", "Open sessions.", admission.holding)
        yield gauge("wavepool_sessions_waiting", "Clients waiting for a place.", admission.waiting)
        yield gauge("wavepool_sessions_limit", "The most sessions open at once.", gateway.settings.max_sessions)
        yield gauge("wavepool_draining", "1 after SIGTERM.", gateway.draining)
        yield _family(counter, "sessions_ended", "Sessions ended or refused.", "reason", dict(gateway.endings))
        yield counter("wavepool_auth_failures", "Calls refused for their token.", gateway.auth_failures)
        yield _family(counter, "translations", "Requests for translated code.", "outcome", dict(pool.outcomes))
        yield counter("wavepool_translation_seconds", "CPU time of the translators.", pool.seconds)
        yield counter("wavepool_translator_deaths", "Translator processes that died.", pool.deaths)
        for kind, (name, summary) in _TOTALS.items():
            yield _family(counter, name, summary, "token", {key: each.totals[kind] for key, each in tenants.items()})
        for kind, (name, summary) in _HELD.items():
            held = dict.fromkeys(tenants, 0)
            for session in sessions:
                held[session.token.name] = held.get(session.token.name, 0) + session.ledger.read(kind)
            yield _family(gauge, name, summary, "token", held)


class _Handler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, format: str, *args: object) -> None:
        """Scrapes are not worth a line each."""


class _Server(socketserver.ThreadingMixIn, WSGIServer):
    daemon_threads = True

    def __init__(self, host: str, port: int) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), _Handler)

    def server_bind(self) -> None:
        # The base class looks up the host's name, which can take seconds where DNS is filtered.
        socketserver.TCPServer.server_bind(self)
        self.server_name, self.server_port = str(self.server_address[0]), self.server_address[1]
        self.setup_environ()

    def handle_error(self, request: object, client_address: object) -> None:
        """A scraper that hangs up is its own business."""


@contextlib.contextmanager
def serving(gateway: Gateway, address: str) -> Iterator[str]:
    """Yields the address, with the port that was picked."""
    registry = CollectorRegistry()
    registry.register(_Collector(gateway))
    ProcessCollector(registry=registry)
    scrape = make_wsgi_app(registry)

    def application(environ: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        live = time.monotonic() - gateway.checked < _STALLED_SECONDS
        healthy = {"/livez": live, "/readyz": live and not gateway.draining}.get(environ["PATH_INFO"])
        if healthy is None:
            return scrape(environ, respond)
        respond("200 OK" if healthy else "503 Service Unavailable", [("Content-Type", "text/plain")])
        return [b"ok\n" if healthy else b"draining\n" if live else b"stalled\n"]

    try:
        server = _Server(*host_and_port(address))
    except OSError as error:
        raise SettingsError(f"cannot serve metrics on {address}: {error.strerror}") from None
    with server:
        server.set_app(application)
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield f"{address.rpartition(':')[0]}:{server.server_port}"
        finally:
            server.shutdown()
