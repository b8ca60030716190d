"""The client's end of host calls: device output, files, standard input and the user's services."""

from wavepool._host.services import HostServices

__all__ = ["HostServices"]
