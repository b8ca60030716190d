"""The launcher for a program that was started without `wavepool exec`. shim/attach.c runs it at the first HIP call.

It prints the path of its socket, and serves until its standard input closes, which the program and its children hold.
"""

import os
import sys

from wavepool._runtimes import launcher
from wavepool._runtimes.dropin import Options
from wavepool._runtimes.hip.library import drop_in, stamp
from wavepool._terminal import escape_controls
from wavepool.errors import Error


def main(shim_stamp: str) -> None:
    if shim_stamp != stamp():
        sys.exit("wavepool: the program was linked with another release: link it again, or run it with `wavepool exec`")
    if os.fork():  # The program must not find it among its children, nor a terminal's signals reach it first.
        os._exit(0)
    os.setsid()
    os.closerange(3, os.sysconf("SC_OPEN_MAX"))
    with os.fdopen(os.dup(sys.stdout.fileno()), "w") as answer:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        try:
            with launcher.serving(Options(os.environ.get("WAVEPOOL_TARGET") or None), [drop_in("wavepool")]) as path:
                answer.write(str(path))
                answer.close()
                sys.stdin.buffer.read()
        except Error as error:
            print(escape_controls(f"wavepool: {type(error).__name__}: {error}"), file=sys.stderr)


if __name__ == "__main__":
    main(sys.argv[1])
