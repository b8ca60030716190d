"""Changes to other people's modules that can be undone."""

import contextlib
import sys
from collections.abc import Mapping
from types import FrameType, ModuleType

_KNOW_THE_TRUTH = ("torch.", "triton.backends.")


def knows_the_truth(caller: FrameType) -> bool:
    while caller.f_code.co_name == "__torch_function__" and caller.f_back:  # which only passes a call on
        caller = caller.f_back
    return f"{caller.f_globals.get('__name__')}.".startswith(_KNOW_THE_TRUTH)


def replace(undo: contextlib.ExitStack, owner: object, name: str, value: object) -> None:
    undo.callback(setattr, owner, name, getattr(owner, name))
    setattr(owner, name, value)


def overlay(undo: contextlib.ExitStack, module: ModuleType, stand_ins: Mapping[str, object]) -> None:
    """The program sees the stand-ins in the module, unless it has put something there itself, as a mock does."""
    contents = vars(module)
    originals = {name: contents.get(name) for name in stand_ins}

    class Overlaid(type(module)):  # type: ignore[misc]
        def __getattribute__(self, name: str) -> object:
            if name in stand_ins and contents.get(name) is originals[name] and not knows_the_truth(sys._getframe(1)):  # noqa: SLF001
                return stand_ins[name]
            return super().__getattribute__(name)

        def __setattr__(self, name: str, value: object) -> None:
            # What a mock puts back is the stand-in that it read.
            super().__setattr__(name, originals[name] if name in stand_ins and value is stand_ins[name] else value)

    replace(undo, module, "__class__", Overlaid)
