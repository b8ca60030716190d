"""The pytest plugin. pytest loads it in every project, so it imports nothing heavy until a test asks for a GPU."""

import builtins
import contextlib
import functools
import importlib.util
import os
import sys
import warnings
from collections.abc import Callable, Generator, Iterator
from typing import TYPE_CHECKING, cast

import pytest

import wavepool
from wavepool._options import COMMON_TARGETS, DEFAULT_TARGET, Options, flags, split_names
from wavepool._reports.collected import Reports
from wavepool._triton import settings as triton_settings
from wavepool._triton.detection import uses_triton

if TYPE_CHECKING:
    from xdist.workermanage import WorkerController

    from wavepool import Agent, Session

_FINISH_SECONDS = 10.0
_BACKEND = "TRITON_DEFAULT_BACKEND"
_TRITON_PLUGIN = "wavepool-triton"
_SESSION = pytest.StashKey["Session"]()
_REPORTS = pytest.StashKey[Reports]()
_FLAGS = {name: flag for name, flag in flags().items() if flag.in_pytest}


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("wavepool")
    targets = "Run each test of `gpu` or Triton on these. `all` is four common chips, `every` one of each family."
    group.addoption("--wavepool-target", action="append", metavar="NAME[,NAME]", help=targets)
    parser.addini("wavepool_target", targets, type="args")
    autotune = "How Triton's autotuner chooses: the first configuration that fits, or compare the results of all."
    group.addoption("--wavepool-autotune", choices=("first", "compare"), help=autotune)
    for name, flag in _FLAGS.items():
        spelling = f"--wavepool-{name.replace('_', '-')}"
        if flag.kind == "switch":
            group.addoption(spelling, action="store_true", default=None, help=flag.help)
        elif flag.kind == "names":
            group.addoption(spelling, action="append", metavar=flag.metavar, help=flag.help)
            parser.addini(f"wavepool_{name}", flag.help, type="args")
        else:
            group.addoption(spelling, type=int if flag.kind == "integer" else str, metavar=flag.metavar, help=flag.help)


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """Naming targets chooses wavepool for Triton, in time for what a module asks about its GPU as it is imported."""
    targets = _targets(early_config.known_args_namespace.wavepool_target or early_config.getini("wavepool_target"))
    if targets and os.environ.get(_BACKEND, "wavepool") == "wavepool":
        patch = pytest.MonkeyPatch()
        early_config.add_cleanup(patch.undo)
        patch.setenv(_BACKEND, "wavepool")
        patch.setattr(triton_settings, "pytest_target", targets[0])
    elif os.environ.get(_BACKEND) == "wavepool" and importlib.util.find_spec("triton"):
        importlib.import_module("triton")  # which gives PyTorch its "cuda"


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", "wavepool(targets=None, **options): the targets that a test is for, and options for wavepool.connect"
    )
    try:
        config.stash[_REPORTS] = Reports({name: config.getoption(f"wavepool_{name}") for name in ("sarif", "coverage")})
    except wavepool.Error as error:
        raise pytest.UsageError(str(error)) from None
    if os.environ.get(_BACKEND) == "wavepool" and importlib.util.find_spec("triton"):
        config.pluginmanager.register(_TritonTests(), _TRITON_PLUGIN)


def pytest_sessionfinish(session: pytest.Session) -> None:
    """Under xdist each worker hands what it has gathered to the controller, which alone writes."""
    reports = session.config.stash[_REPORTS]
    if (output := getattr(session.config, "workeroutput", None)) is not None:
        output["wavepool"] = (reports.results, list(reports.coverage.records()))
        return
    reports.write()
    if reports.results and session.exitstatus == pytest.ExitCode.OK:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: "WorkerController") -> None:
    reports = node.config.stash[_REPORTS]
    results, records = getattr(node, "workeroutput", {}).get("wavepool", ({}, []))
    reports.results |= results
    for record in records:
        reports.coverage.add(*record)


def pytest_terminal_summary(terminalreporter: pytest.TerminalReporter, config: pytest.Config) -> None:
    if results := config.stash[_REPORTS].results:
        terminalreporter.section("wavepool findings")
        for result in results.values():
            terminalreporter.line(cast(dict[str, str], result["message"])["text"])


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "wavepool_target" in metafunc.fixturenames:
        fixture = "wavepool_target"
    elif "wavepool_triton" in metafunc.fixturenames and _is_triton_test(metafunc):
        fixture = "wavepool_triton"
    else:
        return
    if _chooses_its_targets(metafunc):
        return
    asked = _targets(_setting(metafunc.config, "wavepool_target"))
    if own := _targets(cast(list[str], _marked(metafunc.definition).get("targets") or [])):
        skip = pytest.mark.skip(reason=f"this test is for {', '.join(own)}")
        cases = [pytest.param(target, marks=() if target in own else skip) for target in asked or own]
        metafunc.parametrize(fixture, cases, indirect=True)
    elif asked:
        metafunc.parametrize(fixture, asked, indirect=True)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """A test fails if one of its kernels did, even if it never looked."""
    yield
    if session := item.stash.get(_SESSION, None):
        _raise_unreported(session)


@pytest.hookimpl(wrapper=True)
def pytest_exception_interact(node: pytest.Item | pytest.Collector) -> Generator[None, None, None]:
    """Under --pdb, the wave that failed a test is `stop` in every frame."""
    session = node.stash.get(_SESSION, None)
    with pytest.MonkeyPatch.context() as patch:
        if session and node.config.getoption("usepdb", False) and (stop := session.debugger.stop):
            patch.setattr(builtins, "stop", stop, raising=False)
        yield


def pytest_enter_pdb(config: pytest.Config) -> None:
    if (stop := getattr(builtins, "stop", None)) and isinstance(stop, wavepool.Stop):
        config.get_terminal_writer().line(f"\nwavepool: `stop` is {stop!r}. Try stop.locals(), or stop.prompt().")


@pytest.fixture(scope="session")
def wavepool_target(request: pytest.FixtureRequest) -> Iterator[str]:
    """The name of the target that this test runs on. Fixtures of any scope can take it, and Triton follows it there."""
    target = getattr(request, "param", None)
    follows = target and "triton" in sys.modules and request.config.pluginmanager.has_plugin(_TRITON_PLUGIN)
    with _triton_on(target, request.config, _connect_for_triton) if follows else contextlib.nullcontext():
        yield target or DEFAULT_TARGET


@pytest.fixture
def wavepool_session(request: pytest.FixtureRequest) -> Iterator["Session"]:
    """A session of this test's own. What its kernels print is captured with the test's output."""
    with wavepool.connect(**_options(request.config, request.node)) as session:
        request.node.stash[_SESSION] = session
        yield session
        del request.node.stash[_SESSION]


@pytest.fixture
def gpu(wavepool_session: "Session", wavepool_target: str) -> "Agent":
    """An emulated GPU, in a session of this test's own."""
    return wavepool_session.agent(wavepool_target)


class _TritonTests:
    """Registered only where wavepool has been chosen for Triton."""

    @pytest.fixture(autouse=True)
    def wavepool_triton(self, request: pytest.FixtureRequest) -> Iterator[None]:
        """Has Triton launch on this test's target, in its session."""
        target = getattr(request, "param", None)
        if "wavepool_target" in request.fixturenames and "triton" in sys.modules:
            target = request.getfixturevalue("wavepool_target")
        options = _options(request.config, request.node)
        has_options = request.config.getoption("wavepool_autotune") or any(options.values())

        def open_session() -> "Session":
            if "wavepool_session" in request.fixturenames:
                return request.getfixturevalue("wavepool_session")
            session = request.node.stash[_SESSION] = _connect_for_triton(options)
            return session

        wanted = target or (has_options and "triton" in sys.modules)
        with _triton_on(target, request.config, open_session) if wanted else contextlib.nullcontext():
            yield

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_call(self) -> Generator[None, None, None]:
        """A set of targets may have chips that Triton cannot compile for."""
        try:
            yield
        except RuntimeError as error:
            if "PassManager" in str(error):
                import triton

                from wavepool._triton.probe import compiles_for

                if not compiles_for(target := triton.runtime.driver.active.get_current_target()):
                    pytest.skip(f"Triton {triton.__version__} cannot compile for {target.arch}")
            raise

    pytest_runtest_setup = pytest_runtest_call


def _triton_on(
    target: str | None, config: pytest.Config, open_session: Callable[[], "Session"]
) -> contextlib.AbstractContextManager[object]:
    if not triton_settings.is_supported():  # only a test that launches need hear of that
        return contextlib.nullcontext()
    settings = triton_settings.Settings.choose(target, config.getoption("wavepool_autotune"))
    return wavepool.triton.Activation(settings, open_session)


def _connect_for_triton(options: Options | None = None) -> "Session":
    return wavepool.connect(**triton_settings.with_environment(options or {"progress": False}))


def _is_triton_test(metafunc: pytest.Metafunc) -> bool:
    definitions = metafunc._arg2fixturedefs.values()  # noqa: SLF001 (pytest has no public way to them)
    fixtures = [each[-1].func for each in definitions if each]
    marked = metafunc.definition.get_closest_marker("wavepool") is not None
    return marked or uses_triton(metafunc.function, metafunc.module, fixtures)


def _raise_unreported(session: "Session") -> None:
    from wavepool._wire.waiting import block, fresh

    __tracebackhide__ = True
    context = session.context
    if not context.connection.error and not block(context.unreported.let_kernels_finish(_FINISH_SECONDS)):
        warnings.warn(f"kernels were still running {_FINISH_SECONDS:.0f} s after the test", stacklevel=1)
    for error in context.unreported.take():
        error = fresh(error)
        error.add_note("The test itself did not wait for this launch.")
        raise error
    if context.reporting.has_news and not context.connection.error and context.options.get("reports"):
        for finding in block(context.reporting.findings(context.connection, final=True)):
            raise fresh(finding)


def _chooses_its_targets(metafunc: pytest.Metafunc) -> bool:
    marks = metafunc.definition.iter_markers("parametrize")
    return any("wavepool_target" in (mark.args[0] if mark.args else mark.kwargs["argnames"]) for mark in marks)


def _options(config: pytest.Config, node: pytest.Item | pytest.Collector) -> Options:
    """A mark overrides the command line, but adds to its lists of names."""
    options = {"progress": False, **_marked(node)}
    options.pop("targets", None)
    if config.getoption("usepdb", False):
        options.setdefault("debug", "post-mortem")
    for name, flag in _FLAGS.items():
        if flag.kind == "names":
            own = split_names(cast(list[str], options.get(name, [])))
            options[name] = split_names([*_setting(config, f"wavepool_{name}"), *own])
        elif (value := config.getoption(f"wavepool_{name}")) is not None:
            options.setdefault(name, value)
    # What a mark asks for, such as `keep_going`, is the test's own to look at.
    collects = any(config.getoption(f"wavepool_{name}") for name in ("keep_going", "sarif", "coverage"))
    if collects or "leak" in cast(list[str], options["check"]):
        options["reports"] = config.stash[_REPORTS]
    return cast(Options, options)


def _marked(node: pytest.Item | pytest.Collector) -> dict[str, object]:
    """The options of a test's marks, where the closest wins."""
    return {
        name: value for mark in reversed(list(node.iter_markers("wavepool"))) for name, value in mark.kwargs.items()
    }


def _setting(config: pytest.Config, name: str) -> list[str]:
    return config.getoption(name) or config.getini(name)


def _targets(groups: list[str]) -> list[str]:
    sets: dict[str, Callable[[], tuple[str, ...]]] = {"all": lambda: COMMON_TARGETS, "every": _one_of_each_family}
    return split_names([each for name in split_names(groups) for each in (sets[name]() if name in sets else [name])])


@functools.cache
def _one_of_each_family() -> tuple[str, ...]:
    """The server says which it has."""
    with wavepool.connect() as session:
        families: dict[str, str] = {}
        for agent in session.agents():
            families.setdefault(agent.chip.family, agent.target)
    return tuple(families.values())
