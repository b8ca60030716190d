"""Turns jobs into host object code. Each object defines symbols named by `symbol(job)`."""

import hashlib
import sys
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm
import msgpack

from ..ir import graph
from . import host, jobs, runtime, stages
from .backend.frame import Frame
from .backend.llvm import Module
from .backend.pieces import function
from .backend.region import function as region
from .frontend import blocks
from .jobs import BlockJob, HandlerJob, ObserverJob, RegionJob, RuntimeJob

_OPTIONS = (
    # LLVM's schedulers take quadratic time in a long block, and hosts run out of order anyway.
    "-enable-misched=false",
    "-post-RA-scheduler=false",
    # Values are already computed where they should be. Sinking them past guards would spill their operands.
    "-disable-hoisting-to-hotter-blocks=all",
    "-disable-machine-sink",
    # These take a sixth of the time, and on the whole make our code no faster.
    "-disable-lsr",
    "-disable-machine-licm",
    "-disable-postra-machine-licm",
    "-disable-postra-machine-sink",
    "-disable-constant-hoisting",
    "-disable-copyprop",
    # So that a call of a subroutine spills only the registers that it overwrites.
    "-enable-ipra",
)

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
    kind = type(jobs.decode(job))
    machine = target_machine(2 if kind in (BlockJob, RegionJob, ObserverJob) else 1)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    if kind in (RuntimeJob, ObserverJob):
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
    for option in _OPTIONS:
        llvm.set_option("", option)
    return new_target_machine(level)


def emit(data: bytes) -> str:
    """A job's LLVM IR."""
    sys.setrecursionlimit(100_000)  # graphs are walked recursively
    job, name, module = jobs.decode(data), symbol(data), Module()
    graph.forget()  # nodes of an earlier module have the same names
    match job:
        case RegionJob():
            region.emit(module, name, stages.run(job))
        case BlockJob():
            sites, pieces = blocks.block(job)
            function(Frame(module, sites, speculate=True, hopeful=job.hopeful), name, pieces)
        case HandlerJob():
            sites, pieces = blocks.handler(job)
            function(Frame(module, sites, speculate=False), name, pieces)
        case RuntimeJob():
            runtime.emit(module, name, job.part)
        case ObserverJob():
            emit_observer(module, name, job.checkers)  # noqa: F821
    return module.text()
