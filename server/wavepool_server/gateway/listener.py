"""Where the server listens, and with what protection."""

import ipaddress
import socket
import ssl
from pathlib import Path

import grpc

from wavepool.v1 import wire
from wavepool_server import logs
from wavepool_server.settings import Settings, SettingsError, host_and_port

OPTIONS = (
    ("grpc.so_reuseport", 0),  # or a second server on the port would silently take half of the clients
    ("grpc.max_receive_message_length", wire.MAX_MESSAGE_BYTES),
    ("grpc.http2.min_ping_interval_without_data_ms", 1000),
    ("grpc.keepalive_permit_without_calls", 1),
    # A burst of clients waits its turn here rather than being turned away by gRPC.
    ("grpc.server.max_pending_requests", 4096),
    ("grpc.server.max_pending_requests_hard_limit", 8192),
)


def options(settings: Settings) -> list[tuple[str, int]]:
    """Sessions have heartbeats of their own. Pings clear away the connections of clients that have vanished."""
    patience_ms = int(min(max(2 * settings.heartbeat_timeout, 20) * 1000, 2**31 - 1))
    names = ("grpc.keepalive_time_ms", "grpc.keepalive_timeout_ms", "grpc.http2.ping_timeout_ms")
    return [*OPTIONS, *((name, patience_ms) for name in (*names, "grpc.http2.settings_timeout"))]


def is_local(address: str) -> bool:
    if address.startswith("unix"):
        return True
    host, port = host_and_port(address)
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"cannot listen on {address}: {error}") from None
    return all(ipaddress.ip_address(entry[4][0]).is_loopback for entry in found)


def check(settings: Settings) -> None:
    """Refuses settings that would leave the server open by accident."""
    if bool(settings.tls_cert) != bool(settings.tls_key):
        raise SettingsError("--tls-cert and --tls-key go together")
    if settings.tls_client_ca and not settings.tls_cert:
        raise SettingsError("--tls-client-ca needs --tls-cert and --tls-key")
    if is_local(settings.listen):
        return
    if not settings.tokens and not settings.insecure:
        raise SettingsError(
            f"{settings.listen} is reachable from other machines: pass --tokens FILE (see `wavepool token add`), "
            "or --insecure to let in anyone who can reach it"
        )
    if settings.tokens and not settings.tls_cert:
        logs.warning("tokens cross the network in the clear unless a proxy adds TLS")


def bind(server: grpc.aio.Server, settings: Settings) -> str:
    """Returns the address, with the port that was picked."""
    address = settings.listen
    if address.startswith("unix:"):
        _refuse_if_served(address)
    try:
        if settings.tls_cert and settings.tls_key:
            certificates = _Certificates(settings.tls_cert, settings.tls_key, settings.tls_client_ca)
            mutual = settings.tls_client_ca is not None
            credentials = grpc.dynamic_ssl_server_credentials(certificates.load(), certificates.renewed, mutual)
            port = server.add_secure_port(address, credentials)
        else:
            port = server.add_insecure_port(address)
    except RuntimeError:
        raise SettingsError(f"cannot listen on {address}: it is in use, or not an address of this machine") from None
    return address if address.startswith("unix") else f"{address.rpartition(':')[0]}:{port}"


def _refuse_if_served(address: str) -> None:
    """gRPC would take over the path from a live server."""
    with socket.socket(socket.AF_UNIX) as probe:
        if probe.connect_ex(address.removeprefix("unix:")) == 0:
            raise SettingsError(f"cannot listen on {address}: it is in use")


class _Certificates:
    """The server's TLS files. New connections get a renewed certificate without a restart."""

    def __init__(self, chain: Path, key: Path, client_authority: Path | None) -> None:
        self._chain, self._key, self._authority = chain, key, client_authority
        self._files = [file for file in (chain, key, client_authority) if file]
        self._stamps: list[int] = []

    def load(self) -> grpc.ServerCertificateConfiguration:
        try:
            self._stamps = [file.stat().st_ctime_ns for file in self._files]
            # gRPC does not say what is wrong with a file, so OpenSSL looks first.
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(self._chain, self._key, password="")
            if self._authority:
                context.load_verify_locations(self._authority)
            pair = (self._key.read_bytes(), self._chain.read_bytes())
            return grpc.ssl_server_certificate_configuration([pair], self._authority and self._authority.read_bytes())
        except OSError as error:
            raise SettingsError(f"cannot serve TLS with {', '.join(map(str, self._files))}: {error}") from None

    def renewed(self) -> grpc.ServerCertificateConfiguration | None:
        try:
            return None if self._stamps == [file.stat().st_ctime_ns for file in self._files] else self.load()
        except (OSError, SettingsError) as error:
            logs.error("certificate not reloaded", reason=str(error))
            return None
