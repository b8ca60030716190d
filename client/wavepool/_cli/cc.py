"""`wavepool cc`."""

from pathlib import Path

import click

from wavepool._options import DEFAULT_TARGET
from wavepool._terminal import escape_controls
from wavepool._toolchain import LANGUAGES, build

_TAKE_A_FILE = ("-include", "-imacros")


# No short options, or click would find them inside clang's: there is an -o in -fno-inline.
@click.command("cc", context_settings={"ignore_unknown_options": True, "help_option_names": ["--help"]})
@click.option(
    "--target", default=DEFAULT_TARGET, show_default=True, envvar="WAVEPOOL_TARGET", help="The GPU to build for."
)
@click.option("--output", metavar="FILE", help="Or -o. The code object to write, by default NAME.hsaco.")
@click.argument("words", nargs=-1, type=click.UNPROCESSED, metavar="FILE [CLANG FLAGS]...")
def command(target: str, output: str | None, words: tuple[str, ...]) -> None:
    """Compile a .hip, .c, .cpp or .s FILE of device code to a code object. Other flags go to clang."""
    sources, flags = [], []
    rest = iter(words)
    for word in rest:
        if word == "-o":
            output = next(rest, "")
        elif word in _TAKE_A_FILE:
            flags += [word, next(rest, "")]
        elif word.startswith(("--offload-arch=", "-mcpu=")):
            target = word.partition("=")[2]
        elif not word.startswith("-") and Path(word).suffix.lower() in LANGUAGES:
            sources.append(Path(word))
        else:
            flags.append(word)
    if len(sources) != 1:
        raise click.UsageError(f"give one source file, ending in {', '.join(LANGUAGES)}; found {len(sources)}")
    if output == "":
        raise click.UsageError("-o needs a file name")
    destination = Path(output or sources[0].stem + (".s" if "-S" in flags else ".i" if "-E" in flags else ".hsaco"))
    if destination.exists() and sources[0].exists() and destination.samefile(sources[0]):
        raise click.UsageError(f"the output would overwrite {sources[0]}")
    code, warnings, _ = build(sources[0], target, flags)
    click.echo(escape_controls(warnings), err=True, nl=False)
    destination.write_bytes(code)
