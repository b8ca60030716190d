"""From a URL and credentials to a gRPC channel, and from gRPC's errors to ours."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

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


class Route(NamedTuple):
    """Where a server is, and the credentials for it."""

    name: str
    """For messages."""
    target: str
    metadata: Metadata
    pems: tuple[bytes | None, bytes | None, bytes | None] | None = None
    """With TLS: the authority, the key and the certificate."""

    def open(self) -> "grpc.Channel":
        import grpc

        with _only_errors_logged():
            if self.pems:
                return grpc.secure_channel(self.target, grpc.ssl_channel_credentials(*self.pems), _OPTIONS)
            return grpc.insecure_channel(self.target, _OPTIONS)


def find_route(
    url: str | None = None, token: str | None = None, ca: Pem = None, cert: Pem = None, key: Pem = None
) -> Route:
    url = resolve(url)
    if url is None:
        _embedded.prestart()
        import grpc  # noqa: F401 (while the server starts)

        target, token = _embedded.endpoint()
        return Route("the embedded server", target, _bearer(token))
    metadata = _bearer(token or os.environ.get("WAVEPOOL_TOKEN"))
    scheme, _, target = url.partition("://")
    if scheme == "grpcs":
        ca_pem, cert_pem, key_pem = _pem("ca", ca), _pem("cert", cert), _pem("key", key)
        if (cert_pem is None) != (key_pem is None):
            raise InvalidArgument("cert and key must be given together")
        return Route(url, target.rstrip("/"), metadata, (ca_pem, key_pem, cert_pem))
    if ca or cert or key:
        raise InvalidArgument(f"ca, cert and key need a grpcs:// URL, not {url!r}")
    if target and scheme not in ("grpc", "unix", "dns"):
        raise InvalidArgument(f"the URL must be host:port, grpcs://host:port or unix:PATH, not {url!r}")
    return Route(url, target.rstrip("/") if scheme == "grpc" else url, metadata)


def translate(error: "grpc.RpcError", server: str) -> Error:
    code, details = error.code().name, error.details() or error.code().name
    if code in ("UNAUTHENTICATED", "PERMISSION_DENIED"):
        return AuthError(details)
    if code == "RESOURCE_EXHAUSTED":
        return QuotaExceeded(details)
    if code == "ABORTED":  # which only the server says, with its reason
        return ConnectionLost(details)
    if _is_draining(error):
        return ConnectionLost(f"{server} refused the session: {details}")
    if code == "UNIMPLEMENTED":
        return ConnectionLost(f"{server} does not speak this client's protocol, wavepool.v1: {details}")
    return ConnectionLost(f"no connection to {server}: {details}")


def retry_seconds(error: "grpc.RpcError") -> float:
    """How long to go on trying to open a session after this error."""
    if _is_draining(error):
        return 10.0
    # Something answered, such as a balancer between two replicas. If nothing did, fail at once.
    unreachable = any(text in (error.details() or "") for text in ("failed to connect", "resolving", "DNS resolution"))
    return 2.0 if error.code().name == "UNAVAILABLE" and not unreachable else 0.0


@contextlib.contextmanager
def _only_errors_logged() -> Iterator[None]:
    """gRPC reads this variable as it makes its first channel. Without it, each fork gets a line on stderr."""
    chosen = "GRPC_VERBOSITY" in os.environ
    os.environ.setdefault("GRPC_VERBOSITY", "ERROR")
    try:
        yield
    finally:
        if not chosen:
            os.environ.pop("GRPC_VERBOSITY", None)


def _is_draining(error: "grpc.RpcError") -> bool:
    return any(key == "wavepool-retry" for key, _ in error.trailing_metadata() or ())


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
