"""`connect`, kept light so that the embedded server can start while the rest of the client is imported."""

from typing import TYPE_CHECKING, Unpack

from wavepool._options import Options, check_keywords
from wavepool.errors import InvalidArgument

if TYPE_CHECKING:
    from wavepool._api.session import Session


def connect(url: str | None = None, **options: Unpack[Options]) -> "Session":
    """Opens a session, which is a context manager and safe to share between threads.

    `url` is `host:port`, `grpcs://host:port` or `unix:PATH`. By default it is $WAVEPOOL_URL, or else a private server
    that ends with this process. docs/api.md lists the options.
    """
    prepare(url, options)
    from wavepool._api.session import Session
    from wavepool._wire.waiting import Driver

    return Session(Driver(), url, **options)


def prepare(url: str | None, options: Options) -> None:
    """Checks the call, and starts the embedded server if it will be needed."""
    from wavepool._wire import channel, embedded

    check_keywords(options)
    if url is not None and not isinstance(url, str):
        raise InvalidArgument(f"url must be a str, not a {type(url).__name__}")
    if channel.resolve(url) is None:
        embedded.prestart()
