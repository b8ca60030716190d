"""Shows a kernel after a stage of the translator, as it would be with no profile to speculate on."""

from collections.abc import Iterator

from ..ir import graph
from ..ir.printer import region_text
from ..ir.region import Region
from ..ir.verifier import verify_region
from ..isa.decoding.text import disassemble
from ..translator import build, jobs, stages
from ..translator.jobs import RegionJob, Seen
from . import selection
from .code import Code
from .flow import Flow

STAGES = ("blocks", *stages.NAMES, "llvm")


def show(code: Code, entry: int, mode: int, stage: str) -> Iterator[str]:
    """The text of each region, and of each block that no region can hold. Offsets count from the entry."""
    code.entries[entry] = None
    flow, variant = Flow(code), jobs.Variant(code.target.name, code.wave_size, mode, ())
    pending, shown = [entry], set[int]()
    while pending:
        leader = pending.pop(pending.index(min(pending)))
        if leader in shown or not flow.offsets(leader):
            continue
        job = selection.select(flow, variant, leader, lambda _: Seen(), whole=True)
        leaders = [leader + block.offset for block in job.blocks] if job else [leader]
        shown.update(leaders)
        pending += [to for each in leaders for to in flow.step(flow.offsets(each)[-1]).successors if to is not None]
        yield f"; {'region' if job else 'block'} at {leader - entry:+#x}\n"
        if stage == "llvm":
            yield build.emit(jobs.encode(job or selection.block(flow, variant, leader, lambda _: Seen()))) + "\n"
        elif job and stage != "blocks":
            yield _after(job, stage)
        else:
            for each in leaders:
                lines = [f"  {disassemble(code.instruction(offset))}\n" for offset in flow.offsets(each)]
                yield f"{each - entry:+#x}:\n{''.join(lines)}"


def _after(job: RegionJob, stage: str) -> str:
    texts = {}

    def note(name: str, region: Region) -> None:
        verify_region(region)
        texts[name] = region_text(region) if name == stage else ""

    graph.forget()
    stages.run(job, note)
    return texts[stage]
