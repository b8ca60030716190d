"""The pytest plugin. pytest loads it in every project, so it imports nothing heavy until a test asks for a GPU."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pytest

import wavepool

if TYPE_CHECKING:
    from wavepool import Agent, Session

_DEFAULT_TARGET = "gfx942"
_GENERATIONS = ("gfx90a", "gfx942", "gfx1030", "gfx1100")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("wavepool")
    targets = "Run each test that uses `gpu` on these targets. `all` is one of each generation."
    checks = "Checkers to run: race, waitcnt, fence, uninit."
    group.addoption("--wavepool-target", action="append", metavar="NAME[,NAME]", help=targets)
    group.addoption("--wavepool-check", action="append", metavar="NAME[,NAME]", help=checks)
    group.addoption("--wavepool-seed", type=int, metavar="N", help="Shuffle the order of waves, repeatably.")
    parser.addini("wavepool_target", targets, type="args")
    parser.addini("wavepool_check", checks, type="args")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "wavepool(targets=None, **options): the targets that a test is for, and options for wavepool.connect"
    )


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "wavepool_target" not in metafunc.fixturenames or _chooses_its_targets(metafunc):
        return
    asked = _targets(_setting(metafunc.config, "wavepool_target"))
    own = _marked(metafunc.definition).get("targets")
    if own:
        own = _targets([own] if isinstance(own, str) else own)
        skip = pytest.mark.skip(reason=f"this test is for {', '.join(own)}")
        cases = [pytest.param(target, marks=() if target in own else skip) for target in asked or own]
        metafunc.parametrize("wavepool_target", cases, indirect=True)
    elif asked:
        metafunc.parametrize("wavepool_target", asked, indirect=True)


@pytest.fixture
def wavepool_target(request: pytest.FixtureRequest) -> str:
    """The name of the target that this test runs on."""
    return getattr(request, "param", _DEFAULT_TARGET)


@pytest.fixture
def wavepool_session(request: pytest.FixtureRequest) -> Iterator["Session"]:
    """A session of this test's own. What its kernels print is captured with the test's output."""
    options = _marked(request.node)
    options.pop("targets", None)
    own = options.get("check", ())
    checks = _names([*_setting(request.config, "wavepool_check"), *([own] if isinstance(own, str) else own)])
    options = {"seed": request.config.getoption("wavepool_seed"), "progress": False, **options, "check": checks}
    with wavepool.connect(**options) as session:
        yield session


@pytest.fixture
def gpu(wavepool_session: "Session", wavepool_target: str) -> "Agent":
    """An emulated GPU, in a session of this test's own."""
    return wavepool_session.agent(wavepool_target)


def _chooses_its_targets(metafunc: pytest.Metafunc) -> bool:
    marks = metafunc.definition.iter_markers("parametrize")
    return any("wavepool_target" in (mark.args[0] if mark.args else mark.kwargs["argnames"]) for mark in marks)


def _marked(node: Any) -> dict[str, Any]:
    """The options of a test's marks, where the closest wins."""
    return {
        name: value for mark in reversed(list(node.iter_markers("wavepool"))) for name, value in mark.kwargs.items()
    }


def _setting(config: pytest.Config, name: str) -> list[str]:
    return config.getoption(name) or config.getini(name)


def _names(groups: list[str]) -> list[str]:
    return list(dict.fromkeys(name.strip() for group in groups for name in group.split(",") if name.strip()))


def _targets(groups: list[str]) -> list[str]:
    return _names([",".join(_GENERATIONS) if name == "all" else name for name in _names(groups)])
