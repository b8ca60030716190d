"""From a URL and credentials to a gRPC channel, and from gRPC's errors to ours."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from wavepool._options import Pem
from wavepool._wire import embedded as _embedded
from wavepool.errors import AuthError, ConnectionLost, Error, InvalidArgument, QuotaExceeded

if TYPE_CHECKING:
    import grpc

Metadata = tuple[tuple[str, str], ...]

_OPTIONS = (
    # A connection for each session, so that a balancer can spread them and one's failure is not another's back-off.
    ("grpc.use_local_subchannel_pool", 1),
    # gRPC would otherwise keep a copy of what was sent, to replay it.
    ("grpc.enable_retries", 0),
)


def resolve(url: str | None) -> str | None:
    """None stands for the embedded server."""
    return url or os.environ.get("WAVEPOOL_URL") or None


def open_channel(
    url: str | None = None, token: str | None = None, ca: Pem = None, cert: Pem = None, key: Pem = None
) -> "tuple[grpc.Channel, Metadata]":
    url = resolve(url)
    if url is None:
        _embedded.prestart()  # it starts while grpc is imported
    import grpc

    if url is None:
        url, token = _embedded.endpoint()
        return grpc.insecure_channel(url, _OPTIONS), _bearer(token)
    metadata = _bearer(token or os.environ.get("WAVEPOOL_TOKEN"))
    scheme, _, target = url.partition("://")
    if scheme == "grpcs":
        ca_pem, cert_pem, key_pem = _pem("ca", ca), _pem("cert", cert), _pem("key", key)
        if (cert_pem is None) != (key_pem is None):
            raise InvalidArgument("cert and key must be given together")
        credentials = grpc.ssl_channel_credentials(ca_pem, key_pem, cert_pem)
        return grpc.secure_channel(target.rstrip("/"), credentials, _OPTIONS), metadata
    if ca or cert or key:
        raise InvalidArgument(f"ca, cert and key need a grpcs:// URL, not {url!r}")
    if target and scheme not in ("grpc", "unix", "dns"):
        raise InvalidArgument(f"the URL must be host:port, grpcs://host:port or unix:PATH, not {url!r}")
    return grpc.insecure_channel(target.rstrip("/") if scheme == "grpc" else url, _OPTIONS), metadata


def translate(error: "grpc.RpcError", url: str | None) -> Error:
    code, details = error.code().name, error.details() or error.code().name
    if code in ("UNAUTHENTICATED", "PERMISSION_DENIED"):
        return AuthError(details)
    if code == "RESOURCE_EXHAUSTED":
        return QuotaExceeded(details)
    server = resolve(url) or "the embedded server"
    if code == "UNIMPLEMENTED":
        return ConnectionLost(f"{server} does not speak this client's protocol, wavepool.v1: {details}")
    return ConnectionLost(f"no connection to {server}: {details}")


def retry_seconds(error: "grpc.RpcError") -> float:
    """How long to go on trying to open a session after this error."""
    if any(key == "wavepool-retry" for key, _ in error.trailing_metadata() or ()):
        return 10.0  # a replica is draining
    # Something answered, such as a balancer between two replicas. If nothing did, fail at once.
    unreachable = any(text in (error.details() or "") for text in ("failed to connect", "resolving", "DNS resolution"))
    return 2.0 if error.code().name == "UNAVAILABLE" and not unreachable else 0.0


def _bearer(token: str | None) -> Metadata:
    token = (token or "").strip()
    if not (token.isascii() and token.isprintable()):
        raise AuthError("the token has characters that no token has")
    return (("authorization", f"Bearer {token}"),) if token else ()


def _pem(name: str, source: Pem) -> bytes | None:
    source = source or os.environ.get(f"WAVEPOOL_{name.upper()}") or None
    if source is None or isinstance(source, bytes):
        return source
    try:
        return Path(source).read_bytes()
    except OSError as error:
        raise InvalidArgument(f"cannot read {name}: {error}") from None
