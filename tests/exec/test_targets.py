"""Which GPU a process gets, when the user names none."""

import shutil
import subprocess

import pytest

from wavepool._runtimes.targets import Offer, choose

OFFERS = [
    Offer("gfx906", "gfx9-generic", "gfx906:sramecc+:xnack-"),
    Offer("gfx1101", "gfx11-generic", "gfx1101"),
    Offer("gfx1100", "gfx11-generic", "gfx1100"),
    Offer("gfx90a", "", "gfx90a:sramecc+:xnack-"),
    Offer("gfx942", "gfx9-4-generic", "gfx942:sramecc+:xnack-"),
]
BUNDLER = shutil.which("clang-offload-bundler-19")

pytestmark = pytest.mark.skipif(not (BUNDLER and shutil.which("objcopy")), reason="needs clang-tools-19 and binutils")


@pytest.fixture
def carrying(tmp_path):
    """Makes a host binary whose bundle, made by clang's bundler, has entries for these targets."""

    def carrying(name, *targets, options=()):
        (entry := tmp_path / "entry").write_bytes(bytes(range(256)) * 2000)
        kinds = ["host-x86_64-unknown-linux-gnu", *(f"hipv4-amdgcn-amd-amdhsa--{target}" for target in targets)]
        bundling = [f"--targets={','.join(kinds)}", *[f"--input={entry}"] * len(kinds), "--output=bundle", *options]
        subprocess.run([BUNDLER, "--type=o", *bundling], cwd=tmp_path, check=True)
        subprocess.run(["objcopy", "--add-section=.hip_fatbin=bundle", "/bin/true", name], cwd=tmp_path, check=True)
        return str(tmp_path / name)

    return carrying


@pytest.mark.parametrize("options", [[], ["--compress"]], ids=str)
@pytest.mark.parametrize(
    ("targets", "chosen"),
    [
        (["gfx1101"], "gfx1101"),
        (["gfx906", "gfx90a:xnack+", "gfx90a:xnack-"], "gfx90a"),
        (["gfx906", "gfx90a:xnack+"], "gfx906"),
        (["gfx11-generic"], "gfx1100"),
    ],
)
def test_the_programs_own_code_decides(carrying, targets, chosen, options):
    assert choose([carrying("program", *targets, options=options)], OFFERS) == (chosen, "")


def test_libraries_narrow_the_choice(carrying):
    files = [carrying("program", "gfx906", "gfx942"), "/bin/true", carrying("library", "gfx906", "gfx1100")]
    assert choose(files, OFFERS) == ("gfx906", "")
    assert choose(["/bin/true", "/no/such/file"], OFFERS) == ("gfx942", "")


def test_code_that_cannot_run_is_pointed_out(carrying):
    files = [carrying("program", "gfx1100"), carrying("library", "gfx942:xnack+")]
    assert choose(files, OFFERS) == ("gfx1100", "the agent is gfx1100, but library has code for gfx942:xnack+")
