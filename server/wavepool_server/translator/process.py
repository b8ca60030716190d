"""A translator process: reads one job at a time, and sends a `link.Answer` for each."""

import gc
import socket
import time
import traceback

import msgpack

from wavepool_server.translator import link
from wavepool_server.translator.build import translate


def serve(line: socket.socket) -> None:
    incoming = link.unpacker()
    gc.disable()  # a job keeps nearly all that it makes, so collecting is left until its answer has gone
    while data := line.recv(1 << 16):
        incoming.feed(data)
        for job in incoming:
            started = time.process_time()
            result: bytes | str
            try:
                result = translate(job)
            except Exception as error:
                traceback.print_exc()
                result = f"{type(error).__name__}: {error}"[:2000]
            line.sendall(msgpack.packb(link.Answer(result, time.process_time() - started)))
            gc.collect(0)
