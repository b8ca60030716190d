"""Runs Triton's kernels on wavepool, compiled by Triton's own AMD back end. docs/triton.md has the details.

    with wavepool.triton.activate("gfx942", check=["race"]):
        add[grid](x, y, out, n, BLOCK=1024)  # CPU tensors

`python -m wavepool.triton SCRIPT [ARGS]`, or `-m MODULE`, runs a program with it active from the first line.
"""

import os
import runpy
import sys
from collections.abc import Callable
from typing import Literal, Self, Unpack

from wavepool._api.connect import connect
from wavepool._api.session import Agent, Session
from wavepool._options import Options, check_keywords
from wavepool._triton.settings import ConfigurationsDiffer, Settings, check_version, with_environment

__all__ = ["Activation", "ConfigurationsDiffer", "activate"]


def activate(
    target: str | None = None,
    *,
    url: str | None = None,
    autotune: Literal["first", "compare"] | None = None,
    cuda: bool | None = None,
    **options: Unpack[Options],
) -> "Activation":
    """Has Triton launch on wavepool from now on, or until the `with` ends.

    Args:
        target: By default $WAVEPOOL_TARGET, or else gfx942.
        autotune: Take the "first" configuration that fits, or run them all and "compare" their results. By default
            $WAVEPOOL_AUTOTUNE, or else "first".
        cuda: Whether PyTorch's "cuda" device means the CPU meanwhile. It does unless $WAVEPOOL_TORCH_CUDA is 0.
        url, options: As for `wavepool.connect`. `check` is by default $WAVEPOOL_CHECK.
    """
    check_keywords(options)
    check_version()
    activation = Activation(Settings.choose(target, autotune, cuda), lambda: connect(url, **with_environment(options)))
    try:
        activation.agent  # noqa: B018 (so that a wrong target or option is an error here)
    except BaseException:
        activation.close()
        raise
    return activation


class Activation:
    """What `activate` returns."""

    def __init__(self, settings: Settings, open_session: Callable[[], Session]) -> None:
        check_version()
        from wavepool._triton.driver import Driver

        self._driver = Driver(settings, open_session)
        self._driver.take_over()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @property
    def agent(self) -> Agent:
        """Where kernels run."""
        return self._driver.device.agent

    @property
    def session(self) -> Session:
        return self.agent.session

    def close(self) -> None:
        """Gives Triton and PyTorch back as they were, and closes the session."""
        self._driver.stand_down()


def _main(words: list[str]) -> None:
    module = words[:1] == ["-m"]
    if len(words) <= module:
        raise SystemExit("usage: python -m wavepool.triton (SCRIPT | -m MODULE) [ARGS...]")
    os.environ["TRITON_DEFAULT_BACKEND"] = "wavepool"  # for the processes that it starts, too
    sys.argv = words[module:]
    with activate():
        if module:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            sys.path[0] = os.path.dirname(os.path.abspath(sys.argv[0]))
            runpy.run_path(sys.argv[0], run_name="__main__")


if __name__ == "__main__":
    _main(sys.argv[1:])
