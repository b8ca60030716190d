"""Reads what the server's checkers and counters have gathered, and hands it on when the session closes."""

import sys
from collections.abc import Callable

from wavepool._options import Options, split_names
from wavepool._reports import profile as _profile
from wavepool._reports.collected import Reports
from wavepool._reports.profile import KernelProfile
from wavepool._wire.connection import Connection
from wavepool._wire.waiting import Steps
from wavepool.errors import Hazard
from wavepool.v1 import session_pb2 as pb


class Reporting:
    def __init__(self, options: Options) -> None:
        self.checkers = set(split_names(options.get("check") or ()))
        self.keeps_going = bool(options.get("keep_going") or options.get("sarif"))
        self.profiles = bool(options.get("profile") or options.get("profile_html"))
        self.explain: Callable[[str], str] = lambda message: ""
        """Gives more to say of a finding, such as where a program allocated the blocks that it names."""
        self.is_runtimes: Callable[[int], bool] = lambda address: False
        """Whether a block is one that a runtime keeps for itself, and so no leak."""
        self._options = options
        self._reports = options.get("reports") or Reports(options)
        self._findings: list[Hazard] = []

    def wants(self, checker: str) -> bool:
        """Of those that "all" includes."""
        return not self.checkers.isdisjoint((checker, "all"))

    @property
    def has_news(self) -> bool:
        """Whether there may be anything to read at the end."""
        collects = "leak" in self.checkers or (self.checkers and self.keeps_going)
        return bool(collects or self.profiles or self._options.get("coverage"))

    def findings(self, connection: Connection, *, final: bool = False) -> Steps[list[Hazard]]:
        yield from self.new_findings(connection, final=final)
        return list(self._findings)

    def new_findings(self, connection: Connection, *, final: bool = False) -> Steps[list[Hazard]]:
        more, known = bool(self.checkers), len(self._findings)
        while more:
            reply = (yield from connection.call(pb.Command(read_findings=pb.ReadFindings(final=final))).get()).findings
            for error in map(connection.decode, reply.findings):
                if isinstance(error, Hazard) and not (error.kind == "leak" and self.is_runtimes(error.address or 0)):
                    error.args = (f"{error}{self.explain(str(error))}",)
                    self._findings.append(error)
            more = reply.more
            if final and reply.dropped and not more:
                print(f"wavepool: {reply.dropped:,} more findings were not kept", file=sys.stderr)
        return self._findings[known:]

    def profile(self, connection: Connection) -> Steps[list[KernelProfile]]:
        request = pb.ReadProfile(listing=bool(self._options.get("profile_html")))
        reply = yield from connection.call(pb.Command(read_profile=request)).get()
        return [_profile.decode(kernel) for kernel in reply.profile.kernels]

    def gather(self, connection: Connection) -> Steps[None]:
        """Once the session's work is done."""
        profiles = (yield from self.profile(connection)) if self.profiles else []
        for kernel in profiles if self._options.get("profile") else ():
            print(kernel, file=sys.stderr)
        self._reports.profiles += profiles
        yield from self.findings(connection, final=True)
        more = bool(self._options.get("coverage"))
        while more:
            reply = (yield from connection.call(pb.Command(read_coverage=pb.ReadCoverage())).get()).coverage
            with self._reports.lock:
                for file in reply.files:
                    self._reports.coverage.add(file.file, file.lines[:], file.branches[:])
            more = reply.more

    def finish(self) -> Hazard | None:
        """Writes the files. Returns a leak to raise, unless findings are being collected."""
        own = self._options.get("reports") is None
        raised = self._findings[0] if self._findings and own and not self.keeps_going else None
        for hazard in self._findings:
            self._reports.add_finding(hazard)
            if hazard is not raised:
                print(f"wavepool: Hazard: {hazard}", file=sys.stderr)
        if own:
            self._reports.write()
        return raised
