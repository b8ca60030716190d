"""Line and branch coverage. Counts are of work-items."""

import bisect
import itertools
import zlib
from collections import Counter as Tally
from collections import defaultdict

from wavepool.v1 import session_pb2 as pb

from ..hsa.loader import Image
from ..isa.decoding.decoder import decode
from ..isa.instruction import IllegalInstruction, Instruction
from ..loader.debug_info import Line, is_library
from ..translator import tracing
from .counting import Branch, Count, Counter, branch_at
from .services import Services

_LINES_PER_REPLY, _MAX_NAME = 800, 4096  # each may be in a file of its own


class Coverage(Counter):
    name = "coverage"
    probes = (tracing.STRETCHES,)

    def __init__(self, services: Services) -> None:
        super().__init__(services)
        # By offset, for the modules that are still loaded.
        self._lanes: defaultdict[Image, Tally[int]] = defaultdict(Tally)
        self._outcomes: defaultdict[Image, Tally[tuple[int, bool]]] = defaultdict(Tally)
        self._lines: Tally[Line] = Tally()
        self._branches: defaultdict[Line, Tally[tuple[int, bool]]] = defaultdict(Tally)
        self._finished = False

    def add(self, count: Count) -> None:
        sites = count.stretch.sites
        if image := self.services.loader.image_at(sites[0].pc):
            self._lanes[image].update(dict.fromkeys((site.pc - image.base for site in sites), count.lanes))
            if count.stretch.record.branch:
                offset = sites[-1].pc - image.base
                self._outcomes[image].update({(offset, True): count.taken, (offset, False): count.not_taken})

    def unloading(self, image: Image) -> None:
        """Turn a module's counts into those of its lines, among them the lines that never ran."""
        lanes, outcomes = self._lanes.pop(image, Tally()), self._outcomes.pop(image, Tally())
        ran, positions = sorted(lanes), Tally[Line]()
        lines: dict[tuple[Line, int], int] = {}  # for each function that has a copy of the line
        for span, own in image.debug.spans():
            inside = ran[bisect.bisect_left(ran, span.start) : bisect.bisect_left(ran, span.stop)]
            count, function = max((lanes[each] for each in inside), default=0), image.debug.extent(span.start).start
            for line in {own, *image.debug.frames(span.start)}:
                if not is_library(line.file):
                    lines[line, function] = max(lines.get((line, function), 0), count)
            for offset in () if is_library(own.file) else self._branches_in(image, span):
                # Each target has its own code, and so its own branches.
                number = zlib.crc32(image.target.name.encode()) % 1000 * 1000 + positions[own]
                self._branches[own].update({(number, way): outcomes[offset, way] for way in (True, False)})
                positions[own] += 1
        for (line, _), count in lines.items():
            self._lines[line] += count

    def _branches_in(self, image: Image, span: range) -> list[int]:
        allocation, target = self.services.memory.find(image.base), image.target
        assert allocation
        width = next((kernel.wave_size for kernel in image.code.kernels.values()), target.wave_size)
        found: dict[int, Instruction] = {}
        offset = span.start
        while offset <= min(span.stop, allocation.size - 4):  # and one more, since the next may tell
            try:
                found[offset] = decode(target, width, allocation.view, offset)
            except IllegalInstruction:
                break
            offset += found[offset].size
        branches = ((at, branch_at(each, found.get(at + each.size))) for at, each in found.items() if at in span)
        return [at for at, branch in branches if branch is not Branch.NONE]

    def read(self) -> pb.Coverage:
        """The next part."""
        if not self._finished:
            self._finished = True
            for image in self.services.loader.images:
                self.unloading(image)
        reply, part = pb.Coverage(), sorted(itertools.islice(self._lines, _LINES_PER_REPLY))
        for file, lines in itertools.groupby(part, key=lambda line: line.file):
            record = reply.files.add(file=file[:_MAX_NAME])
            for line in lines:
                record.lines.extend((line.line, self._lines.pop(line)))
                branches = self._branches.pop(line, Tally())
                for number in sorted({number for number, _ in branches})[:_LINES_PER_REPLY]:
                    record.branches.extend((line.line, number, branches[number, True], branches[number, False]))
        reply.more = bool(self._lines)
        return reply
