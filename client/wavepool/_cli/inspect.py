"""`wavepool inspect`: what is in a code object, and whether all of it can run."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click

from wavepool import InvalidArgument, InvalidCodeObject
from wavepool._terminal import escape_controls
from wavepool_server.isa import survey, targets
from wavepool_server.loader import bundles, code_object, layout, names

Report = dict[str, Any]


def _kernel(kernel: code_object.Kernel) -> Report:
    return {
        "name": kernel.name,
        "demangled": kernel.demangled,
        "wave_size": kernel.wave_size,
        "max_workgroup": kernel.max_workgroup,
        "lds_bytes": kernel.lds_bytes,
        "scratch_bytes": kernel.scratch_bytes,
        "dynamic_stack": kernel.dynamic_stack,
        "kernarg_bytes": kernel.kernarg_bytes,
        "arguments": [
            {
                "name": argument.name,
                "type": argument.type_name,
                "kind": argument.kind,
                "offset": argument.offset,
                "size": argument.size,
                "hidden": argument.hidden,
            }
            for argument in kernel.arguments
        ],
    }


def _functions(code: code_object.CodeObject, segment: layout.Segment, usual: int) -> Iterator[survey.Function]:
    """Kernels come first, since only they state their wave size."""
    sizes = {symbol.address: symbol.size for symbol in code.symbols.values() if symbol.is_function}
    starts = [(kernel.name, kernel.entry, kernel.wave_size) for kernel in code.kernels.values()]
    usual = starts[0][2] if starts else usual
    starts += [(symbol.name, symbol.address, usual) for symbol in code.symbols.values() if symbol.is_function]
    for name, address, wave_size in starts:
        if segment.address <= address < segment.address + segment.size:
            yield survey.Function(name, address - segment.address, sizes.get(address, 0), wave_size)


def _report(code: code_object.CodeObject) -> Report:
    target = targets.target(code.target)
    surveys = [
        (segment.address, survey.Survey(target, segment.data, _functions(code, segment, target.wave_size)))
        for segment in code.segments
        if segment.executable
    ]
    return {
        "target": code.target,
        "version": code.version,
        "kernels": [_kernel(kernel) for kernel in code.kernels.values()],
        "variables": [
            {"name": name, "size": symbol.size} for name, symbol in code.variables.items() if symbol.exported
        ],
        "instructions": sum(found.instructions for _, found in surveys),
        "unsupported": [
            {
                "address": base + finding.offset,
                "function": finding.function.name,
                "offset": finding.offset - finding.function.start,
                "instruction": finding.instruction,
                "reason": finding.reason,
            }
            for base, found in surveys
            for finding in found.findings
        ],
    }


def _kernel_lines(kernel: Report) -> Iterator[str]:
    yield f"kernel {kernel['demangled']}"
    if kernel["demangled"] != kernel["name"]:
        yield f"  symbol {kernel['name']}"
    stack = " and a dynamic stack" if kernel["dynamic_stack"] else ""
    yield (
        f"  wave{kernel['wave_size']}, workgroups of up to {kernel['max_workgroup']}, "
        f"{kernel['lds_bytes']} bytes of LDS, {kernel['scratch_bytes']} bytes of scratch per work-item{stack}"
    )
    for place, argument in enumerate(argument for argument in kernel["arguments"] if not argument["hidden"]):
        declared = " ".join(word for word in (argument["type"], argument["name"]) if word)
        where = f"{argument['kind']}, {argument['size']} bytes at {argument['offset']}"
        yield f"  argument {place}: {declared} ({where})" if declared else f"  argument {place}: {where}"


def _lines(report: Report) -> Iterator[str]:
    yield f"{report['target']}, code object version {report['version']}"
    for kernel in report["kernels"]:
        yield from _kernel_lines(kernel)
    for variable in report["variables"]:
        yield f"variable {names.demangle(variable['name'])}, {variable['size']} bytes"
    for found in report["unsupported"]:
        where = f"{names.plain_name(found['function'])}{found['offset']:+#x}"
        yield f"unsupported at {where}: {found['instruction']} ({found['reason']})"
    count = len(report["unsupported"])
    yield f"{report['instructions']} instructions, " + (f"{count} unsupported" if count else "all supported")


Match = tuple[code_object.CodeObject, code_object.Kernel]


def _matching(objects: Sequence[code_object.CodeObject], name: str | None) -> list[Match]:
    kernels = [(code, kernel) for code in objects for kernel in code.kernels.values()]
    found = [(code, each) for code, each in kernels if name in (None, each.name, each.demangled, each.plain_name)]
    if not found:
        known = escape_controls(", ".join(sorted({each.plain_name for _, each in kernels})[:20]))
        raise InvalidArgument(f"there is no kernel {name!r}; the file has {known or 'none'}")
    return found


def _print_stage(kernels: list[Match], stage: str) -> None:
    if sys.platform != "linux":
        raise InvalidArgument("--stage runs the server's translator, which needs Linux")
    from wavepool_server.engine import inspection
    from wavepool_server.engine.code import Code
    from wavepool_server.engine.launch import Descriptor

    if stage not in inspection.STAGES:
        raise InvalidArgument(f"there is no stage {stage!r}; in order, they are {', '.join(inspection.STAGES)}")
    for code, kernel in kernels:
        text, data = (
            next(each for each in code.segments if each.address <= address < each.address + each.size)
            for address in (kernel.entry, kernel.descriptor)
        )
        mode = Descriptor.parse(data.data[kernel.descriptor - data.address :]).mode_key
        instructions = Code(text.data, targets.target(code.target), kernel.wave_size)
        click.echo(f"; {escape_controls(repr(kernel.demangled)[1:-1])} for {code.target}, after the stage {stage}")
        for part in inspection.show(instructions, kernel.entry - text.address, mode, stage):
            click.echo(part, nl=False)


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--target", help="In a bundle, show only the code that this target would run.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--kernel", metavar="NAME", help="Show only this kernel.")
@click.option("--stage", metavar="NAME", help="Print the kernel after a stage of the translator, from blocks to llvm.")
def command(file: Path, target: str | None, as_json: bool, kernel: str | None, stage: str | None) -> None:
    """Show the kernels, arguments and unsupported instructions of FILE.

    FILE is a code object, an offload bundle, or a host binary that embeds one. Nothing is run, and no server is
    needed. The exit status is 1 if any instruction is unsupported.
    """
    data, skipped = file.read_bytes(), []
    if target:
        try:
            objects = bundles.select(data, targets.target(target)).objects
        except targets.UnknownTarget as error:
            raise InvalidArgument(str(error)) from None
    else:
        images = [(image.target.processor, image.data) for image in bundles.images(data)]
        objects = [code_object.parse(image) for name, image in images if name in targets.TARGETS]
        skipped = sorted({name for name, _ in images if name not in targets.TARGETS})
    if not objects:
        known = ", ".join(targets.TARGETS)
        raise InvalidCodeObject(f"the code is built for {', '.join(skipped)}; the targets are {known}")
    if stage is not None:
        if as_json:
            raise InvalidArgument("a stage is printed as text, so --stage and --json do not go together")
        return _print_stage(_matching(objects, kernel), stage)
    reports = [_report(code) for code in objects]
    if kernel is not None:
        wanted = {each.name for _, each in _matching(objects, kernel)}
        for report in reports:
            report["kernels"] = [each for each in report["kernels"] if each["name"] in wanted]
    if as_json:
        click.echo(json.dumps({"objects": reports, "other_targets": skipped}, indent=2))
    else:
        sections = [list(_lines(report)) for report in reports] + [[f"{name}: not emulated"] for name in skipped]
        for lines in sections:
            click.echo("\n".join(escape_controls(line.replace("\n", "\\n")) for line in lines))
    if any(report["unsupported"] for report in reports):
        raise SystemExit(1)
