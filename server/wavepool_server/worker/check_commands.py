"""The commands that concern checkers, profiles and coverage."""

from google.protobuf.message import Message

from wavepool.errors import InvalidArgument
from wavepool.v1 import session_pb2 as pb
from wavepool.v1 import wire
from wavepool_server import checks
from wavepool_server.checks.checkers.bounds import Bounds
from wavepool_server.checks.coverage import Coverage
from wavepool_server.checks.profile import Profile
from wavepool_server.hsa.loader import Loader, Module
from wavepool_server.hsa.processor import PacketProcessor
from wavepool_server.hsa.watcher import PacketWatcher
from wavepool_server.memory import AddressSpace

_FINDINGS_PER_REPLY = 12  # each may take a quarter of a megabyte

Reply = dict[str, Message]


class CheckCommands:
    def __init__(self, request: pb.Open, memory: AddressSpace) -> None:
        self._checks = checks.for_session(request, memory)
        self.observer = self._checks if self._checks.probes else None
        self.packets = self.observer or PacketWatcher()
        if self.observer:
            memory.watcher = self.observer

    def attach(self, loader: Loader, processor: PacketProcessor) -> None:
        self._checks.services.loader, self._queues = loader, processor.queues

    def unloading(self, module: Module) -> None:
        for image in module.images:
            self._checks.unloading(image)

    def read_profile(self, request: pb.ReadProfile, id: int) -> Reply:
        profile = self._checks.find(Profile)
        if profile is None:
            raise InvalidArgument("the session was not opened with profile=True")
        return {"profile": profile.report(listing=request.listing)}

    def read_findings(self, request: pb.ReadFindings, id: int) -> Reply:
        if request.final:
            self._checks.finish()
        findings = self._checks.services.findings
        taken, findings.unread = findings.unread[:_FINDINGS_PER_REPLY], findings.unread[_FINDINGS_PER_REPLY:]
        errors = map(wire.encode_error, taken)
        return {"findings": pb.Findings(findings=errors, more=bool(findings.unread), dropped=findings.dropped)}

    def read_coverage(self, request: pb.ReadCoverage, id: int) -> Reply:
        coverage = self._checks.find(Coverage)
        if coverage is None:
            raise InvalidArgument("the session was not opened with coverage")
        return {"coverage": coverage.read()}

    def waited(self, request: pb.Waited, id: int) -> Reply:
        if queue := self._queues.get(request.queue):
            self._checks.host_waited(queue, request.index)
        return {}

    def slices(self, request: pb.Slices, id: int) -> Reply:
        if (bounds := self._checks.find(Bounds)) and (queue := self._queues.get(request.queue)):
            bounds.announce(queue, request.index, request.extents[:])
            self._checks.services.settle()
        return {}
