"""The client's end of host calls: device output, files, standard input and the user's services."""

from wavepool._host.services import Handler, HostServices, in_handler

__all__ = ["Handler", "HostServices", "in_handler"]
