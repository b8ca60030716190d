"""Turns jobs into host object code. Each object defines symbols named by `symbol(job)`."""

import hashlib
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import msgpack

from ..abi.layout import Slot
from ..ir import graph
from ..ir.graph import node
from ..ir.ops import Op
from ..ir.values import U32, Value
from ..isa import registry, targets
from ..isa.block import Access, Block, Mode, Split, Stop
from ..isa.decoding.decoder import decode
from ..isa.instruction import Instruction, Shape
from . import host, jobs, runtime, stages
from .analysis import liveness
from .analysis.liveness import Live
from .backend.frame import Frame, Occupancy, Site
from .backend.llvm import Module
from .backend.pieces import Piece, function
from .backend.precise import Precision
from .backend.region import function as region
from .jobs import Variant
from .tracing import PRECISE, Trace

emit_observer: Callable[[Module, str, Sequence[str]], None]
"""Set by whoever starts a translator, since what observes waves lies above it."""


@cache
def fingerprint(package: Path = Path(__file__).parents[1]) -> bytes:
    """Covers all that a result depends on besides its job. It takes in the whole server, so no file can be missed."""
    digest = hashlib.sha256(f"{llvmlite.__version__} {host.CPU} {host.FEATURES} {host.CHUNK}".encode())
    for path in sorted(package.rglob("*")):
        if path.is_file() and "__pycache__" not in path.parts:
            digest.update(msgpack.packb((str(path.relative_to(package)), path.read_bytes())))
    return digest.digest()


def symbol(job: bytes) -> str:
    return "wp" + hashlib.blake2b(job, digest_size=12).hexdigest()


def translate(job: bytes) -> bytes:
    module = llvm.parse_assembly(emit(job), context=llvm.create_context())
    kind = msgpack.unpackb(job)[0]
    machine = target_machine(2 if kind in ("block", "region") else 1)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    if kind in ("runtime", "observer"):
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(1)))
    return bytes(machine.emit_object(module))


def new_target_machine(level: int) -> llvm.TargetMachine:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    target = llvm.Target.from_triple(llvm.get_process_triple())
    # Our functions call only each other, so none needs to clear the upper halves; the scheduler does so on leaving.
    features = host.FEATURES + (",-vzeroupper" if host.X86 else "")
    return target.create_target_machine(host.CPU, features.lstrip(","), level, "pic", "small", jit=True)


@cache
def target_machine(level: int) -> llvm.TargetMachine:
    # LLVM's schedulers take quadratic time in a long block, and hosts run out of order anyway.
    for option in ("-disable-hoisting-to-hotter-blocks=all", "-enable-misched=false", "-post-RA-scheduler=false"):
        llvm.set_option("", option)
    return new_target_machine(level)


def emit(job: bytes) -> str:
    """A job's IR."""
    sys.setrecursionlimit(100_000)  # a block's graph is walked recursively
    kind, *details = msgpack.unpackb(job, use_list=False)
    module = Module()
    graph.forget()  # nodes of an earlier module have the same names
    if kind == "observer":
        emit_observer(module, symbol(job), *details)  # noqa: F821
    elif kind == "runtime":
        runtime.emit(module, symbol(job), *details)
    elif kind == "region":
        found = jobs.restore_region(job)
        region.emit(module, symbol(job), found, stages.run(found))
    else:
        _EMITTERS[kind](module, symbol(job), Variant(*details[0]), *details[1:])
    return module.text()


def _new_block(variant: Variant) -> Block:
    return Block(targets.target(variant.target), variant.wave_size, Mode.from_key(variant.mode))


def _handler(module: Module, name: str, variant: Variant, plain: Any) -> None:
    graph.forget()
    block, size = _new_block(variant), Value(node(Op.NUMBER, "i32", attr=Slot.size.offset), U32)
    block.begin(0, size)
    trace = Trace(block, variant.probes, 0)
    try:
        trace.execute(Shape.restore(plain), liveness.numbers())
    except registry.Unsupported:
        block.abandon()
        block.stop(Stop.UNSUPPORTED)
        block.retire()
    precision = _precision(trace, trap=True) if PRECISE in variant.probes else None
    piece = Piece(block, 0, size, liveness.EVERYTHING, trace=trace, precision=precision)
    function(Frame(module, [Site(0)], speculate=False), name, [piece])


def _block(
    module: Module,
    name: str,
    variant: Variant,
    code: bytes,
    profile: Sequence[Any],
    live_after: Sequence[str],
    traps: Sequence[int],
) -> None:
    target = targets.target(variant.target)
    sites: list[Site] = []
    instructions: list[Instruction] = []
    offset = 0
    for stride, occupancy in profile:
        sites.append(Site(offset, stride, Occupancy(occupancy)))
        instructions.append(decode(target, variant.wave_size, code, offset))
        offset += instructions[-1].size

    live, lives = Live(*(int(bits, 16) for bits in live_after)), []
    for instruction in reversed(instructions):
        usage = liveness.usage(target, variant.wave_size, instruction)
        assert usage is not None
        lives.append(usage.during(live))
        live = usage.before(live)
    lives.reverse()

    graph.forget()
    if PRECISE in variant.probes:
        return function(
            Frame(module, sites, speculate=True), name, _precise_pieces(variant, sites, instructions, traps)
        )
    pieces: list[Piece] = []
    trace = Trace(_new_block(variant), variant.probes, 0)
    for number, (site, instruction) in enumerate(zip(sites, instructions, strict=True)):
        end, occupancy = U32(site.offset + instruction.size), site.occupancy
        if pieces and _join(trace, number, end, instruction):
            occupancy = pieces.pop().occupancy
        else:
            trace = Trace(_new_block(variant), variant.probes, site.offset)
            _join(trace, number, end, instruction)
        pieces.append(Piece(trace.block, site.offset, end, lives[number], occupancy, trace))
    function(Frame(module, sites, speculate=True), name, pieces)


def _precise_pieces(
    variant: Variant, sites: Sequence[Site], instructions: Sequence[Instruction], traps: Sequence[int]
) -> list[Piece]:
    """A piece begins at each breakpoint, and an instruction that can fail is one by itself."""
    pieces: list[Piece] = []
    for number, (site, instruction) in enumerate(zip(sites, instructions, strict=True)):
        end, alone = U32(site.offset + instruction.size), Trace(_new_block(variant), variant.probes, site.offset)
        _join(alone, number, end, instruction)
        precision, last = _precision(alone, trap=site.offset in traps), pieces[-1] if pieces else None
        apart = precision.can_fail or precision.trap or (last and last.precision and last.precision.can_fail)
        if last and last.trace and last.precision and not apart and _join(last.trace, number, end, instruction):
            pieces[-1] = last._replace(
                last=site.offset, end=end, precision=last.precision._replace(links=precision.links)
            )
        else:
            pieces.append(Piece(alone.block, site.offset, end, liveness.EVERYTHING, site.occupancy, alone, precision))
    return pieces


def _precision(alone: Trace, *, trap: bool) -> Precision:
    """Of a piece that has one instruction so far."""
    accesses = any(isinstance(effect.attr, Access) for effect in alone.block.effects)
    return Precision(trap, can_fail=accesses or alone.is_observed, links=bool(alone.block.scalars))


_EMITTERS: dict[str, Callable[..., None]] = {"handler": _handler, "block": _block}


def _join(trace: Trace, number: int, end: Value, instruction: Instruction) -> bool:
    block = trace.block
    if block.closed:
        return False
    block.begin(number, end)
    try:
        trace.execute(instruction.shape, [U32(n) for n in instruction.numbers])
    except Split:
        block.abandon()
        return False
    return True
