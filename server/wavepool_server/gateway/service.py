"""The gRPC services, and the watch that is kept on all sessions."""

import asyncio
import collections
import time

import grpc

from wavepool.errors import AuthError, ConnectionLost, QuotaExceeded
from wavepool.v1 import status_pb2
from wavepool_server import logs
from wavepool_server.gateway.admission import Admission
from wavepool_server.gateway.session import Ending, Session
from wavepool_server.gateway.sharing import SharedFiles
from wavepool_server.gateway.tokens import Keyring, Token, digest_of
from wavepool_server.gateway.translators import TranslatorPool
from wavepool_server.settings import Settings, available_cores

SERVICES = ("wavepool.v1.SessionService", "wavepool.v1.StatusService")
_CHECK_SECONDS = 0.25
_STATUS_CODES = {AuthError: grpc.StatusCode.UNAUTHENTICATED, QuotaExceeded: grpc.StatusCode.RESOURCE_EXHAUSTED}
_DRAINING = Ending("draining", ConnectionLost("the server is shutting down, and takes no new sessions"))


class Gateway:
    def __init__(self, settings: Settings, keyring: Keyring, translators: TranslatorPool) -> None:
        self.settings = settings
        self.translators = translators
        self.admission = Admission(settings)
        self.files = SharedFiles()
        self.sessions: dict[str, Session] = {}
        self.endings: collections.Counter[str] = collections.Counter()
        self.auth_failures = 0
        self.draining = False
        self.checked = self._born = time.monotonic()
        self._accepting = True
        self._keyring = keyring

    def add_to(self, server: grpc.aio.Server) -> None:
        # With no serializers, a session's messages pass through as bytes.
        session = grpc.stream_stream_rpc_method_handler(self._session)
        status = grpc.unary_unary_rpc_method_handler(self._status, None, status_pb2.StatusResponse.SerializeToString)
        methods = ({"Session": session}, {"Status": status})
        server.add_generic_rpc_handlers(list(map(grpc.method_handlers_generic_handler, SERVICES, methods)))

    async def watch(self) -> None:
        """Enforces revocation and the limits on time."""
        while True:
            await asyncio.sleep(_CHECK_SECONDS)
            self.checked = time.monotonic()
            self._keyring.refresh()
            for session in [each for each in self.sessions.values() if self._keyring.revoked(each.token.digest)]:
                session.end("revoked", AuthError("the token has been revoked"))
            for session in self.sessions.values():
                session.check(_CHECK_SECONDS)

    async def drain(self) -> None:
        """Returns when the open sessions have ended, or their time is up."""
        self.draining = True
        logs.info("draining", sessions=self.admission.holding)
        await asyncio.sleep(self.settings.drain_delay)
        self._accepting = False
        for session in self.sessions.values():
            if session.worker is None:
                session.end(_DRAINING.reason, _DRAINING.error)
        deadline = time.monotonic() + self.settings.drain_timeout
        while self.sessions and time.monotonic() < deadline:
            await asyncio.sleep(0.05)

    def end_sessions(self) -> None:
        self._accepting = False
        for session in self.sessions.values():
            session.end("shutdown", ConnectionLost("the server shut down"))

    async def _authenticate(self, context: grpc.aio.ServicerContext) -> Token:
        scheme, _, secret = dict(context.invocation_metadata()).get("authorization", "").partition(" ")
        secret = secret.strip() if scheme.lower() == "bearer" else ""
        self._keyring.refresh()
        token = self._keyring.find(digest_of(secret))
        if token is None:
            self.auth_failures += 1
            reason = "the token is unknown or revoked" if secret else "the server needs a token: set WAVEPOOL_TOKEN"
            logs.warning("authentication failed", peer=context.peer(), reason=reason)
            await context.abort(grpc.StatusCode.UNAUTHENTICATED, reason)
        assert token is not None
        return token

    async def _session(self, _: object, context: grpc.aio.ServicerContext) -> None:
        token = await self._authenticate(context)
        if not self._accepting:
            return await _report(context, _DRAINING)
        session = Session(context, token, self.settings, self.admission, self.translators, self.files)
        self.sessions[session.id] = session
        try:
            ending = await session.run()
        finally:
            self._forget(session)
        # gRPC holds the last message until a deaf client reads or leaves, so the token goes on paying for the stream.
        session.tenant.lingering += session.clogged
        try:
            await _report(context, ending)
        finally:
            session.tenant.lingering -= session.clogged

    def _forget(self, session: Session) -> None:
        del self.sessions[session.id]
        ending = session.ending
        self.endings[ending.reason] += 1
        (logs.error if ending.reason == "crashed" else logs.info)(
            "session ended",
            session=session.id,
            token=session.token.name,
            reason=ending.reason,
            error=ending.error,
            seconds=round(time.monotonic() - session.born, 3),
            cpu_seconds=round(session.cpu_seconds, 3),
        )

    async def _status(self, _: bytes, context: grpc.aio.ServicerContext) -> status_pb2.StatusResponse:
        from importlib.metadata import version  # slow to import, and an embedded server seldom needs it

        token = await self._authenticate(context)
        now = time.monotonic()
        sessions = self.sessions.values()
        return status_pb2.StatusResponse(
            version=version("wavepool"),
            uptime_seconds=now - self._born,
            draining=self.draining,
            open_sessions=self.admission.holding,
            waiting_sessions=self.admission.waiting,
            max_sessions=self.settings.max_sessions,
            load=sum(each.load for each in sessions),
            cores=available_cores(),
            sessions=[_describe(each, now) for each in sessions if token.admin or each.token.name == token.name],
        )


async def _report(context: grpc.aio.ServicerContext, ending: Ending) -> None:
    if ending == _DRAINING:  # nothing has run, so the client can safely try again, and reach another replica
        await context.abort(grpc.StatusCode.UNAVAILABLE, str(ending.error), (("wavepool-retry", "1"),))
    elif ending.error:
        await context.abort(_STATUS_CODES.get(type(ending.error), grpc.StatusCode.ABORTED), str(ending.error))


def _describe(session: Session, now: float) -> status_pb2.SessionStatus:
    def read(kind: str) -> int:
        return max(0, session.ledger.read(kind))

    return status_pb2.SessionStatus(
        id=session.id,
        token=session.token.name,
        peer=session.peer,
        waiting=session.worker is None,
        age_seconds=now - session.born,
        idle_seconds=session.idle,
        cpu_seconds=session.cpu_seconds,
        load=session.load,
        memory_bytes=read("memory"),
        queues=read("queues"),
        signals=read("signals"),
        allocations=read("allocations"),
        dispatches=read("dispatches"),
        faults=read("faults"),
    )
