"""The server's life, from listening to draining."""

import asyncio
import contextlib
import signal
from collections.abc import Callable

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from wavepool_server import logs
from wavepool_server.gateway import listener
from wavepool_server.gateway.launch import Launched
from wavepool_server.gateway.processes import Processes
from wavepool_server.gateway.service import SERVICES, Gateway
from wavepool_server.gateway.tokens import Keyring
from wavepool_server.gateway.translators import TranslatorPool
from wavepool_server.settings import Settings, SettingsError
from wavepool_server.translator.cache import CodeCache

_FAREWELL_SECONDS = 1.0
_OWNER_FAREWELL_SECONDS = 0.25  # with none, gRPC in the exiting owner may log that its connection was cut


async def serve(
    settings: Settings, keyring: Keyring, launched: Launched, announce: Callable[[str], None], lifeline: int | None
) -> None:
    """Serves until SIGINT, the end of the drain that SIGTERM starts, a second SIGTERM, or the end of `lifeline`."""
    loop = asyncio.get_running_loop()
    stop, drain = asyncio.Event(), asyncio.Event()
    loop.add_signal_handler(signal.SIGINT, stop.set)
    loop.add_signal_handler(signal.SIGTERM, lambda: (stop if drain.is_set() else drain).set())
    if lifeline is not None:
        loop.add_reader(lifeline, stop.set)

    with contextlib.ExitStack() as stack:
        processes = stack.enter_context(contextlib.closing(Processes(launched, settings.confine)))
        listener.check(settings)
        server = grpc.aio.server(options=listener.options(settings))
        fingerprint = await processes.fingerprint
        if fingerprint is None:
            raise SettingsError("the process that starts workers has failed, for the reason above")
        cache = CodeCache(settings.cache, settings.cache_size, fingerprint)
        gateway = Gateway(settings, keyring, TranslatorPool(processes, cache, settings.translators))
        gateway.add_to(server)
        pulse = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(pulse, server)
        for name in SERVICES:
            await pulse.set(name, health_pb2.HealthCheckResponse.SERVING)
        reflection.enable_server_reflection((*SERVICES, health.SERVICE_NAME, reflection.SERVICE_NAME), server)
        metrics_address = None
        if settings.metrics:
            from wavepool_server.gateway import metrics

            metrics_address = stack.enter_context(metrics.serving(gateway, settings.metrics))
        address = listener.bind(server, settings)
        stack.enter_context(gateway.files.serving(address))
        await server.start()
        logs.info("listening", address=address, metrics=metrics_address, confined=settings.confine)
        announce(address)

        async def drained() -> None:
            await drain.wait()
            await pulse.enter_graceful_shutdown()
            await gateway.drain()

        tasks = [asyncio.ensure_future(part) for part in (stop.wait(), drained(), gateway.watch())]
        done, pending = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in pending:
            task.cancel()
        if lifeline is not None:
            loop.remove_reader(lifeline)
        gateway.end_sessions()
        await server.stop(_FAREWELL_SECONDS if lifeline is None else _OWNER_FAREWELL_SECONDS)
        logs.info("stopped")
        done.pop().result()
