"""`connect`, kept light so that the embedded server can start while the rest of the client is imported."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TextIO

if TYPE_CHECKING:
    from wavepool._api.session import Session
    from wavepool._wire.channel import Pem
    from wavepool._wire.waiting import Driver


def connect(
    url: str | None = None,
    *,
    token: str | None = None,
    stdout: TextIO | None = None,
    stderr: TextIO | None = None,
    files: str | os.PathLike[str] | None = None,
    check: Iterable[str] = (),
    deadlock_after: float | None = 5.0,
    stdin: Any = None,
    seed: int | None = None,
    ca: "Pem" = None,
    cert: "Pem" = None,
    key: "Pem" = None,
    trace: str | os.PathLike[str] | None = None,
    profile: bool = False,
    progress: bool | None = None,
    devices: int | None = None,
) -> "Session":
    """Opens a session, which is a context manager and safe to share between threads.

    Args:
        url: `host:port`, `grpcs://host:port` or `unix:PATH`. By default $WAVEPOOL_URL, or else a private server
            that ends with this process.
        token: By default $WAVEPOOL_TOKEN.
        stdout, stderr, stdin: The streams of device code. By default those of the process.
        files: The one folder in which device code may open files.
        check: Checkers to run, among "race", "waitcnt", "fence" and "uninit".
        deadlock_after: Seconds after which a wait that nothing can end raises Deadlock. None turns that off.
        seed: Shuffles the order of waves and workgroups, the same way each time.
        ca, cert, key: PEM files for `grpcs://`: the server's authority, and this client's certificate and key.
            By default $WAVEPOOL_CA, $WAVEPOOL_CERT and $WAVEPOOL_KEY.
        trace: A file in which to write a timeline for Perfetto.
        profile: Count instructions, and print a report on stderr when the session closes.
        progress: Show long runs and transfers on stderr. By default, if it is a terminal.
        devices: How many agents of each target the session has. By default the server's choice.
    """
    return open_session(None, **locals())


def open_session(driver: "Driver | None", url: str | None, **options: Any) -> "Session":
    from wavepool._wire import channel as _channel
    from wavepool._wire import embedded as _embedded

    if url is not None and not isinstance(url, str):
        from wavepool.errors import InvalidArgument

        raise InvalidArgument(f"url must be a str, not a {type(url).__name__}")
    if _channel.resolve(url) is None:
        _embedded.prestart()
    from wavepool._api.session import Session
    from wavepool._wire.waiting import Driver

    return Session(driver or Driver(), url, **options)
