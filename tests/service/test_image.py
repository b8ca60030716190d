import tomllib
from pathlib import Path

from packaging.requirements import Requirement

ROOT = Path(__file__).parents[2]


def test_the_image_pins_every_dependency_but_the_compiler():
    lines = (ROOT / "deploy/requirements.txt").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    versions = {pin.name: next(iter(pin.specifier)).version for pin in pins}
    for needed in map(Requirement, tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]):
        name = needed.name.lower().replace(".", "-").replace("_", "-")
        assert name == "ziglang" or versions.get(name, "0") in needed.specifier, f"renew the pins for {needed}"
