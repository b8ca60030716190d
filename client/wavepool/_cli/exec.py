"""`wavepool exec`."""

import os
import signal
import sys
from typing import NoReturn

import click

import wavepool
from wavepool._cli.options import gathering, session_options
from wavepool._options import DEFAULT_TARGET
from wavepool._terminal import escape_controls


def _print_printf_source(context: click.Context, option: click.Parameter, wanted: bool) -> None:
    if wanted:
        click.echo(os.path.join(os.path.dirname(wavepool.__file__), "_runtimes", "hsa", "openmp_printf.c"))
        context.exit()


@click.command("exec", context_settings={"allow_interspersed_args": False})
@click.argument("words", nargs=-1, required=True, type=click.UNPROCESSED, metavar="-- COMMAND...")
@click.option("--target", envvar="WAVEPOOL_TARGET", help=f"The GPU. By default the program's own, or {DEFAULT_TARGET}.")
@click.option("--devices", type=click.IntRange(1), default=1, metavar="N", help="How many GPUs the program finds.")
@click.option(
    "--deadlock-after",
    type=click.FloatRange(0),
    default=5.0,
    show_default=True,
    metavar="SECONDS",
    help="Explain a device that has been stuck this long; 0 never does.",
)
@click.option(
    "--hip-runtime",
    type=click.Choice(["auto", "wavepool", "amd"]),
    default="auto",
    envvar="WAVEPOOL_HIP_RUNTIME",
    help="Whose libamdhip64 runs. By default AMD's if the program was linked with one that is there, else wavepool's.",
)
@session_options
@click.option(
    "--printf-source",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_printf_source,
    help="Print the path of the file that gives OpenMP target regions printf, and exit.",
)
def command(
    words: tuple[str, ...],
    target: str | None,
    devices: int,
    deadlock_after: float,
    hip_runtime: str,
    url: str | None,
    **session: object,
) -> None:
    """Run COMMAND with wavepool as its GPU, and exit with its status."""
    if sys.platform != "linux":
        raise wavepool.InvalidArgument("exec runs Linux programs, so it needs Linux")
    from wavepool._wire import channel as _channel
    from wavepool._wire import embedded as _embedded

    if _channel.resolve(url) is None:
        _embedded.prestart()
    from wavepool._runtimes.dropin import Options
    from wavepool._runtimes.hip import library as hip
    from wavepool._runtimes.hsa.library import HSA
    from wavepool._runtimes.launcher import NotRunnable, launch

    drop_ins = [HSA, hip.drop_in(hip_runtime)]
    try:
        with gathering(session) as reports:
            keywords = {"url": url, **session, "reports": reports}
            status = launch(words, Options(target, devices, deadlock_after or None, keywords), drop_ins)
        status = status or int(bool(reports.results))
    except NotRunnable as error:
        click.echo(escape_controls(f"wavepool: {error}"), err=True)
        status = error.status
    if status < 0:
        _die_of(-status)
    raise SystemExit(status)


def _die_of(number: int) -> NoReturn:
    """End as the program did, but leave the core file to it."""
    import resource

    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if number != signal.SIGKILL:
        signal.signal(number, signal.SIG_DFL)
    os.kill(os.getpid(), number)
    raise SystemExit(128 + number)
